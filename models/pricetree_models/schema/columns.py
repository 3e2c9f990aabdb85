"""The three forms in which a column holds one value for each row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from types import NoneType
from typing import Any, TypeGuard

import numpy as np

from pricetree_models.arrays import Array

MISSING_CODE = -1


@dataclass(frozen=True, slots=True)
class Coded:
    """A dictionary-encoded column."""

    codes: Array
    """(rows,): signed whole numbers. Each is an index into `values`, or MISSING_CODE."""
    values: Sequence[Any] | Array
    """They need not be distinct, nor all in use."""

    @staticmethod
    def all_missing(rows: int) -> "Coded":
        return Coded(np.full(rows, MISSING_CODE), [])

    def __len__(self) -> int:
        return len(self.codes)

    def tolist(self) -> list[Any]:
        """Each row's value, or None."""
        choices = [*as_list(self.values), None]  # MISSING_CODE picks the last.
        return [choices[code] for code in self.codes.tolist()]

    def items(self) -> Iterator[tuple[int, Any]]:
        """Each row that has a value, with it."""
        rows = np.flatnonzero(self.codes != MISSING_CODE)
        return zip(rows.tolist(), take(self.values, self.codes[rows]), strict=True)

    def spread(self, results: Iterable[Any], missing: Any, dtype: type) -> Array:
        """(rows,), from one result for each of the values."""
        choices: Array
        if isinstance(results, np.ndarray):
            choices = np.append(results, missing).astype(dtype)
        else:
            choices = np.fromiter([*results, missing], dtype)
        return np.asarray(choices[self.codes])  # MISSING_CODE picks the last.

    def map(self, function: Callable[[Any], Any]) -> "Coded":
        return Coded(self.codes, list(map(function, self.values)))

    def without_none(self) -> "Coded":
        """Rows whose value is None get MISSING_CODE instead."""
        is_kept = [value is not None for value in self.values]
        if all(is_kept):
            return self
        if not any(is_kept):
            return Coded.all_missing(len(self))
        new_codes = np.where(is_kept, np.cumsum(is_kept) - 1, MISSING_CODE)
        codes = np.append(new_codes, MISSING_CODE)[self.codes]
        return Coded(codes, list(compress(self.values, is_kept)))


Cells = Array | Sequence[Any] | Coded
"""An array of numbers or flags, where NaN is missing; Python values, where None is; or codes and their values."""
Columns = Mapping[str, Cells]
"""By name, and all of one length."""
Column = Array | Coded
"""Cells whose gaps show in an array alone: float64 with NaN, or codes with no None among their values."""


class _Codes(dict[Any, int]):
    """Numbers values as they first come."""

    def __missing__(self, value: Any) -> int:
        code = len(self)
        self[value] = code
        return code


def as_list(cells: Cells) -> list[Any]:
    """Each row's Python value, or None."""
    if isinstance(cells, Coded):
        return cells.tolist()
    if not isinstance(cells, np.ndarray):
        return list(cells)
    values: list[Any] = cells.tolist()
    if cells.dtype.kind == "f":
        for row in np.isnan(cells).nonzero()[0].tolist():
            values[row] = None
    return values


def holds_numbers(cells: Cells) -> TypeGuard[Array]:
    """Whether it is an array of numbers, and not one of flags or objects."""
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf"


def as_coded(cells: Cells, repeats: bool = True) -> Coded:
    """`repeats` says whether looking for equal values is worth it. It is not among ids or descriptions."""
    if isinstance(cells, Coded):
        return Coded(cells.codes, as_list(cells.values))
    if repeats and holds_numbers(cells):
        distinct, codes = np.unique(cells, return_inverse=True)
        return Coded(codes, as_list(distinct))
    values = as_list(cells)
    # Only values of one type are compared, because Python holds 1, 1.0 and True to be equal.
    if repeats and set(map(type, values)) - {NoneType} in ({str}, {bool}, {int}, set()):
        code_of = _Codes()
        codes = np.fromiter(map(code_of.__getitem__, values), np.intp, len(values))
        return Coded(codes, list(code_of))
    return Coded(np.arange(len(values)), values)


def as_column(cells: Cells) -> Column:
    if holds_numbers(cells) and cells.dtype == np.float64:
        return cells
    return as_coded(cells, repeats=False).without_none()


def is_given(column: Column) -> Array:
    """(rows,): whether each has a value."""
    if isinstance(column, Coded):
        return np.asarray(column.codes != MISSING_CODE)
    return np.asarray(~np.isnan(column))


def only_where(column: Column, is_kept: Array) -> Column:
    """The other rows become missing."""
    if isinstance(column, Coded):
        return Coded(np.where(is_kept, column.codes, MISSING_CODE), column.values)
    return np.where(is_kept, column, np.nan)


def or_else(cells: Cells, fallback: Cells) -> Column:
    """The cells, with their gaps filled from the fallback."""
    first = as_column(cells)
    second = as_column(fallback)
    is_first = is_given(first)
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.where(is_first, first, second)
    first = as_coded(first).without_none()
    second = as_coded(second).without_none()
    second_codes = np.where(is_given(second), second.codes.astype(np.intp) + len(first.values), MISSING_CODE)
    return Coded(np.where(is_first, first.codes, second_codes), [*first.values, *second.values])


def take(cells: Cells, rows: Array) -> Any:
    """These rows, in the same form. A `Coded` keeps only the values that they use."""
    if isinstance(cells, Coded):
        used, codes = np.unique(np.append(MISSING_CODE, cells.codes[rows]), return_inverse=True)
        return Coded(codes[1:] - 1, take(cells.values, used[1:]))
    if isinstance(cells, np.ndarray):
        return cells[rows]
    return list(map(cells.__getitem__, rows.tolist()))


def concatenate(parts: Sequence[Cells]) -> Cells:
    """One after another, in their own form if they share it."""
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(arrays) == len(parts) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays)
    if not any(isinstance(part, Coded) for part in parts):
        return list(chain.from_iterable(map(as_list, parts)))
    codes = []
    values: list[Any] = []
    for part in parts:
        coded = as_coded(part, repeats=False)
        codes.append(np.where(is_given(coded), coded.codes.astype(np.intp) + len(values), MISSING_CODE))
        values += list(coded.values)
    return Coded(np.concatenate(codes), values)


def count_rows(columns: Columns) -> int:
    lengths = set(map(len, columns.values()))
    if len(lengths) != 1:
        raise ValueError(f"There must be columns, all of one length, not of {sorted(lengths)}.")
    return lengths.pop()


def records_of(columns: Columns) -> list[dict[str, Any]]:
    """Each row's values by name, without the missing ones."""
    records: list[dict[str, Any]] = [{} for _ in range(count_rows(columns))]
    for name, cells in columns.items():
        for record, value in zip(records, as_list(cells), strict=True):
            if value is not None:
                record[name] = value
    return records


def records_at(columns: Columns, rows: Array) -> list[dict[str, Any]]:
    """The same for these rows."""
    if not columns:
        return [{} for _ in rows]
    return records_of({name: take(cells, rows) for name, cells in columns.items()})
