"""What the registry says about its contents."""

from datetime import datetime
from typing import Literal

from pricetree_models.record import Record
from pricetree_models.schema.task import Task
from pricetree_models.store.card import Card

Scope = Literal["read", "admin"]
Action = Literal["promote", "rollback", "remove"]


class Headline(Record):
    """The few figures that a list shows."""

    algorithms: dict[Task, str]
    currency: str | None
    rows: int
    error: float | None
    """The price's error on held-out hosts: of the logarithm, or else in the target's units."""
    error_without_placeholders: float | None = None
    """The same without prices far from all others. Null where there are none, and for a version of 0.1.0."""
    accuracy: float

    @staticmethod
    def of(card: Card) -> "Headline":
        scores = card.evaluation.overall
        ordinary = card.evaluation.without_placeholders
        return Headline(
            algorithms=card.algorithms,
            currency=card.currency,
            rows=card.data.rows_used,
            error=scores.price.error if scores.price else None,
            error_without_placeholders=ordinary.error if ordinary else None,
            accuracy=scores.category.accuracy,
        )


class VersionIdentity(Record):
    model: str
    version: int
    aliases: list[str]
    """Those that point here. `live` is what the bare name serves."""
    created_at: datetime
    checksum: str
    """SHA-256 of the archive."""


class VersionSummary(Headline, VersionIdentity):
    """One version, in short."""


class VersionDetails(Card, VersionIdentity):
    """One version: its schema, its evaluation and its provenance."""


class ModelSummary(Record):
    name: str
    live: int | None
    aliases: dict[str, int]
    versions: list[int]


class Move(Record):
    """One change of an alias."""

    model: str
    alias: str
    action: Action
    previous: int | None
    version: int | None
    actor: str
    """The user who ran the command, or the key that made the request."""
    moved_at: datetime


class Key(Record):
    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None
