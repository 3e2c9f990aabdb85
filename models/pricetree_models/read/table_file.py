"""One open file, as blocks of rows whose cells stand under the right column names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.blocks import Block
from pricetree_models.read.formats import open_table
from pricetree_models.read.formats.header import IsKnown
from pricetree_models.read.formats.raw_table import BrokenRow, Bulk, RawTable, Row
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.local_file import local_file
from pricetree_models.read.sources.locations import Location, Spool, display_name
from pricetree_models.read.totals import NumberedParts, TotalsFilter
from pricetree_models.schema.columns import Cells

CHUNK_ROWS = 2_000  # Enough to parse by column, and few enough that memory does not grow with the file.
SURVEY_ROWS = 20_000  # Enough to show a column's kind and conventions, without a second pass over a large file.
# Fewer short rows than this are damage, not the habit of the program that wrote the file.
_MIN_SHORT_ROWS = 2
_MIN_SHORT_SHARE = 0.05


class _RowHabits(NamedTuple):
    """How the program that wrote a CSV file ends its rows."""

    usual_width: int
    drops_empty_ends: bool


@dataclass(frozen=True)
class TableFile:
    name: str
    path: Path
    table: RawTable
    options: ReadOptions
    holds_requests: bool = False
    _totals_rows: set[int] = field(default_factory=set)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """One pass over these columns."""
        header = columns if self.table.bulks_of else self.table.header
        read_parts = partial(self._numbered_parts, columns)
        parts = read_parts() if self.holds_requests else TotalsFilter(read_parts, self._totals_rows)
        rows: list[tuple[int, Row]] = []
        for number, part in parts:
            if rows and (len(rows) == CHUNK_ROWS or isinstance(part, Bulk)):
                yield self._block(rows, header, columns)
                rows = []
            if isinstance(part, Bulk):
                cells = {column: part.column(header.index(column)) for column in columns}
                yield Block(np.arange(number, number + part.count), cells, {})
            else:
                rows.append((number, part))
        if rows:
            yield self._block(rows, header, columns)

    def totals_notes(self) -> list[str]:
        """About the rows that have been read so far."""
        if not self._totals_rows:
            return []
        return [f"Passed over as totals: row {listed(sorted(self._totals_rows))}."]

    def survey(self, columns: Sequence[str]) -> dict[str, Sequence[Any]]:
        """The first rows of these columns, from which their kinds and conventions are learned."""
        sample: dict[str, list[Any]] = {column: [] for column in columns}
        wanted = SURVEY_ROWS
        with naming(self.name):
            for block in self.blocks(list(sample)):
                for column, cells in sample.items():
                    cells.extend(block.sound_cells(column, wanted))
                wanted -= len(block.numbers)
                if wanted <= 0:
                    break
        return dict(sample)

    def _numbered_parts(self, columns: Sequence[str]) -> NumberedParts:
        """Without empty rows, and the headers that joined files repeat."""
        table = self.table
        if table.bulks_of:  # A row that is empty in these columns may have values in others.
            return _numbered(table.bulks_of(columns), table.first_row)
        return self._without_fillers(_numbered((table.parts or table.rows)(), table.first_row))

    def _without_fillers(self, parts: NumberedParts) -> NumberedParts:
        for number, part in parts:
            if not isinstance(part, Bulk):
                if not self._is_filler(part):
                    yield number, part
            elif self._needs_row_checks(part):
                yield from self._without_fillers(enumerate(part.rows(), number))
            else:
                yield number, part

    def _is_filler(self, row: Row) -> bool:
        return _is_empty(row) or row == self.table.header

    def _needs_row_checks(self, bulk: Bulk) -> bool:
        header = self.table.header
        if self._named_width < len(header):  # Cells under no name may show that a row is shifted.
            return True
        return any(map(self._is_filler, bulk.rows_starting(lambda cell: cell == header[0] or not cell.strip())))

    def _block(self, numbered_rows: Iterable[tuple[int, Row]], header: Sequence[str], columns: Sequence[str]) -> Block:
        numbers = []
        rows: list[Row] = []
        broken = {}
        for number, row in numbered_rows:
            if isinstance(row, BrokenRow):
                broken[len(rows)] = row.reason
                row = ()
            elif self.table.delimiter and len(row) != self._named_width and self._is_shifted(row):
                broken[len(rows)] = self._describe_shift(row)
            if len(row) < len(header):
                padding = [""] * (len(header) - len(row))
                row = [*row, *padding]
            numbers.append(number)
            rows.append(row)
        cells: dict[str, Cells] = {}
        for column in columns:
            cell_of = itemgetter(header.index(column))
            cells[column] = list(map(cell_of, rows))
        return Block(np.array(numbers), cells, broken)

    @cached_property
    def _named_width(self) -> int:
        """The number of cells up to the header's last name. Trailing delimiters may have added more."""
        return max(place for place, name in enumerate(self.table.header) if name) + 1

    def _is_shifted(self, row: Row) -> bool:
        """Whether a row of an unexpected width has lost or gained a delimiter, which moves its later cells."""
        habits = self._habits
        if len(row) < self._named_width:
            return not habits.drops_empty_ends
        surplus = row[self._named_width :]
        widest_expected = max(habits.usual_width, len(self.table.header))
        return not _is_empty(surplus) or len(row) > widest_expected

    def _describe_shift(self, row: Row) -> str:
        if len(row) > self._named_width:
            way_out = f"Put quotes around a value that holds {self.table.delimiter!r}."
        else:
            way_out = f"Keep an empty cell's {self.table.delimiter!r}."
        return f"The row has {len(row)} cells under {self._named_width} column names. {way_out}"

    @cached_property
    def _habits(self) -> _RowHabits:
        rows = [row for row in islice(self.table.rows(), CHUNK_ROWS) if not _is_empty(row)]
        widths = Counter(map(len, rows))
        usual_width = max(sorted(widths), key=widths.__getitem__, default=0)  # The narrower wins a tie.
        short_rows = [row for row in rows if len(row) < self._named_width]
        often_short = len(short_rows) >= _MIN_SHORT_ROWS and len(short_rows) / len(rows) >= _MIN_SHORT_SHARE
        none_ends_empty = all(row[-1] for row in rows)
        return _RowHabits(usual_width, drops_empty_ends=often_short and none_ends_empty)


def _numbered(parts: Iterable[Row | Bulk], number: int) -> NumberedParts:
    for part in parts:
        yield number, part
        number += part.count if isinstance(part, Bulk) else 1


def _is_empty(cells: Row) -> bool:
    for cell in cells:
        blank = cell is None or (isinstance(cell, str) and not cell.strip())
        if not blank:
            return False
    return True


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Says which file an error is about."""
    try:
        yield
    except BadFile as error:
        prefix = f"{file}: "
        if error.message.startswith(prefix):  # An inner `naming` has added it.
            raise
        raise BadFile(prefix, error.message) from error


@contextmanager
def open_file(location: Location, options: ReadOptions, is_known: IsKnown) -> Iterator[TableFile]:
    name = display_name(location)
    with ExitStack() as stack:
        with naming(name):
            path = stack.enter_context(local_file(location, options))
            table = open_table(path, options.encoding, is_known)
            if not any(table.header):
                raise BadFile("The file has no header.")
        yield TableFile(name, path, table, options, isinstance(location, Spool) and location.holds_requests)
