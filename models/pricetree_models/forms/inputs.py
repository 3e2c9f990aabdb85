"""Encoded rows, as the complete and scaled inputs that dense layers and stored points need."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, Doubles, DoubleTable, Ints, finite, require, within
from pricetree_models.kernels import kernel

SCALED, LOGGED, BETWEEN, ABSENT = range(4)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Each input reads one column in one of four ways.

    SCALED clips the value to `low` and `high`, and LOGGED then takes log(1 + value). Both subtract
    `centre`, so a missing value, which gives 0, is imputed with the mean. BETWEEN is 1 above `low`
    and up to `high`: one label, or one bin. ABSENT is 1 for a missing value. All are times `scale`.
    """

    columns: int
    column: Ints
    way: Ints
    settings: DoubleTable
    """Inputs by (low, high, centre, scale)."""
    means: Doubles
    """Each input's mean in training, against which its contribution is measured."""

    def __post_init__(self) -> None:
        count = len(self.column)
        require(len(self.way) == len(self.means) == count and self.settings.shape == (count, 4), "inputs differ")
        require(within(self.column, 0, self.columns), "an input reads a column that does not exist")
        require(finite(self.settings, self.means), "an input's setting is not finite")

    def of(self, rows: Array) -> Array:
        return _expand(rows, self.column, self.way, self.settings)


@kernel
def _expand(rows: Array, column: Array, way: Array, settings: Array) -> Array:
    inputs = np.zeros((len(rows), len(column)))
    for row in range(len(rows)):
        for at in range(len(column)):
            value = np.float64(rows[row, column[at]])
            low, high, centre, scale = settings[at, 0], settings[at, 1], settings[at, 2], settings[at, 3]
            if np.isnan(value) or way[at] == ABSENT:
                inputs[row, at] = scale * (np.isnan(value) and way[at] == ABSENT)
            elif way[at] == BETWEEN:
                inputs[row, at] = scale * (low < value <= high)
            else:
                value = min(max(value, low), high)
                inputs[row, at] = scale * ((np.log1p(value) if way[at] == LOGGED else value) - centre)
    return inputs
