"""The report of what became of every row and value that training read."""

from collections import Counter, defaultdict

from pricetree_models.errors import Message, Option
from pricetree_models.record import Record

MAX_EXAMPLES = 3  # Of each reason: enough to find the rows in the file.


class Tally(Record):
    reason: str
    """What was wrong with them."""
    count: int
    """How many had this reason."""
    examples: list[str] = []
    """A few, as the file has them. None where listings are private."""


class Source(Record):
    name: str
    """The file's name, or its URL without secrets."""
    sha256: str
    """Of the unpacked file."""
    rows: int
    """How many were read from it."""


class HelpfulColumn(Record):
    column: str
    """Its name in the file."""
    field: str | None
    """The field that it seems to give. Null for a column that would be a feature of its own."""
    gain: float
    """Roughly the share of the error that it would take away, on top of the columns before it."""

    def advice(self) -> Message:
        option = Option("column", {self.column: self.field}) if self.field else Option("feature", self.column)
        return Message(option, f" would lower the error by about {self.gain:.0%}.")


class ReadReport(Record):
    """What training read, used and left out."""

    files: list[Source]
    """Each one that was read."""
    rows_read: int
    """In all files together."""
    rows_used: int
    """Those that were read, less those left out."""
    rows_left_out: list[Tally] = []
    """Counted by reason."""
    values_left_out: list[Tally] = []
    """Values that count as missing, in rows that were used."""
    rows_discounted: list[Tally] = []
    """Rows that were used, but count for less or for nothing in the fit."""
    empty_fields: list[str] = []
    """Fields whose column is there, but holds nothing."""
    columns_passed_over: list[str] = []
    """Those that were not read as a field."""
    helpful_columns: list[HelpfulColumn] = []
    """Those of them that predict what the model missed on held-out hosts, the best first."""
    notes: list[str] = []
    """How the files were understood, where they left a choice."""

    def without_examples(self) -> "ReadReport":
        """For a version that keeps its listings private: the examples quote rows."""
        update = {}
        for name in ("rows_left_out", "values_left_out", "rows_discounted"):
            update[name] = [Tally(reason=tally.reason, count=tally.count) for tally in getattr(self, name)]
        return self.model_copy(update=update)


class Tallies:
    """Counts reasons, and keeps the first examples of each."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, example: str) -> None:
        self.add_many(reason, 1, [example])

    def add_many(self, reason: str, count: int, examples: list[str]) -> None:
        if count:
            self._counts[reason] += count
            kept = self._examples[reason]
            kept += examples[: MAX_EXAMPLES - len(kept)]

    def all(self) -> list[Tally]:
        """The commonest reason comes first."""
        counts = self._counts.most_common()
        return [Tally(reason=reason, count=count, examples=self._examples[reason]) for reason, count in counts]
