"""Storing, reading and deleting versions. A stored version never changes."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from pricetree_models.errors import listed
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import PairedErrors
from pricetree_service.errors import Conflict
from pricetree_service.refs import LIVE, Ref, require_name, require_own_spelling
from pricetree_service.registry import archives
from pricetree_service.registry.aliases import move_alias, rollback_targets
from pricetree_service.registry.database import Database
from pricetree_service.registry.queries import (
    IDENTITY_COLUMNS,
    alias_targets,
    is_version,
    lock_model,
    model_names,
    require_model,
    resolve,
    version_numbers,
    version_row,
)
from pricetree_service.registry.records import Headline, ModelSummary, VersionDetails, VersionSummary
from pricetree_service.registry.tables import aliases, models, versions

Gate = Callable[[Card | None, Card], list[str]]
"""Given the live card, if there is one, and the new one, the reasons not to promote."""

_COUNT_VERSION = sa.text(
    "INSERT INTO models (name, last_version) VALUES (:name, 1) "
    "ON CONFLICT (name) DO UPDATE SET last_version = models.last_version + 1"
)


@dataclass(frozen=True)
class AddResult:
    version: int
    live: bool
    objections: list[str]
    """The gate's reasons not to promote it."""
    same_rows: PairedErrors | None = None
    """The live version's error and this one's, where the gate could try both on the same rows."""


class Fingerprint(NamedTuple):
    """Tells whether a ref still stands for the same archive."""

    version: int
    checksum: str


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def check_name(self, name: str) -> None:
        """Raises if `add` would refuse the name."""
        require_name(name)
        with self._database.reading() as connection:
            require_own_spelling(name, model_names(connection), "model")

    def add(self, name: str, card: Card, archive: bytes, actor: str, gate: Gate | None = None) -> AddResult:
        """With a `gate`, the version goes live if that has no objection. Without one, only a name's first does."""
        row = {
            "name": require_name(name),
            "checksum": archives.checksum_of(archive),
            "headline": Headline.of(card).model_dump_json(),
            "card": card.published_json(),
            "archive": archive,
        }
        with self._database.writing(name, patient=True, archive_bytes=len(archive)) as connection:
            require_own_spelling(name, model_names(connection), "model")
            number = _take_next_number(connection, name)
            connection.execute(versions.insert().values(version=number, **row))

            objections = gate(_live_card(connection, name), card) if gate else []
            is_first = version_numbers(connection, name) == [number]
            goes_live = not objections if gate else is_first
            if goes_live:
                move_alias(connection, name, LIVE, number, "promote", actor)
        return AddResult(number, goes_live, objections)

    def resolve(self, ref: Ref) -> int:
        with self._database.reading() as connection:
            return resolve(connection, ref)

    def fingerprint(self, ref: Ref) -> Fingerprint:
        with self._database.reading() as connection:
            row = version_row(connection, ref.name, resolve(connection, ref))
        return Fingerprint(row.version, row.checksum)

    def fetch(self, ref: Ref) -> archives.StoredArchive:
        return archives.fetch(self._database, ref)

    def details(self, ref: Ref) -> VersionDetails:
        with self._database.reading() as connection:
            number = resolve(connection, ref)
            row = version_row(connection, ref.name, number, versions.c.card)
            targets = alias_targets(connection, ref.name)
        return VersionDetails(**json.loads(row.card), **_identity(row, targets))

    def summaries(self, name: str | None = None) -> list[VersionSummary]:
        """Of one name or of all, oldest first."""
        query = sa.select(*IDENTITY_COLUMNS, versions.c.headline).order_by(versions.c.name, versions.c.version)
        with self._database.reading() as connection:
            if name is not None:
                require_model(connection, name)
                query = query.where(versions.c.name == name)
            targets = _alias_targets_by_model(connection)
            rows = connection.execute(query).all()
        return [VersionSummary(**json.loads(row.headline), **_identity(row, targets[row.name])) for row in rows]

    def models(self) -> list[ModelSummary]:
        query = sa.select(versions.c.name, versions.c.version).order_by(versions.c.name, versions.c.version)
        numbers_by_model = defaultdict(list)
        with self._database.reading() as connection:
            targets = _alias_targets_by_model(connection)
            for name, number in connection.execute(query):
                numbers_by_model[name].append(number)
        return [
            ModelSummary(name=name, live=targets[name].get(LIVE), aliases=targets[name], versions=numbers)
            for name, numbers in numbers_by_model.items()
        ]

    def fingerprints(self, numbered_refs: list[Ref]) -> dict[Ref, Fingerprint]:
        """For every alias, and for those of the numbered refs that still exist."""
        found = {}
        with self._database.reading() as connection:
            for row in connection.execute(sa.select(aliases, versions.c.checksum).join(versions)):
                found[Ref(row.name, row.alias)] = Fingerprint(row.version, row.checksum)
            if numbered_refs:
                is_wanted = sa.tuple_(versions.c.name, versions.c.version).in_([tuple(ref) for ref in numbered_refs])
                for row in connection.execute(sa.select(*IDENTITY_COLUMNS).where(is_wanted)):
                    found[Ref(row.name, row.version)] = Fingerprint(row.version, row.checksum)
        return found

    def delete(self, ref: Ref) -> int:
        """Returns the deleted version's number."""
        if isinstance(ref.which, int):
            self._refuse_if_fallback(ref.name, ref.which)
        with self._database.writing(ref.name) as connection:
            lock_model(connection, ref.name)
            number = resolve(connection, ref)
            its_aliases = _aliases_of_version(alias_targets(connection, ref.name), number)
            if its_aliases:
                raise Conflict(
                    f"{ref.name}:{number} cannot be deleted while an alias points to it ({listed(its_aliases)}). "
                    f"Promote another version, or run `pricetree unalias {ref.name}:{its_aliases[0]}`."
                )
            connection.execute(versions.delete().where(is_version(ref.name, number)))
        return number

    def prune(self, name: str, keep: int) -> list[int]:
        """Deletes all but the newest `keep`, those with an alias, and those that a rollback or a fallback needs."""
        sound = self._sound_rollback_targets(name, keep)
        with self._database.writing(name) as connection:
            lock_model(connection, name)
            deleted = _unneeded(connection, name, keep, sound)
            connection.execute(versions.delete().where(versions.c.name == name, versions.c.version.in_(deleted)))
        return deleted

    def _sound_rollback_targets(self, name: str, keep: int) -> set[int]:
        """For each alias, the first earlier version that loads. It is looked for only if older ones could go."""
        with self._database.reading() as connection:
            prunable = _prunable(connection, name, keep)
            chains = [rollback_targets(connection, name, alias) for alias in alias_targets(connection, name)]
        sound = set()
        for chain in chains:
            if prunable.intersection(chain[1:]):
                number = archives.first_that_loads(self._database, name, chain)
                if number is not None:
                    sound.add(number)
        return sound

    def _refuse_if_fallback(self, name: str, number: int) -> None:
        with self._database.reading() as connection:
            targets = alias_targets(connection, name)
            chains = {alias: rollback_targets(connection, name, alias) for alias in targets}
        for alias, chain in chains.items():
            if number in chain and archives.first_that_loads(self._database, name, [targets[alias], *chain]) == number:
                raise Conflict(
                    f"{name}:{number} cannot be deleted: it serves as {alias}, because {name}:{targets[alias]} "
                    "will not load. Promote a sound version first."
                )


def _prunable(connection: sa.Connection, name: str, keep: int) -> set[int]:
    """The versions that are not among the newest, and have no alias."""
    newest_first = version_numbers(connection, name)[::-1]
    return set(newest_first[keep:]) - set(alias_targets(connection, name).values())


def _unneeded(connection: sa.Connection, name: str, keep: int, sound: set[int]) -> list[int]:
    """Each alias needs its earlier versions, back to the first that is known to load."""
    unneeded = _prunable(connection, name, keep)
    for alias in alias_targets(connection, name):
        for number in rollback_targets(connection, name, alias):
            unneeded.discard(number)
            if number in sound:
                break
    return sorted(unneeded)


def _take_next_number(connection: sa.Connection, name: str) -> int:
    """This locks the name. It takes two statements, because SQLite has RETURNING only from 3.35 on."""
    connection.execute(_COUNT_VERSION, {"name": name})
    number: int = connection.execute(sa.select(models.c.last_version).where(models.c.name == name)).scalar_one()
    return number


def _live_card(connection: sa.Connection, name: str) -> Card | None:
    number = alias_targets(connection, name).get(LIVE)
    if number is None:
        return None
    row = version_row(connection, name, number, versions.c.card)
    return Card.model_validate_json(row.card)


def _alias_targets_by_model(connection: sa.Connection) -> defaultdict[str, dict[str, int]]:
    targets: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row in connection.execute(aliases.select().order_by(aliases.c.alias)):
        targets[row.name][row.alias] = row.version
    return targets


def _aliases_of_version(targets: dict[str, int], number: int) -> list[str]:
    return [alias for alias, target in targets.items() if target == number]


def _identity(row: Any, targets: dict[str, int]) -> dict[str, Any]:
    """The fields of a `VersionIdentity`."""
    return {
        "model": row.name,
        "version": row.version,
        "aliases": _aliases_of_version(targets, row.version),
        "created_at": row.created_at,
        "checksum": row.checksum,
    }
