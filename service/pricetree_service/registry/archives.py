"""Reading a version's archive, and finding out whether it loads.

Loading takes seconds in a new process, so it is never done inside a transaction.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from pricetree_models.errors import BadArchive
from pricetree_service.errors import NotFound, Unavailable
from pricetree_service.refs import Ref
from pricetree_service.registry.database import Database
from pricetree_service.registry.queries import resolve, version_row
from pricetree_service.registry.tables import versions

if TYPE_CHECKING:
    from pricetree_models.served import ServedModel


@dataclass(frozen=True)
class StoredArchive:
    version: int
    checksum: str
    archive: bytes


def checksum_of(archive: bytes) -> str:
    return hashlib.sha256(archive).hexdigest()


def fetch(database: Database, ref: Ref) -> StoredArchive:
    with database.reading() as connection:
        number = resolve(connection, ref)
        size = version_row(connection, ref.name, number, sa.func.length(versions.c.archive).label("size")).size
    with database.reading(archive_bytes=size) as connection:
        row = version_row(connection, ref.name, number, versions.c.archive)
    if checksum_of(row.archive) != row.checksum:
        raise BadArchive(f"{ref.name}:{number} is damaged: its checksum does not match. Restore a backup.")
    return StoredArchive(number, row.checksum, bytes(row.archive))


def load(stored: StoredArchive) -> "ServedModel":
    """A version loads if it unpacks and prices its own example. Servers and the registry judge by this one rule."""
    from pricetree_models.served import ServedModel
    from pricetree_models.store.archive import unpack

    served = ServedModel(unpack(stored.archive))
    served.predict(served.version.card.example)
    return served


def failure_message(ref: Ref, error: Exception) -> str:
    # The text of an unexpected error may quote the training data.
    reason = str(error) if isinstance(error, BadArchive) else type(error).__name__
    return f"{ref} will not load. {reason}"


def why_not_loading(database: Database, numbered_ref: Ref) -> str | None:
    """None if the version loads."""
    try:
        load(fetch(database, numbered_ref))
    except (NotFound, Unavailable, MemoryError):  # These say nothing about the version.
        raise
    except Exception as error:
        return failure_message(numbered_ref, error)
    return None


def first_that_loads(database: Database, name: str, numbers: Iterable[int]) -> int | None:
    for number in numbers:
        with suppress(NotFound):  # It has just been deleted.
            if why_not_loading(database, Ref(name, number)) is None:
                return number
    return None
