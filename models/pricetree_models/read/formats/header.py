"""Finds the header among a sheet's first rows, where a title or notes may stand above it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from pricetree_models.read.formats.raw_table import MAX_COLUMNS, RawTable, Row, Rows

HEADER_WITHIN = 50  # Rows. More than any title block takes.

IsKnown = Callable[[str], bool]
"""Says whether a column of this name is expected."""


class HeaderScore(NamedTuple):
    """How much a row is like a header. Known names count first, and filled cells break ties."""

    known_names: int
    filled_cells: int


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_above: int
    score: HeaderScore

    def table(self, rows: Rows, delimiter: str | None = None) -> RawTable:
        """The table under this header. `rows` starts at the top of the sheet."""
        skipped = self.rows_above + 1
        return RawTable(
            self.names, first_row=skipped + 1, rows=lambda: islice(rows(), skipped, None), delimiter=delimiter
        )


def find_header(rows: Iterable[Row], is_known: IsKnown) -> Header:
    """The first of the rows that are most like a header."""
    candidates = []
    for place, row in enumerate(islice(rows, HEADER_WITHIN)):
        names = ["" if cell is None else str(cell).strip() for cell in row]
        known = {name for name in set(names[:MAX_COLUMNS]) if is_known(name)}
        filled = [name for name in names if name]
        candidates.append(Header(names, place, HeaderScore(len(known), len(filled))))
    no_header = Header([], 0, HeaderScore(0, 0))
    return max(candidates, key=lambda header: header.score, default=no_header)
