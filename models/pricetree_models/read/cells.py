"""A column's cells, to values of its field's type."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pricetree_models.errors import shown
from pricetree_models.read.numbers import is_number, read_number
from pricetree_models.read.ratings import OLD_OVERALL_SCALE, OLD_PART_SCALE, TODAYS_SCALE
from pricetree_models.schema.fields import Field
from pricetree_models.schema.spelling import FLAGS, MISSING, plain
from pricetree_models.schema.validate import coerce

# What pandas, spreadsheets (dashes) and database dumps (\N) write for a missing value.
_MISSING_IN_FILES = MISSING | {"nan", "<na>", "-", "\u2013", "\u2014", "\\n"}
SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"})
_ENOUGH_CHARACTERS = max(map(len, _MISSING_IN_FILES)) + 1  # Saves lowering the whole of a description.
_LARGEST_FLOAT = 1e300  # A whole number or a Decimal beyond this might not convert.


@dataclass(frozen=True)
class Unreadable:
    """A cell that its column's convention rules out. The validator refuses it, instead of guessing anew."""

    cell: Any
    why: str = ""

    def __repr__(self) -> str:
        return f"{shown(self.cell)}{self.why}"


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip()[:_ENOUGH_CHARACTERS].lower() in _MISSING_IN_FILES
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def count_cells(cells: Sequence[Any]) -> Counter[Any]:
    try:
        return Counter(cells)
    except TypeError:  # JSON Lines and Parquet can hold lists and objects, which have no hash.
        return Counter(str(cell) if isinstance(cell, list | dict) else cell for cell in cells)


@dataclass(frozen=True)
class CellParser:
    """Reads the cells of one column of one file."""

    field: Field
    mark: str | None = None
    """The decimal mark. Without one, a cell is read only if both marks would give the same number."""
    rating_scale: int = TODAYS_SCALE
    """What a rating is out of. The default leaves any number as it is."""
    zero_is_missing: bool = False

    def parse(self, cells: Sequence[Any]) -> list[Any]:
        """None stands for a missing value."""
        all_text = set(map(type, cells)) == {str}
        if not all_text:
            return list(map(self.parse_cell, cells))
        if self.field.kind in ("key", "text"):
            return [None if is_missing(cell) else cell.strip() for cell in cells]
        # Numbers and labels repeat, so each is parsed once.
        parsed = {cell: self.parse_cell(cell) for cell in set(cells)}
        return list(map(parsed.__getitem__, cells))

    def parse_cell(self, cell: Any) -> Any:
        if self.field.kind == "number":
            return self._parse_number(cell)
        if is_missing(cell):
            return cell if isinstance(cell, str) and self.field.is_gap_label(cell) else None
        if isinstance(cell, str):
            cell = cell.strip()
            if cell in SPREADSHEET_ERRORS and self.field.kind in ("label", "tags"):
                return Unreadable(cell, ", which is a spreadsheet's error")
        elif self.field.kind == "key" and isinstance(cell, Decimal):
            cell = str(cell)
        return coerce(self.field, cell)

    def _parse_number(self, cell: Any) -> float | Unreadable | None:
        number = self._to_float(cell)
        if number is None:
            if is_missing(cell):
                return None
            if self.field.spelling == "flag" and plain(str(cell)) in FLAGS:
                return float(FLAGS[plain(str(cell))])
            if self.mark and is_number(str(cell)):
                return Unreadable(cell, f" in a column whose decimal mark is {self.mark!r}")
            return Unreadable(cell)
        if self.rating_scale == OLD_OVERALL_SCALE and 0 < number <= OLD_PART_SCALE:  # Likely on another scale.
            return Unreadable(cell, f" in a column of ratings out of {OLD_OVERALL_SCALE}")
        if self.zero_is_missing and number == 0:
            return None
        return number / (self.rating_scale / TODAYS_SCALE)

    def _to_float(self, cell: Any) -> float | None:
        if isinstance(cell, str):
            if self.mark:
                return read_number(cell, self.mark)
            with_point = read_number(cell, ".")
            with_comma = read_number(cell, ",")
            return with_point if with_comma in (with_point, None) else None
        if isinstance(cell, bool) or not isinstance(cell, int | float | Decimal):
            return None
        return float(cell) if -_LARGEST_FLOAT < cell < _LARGEST_FLOAT else None  # NaN fails this too.
