"""What a version says about itself. Reading it needs no array and no numerical library."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal

from pydantic import Field, with_config

from pricetree_models.read.read_report import ReadReport
from pricetree_models.record import Record
from pricetree_models.schema.fields import Schema, Task
from pricetree_models.schema.policy import CALENDAR_FIELDS
from pricetree_models.store.calendar_card import CalendarCard
from pricetree_models.store.evaluation import Evaluation


@with_config(Record.model_config)
@dataclass(frozen=True)  # Every path has it, and JSON is written far faster from a dataclass.
class Fidelity:
    """How closely a summary tree follows its model, on rows that the tree was not fitted on."""

    measure: Literal["r2", "agreement"]
    """R² against the model's estimates, or the share of labels that are the model's."""
    full_request: float
    """With every field given."""
    short_request: float | None
    """With only the six basic fields. Null for a table that has no short request."""

    def __str__(self) -> str:
        template = "R² {:.2f}" if self.measure == "r2" else "{:.0%} agreement"
        full = template.format(self.full_request)
        if self.short_request is None:
            return full
        return f"{template.format(self.short_request)} on the basic fields, and {full} on all"


class PriorUse(Record):
    """What a version took from other markets. It holds all of that itself, so a later prior changes no answer."""

    name: str
    """What the prior is called."""
    markets: list[str]
    """Those that it learnt from. A prior that has seen this market is used without it, and some others."""
    local_share: float
    """How much of the model is local: the variance of what this market added, over that plus the prior's own."""
    fields: list[str]
    """Those that the training file lacks, and that count only as they do in those markets."""


class Provenance(Record):
    trained_at: datetime
    """When training ran, in UTC."""
    seconds: float
    """How long it took."""
    data_hash: str
    """SHA-256 over the files' own hashes."""
    seed: int
    """With the same data and options, it gives the same model."""
    options: dict[str, Any]
    """The settings that training ran with."""
    libraries: dict[str, str]
    """The version of each that took part."""
    prior: PriorUse | None = None
    """Null for a version that started from nothing."""
    excluded: list[str] = []
    """The fields that training left out on purpose. Empty for a version of 0.2.0 or before."""


class Card(Record):
    name: str
    """The name that the version was trained under."""
    currency: str | None
    """As given to `--currency`."""
    algorithms: dict[Task, str]
    """What was fitted for the `price` and for the `category`."""
    bands: list[str]
    """The category's labels."""
    cuts: list[float]
    """The top of each band but the last, included."""
    median: float | None
    """The target's median in training."""
    prices_as_of: date | None = None
    """The date of the level of prices that it answers at. Null where the training rows had no dates."""
    comparables: bool
    """False where single listings' prices are private."""
    features: list[str]
    """The fields that the models use."""
    labels: dict[str, list[str]]
    """The labels and the commoner amenities that training saw, by field."""
    example: dict[str, Any]
    """A typical request, made of medians and commonest labels."""
    fields: Schema = Field(alias="schema")
    """What a request may hold, and what is predicted."""
    data: ReadReport
    """What became of the training files' rows."""
    evaluation: Evaluation
    """The errors on rows that were held out."""
    fidelity: dict[Task, Fidelity]
    """For each summary tree. A single tree needs none."""
    calendar: CalendarCard | None = None
    """Null for a version that was trained without dated prices."""
    provenance: Provenance
    """When, from what and how the version was trained."""

    @property
    def excluded_activity(self) -> set[str]:
        return set(self.fields.policy.activity).intersection(self.provenance.excluded)

    @property
    def market_fields(self) -> set[str]:
        """The one that `--per` parted the markets by, if any. It moves no price, but must name this market."""
        return self.labels.keys() & self.provenance.excluded

    def age(self) -> timedelta:
        """Of its prices, or where they have no date, of its training."""
        as_of = datetime.combine(self.prices_as_of, time(), UTC) if self.prices_as_of else self.provenance.trained_at
        return max(datetime.now(UTC) - as_of, timedelta())

    @property
    def dates_only(self) -> bool:
        """Whether it learnt from a calendar that says nothing of its homes, and so prices dates around a base price."""
        from_prior = self.provenance.prior.fields if self.provenance.prior else []
        return self.calendar is not None and set(self.features) <= {*from_prior, *CALENDAR_FIELDS}

    def published_json(self) -> str:
        """Without what only encoding needs, which stays in the archive."""
        return self.model_dump_json(exclude={"fields": {"fields": {"__all__": {"lexicon"}}}})
