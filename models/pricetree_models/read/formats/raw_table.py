"""What every format is opened as: a header, and under it blocks of rows whose cells are as the file has them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.columns import Cells, as_coded, holds_numbers

BLOCK_ROWS = 2_000  # Enough to parse by column, and few enough that memory does not grow with the file.
FIRST_ROWS = 200  # They show what a column holds, and take no time to read.
MAX_COLUMNS = 10_000  # Bounds the work on a file that is no table.
HEADER_WITHIN = 50  # Rows. More than any title block takes.
_ROWS_AT_A_TIME = 500  # A pass over whole rows often stops after a few.

Row = Sequence[Any]
"""Its cells are texts, or typed where the format has types."""
IsKnown = Callable[[str], bool]
"""Says whether a column of this name is expected."""


@dataclass(frozen=True)
class RawBlock(ABC):
    """Some rows of a table, held in the way that suits its format. A row's place is its index in the block."""

    names: Sequence[str]
    """Of a row's cells, in order."""
    numbers: Array
    """(rows,): each one's number, as a spreadsheet shows it."""
    broken: dict[int, str] = field(default_factory=dict, kw_only=True)
    """Why a row's cells cannot be trusted, by its number."""

    def __len__(self) -> int:
        return len(self.numbers)

    @abstractmethod
    def column(self, name: str) -> Cells: ...

    @abstractmethod
    def rows_at(self, places: Array) -> list[Row]: ...

    @abstractmethod
    def keeping(self, is_kept: Array) -> Self:
        """`is_kept` is (rows,)."""

    def numbered_rows(self) -> Iterator[tuple[int, Row]]:
        for start in range(0, len(self), _ROWS_AT_A_TIME):
            places = np.arange(start, min(start + _ROWS_AT_A_TIME, len(self)))
            yield from zip(self.numbers[places].tolist(), self.rows_at(places), strict=True)

    def rows_starting(self, is_wanted: Callable[[str], bool]) -> Iterator[tuple[int, Row]]:
        """The numbered rows whose first cell is a wanted text, a gap or 0. It spares a look at every whole row."""
        cells = self.column(self.names[0])
        if holds_numbers(cells):
            is_start = (cells == 0) | np.isnan(cells)
        else:
            coded = as_coded(cells, repeats=False)
            verdicts = [not cell or (isinstance(cell, str) and is_wanted(cell)) for cell in coded.values]
            is_start = coded.spread(verdicts, True, bool)
        places = np.flatnonzero(is_start)
        return zip(self.numbers[places].tolist(), self.rows_at(places), strict=True)

    def without(self, numbers: Sequence[int]) -> Self:
        return self.keeping(~np.isin(self.numbers, numbers)) if numbers else self


@dataclass(frozen=True)
class ListBlock(RawBlock):
    """Held as a list of rows, by the formats that are read row by row. A short row's missing cells are empty."""

    rows: list[Row]

    def column(self, name: str) -> list[Any]:
        place = self.names.index(name)
        try:
            return list(map(itemgetter(place), self.rows))
        except IndexError:
            return [row[place] if place < len(row) else "" for row in self.rows]

    def rows_at(self, places: Array) -> list[Row]:
        return [self.rows[place] for place in places.tolist()]

    def keeping(self, is_kept: Array) -> Self:
        return replace(self, numbers=self.numbers[is_kept], rows=list(compress(self.rows, is_kept)))


class RawTable(ABC):
    header: list[str]
    notes: tuple[str, ...] = ()
    """What the user should know of how the file was understood."""
    delimiter: str | None = None
    sparse = False
    """Whether each row names its own fields."""
    records: frozenset[str] = frozenset()
    """The columns of objects, whose parts are columns too."""
    shown_parts: frozenset[str] = frozenset()
    """The columns that the file does not name, since they are read out of another's text."""

    @abstractmethod
    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        """Starts a pass over the rows under the header. The format may leave out all but these columns."""

    def first_cells(self, columns: Sequence[str]) -> dict[str, list[Any]]:
        """A glance at these columns. The format may leave out one of a type that it cannot read."""
        return {name: self._first_block.column(name) for name in columns}

    def may_nest(self, column: str) -> bool:
        """Whether its cells could be records, lists or texts."""
        return True

    @cached_property
    def _first_block(self) -> ListBlock:
        rows = list(islice(self._unchecked_rows(), FIRST_ROWS))
        return ListBlock(self.header, np.arange(len(rows)), rows)

    def _unchecked_rows(self) -> Iterator[Row]:
        return (row for block in self.blocks() for _, row in block.numbered_rows())


class HeaderScore(NamedTuple):
    """How much a row is like a header. Known names count first, and filled cells break ties."""

    known_names: int
    filled_cells: int


class Header(NamedTuple):
    names: list[str]
    row_number: int
    score: HeaderScore


def find_header(rows: Iterable[Row], is_known: IsKnown) -> Header:
    """The first of the rows that are most like a header. A title or notes may stand above it."""
    candidates = []
    for number, row in enumerate(islice(rows, HEADER_WITHIN), start=1):
        names = ["" if cell is None else str(cell).strip() for cell in row]
        known = {name for name in set(names[:MAX_COLUMNS]) if is_known(name)}
        filled = [name for name in names if name]
        candidates.append(Header(names, number, HeaderScore(len(known), len(filled))))
    no_header = Header([], 1, HeaderScore(0, 0))
    return max(candidates, key=lambda header: header.score, default=no_header)


def list_blocks(header: list[str], rows: Iterator[Row], first_number: int) -> Iterator[ListBlock]:
    while some_rows := list(islice(rows, BLOCK_ROWS)):
        yield ListBlock(header, first_number + np.arange(len(some_rows)), some_rows)
        first_number += len(some_rows)


def without_layout_rows(block: RawBlock) -> RawBlock:
    """Without empty rows, and the headers that joined files repeat."""
    header = list(block.names)
    candidates = block.rows_starting(lambda cell: cell == header[0] or cell.isspace())
    layout = [number for number, row in candidates if is_empty(row) or list(row) == header]
    return block.without([number for number in layout if number not in block.broken])


def is_empty(cells: Row) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)
