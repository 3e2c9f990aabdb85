"""A column's cells, to values of its field's type."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pricetree_models.errors import shown
from pricetree_models.read.numbers import Evidence, currencies, decide_mark, rating_divisors, read_number
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.spelling import MISSING
from pricetree_models.schema.validate import coerce

_MISSING_IN_FILES = MISSING | {"nan", "<na>", "-", "\u2013", "\u2014", "\\n"}
_OLD_SCALES = {20: "out of 100", 2: "out of 10"}


@dataclass(frozen=True)
class Unreadable:
    """A cell that its column's convention rules out. The validator refuses it, instead of guessing anew."""

    cell: Any
    why: str = ""

    def __repr__(self) -> str:
        return f"{shown(self.cell)}{self.why}"


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip()[:5].lower() in _MISSING_IN_FILES
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def count_cells(cells: Sequence[Any]) -> Counter[Any]:
    try:
        return Counter(cells)
    except TypeError:  # Lists, from JSON Lines or Parquet.
        return Counter(cell if not isinstance(cell, list | dict) else str(cell) for cell in cells)


@dataclass(frozen=True)
class CellParser:
    field: Field
    mark: str | None = None
    divisor: int = 1
    zero_is_missing: bool = False

    def parse(self, cells: Sequence[Any]) -> list[Any]:
        """None stands for a missing value."""
        if set(map(type, cells)) != {str}:
            return list(map(self._cell, cells))
        if self.field.kind in ("key", "text"):
            return [None if is_missing(cell) else cell.strip() for cell in cells]
        return list(map({cell: self._cell(cell) for cell in set(cells)}.__getitem__, cells))

    def _cell(self, cell: Any) -> Any:
        if self.field.kind == "number" and (number := self._number(cell)) is not None:
            if self.divisor == 20 and 0 < number <= 10:
                return Unreadable(cell, " in a column of ratings out of 100")
            return None if self.zero_is_missing and number == 0 else number / self.divisor
        if is_missing(cell):
            return None
        if self.field.kind == "number":
            other_mark = self.mark and any(read_number(str(cell), mark) is not None for mark in ".,")
            return Unreadable(cell, f" in a column whose decimal mark is {self.mark!r}" if other_mark else "")
        if self.field.kind == "key" and isinstance(cell, Decimal):
            cell = str(cell)
        return coerce(self.field, cell.strip() if isinstance(cell, str) else cell)

    def _number(self, cell: Any) -> float | None:
        if isinstance(cell, str):
            if self.mark:
                return read_number(cell, self.mark)
            number = read_number(cell, ".")
            return number if read_number(cell, ",") in (number, None) else None
        if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool) and not is_missing(cell):
            return float(cell) if -1e300 < cell < 1e300 else None
        return None


@dataclass(frozen=True)
class Conventions:
    """How one file writes its values."""

    parsers: dict[str, CellParser]
    currencies: set[str]
    notes: list[str]


def learn_conventions(
    schema: Schema, fields: dict[str, Field], sample: dict[str, Sequence[Any]], given: str | None, commas: bool
) -> Conventions:
    """`fields` and `sample` are by column name. `commas` says that commas part the file's cells."""
    numbers = {name: Evidence(count_cells(sample[name])) for name in fields if fields[name].kind == "number"}
    elsewhere = {evidence.mark for evidence in numbers.values() if evidence.mark} or ({"."} if commas else set())
    prices = [name for name in numbers if schema.policy.target_is_price and fields[name] is schema.target]
    marks = {
        name: decide_mark(name, fields[name], evidence, given, elsewhere, name in prices)
        for name, evidence in numbers.items()
    }
    ratings = {
        fields[name].name: [
            (value, count)
            for cell, count in evidence.cells.items()
            if isinstance(value := CellParser(fields[name], marks[name]).parse([cell])[0], float)
        ]
        for name, evidence in numbers.items()
        if fields[name].name in schema.policy.ratings
    }
    divisors = rating_divisors(ratings)
    # Inside Airbnb writes 0 guests for hotel rooms whose size it does not know.
    unsized = schema.policy.curated and "neighbourhood_cleansed" in fields
    return Conventions(
        parsers={
            name: CellParser(
                field, marks.get(name), divisors.get(field.name, 1), unsized and field.name == "accommodates"
            )
            for name, field in fields.items()
        },
        currencies={unit for name in prices for unit in currencies(name, numbers[name])},
        notes=[
            f"Read as {scale} and converted to 0 to 5: {', '.join(names)}."
            for divisor, scale in _OLD_SCALES.items()
            if (names := [name for name in divisors if divisors[name] == divisor and ratings[name]])
        ],
    )
