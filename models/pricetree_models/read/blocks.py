"""Blocks: the few thousand rows at a time in which the reader hands a file over."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import Cells, as_list, or_else, records_at, take


@dataclass(frozen=True)
class Block:
    """Some rows' cells, as the file has them. A row's place is its index in the block."""

    numbers: Array
    """(rows,): each one's number, as a spreadsheet shows it."""
    columns: dict[str, Cells]
    """By their names in the file."""
    broken: dict[int, str]
    """Why a row's cells cannot be trusted, by its place."""

    def parse(self, conventions: Conventions) -> "ParsedBlock":
        columns: dict[str, Cells] = {}
        for column, parser in conventions.parsers.items():
            name = parser.field.name
            values = parser.parse(self.columns[column])
            columns[name] = or_else(columns[name], values) if name in columns else values
        return ParsedBlock(self.numbers, columns, self.broken)

    def parts(self, rows: int) -> Iterator["Block"]:
        """Smaller blocks, of at most so many rows each."""
        for start in range(0, len(self.numbers), rows):
            yield self.take(np.arange(start, min(start + rows, len(self.numbers))))

    def take(self, places: Array) -> "Block":
        columns = {name: take(cells, places) for name, cells in self.columns.items()}
        broken_places = np.flatnonzero(np.isin(places, list(self.broken))).tolist()
        return Block(self.numbers[places], columns, {place: self.broken[places[place]] for place in broken_places})

    def sound_cells(self, column: str, rows: int | None = None) -> list[Any]:
        """The column, or its first rows, without the broken ones."""
        cells = as_list(take(self.columns[column], np.arange(len(self.numbers))[:rows]))
        if not self.broken:
            return cells
        return [cell for place, cell in enumerate(cells) if place not in self.broken]


@dataclass(frozen=True)
class ParsedBlock:
    """The same rows' values, in their fields' types and ready for the validator."""

    numbers: Array
    columns: dict[str, Cells]
    """By field name, the target's among them."""
    broken: dict[int, str]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """Each row's values by field name."""
        return records_at(self.columns, np.arange(len(self.numbers)))
