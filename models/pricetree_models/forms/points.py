"""The stored form of nearest neighbours and kernel machines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pricetree_models.arrays import Array, Doubles, DoubleTable, FloatTable, finite, require
from pricetree_models.forms.inputs import Inputs
from pricetree_models.forms.trees import Link
from pricetree_models.kernels import kernel

_CELLS = 2_000_000  # Distances held at once.


@dataclass(frozen=True, eq=False)
class Points:
    """`intercept` plus the mean value of the nearest points, or their RBF-weighted sum if `neighbours` is 0."""

    link: Link
    inputs: Inputs
    points: FloatTable
    values: DoubleTable
    intercept: Doubles
    neighbours: int = 0
    gamma: float = 0.0
    form: Literal["points"] = "points"

    def __post_init__(self) -> None:
        count = len(self.points)
        require(self.points.shape == (count, len(self.inputs.column)), "the points do not fit the inputs")
        require(self.values.shape == (count, self.outputs) and 0 <= self.neighbours <= count, "points are missing")
        require(finite(self.points, self.values, self.intercept) and self.gamma >= 0, "a point is not finite")

    @property
    def columns(self) -> int:
        return self.inputs.columns

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    def raw(self, rows: Array) -> Array:
        step = max(1, _CELLS // max(1, len(self.points)))
        parts = [self._raw(rows[start : start + step]) for start in range(0, len(rows) or 1, step)]
        return np.asarray(np.concatenate(parts) + self.intercept)

    def _raw(self, rows: Array) -> Array:
        inputs, (points, lengths) = self.inputs.of(rows), self._table
        squares = inputs @ points
        squares += lengths
        if self.neighbours:
            return _mean_of_nearest(squares, self.values, self.neighbours)
        squares += (inputs**2).sum(axis=1, keepdims=True)
        return np.asarray(np.exp(-self.gamma * squares, out=squares) @ self.values)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        points = self.points.astype(np.float64)
        return -2 * points.T, (points**2).sum(axis=1)


@kernel
def _mean_of_nearest(squares: Array, values: Array, count: int) -> Array:
    means = np.zeros((len(squares), values.shape[1]))
    best, held = np.empty(count), np.zeros(count, np.int64)
    for row in range(len(squares)):
        best[:] = np.inf
        for point in range(squares.shape[1]):
            # A tie goes to the earlier point. The margin absorbs rounding, which differs with the batch's size.
            square, at = squares[row, point], count - 1
            if square < best[at] - 1e-9:
                while at > 0 and square < best[at - 1] - 1e-9:
                    best[at], held[at] = best[at - 1], held[at - 1]
                    at -= 1
                best[at], held[at] = square, point
        for nearest in held:
            for output in range(values.shape[1]):
                means[row, output] += values[nearest, output] / count
    return means
