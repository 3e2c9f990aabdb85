"""Storing, reading and deleting versions. A stored version never changes."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from pricetree_models.errors import BadArchive, listed
from pricetree_models.store.card import Card
from pricetree_service.errors import Conflict, NotFound
from pricetree_service.refs import LIVE, Ref, require_name
from pricetree_service.registry.aliases import before, move
from pricetree_service.registry.database import Database
from pricetree_service.registry.lookup import aliases_of, is_version, lock, numbers_of, resolve
from pricetree_service.registry.records import Headline, ModelSummary, VersionDetails, VersionSummary
from pricetree_service.registry.tables import aliases, versions

Gate = Callable[[Card, Card], list[str]]
"""Given the live card and the new one, the reasons not to promote."""

_NEXT_NUMBER = sa.text(
    "INSERT INTO models (name, last_version) VALUES (:name, 1) "
    "ON CONFLICT (name) DO UPDATE SET last_version = models.last_version + 1 RETURNING last_version"
)
_STAMP = (versions.c.name, versions.c.version, versions.c.created_at, versions.c.checksum)


@dataclass(frozen=True)
class Added:
    version: int
    live: bool
    objections: list[str]


@dataclass(frozen=True)
class Stored:
    version: int
    checksum: str
    archive: bytes


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, card: Card, archive: bytes, actor: str, gate: Gate | None = None) -> Added:
        """A name's first version goes live. A later one does if there is a `gate`, and it has no objection."""
        row = {
            "name": require_name(name),
            "checksum": hashlib.sha256(archive).hexdigest(),
            "headline": Headline.of(card).model_dump_json(),
            "card": card.published_json(),
            "archive": archive,
        }
        with self._database.writing() as connection:
            number = connection.execute(_NEXT_NUMBER, {"name": name}).scalar_one()  # This locks the name.
            connection.execute(versions.insert().values(version=number, **row))
            objections = []
            if gate and (live := aliases_of(connection, name).get(LIVE)):
                objections = gate(Card.model_validate_json(_one(connection, name, live, versions.c.card).card), card)
            goes_live = numbers_of(connection, name) == [number] or (gate is not None and not objections)
            if goes_live:
                move(connection, name, LIVE, number, "promote", actor)
        return Added(number, goes_live, objections)

    def resolve(self, ref: Ref) -> int:
        with self._database.reading() as connection:
            return resolve(connection, ref)

    def fetch(self, ref: Ref) -> Stored:
        with self._database.reading() as connection:
            row = _one(connection, ref.name, resolve(connection, ref), versions.c.archive)
        if hashlib.sha256(row.archive).hexdigest() != row.checksum:
            raise BadArchive(f"{ref.name}:{row.version} is damaged: its checksum does not match. Restore a backup.")
        return Stored(row.version, row.checksum, bytes(row.archive))

    def details(self, ref: Ref) -> VersionDetails:
        with self._database.reading() as connection:
            row = _one(connection, ref.name, resolve(connection, ref), versions.c.card)
            return VersionDetails(**json.loads(row.card), **_stamp(row, aliases_of(connection, ref.name)))

    def summaries(self, name: str | None = None) -> list[VersionSummary]:
        """Of one name or of all, oldest first."""
        query = sa.select(*_STAMP, versions.c.headline).order_by(versions.c.name, versions.c.version)
        with self._database.reading() as connection:
            if name is not None:
                numbers_of(connection, name)
                query = query.where(versions.c.name == name)
            named = _all_aliases(connection)
            rows = connection.execute(query).all()
        return [VersionSummary(**json.loads(row.headline), **_stamp(row, named[row.name])) for row in rows]

    def models(self) -> list[ModelSummary]:
        numbers = defaultdict(list)
        with self._database.reading() as connection:
            named = _all_aliases(connection)
            for name, number in connection.execute(sa.select(*_STAMP[:2]).order_by(*_STAMP[:2])):
                numbers[name].append(number)
        return [ModelSummary(name=n, live=named[n].get(LIVE), aliases=named[n], versions=numbers[n]) for n in numbers]

    def checksums(self, also: list[Ref]) -> dict[Ref, tuple[int, str]]:
        """The number and checksum behind every alias, and behind those of the numbered refs that still exist."""
        wanted = sa.tuple_(versions.c.name, versions.c.version).in_([tuple(ref) for ref in also])
        with self._database.reading() as connection:
            named = connection.execute(sa.select(aliases, versions.c.checksum).join(versions)).all()
            numbered = connection.execute(sa.select(*_STAMP).where(wanted)).all() if also else []
        found = {Ref(row.name, row.alias): (row.version, row.checksum) for row in named}
        return found | {Ref(row.name, row.version): (row.version, row.checksum) for row in numbered}

    def delete(self, ref: Ref) -> int:
        with self._database.writing() as connection:
            lock(connection, ref.name)
            number = resolve(connection, ref)
            if held := [alias for alias, to in aliases_of(connection, ref.name).items() if to == number]:
                raise Conflict(
                    f"{ref.name}:{number} cannot be deleted while an alias points to it ({listed(held)}). "
                    f"Promote another version, or run `pricetree unalias {ref.name}:{held[0]}`."
                )
            connection.execute(versions.delete().where(is_version(ref.name, number)))
        return number

    def prune(self, name: str, keep: int) -> list[int]:
        """Deletes all but the newest `keep`, those with an alias, and those that a rollback would go to."""
        with self._database.writing() as connection:
            lock(connection, name)
            numbers, named = numbers_of(connection, name), aliases_of(connection, name)
            spared = {*numbers[::-1][:keep], *named.values()}
            spared.update(number for alias in named for number in before(connection, name, alias)[:1])
            gone = [number for number in numbers if number not in spared]
            connection.execute(versions.delete().where(versions.c.name == name, versions.c.version.in_(gone)))
        return gone


def _one(connection: sa.Connection, name: str, number: int, column: sa.ColumnElement[Any]) -> Any:
    if (row := connection.execute(sa.select(*_STAMP, column).where(is_version(name, number))).first()) is None:
        raise NotFound(f"{name}:{number} has just been deleted.")
    return row


def _all_aliases(connection: sa.Connection) -> dict[str, dict[str, int]]:
    named: dict[str, dict[str, int]] = defaultdict(dict)
    for row in connection.execute(aliases.select().order_by(aliases.c.alias)):
        named[row.name][row.alias] = row.version
    return named


def _stamp(row: Any, named: dict[str, int]) -> dict[str, Any]:
    here = [alias for alias, number in named.items() if number == row.version]
    return {
        "model": row.name,
        "version": row.version,
        "aliases": here,
        "created_at": row.created_at,
        "checksum": row.checksum,
    }
