"""What the registry says about its contents."""

from datetime import datetime
from typing import Literal

from pricetree_models.record import Record
from pricetree_models.schema.fields import Task
from pricetree_models.store.card import Card

Scope = Literal["read", "admin"]
Action = Literal["promote", "rollback", "remove"]


class Headline(Record):
    """The few figures that a list shows."""

    algorithms: dict[Task, str]
    """What was fitted for the `price` and for the `category`."""
    currency: str | None
    """As given at training."""
    rows: int
    """How many it was trained on."""
    error: float | None
    """The price's error on held-out hosts: of the logarithm, or else in the target's units."""
    error_without_placeholders: float | None = None
    """The same without prices far from all others. Null where there are none, and for a version of 0.1.0."""
    accuracy: float
    """The share of held-out rows that get the right category."""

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
    """The name that it is stored under."""
    version: int
    """Its number, counted from 1 for each name."""
    aliases: list[str]
    """Those that point here. `live` is what the bare name serves."""
    created_at: datetime
    """When it was stored in this registry."""
    checksum: str
    """SHA-256 of the archive."""


class VersionSummary(Headline, VersionIdentity):
    """One version, in short."""


class VersionDetails(Card, VersionIdentity):
    """One version: its schema, its evaluation and its provenance."""


class ModelSummary(Record):
    name: str
    """What a route takes as its `ref`."""
    live: int | None
    """The version that the bare name serves. Null if none is live."""
    aliases: dict[str, int]
    """The version that each points at."""
    versions: list[int]
    """The numbers of all that are stored, oldest first."""


class Move(Record):
    """One change of an alias."""

    model: str
    """The name whose alias moved."""
    alias: str
    """Such as `live` or `staging`."""
    action: Action
    """What was done to the alias."""
    previous: int | None
    """The version that it pointed at before. Null for a new alias."""
    version: int | None
    """The version that it points at since. Null if it was removed."""
    actor: str
    """The user who ran the command, or the key that made the request."""
    moved_at: datetime
    """When, in UTC."""


class Key(Record):
    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None
