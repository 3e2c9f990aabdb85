"""The stored form of nearest neighbours and kernel machines."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pricetree_models.arrays import Array, Doubles, DoubleTable, FloatTable, finite, require
from pricetree_models.estimators.inputs import Inputs
from pricetree_models.estimators.trees import Link
from pricetree_models.kernels import kernel

_MAX_DISTANCES = 2_000_000  # Held at once: 16 MB, however large the batch.
_TIE_MARGIN = 1e-9  # A matrix product rounds differently with the batch's size, which must not decide a tie.


class _DistanceTerms(NamedTuple):
    """The points' side of `|x - p|² = |x|² - 2 x·p + |p|²`, which makes all distances one matrix product."""

    minus_twice_points: Array
    """(inputs, points)."""
    squared_norms: Array
    """(points,)."""


@dataclass(frozen=True, eq=False)
class Points:
    """`intercept` plus the mean value of the nearest points, or their RBF-weighted sum if `neighbours` is 0."""

    link: Link
    inputs: Inputs
    points: FloatTable
    """(points, inputs): training rows, or support vectors."""
    values: DoubleTable
    """(points, outputs): their targets, or dual coefficients."""
    intercept: Doubles
    """(outputs,)."""
    neighbours: int = 0
    gamma: float = 0.0
    """The RBF kernel is `exp(-gamma * squared distance)`."""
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
        """(rows, outputs), before the link."""
        chunk_rows = max(1, _MAX_DISTANCES // max(1, len(self.points)))
        # An empty batch is still one chunk, which gives the result its shape.
        starts = range(0, max(1, len(rows)), chunk_rows)
        chunks = [self._score_chunk(rows[start : start + chunk_rows]) for start in starts]
        return np.asarray(np.concatenate(chunks) + self.intercept)

    def _score_chunk(self, rows: Array) -> Array:
        inputs = self.inputs.of(rows)
        terms = self._distance_terms
        distances = inputs @ terms.minus_twice_points  # (rows, points), squared.
        distances += terms.squared_norms
        if self.neighbours:
            # |x|² is the same for all points, so it cannot change which are nearest.
            return _mean_of_nearest(distances, self.values, self.neighbours)
        distances += (inputs**2).sum(axis=1, keepdims=True)
        similarities = np.exp(-self.gamma * distances, out=distances)
        return np.asarray(similarities @ self.values)

    @cached_property
    def _distance_terms(self) -> _DistanceTerms:
        points = self.points.astype(np.float64)
        return _DistanceTerms(minus_twice_points=-2 * points.T, squared_norms=(points**2).sum(axis=1))


def _mean_of_nearest(distances: Array, values: Array, count: int) -> Array:
    """(rows, outputs): the mean value of each row's `count` nearest points. A tie goes to the earlier point."""
    means = np.zeros((len(distances), values.shape[1]))
    _add_nearest(distances, values, np.empty(count), np.zeros(count, np.int64), means)
    return means


@kernel
def _add_nearest(distances: Array, values: Array, best_distances: Array, best_points: Array, means: Array) -> None:
    """The two `best` arrays are working space: the nearest so far, kept in order by insertion."""
    count = len(best_points)
    for row in range(len(distances)):
        best_distances[:] = np.inf
        for point in range(distances.shape[1]):
            distance = distances[row, point]
            rank = count - 1
            if distance < best_distances[rank] - _TIE_MARGIN:
                while rank > 0 and distance < best_distances[rank - 1] - _TIE_MARGIN:
                    best_distances[rank] = best_distances[rank - 1]
                    best_points[rank] = best_points[rank - 1]
                    rank -= 1
                best_distances[rank] = distance
                best_points[rank] = point
        for neighbour in best_points:
            for output in range(values.shape[1]):
                means[row, output] += values[neighbour, output] / count
