"""API keys. Only a hash is stored, and a revoked key's row stays, so that the service goes on requiring a key."""

import hashlib
import secrets

import sqlalchemy as sa

from pricetree_models.errors import listed, shown
from pricetree_service.errors import Conflict, NotFound
from pricetree_service.refs import require_name
from pricetree_service.registry.database import Database
from pricetree_service.registry.records import Key, Scope
from pricetree_service.registry.tables import api_keys, now

_KEY_BYTES = 32


def digest(secret: bytes) -> str:
    """A fast hash is enough: a key is 256 random bits, not a password."""
    return hashlib.sha256(secret).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, scope: Scope) -> str:
        """Returns the key itself, which cannot be read again."""
        secret = f"pt_{secrets.token_urlsafe(_KEY_BYTES)}"
        row = {"digest": digest(secret.encode()), "name": require_name(name), "scope": scope}
        try:
            with self._database.writing() as connection:
                connection.execute(api_keys.insert().values(row))
        except sa.exc.IntegrityError as error:
            raise Conflict(f"A key named {name} is in use. Choose another name, or revoke it first.") from error
        return secret

    def revoke(self, name: str) -> None:
        in_use = api_keys.c.revoked_at.is_(None)
        with self._database.writing() as connection:
            names = list(connection.scalars(sa.select(api_keys.c.name).where(in_use)))
            if name not in names:
                raise NotFound(f"No key named {shown(name)} is in use. Those in use: {listed(names) or 'none'}.")
            connection.execute(api_keys.update().where(api_keys.c.name == name, in_use).values(revoked_at=now()))

    def all(self) -> dict[str, Key]:
        """Every key ever created, by digest."""
        with self._database.reading() as connection:
            rows = connection.execute(api_keys.select().order_by(api_keys.c.created_at)).mappings().all()
        return {row["digest"]: Key.model_validate(dict(row)) for row in rows}
