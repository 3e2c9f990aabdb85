"""One file, as chunks of rows whose values are ready for the validator."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from pricetree_models.errors import BadFile
from pricetree_models.read.cells import Conventions
from pricetree_models.read.formats import BrokenRow, Row, Table, open_table
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources import display_name, local_file

CHUNK_ROWS = 2_000
SURVEY_ROWS = 20_000


@dataclass(frozen=True)
class Chunk:
    numbers: list[int]
    """Each row's number, as a spreadsheet shows it."""
    records: list[dict[str, Any]]
    """Each row's values by field name, the target's among them."""
    broken: dict[int, str]
    """Why a row's cells cannot be trusted, by its place in the chunk."""


@dataclass(frozen=True)
class Block:
    """A chunk before it is parsed: raw cells by column."""

    numbers: list[int]
    columns: dict[str, Sequence[Any]]
    broken: dict[int, str]

    def parse(self, conventions: Conventions) -> Chunk:
        records: list[dict[str, Any]] = [{} for _ in self.numbers]
        for column, parser in reversed(conventions.parsers.items()):  # The column that wins comes last.
            name = parser.field.name
            for record, value in zip(records, parser.parse(self.columns[column]), strict=True):
                if value is not None:
                    record[name] = value
        return Chunk(self.numbers, records, self.broken)


@dataclass(frozen=True)
class TableFile:
    name: str
    path: Path
    table: Table
    options: ReadOptions

    def columns(self, names: Sequence[str]) -> Iterator[Block]:
        """Empty rows are no listings."""
        header = self.table.header
        width, places = len(header), [header.index(name) for name in names]
        pick = itemgetter(*places, 0)  # The extra cell makes a tuple even of one column.
        # Cells past the last name are surplus too: trailing delimiters may have padded the header.
        named = max(place for place, name in enumerate(header) if name) + 1
        numbered = zip(count(self.table.first_row), self.table.rows())
        while lines := list(islice(numbered, CHUNK_ROWS)):
            numbers, rows, broken = [], list[Row](), {}
            for number, row in lines:
                if not (row and row[0] and row[0] != " ") and _is_empty(row):
                    continue
                if isinstance(row, BrokenRow):
                    broken[len(rows)], row = row[0], ()
                elif row == header:  # Files that were joined repeat it.
                    continue
                elif self.table.delimiter and len(row) != named and self._is_shifted(row, named):
                    mend = "Put quotes around a value that holds" if len(row) > named else "Keep an empty cell's"
                    broken[len(rows)] = (
                        f"The row has {len(row)} cells under {named} column names. {mend} {self.table.delimiter!r}."
                    )
                numbers.append(number)
                rows.append(pick(row if len(row) >= width else [*row, *[""] * (width - len(row))]))
            if rows:
                yield Block(numbers, dict(zip(names, zip(*rows, strict=True), strict=False)), broken)

    def _is_shifted(self, row: Row, named: int) -> bool:
        usual, drops_empty_ends = self._shape
        if len(row) < named:
            return not drops_empty_ends
        return not _is_empty(row[named:]) or len(row) > max(usual, len(self.table.header))

    @cached_property
    def _shape(self) -> tuple[int, bool]:
        """The usual number of cells, and whether the file's writer leaves out empty ones at a row's end."""
        rows = [row for row in islice(self.table.rows(), CHUNK_ROWS) if not _is_empty(row)]
        widths, named = Counter(map(len, rows)), len(list(filter(None, self.table.header)))
        short = sum(count for width, count in widths.items() if width < named)
        drops = short >= max(2, len(rows) / 20) and all(row[-1] for row in rows)
        return min(widths, key=lambda width: (-widths[width], width), default=0), drops

    def survey(self, names: Sequence[str]) -> dict[str, Sequence[Any]]:
        """The first rows of these columns, from which their conventions are learned."""
        sample: dict[str, list[Any]] = {name: [] for name in names}
        for block in islice(self.columns(names), SURVEY_ROWS // CHUNK_ROWS):
            for name, cells in block.columns.items():
                sample[name] += (
                    [cell for at, cell in enumerate(cells) if at not in block.broken] if block.broken else cells
                )
        return dict(sample)


def _is_empty(cells: Row) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Says which file an error is about."""
    try:
        yield
    except BadFile as error:
        raise BadFile(str(error) if str(error).startswith(f"{file}: ") else f"{file}: {error}") from error


@contextmanager
def open_file(location: str, options: ReadOptions, is_known: Callable[[str], bool]) -> Iterator[TableFile]:
    name = display_name(location)
    with ExitStack() as stack:
        with naming(name):
            path = stack.enter_context(local_file(location, options))
            table = open_table(path, options.encoding, is_known)
            if not any(table.header):
                raise BadFile("The file has no header.")
        yield TableFile(name, path, table, options)
