"""Validates many listings a column at a time.

No rule is decided here. A screen over a whole column passes the values that are plainly valid, and `Validator` is asked
about each of the others.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import NoneType
from typing import Annotated, Any

import numpy as np
import pydantic

from pricetree_models.arrays import Array
from pricetree_models.errors import BadListing
from pricetree_models.schema.columns import (
    Cells,
    Coded,
    Column,
    Columns,
    as_coded,
    as_list,
    holds_numbers,
    is_given,
    only_where,
    or_else,
    take,
)
from pricetree_models.schema.fields import Field
from pricetree_models.schema.spelling import is_blank
from pricetree_models.schema.validate import Validator, annotation

_CACHED_FIELDS = 256


@dataclass(frozen=True)
class Listings:
    """Valid listings, by field. Numbers and flags are float64 arrays, and all else is `Coded`."""

    rows: int
    given: dict[str, Column]
    implied: dict[str, Column]
    """What the given fields imply, only in the rows that lack a value of their own."""

    def complete(self) -> dict[str, Column]:
        """The given and the implied values together."""
        columns = dict(self.given)
        for name, implied in self.implied.items():
            columns[name] = or_else(columns[name], implied) if name in columns else implied
        return columns

    def take(self, rows: Array) -> "Listings":
        given = {name: take(column, rows) for name, column in self.given.items()}
        implied = {name: take(column, rows) for name, column in self.implied.items()}
        return Listings(len(rows), given, implied)


def check_columns(validator: Validator, columns: Columns, rows: int) -> tuple[Listings, Array]:
    """The listings, and (rows,) whether `Validator.check` refuses each. A value that it refuses is missing.

    The columns have the schema's own names.
    """
    schema = validator.schema
    given: dict[str, Column] = {}
    is_faulty = np.zeros(rows, bool)
    for name, cells in columns.items():
        field = schema.by_name[name]
        check = _check_numbers if field.kind == "number" else _check_values
        column, is_invalid = check(validator, field, cells)
        is_faulty |= is_invalid
        if is_given(column).any():
            given[name] = _in_own_form(field, column)

    if "latitude" in schema.roles:
        is_faulty |= _drop_half_positions(given, rows)

    implied: dict[str, Column] = {}
    for name, implication in schema.implied.items():
        source = given.get(implication.source)
        if source is not None:
            values = as_coded(source).without_none().map(implication.derive)
            derived = _in_own_form(schema.by_name[name], values.without_none())
            implied[name] = only_where(derived, ~is_given(given[name])) if name in given else derived
    return Listings(rows, given, implied), is_faulty


def _in_own_form(field: Field, column: Column) -> Column:
    return _as_floats(column) if field.kind in ("number", "flag") else column


def _as_floats(column: Column) -> Array:
    return column.spread(column.values, np.nan, float) if isinstance(column, Coded) else column


def _drop_half_positions(given: dict[str, Column], rows: int) -> Array:
    """(rows,): which had one."""
    names = [name for name in ("latitude", "longitude") if name in given]
    is_half = np.zeros(rows, bool)
    for name in names:
        is_half ^= is_given(given[name])
    for name in names:
        given[name] = only_where(given[name], ~is_half)
    return is_half


def _check_numbers(validator: Validator, field: Field, cells: Cells) -> tuple[Column, Array]:
    if isinstance(cells, Coded):
        distinct, is_invalid = _check_numbers(validator, field, cells.values)
        return cells.spread(_as_floats(distinct), np.nan, float), cells.spread(is_invalid, False, bool)
    numbers = _plain_numbers(cells)
    if numbers is None:
        return _check_values(validator, field, cells)

    is_doubtful = (numbers < field.minimum) | (numbers > field.maximum)
    if field.whole:
        is_doubtful |= numbers > np.floor(numbers)
    if field.zero_is_missing:
        is_doubtful |= numbers <= 0
    is_invalid = np.zeros(len(numbers), bool)
    if is_doubtful.any():
        checked, is_invalid[is_doubtful] = _check_values(validator, field, numbers[is_doubtful])
        numbers[is_doubtful] = _as_floats(checked)
    return numbers, is_invalid


def _plain_numbers(cells: Array | Sequence[Any]) -> Array | None:
    """A new float64 array, if the cells are nothing but numbers and gaps."""
    if holds_numbers(cells):
        return cells.astype(np.float64)
    values = cells if isinstance(cells, list) else as_list(cells)
    types = set(map(type, values))
    if types <= {int, float, NoneType}:
        with suppress(OverflowError):
            numbers = np.array(values, np.float64)
            gaps = values.count(None) if NoneType in types else 0
            if np.count_nonzero(np.isnan(numbers)) == gaps:  # Among Python values, NaN is no gap.
                return numbers
    return None


def _check_values(validator: Validator, field: Field, cells: Cells) -> tuple[Column, Array]:
    column = as_coded(cells, field.repeats).without_none()
    values = list(column.values)
    is_invalid = np.zeros(len(values) + 1, bool)  # MISSING_CODE picks the last.
    for place in _doubtful_places(field, values):
        try:
            values[place] = validator.check_values({field.name: values[place]}).get(field.name)
        except BadListing:
            values[place] = None
            is_invalid[place] = True
    return Coded(column.codes, values).without_none(), is_invalid[column.codes]


def _doubtful_places(field: Field, values: list[Any]) -> Sequence[int]:
    """Of the values that validation may change or refuse."""
    if field.repeats:  # These are few, once each is taken only once.
        return range(len(values))
    try:
        _list_validator(field).validate_python(values)
    except pydantic.ValidationError:
        return range(len(values))
    return [place for place, value in enumerate(values) if not value or (isinstance(value, str) and is_blank(value))]


@lru_cache(_CACHED_FIELDS)
def _list_validator(field: Field) -> pydantic.TypeAdapter[list[Any]]:
    item = annotation(field)
    items: Any = Annotated[list[item], pydantic.Field(fail_fast=True)]  # type: ignore[valid-type]
    return pydantic.TypeAdapter(items, config={"strict": True})
