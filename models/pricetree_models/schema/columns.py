"""The three forms in which a column holds one value for each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pricetree_models.arrays import Array

MISSING_CODE = -1


@dataclass(frozen=True, slots=True)
class Coded:
    """A dictionary-encoded column."""

    codes: Array
    """(rows,): signed whole numbers. Each is an index into `values`, or MISSING_CODE."""
    values: Sequence[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def tolist(self) -> list[Any]:
        """Each row's value, or None."""
        choices = np.fromiter([*self.values, None], object)  # MISSING_CODE picks the last.
        cells: list[Any] = choices[self.codes].tolist()
        return cells

    def map(self, function: Callable[[Any], Any]) -> "Coded":
        return Coded(self.codes, list(map(function, self.values)))


Cells = Array | Sequence[Any] | Coded
"""An array of numbers or flags, where NaN is missing; Python values, where None is; or codes and their values."""
Columns = Mapping[str, Cells]
"""By name, and all of one length."""


def as_list(cells: Cells) -> list[Any]:
    """Each row's Python value, or None."""
    if isinstance(cells, Coded):
        return cells.tolist()
    if not isinstance(cells, np.ndarray):
        return list(cells)
    values: list[Any] = cells.tolist()
    if cells.dtype.kind == "f":
        for row in np.flatnonzero(np.isnan(cells)).tolist():
            values[row] = None
    return values


def count_rows(columns: Columns) -> int:
    lengths = set(map(len, columns.values()))
    if len(lengths) != 1:
        raise ValueError(f"There must be columns, all of one length, not of {sorted(lengths)}.")
    return lengths.pop()
