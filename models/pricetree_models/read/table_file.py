"""One open file, in any format, as blocks of the columns that are asked for."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.blocks import Block
from pricetree_models.read.formats import open_table
from pricetree_models.read.formats.nested import with_parts
from pricetree_models.read.formats.raw_table import IsKnown, RawBlock, RawTable
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.local_file import local_file
from pricetree_models.read.sources.locations import Location, Origin, Spool, display_name
from pricetree_models.read.totals import TotalsFilter

SURVEY_ROWS = 20_000  # Enough to show a column's kind and conventions, without a second pass over a large file.


@dataclass
class TableFile:
    name: str
    """For messages and the stored provenance."""
    path: Path
    """Of the unpacked file."""
    table: RawTable
    options: ReadOptions
    origin: Origin
    _totals_rows: list[int] = field(default_factory=list)

    def blocks(self, columns: Sequence[str], identifying: Sequence[str] = ()) -> Iterator[Block]:
        """One pass over these columns, without any rows of totals. `identifying` are those of ids and positions."""
        if self.origin is Origin.FILE and columns:
            totals = TotalsFilter(self.table, columns, identifying)
            self._totals_rows = totals.found
            raw_blocks = totals.other_rows()
        else:
            raw_blocks = self.table.blocks(columns)
        return (_select(raw, columns) for raw in raw_blocks if len(raw))

    def totals_notes(self) -> list[str]:
        """About the rows that the latest pass has read."""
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


@contextmanager
def open_file(location: Location, options: ReadOptions, is_known: IsKnown) -> Iterator[TableFile]:
    name = display_name(location)
    with ExitStack() as stack:
        with naming(name):
            path = stack.enter_context(local_file(location, options))
            table = open_table(path, options.encoding, is_known)
            if not any(table.header):
                raise BadFile("The file has no header.")
            origin = location.origin if isinstance(location, Spool) else Origin.FILE
            if origin is not Origin.REQUESTS:
                table = with_parts(table)
        yield TableFile(name, path, table, options, origin)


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


def _select(raw: RawBlock, columns: Sequence[str]) -> Block:
    broken_places = np.flatnonzero(np.isin(raw.numbers, list(raw.broken))).tolist()
    broken = {place: raw.broken[raw.numbers[place]] for place in broken_places}
    return Block(raw.numbers, {name: raw.column(name) for name in columns}, broken)
