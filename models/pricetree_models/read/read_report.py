"""The account of what became of every row and value that training read."""

from collections import Counter, defaultdict

from pricetree_models.record import Record

_EXAMPLES = 3


class Tally(Record):
    reason: str
    count: int
    examples: list[str] = []


class Source(Record):
    name: str
    sha256: str
    """Of the unpacked file."""
    rows: int


class Account(Record):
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

    def without_examples(self) -> "Account":
        def bare(tallies: list[Tally]) -> list[Tally]:
            return [Tally(reason=tally.reason, count=tally.count) for tally in tallies]

        names = ("rows_left_out", "values_left_out", "rows_discounted")
        return self.model_copy(update={name: bare(getattr(self, name)) for name in names})


class Tallies:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, example: str) -> None:
        self._counts[reason] += 1
        if self._counts[reason] <= _EXAMPLES:
            self._examples[reason].append(example)

    def all(self) -> list[Tally]:
        counts = self._counts.most_common()
        return [Tally(reason=reason, count=count, examples=self._examples[reason]) for reason, count in counts]
