"""CSV, with any of the usual delimiters.

The `csv` module reads it row by row, and its faults are worded here. In a large file Polars goes first, for as long as
the rows are regular.
"""

import csv
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.dialect import find_dialect, unwrapped, with_doubled_quotes
from pricetree_models.read.formats.raw_table import (
    IsKnown,
    RawBlock,
    RawTable,
    Row,
    is_empty,
    list_blocks,
    without_layout_rows,
)
from pricetree_models.read.formats.text import MAX_LINE, is_utf8, read_lines

MIN_POLARS_BYTES = 2**25  # In a smaller file, Polars saves less time than importing it takes.
_HABIT_ROWS = 2_000  # Enough to show how a file's rows usually end.
# Fewer short rows than this are damage, not the habit of the program that wrote the file.
_MIN_SHORT_ROWS = 2
_MIN_SHORT_SHARE = 0.05


class _Position(NamedTuple):
    """How much of the file lies before a row."""

    bytes: int = 0
    lines: int = 0
    rows: int = 0


class _RowHabits(NamedTuple):
    """How the program that wrote the file ends its rows."""

    usual_width: int
    drops_empty_ends: bool


class DelimitedTable(RawTable):
    delimiter: str

    def __init__(self, path: Path, encoding: str, is_known: IsKnown) -> None:
        csv.field_size_limit(MAX_LINE)
        self._path = path
        self._encoding = encoding
        self._dialect = find_dialect(path, encoding, is_known)
        self.delimiter = self._dialect.delimiter
        self.header = self._dialect.header.names
        if self._dialect.has_row_names:
            self.header = ["", *self.header]
            self.notes = ("The header is one cell short, so each row's first cell was read as its name.",)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        return map(without_layout_rows, self._all_blocks())

    def _unchecked_rows(self) -> Iterator[Row]:
        return self._rows_from(_Position())

    def _all_blocks(self) -> Iterator[RawBlock]:
        position = _Position()
        if self._is_worth_polars():
            position = yield from self._regular_blocks()
        first_number = max(position.rows, self._dialect.header.row_number) + 1
        for block in list_blocks(self.header, self._rows_from(position), first_number):
            yield replace(block, broken=self._shifted_rows(block.rows, block.numbers.tolist()))

    def _is_worth_polars(self) -> bool:
        is_rewritten = self._dialect.escapes_quotes or self._dialect.is_wrapped
        is_plain_csv = self.delimiter != " " and not is_rewritten and len(self.header) > 1
        return is_plain_csv and is_utf8(self._encoding) and self._path.stat().st_size >= MIN_POLARS_BYTES

    def _regular_blocks(self) -> Generator[RawBlock, None, _Position]:
        """Returns the position from which the `csv` module must go on."""
        from pricetree_models.read.formats.regular_csv import regular_blocks

        width = len(self.header)
        position = _Position()
        for block in regular_blocks(self._path, self.delimiter, self.header, self._named_width):
            if any(_holds_whole_rows(cell, width, self.delimiter) for cell in block.cells_with_line_breaks()):
                break
            down_to_header = range(position.rows + 1, self._dialect.header.row_number + 1)
            yield block.without(down_to_header)
            position = _Position(block.end, position.lines + block.line_count, position.rows + len(block))
        return position

    def _rows_from(self, position: _Position) -> Iterator[Row]:
        """Those from there on that are under the header."""
        lines = read_lines(self._path, self._encoding, position.bytes)
        if self._dialect.is_wrapped:
            lines = map(unwrapped, lines)
        if self._dialect.escapes_quotes:
            lines = map(with_doubled_quotes, lines)
        rows = _split_lines(lines, self.delimiter, position.lines)
        return islice(rows, max(self._dialect.header.row_number - position.rows, 0), None)

    @cached_property
    def _named_width(self) -> int:
        """The number of cells up to the header's last name. Trailing delimiters may have added more."""
        return max(place for place, name in enumerate(self.header) if name) + 1

    def _shifted_rows(self, rows: list[Row], numbers: list[int]) -> dict[int, str]:
        """Why each is broken, by its number."""
        width = self._named_width
        uneven = [(number, row) for number, row in zip(numbers, rows, strict=True) if len(row) != width]
        return {number: self._describe_shift(row) for number, row in uneven if self._is_shifted(row)}

    def _is_shifted(self, row: Row) -> bool:
        """Whether a row of an unexpected width has lost or gained a delimiter, which moves its later cells."""
        if is_empty(row):
            return False
        habits = self._habits
        if len(row) < self._named_width:
            return not habits.drops_empty_ends
        surplus = row[self._named_width :]
        widest_expected = max(habits.usual_width, len(self.header))
        return not is_empty(surplus) or len(row) > widest_expected

    def _describe_shift(self, row: Row) -> str:
        if len(row) > self._named_width:
            way_out = f"Put quotes around a value that holds {self.delimiter!r}."
        else:
            way_out = f"Keep an empty cell's {self.delimiter!r}."
        return f"The row has {len(row)} cells under {self._named_width} column names. {way_out}"

    @cached_property
    def _habits(self) -> _RowHabits:
        rows = [row for row in islice(self._rows_from(_Position()), _HABIT_ROWS) if not is_empty(row)]
        widths = Counter(map(len, rows))
        usual_width = max(sorted(widths), key=widths.__getitem__, default=0)  # The narrower wins a tie.
        short_rows = [row for row in rows if len(row) < self._named_width]
        often_short = len(short_rows) >= _MIN_SHORT_ROWS and len(short_rows) / len(rows) >= _MIN_SHORT_SHARE
        none_ends_empty = all(row[-1] for row in rows)
        return _RowHabits(usual_width, drops_empty_ends=often_short and none_ends_empty)


def _split_lines(lines: Iterator[str], delimiter: str, lines_before: int) -> Iterator[Row]:
    # Strict, because a quote that never closes would swallow the listings after it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    first_line = 1  # Of the row that is being read.
    try:
        for row in reader:
            spans_lines = reader.line_num > first_line
            if spans_lines and any(_holds_whole_rows(cell, len(row), delimiter) for cell in row):
                raise csv.Error(f"a cell that starts in line {lines_before + first_line:,} holds whole rows")
            first_line = reader.line_num + 1
            yield row
    except csv.Error as error:
        raise BadFile(
            f"The quotes do not pair up by line {lines_before + reader.line_num:,} ({error}). The file is cut off, or "
            'a cell has a stray ": quote that cell whole, and double the quotes inside it.'
        ) from error


def _holds_whole_rows(cell: str, row_width: int, delimiter: str) -> bool:
    """Two stray quotes in one column make a single cell of everything between them.

    Such a cell has one row's worth of delimiters for each line break. Prose may too, but has no bare number in it.
    """
    delimiters = cell.count(delimiter)
    if delimiters == 0 or delimiters != cell.count("\n") * (row_width - 1):
        return False
    parts = cell.replace("\n", delimiter).split(delimiter)
    return any(part.isdigit() for part in parts)
