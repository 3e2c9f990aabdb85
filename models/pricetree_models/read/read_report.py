"""The report of what became of every row and value that training read."""

from collections import Counter, defaultdict

from pricetree_models.record import Record

MOST_EXAMPLES = 3  # Of each reason: enough to find the rows in the file.


class Tally(Record):
    reason: str
    count: int
    examples: list[str] = []


class Source(Record):
    name: str
    sha256: str
    """Of the unpacked file."""
    rows: int


class ReadReport(Record):
    """What training read, used and left out."""

    files: list[Source]
    rows_read: int
    rows_used: int
    rows_left_out: list[Tally] = []
    values_left_out: list[Tally] = []
    """Values that count as missing, in rows that were used."""
    rows_discounted: list[Tally] = []
    """Rows that were used, but count for less or for nothing in the fit."""
    empty_fields: list[str] = []
    """Fields whose column is there, but holds nothing."""
    columns_passed_over: list[str] = []
    notes: list[str] = []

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
            kept += examples[: MOST_EXAMPLES - len(kept)]

    def all(self) -> list[Tally]:
        """The commonest reason comes first."""
        counts = self._counts.most_common()
        return [Tally(reason=reason, count=count, examples=self._examples[reason]) for reason, count in counts]
