"""A column's cells, to values of its field's type."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import shown
from pricetree_models.read.values.dates import DateOrder, read_date
from pricetree_models.read.values.measures import measure
from pricetree_models.read.values.numbers import is_number, read_number, read_plain_numbers, split_words
from pricetree_models.read.values.ratings import OLD_OVERALL_SCALE, OLD_PART_SCALE, TODAYS_SCALE
from pricetree_models.schema.columns import Cells, Coded, as_coded, as_list, holds_numbers
from pricetree_models.schema.fields import Field
from pricetree_models.schema.spelling import FLAGS, MISSING, name_key, plain
from pricetree_models.schema.stay import OWN_SHARES, TERM_FIELDS
from pricetree_models.schema.units import in_years
from pricetree_models.schema.validate import coerce

# What pandas, spreadsheets (dashes) and database dumps (\N) write for a missing value.
_MISSING_IN_FILES = MISSING | {"nan", "<na>", "-", "\u2013", "\u2014", "\\n"}
SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"})
_MAX_MISSING_LENGTH = max(map(len, _MISSING_IN_FILES))  # Longer texts, such as descriptions, need no lowering.
_UNKNOWN = frozenset({"none", "empty", "unknown", "undefined"})  # In a column of labels, each could be one.
_UNRATED = re.compile(r"(?:new|neu|nouveau|nuevo|nuovo|novo|no|not|unrated)\b\D*", re.IGNORECASE)
_TAG_NAMES = ("name", "title", "label", "text")
_TAG_FLAGS = ("available", "isAvailable", "is_available", "isPresent", "is_present")
_MAX_FLOAT = 1e300  # A whole number or a Decimal beyond this might not convert.
_ACCOUNTING_ZERO = re.compile(r"\s*([$€£]\s*-|-\s*[$€£])\s*")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


@dataclass(frozen=True)
class Unreadable:
    """A cell that its column's convention rules out. The validator refuses it, instead of guessing anew."""

    cell: Any
    why: str = ""

    def __repr__(self) -> str:
        return f"{shown(self.cell)}{self.why}"


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        text = cell.strip()
        return len(text) <= _MAX_MISSING_LENGTH and text.lower() in _MISSING_IN_FILES
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def _without_point_zero(text: str) -> str:
    """Data frames write the id 12 as 12.0 where its column has gaps."""
    return text.removesuffix(".0") if _WHOLE_FLOAT.fullmatch(text) else text


def _named_tags(items: list[Any]) -> list[Any]:
    """Scrapers give an amenity as `{"name": "Pool", "available": false}`, and some sort those into groups."""
    tags = []
    for item in items:
        if not isinstance(item, dict):
            tags.append(item)
        elif members := next((value for value in item.values() if isinstance(value, list)), None):
            tags += _named_tags(members)
        elif all(item.get(key, True) for key in _TAG_FLAGS):
            tags.append(next((item[key] for key in _TAG_NAMES if key in item), item))
    return tags


def count_cells(cells: Sequence[Any]) -> Counter[Any]:
    try:
        return Counter(cells)
    except TypeError:  # JSON Lines and Parquet can hold lists and objects, which have no hash.
        return Counter(str(cell) if isinstance(cell, list | dict) else cell for cell in cells)


@dataclass(frozen=True)
class CellParser:
    """Reads the cells of one column of one file."""

    field: Field
    decimal_mark: str | None = None
    """Without one, a cell is read only if both marks would give the same number."""
    rating_scale: int = TODAYS_SCALE
    """What a rating is out of. The default leaves any number as it is."""
    zero_is_missing: bool = False
    date_order: DateOrder | None = None
    is_total: bool = False
    """For the prices of stays, where their words say that each is for all its nights."""

    def parse(self, cells: Cells) -> Cells:
        """What `parse_cell` gives for each."""
        if isinstance(cells, Coded):
            return Coded(cells.codes, self._parse_each(cells.values))
        if isinstance(cells, np.ndarray) and (parsed := self._parse_array(cells)) is not None:
            return parsed
        return self.parse(as_coded(cells, self.field.repeats))

    def _parse_each(self, cells: Sequence[Any] | Array) -> Sequence[Any] | Array:
        if isinstance(cells, np.ndarray) and (parsed := self._parse_array(cells)) is not None:
            return parsed
        cells = as_list(cells)
        if set(map(type, cells)) == {str}:
            if self.field.kind in ("key", "text"):
                texts = list(map(str.strip, cells))
                if self.field.kind == "key" and ".0" in "".join(texts):  # Few files have any, and this look is quick.
                    texts = list(map(_without_point_zero, texts))
                return [None if len(text) <= _MAX_MISSING_LENGTH and is_missing(text) else text for text in texts]
            if self.field.kind == "number" and (numbers := read_plain_numbers(cells, self.decimal_mark)):
                parsed = self._parse_array(np.array(numbers))
                if parsed is not None:
                    return parsed
        return list(map(self.parse_cell, cells))

    def _parse_array(self, cells: Array) -> Array | None:
        """All at once, or None if they are not all plain numbers."""
        if self.field.kind == "key" and cells.dtype.kind in "iu":
            return cells
        if self.field.kind != "number" or self.date_order or not holds_numbers(cells):
            return None
        numbers = cells.astype(np.float64)
        if (np.abs(numbers) >= _MAX_FLOAT).any() or np.any(self._is_on_another_scale(numbers)):
            return None
        if self.zero_is_missing:
            numbers[numbers == 0] = np.nan
        return numbers / self._rating_divisor

    def parse_cell(self, cell: Any) -> Any:
        if self.date_order and (day := read_date(cell, self.date_order)):
            return in_years(day)
        if self.field.kind == "number":
            return self._parse_number(cell)
        if is_missing(cell):
            return cell if isinstance(cell, str) and self.field.is_gap_label(cell) else None
        if isinstance(cell, str):
            cell = cell.strip()
            if cell in SPREADSHEET_ERRORS and self.field.kind in ("label", "tags"):
                return Unreadable(cell, ", which is a spreadsheet's error")
            if self.field.kind == "flag" and plain(cell) in _UNKNOWN:
                return None
            if self.field.kind == "flag" and name_key(cell) in self.field.aliases:  # A badge, as a page shows it.
                return True
            if self.field.kind == "key":
                cell = _without_point_zero(cell)
        elif isinstance(cell, Decimal):  # As text, a long id keeps its digits, and 1.00 is the flag or label 1.
            cell = f"{cell:.0f}" if cell == cell.to_integral_value() else str(cell)
        value = coerce(self.field, cell)
        if self.field.kind == "tags" and isinstance(value, list) and value and isinstance(value[0], dict):
            return _named_tags(value)
        return value

    def _parse_number(self, cell: Any) -> float | Unreadable | None:
        number = self._to_float(cell)
        if number is None:
            if is_missing(cell):
                return None
            if _ACCOUNTING_ZERO.fullmatch(str(cell)):
                return 0.0
            from_words = self._parse_words(cell)
            if not isinstance(from_words, float):
                return from_words
            number = from_words
        if self._is_on_another_scale(number):
            return Unreadable(cell, f" in a column of ratings out of {OLD_OVERALL_SCALE}")
        if self.zero_is_missing and number == 0:
            return None
        if isinstance(cell, str) and "%" in cell and self.field in TERM_FIELDS:
            return number / 100 if self.field.name in OWN_SHARES else Unreadable(cell)
        return number / self._rating_divisor

    def _parse_words(self, cell: Any) -> float | Unreadable | None:
        """For a cell that is no bare number."""
        text = str(cell)
        if plain(text) in _UNKNOWN or (self.field.zero_is_missing and _UNRATED.fullmatch(text)):
            return None
        if self.field.spelling == "flag" and plain(text) in FLAGS:
            return float(FLAGS[plain(text)])
        if self.decimal_mark and is_number(text):
            return Unreadable(cell, f" in a column whose decimal mark is {self.decimal_mark!r}")
        worded = split_words(cell) if isinstance(cell, str) else None
        amount = self._to_float(worded.amount) if worded else None
        if worded is None or amount is None:
            return Unreadable(cell)
        number = measure(self.field, amount, worded.words, self.is_total)
        return Unreadable(cell, f" (as it says {shown(worded.words)})") if number is None else number

    def _is_on_another_scale(self, ratings: float | Array) -> Any:
        return self.rating_scale == OLD_OVERALL_SCALE and (ratings > 0) & (ratings <= OLD_PART_SCALE)

    @property
    def _rating_divisor(self) -> float:
        return self.rating_scale / TODAYS_SCALE

    def _to_float(self, cell: Any) -> float | None:
        if isinstance(cell, str):
            if self.decimal_mark:
                return read_number(cell, self.decimal_mark)
            with_point = read_number(cell, ".")
            with_comma = read_number(cell, ",")
            return with_point if with_comma in (with_point, None) else None
        if isinstance(cell, bool) or not isinstance(cell, int | float | Decimal):
            return None
        return float(cell) if -_MAX_FLOAT < cell < _MAX_FLOAT else None  # NaN fails this too.


class RequestParser(CellParser):
    """Reads a logged request's values as the server did: `"1.250"` is never 1250, and `-` is no gap."""

    def _parse_each(self, cells: Sequence[Any] | Array) -> Sequence[Any]:
        return list(map(self.parse_cell, as_list(cells)))

    def parse_cell(self, cell: Any) -> Any:
        value = coerce(self.field, cell)
        return self._parse_number(value) if self.field.kind == "number" else value
