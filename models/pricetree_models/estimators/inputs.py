"""Preprocessing for dense layers and stored points: imputation, scaling and one-hot coding of encoded rows."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, Doubles, DoubleTable, Ints, finite, require, within
from pricetree_models.kernels import kernel

# The ops that make an input from a column. Archives hold these numbers.
SCALED = 0  # The value, clipped to `low` and `high`, less `centre`.
LOGGED = 1  # The same, with log(1 + value) taken after clipping.
BETWEEN = 2  # 1 if the value is above `low` and at most `high`: one label, or one bin.
ABSENT = 3  # 1 if the value is missing.

# The columns of `Inputs.settings`.
_LOW = 0
_HIGH = 1
_CENTRE = 2
_SCALE = 3
_SETTINGS = 4


@dataclass(frozen=True, eq=False)
class Inputs:
    """Each input applies one op to one encoded column, and multiplies the result by its `scale`.

    A missing value gives 0 under every op but ABSENT. Numbers are centred, so that imputes their mean.
    """

    columns: int
    """The width of an encoded row."""
    column: Ints
    """(inputs,): the column that each reads."""
    way: Ints
    """(inputs,): the op of each."""
    settings: DoubleTable
    """(inputs, 4): low, high, centre and scale."""
    means: Doubles
    """(inputs,): the mean in training, against which a contribution is measured."""

    def __post_init__(self) -> None:
        count = len(self.column)
        require(len(self.way) == len(self.means) == count, "inputs differ")
        require(self.settings.shape == (count, _SETTINGS), "inputs differ")
        require(within(self.column, 0, self.columns), "an input reads a column that does not exist")
        require(finite(self.settings, self.means), "an input's setting is not finite")
        require(within(self.way, SCALED, ABSENT + 1), "an input has no op")
        logged_lows = self.settings[self.way == LOGGED, _LOW]
        require((logged_lows > -1).all(), "an input takes the logarithm of a negative number")

    def of(self, rows: Array) -> Array:
        """(rows, inputs), from encoded rows."""
        inputs = np.empty((len(rows), len(self.column)))
        _apply_ops(rows, self.column, self.way, self.settings, inputs)
        return inputs


@kernel
def _apply_ops(rows: Array, columns: Array, ops: Array, settings: Array, inputs: Array) -> None:
    for row in range(len(rows)):
        for index in range(len(columns)):
            value = np.float64(rows[row, columns[index]])
            op = ops[index]
            low = settings[index, _LOW]
            high = settings[index, _HIGH]
            if op == ABSENT:
                result = 1.0 if np.isnan(value) else 0.0
            elif np.isnan(value):
                result = 0.0
            elif op == BETWEEN:
                result = 1.0 if low < value <= high else 0.0
            else:
                result = min(max(value, low), high)
                if op == LOGGED:
                    result = np.log1p(result)
                result -= settings[index, _CENTRE]
            inputs[row, index] = settings[index, _SCALE] * result
