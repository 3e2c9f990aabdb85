"""What every format is opened as."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.columns import Cells, as_coded, holds_numbers

MAX_COLUMNS = 10_000  # Bounds the work on a file that is no table.
_ROWS_AT_A_TIME = 500  # A pass over the rows often stops after a few.

Row = Sequence[Any]
Rows = Callable[[], Iterator[Row]]


class BrokenRow(NamedTuple):
    """Stands in for a row that could not be split into cells."""

    reason: str


@dataclass(frozen=True)
class Bulk:
    """Consecutive rows that the format holds by column, each with a cell for every column. There is at least one."""

    count: int
    column: Callable[[int], Cells]
    """Gives the column at a place in the row."""
    rows_at: Callable[[Array], list[Row]]

    def rows(self) -> Iterator[Row]:
        for start in range(0, self.count, _ROWS_AT_A_TIME):
            yield from self.rows_at(np.arange(start, min(start + _ROWS_AT_A_TIME, self.count)))

    def rows_starting(self, is_wanted: Callable[[Any], bool]) -> list[Row]:
        """The rows whose first cell is wanted or a gap. In a column of numbers, those are the zeros and the gaps."""
        cells = self.column(0)
        if holds_numbers(cells):
            is_start = (cells == 0) | np.isnan(cells)
        else:
            coded = as_coded(cells, repeats=False)
            is_start = coded.spread(map(is_wanted, coded.values), True, bool)
        return self.rows_at(np.flatnonzero(is_start))


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    first_row: int
    """The number that a spreadsheet shows beside the first row under the header."""
    rows: Rows
    """Starts a pass over those rows. Cells are text, or typed where the format has types."""
    delimiter: str | None = None
    sparse: bool = False
    """Whether each row names its own fields."""
    parts: Callable[[], Iterator[Row | Bulk]] | None = None
    """Starts the same pass as `rows`, but with runs of them in bulk."""
    bulks_of: Callable[[Sequence[str]], Iterator[Bulk]] | None = None
    """Starts a pass over only these columns, where the format can leave the others unread."""
    notes: tuple[str, ...] = ()
    """What the user should know of how the file was understood."""
