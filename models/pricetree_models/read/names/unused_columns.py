"""The columns that training passes over, kept so that the held-out errors can show which of them would help."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.blocks import Block
from pricetree_models.read.names.guess_fields import guess_fields
from pricetree_models.read.names.meanings import english_words
from pricetree_models.read.reader import Reader
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.numbers import read_unit
from pricetree_models.schema.columns import as_list, take
from pricetree_models.schema.fields import Schema
from pricetree_models.schema.listing import NEVER_READ
from pricetree_models.schema.spelling import name_words

_MAX_ROWS = 20_000  # Enough to tell a gain of a percent.
_MAX_COLUMNS = 200
_MAX_CELL_LENGTH = 60  # Only numbers, labels and flags are screened.
_MAX_KINDS_OF_VIEW = 12
_NOT_KEPT = -1
# Money gives the price away. The rest tells how a listing has sold, who lists it, or when it was seen.
_NEVER_ADVISED = (
    "price rate rent amount total gross net revenue payout fee cleaning tax commission discount currency "
    "available availability occupancy occupied booked booking review comment night stay lead rank click "
    "demand sold host response acceptance id url scrape scraped date year month day calendar source"
)
_AREA = re.compile(r"area|size|surface|square|sq|m2|built", re.IGNORECASE)  # As in total_area and year_built.


@dataclass(frozen=True)
class UnusedColumns:
    cells: dict[str, list[Any]]
    """By column: those of the first rows that were used."""
    fields: dict[str, str]
    """By column: the field that it may give."""
    places: Array
    """(rows,): each row's index in the cells, or -1."""

    def take(self, rows: Array) -> "UnusedColumns":
        return replace(self, places=self.places[rows])


class UnusedCollector:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._cells: dict[str, list[Any]] = {}
        self._fields: dict[str, str] = {}
        self._rows = 0

    def begin_file(self, reader: Reader) -> list[str]:
        """The columns to read for it. A table has none, as it uses all that can be used."""
        if not self._schema.policy.curated or self._rows >= _MAX_ROWS:
            return []
        table = reader.file.table
        unknown = [name for name in reader.passed_over if not (self._schema.find(name) or self._schema.ignores(name))]
        sample = table.first_cells(list(filter(_may_be_advised, unknown))[:_MAX_COLUMNS])
        plain = [column for column, cells in sample.items() if _are_plain_values(cells)]
        columns = [column for column in plain if not _counts_page_views(column, sample[column])]
        if columns:
            self._fields |= guess_fields(self._schema, table).unsure
        return columns

    def add(self, block: Block, columns: Sequence[str], used: Array) -> None:
        kept = used[: max(_MAX_ROWS - self._rows, 0)]
        for column in columns if len(kept) else ():
            cells = self._cells.setdefault(column, [])
            cells += [None] * (self._rows - len(cells))  # For the rows of files without it.
            cells += as_list(take(block.columns[column], kept))
        self._rows += len(used)

    def columns(self) -> UnusedColumns | None:
        if not self._cells:
            return None
        kept = min(self._rows, _MAX_ROWS)
        cells = {column: cells + [None] * (kept - len(cells)) for column, cells in self._cells.items()}
        places = np.arange(self._rows, dtype=np.int32)
        places[kept:] = _NOT_KEPT
        return UnusedColumns(cells, self._fields, places)


def _may_be_advised(name: str) -> bool:
    if NEVER_READ.search(" ".join(name_words(name))):
        return False
    suspect = english_words(name).intersection(_NEVER_ADVISED.split())
    return not suspect or (suspect <= {"total", "gross", "net", "year"} and _AREA.search(name) is not None)


def _counts_page_views(name: str, cells: list[Any]) -> bool:
    """Those tell how a listing has sold. The view from a home is a flag, or one of a few labels."""
    return "view" in english_words(name) and len(set(map(str, cells))) > _MAX_KINDS_OF_VIEW


def _are_plain_values(cells: list[Any]) -> bool:
    """Short ones, and no money."""
    given = [cell for cell in cells if not is_missing(cell)]
    if any(isinstance(cell, list | dict | bytes) or len(str(cell)) > _MAX_CELL_LENGTH for cell in given):
        return False
    units = (read_unit(cell) for cell in set(given) if isinstance(cell, str))
    return all(written is None or written.unit in ("%", "FT") for written in units)
