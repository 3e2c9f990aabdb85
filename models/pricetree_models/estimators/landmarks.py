"""A listing's similarity to each of some typical homes. These are the inputs of its curves by date.

They are a Laplacian kernel's values at its landmarks (the Nyström method; Williams and Seeger, 2001).
"""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, Bools, Doubles, DoubleTable, Ints, finite, require
from pricetree_models.kernels import inline, kernel

OTHER_LABEL = 0.5
"""The distance between two labels. That between two numbers is the share of the market that lies between them."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    slots: Ints
    """(fields,): where each field stands in a batch."""
    is_number: Bools
    """(fields,)."""
    costs: Doubles
    """(fields,): what a distance of 1 takes off the similarity's logarithm."""
    knots: DoubleTable
    """(fields, knots): a number's quantiles, rising. The last repeats where there are fewer."""
    ranks: DoubleTable
    """(fields, knots): the share of the market below each knot."""
    values: DoubleTable
    """(fields, landmarks): each landmark's rank, or its label's fingerprint."""
    missing_costs: DoubleTable
    """(fields, landmarks): for a listing without the field. They give it the market's mean similarity."""

    def __post_init__(self) -> None:
        fields = len(self.slots)
        require(len(self.is_number) == len(self.costs) == len(self.values) == fields, "the landmarks' fields differ")
        require(self.knots.shape == self.ranks.shape and len(self.knots) == fields, "the landmarks' ranks differ")
        require(self.knots.shape[1] > 0, "the landmarks have no ranks")
        require(self.missing_costs.shape == self.values.shape, "the landmarks differ")
        require(finite(self.costs, self.knots, self.ranks, self.values, self.missing_costs), "a landmark is not finite")

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def similarities(self, values: Array) -> Array:
        """From a batch's (rows, fields) to (rows, landmarks), between 0 and 1."""
        distances = np.zeros((len(values), len(self)), np.float32)
        _add_distances(
            values,
            self.slots,
            self.is_number,
            self.costs,
            self.knots,
            self.ranks,
            self.values,
            self.missing_costs,
            distances,
        )
        return np.asarray(np.exp(-distances))


@kernel
def _add_distances(
    values: Array,
    slots: Array,
    is_number: Array,
    costs: Array,
    knots: Array,
    ranks: Array,
    landmarks: Array,
    missing_costs: Array,
    totals: Array,
) -> None:
    count = landmarks.shape[1]
    for row in range(len(values)):
        for field in range(len(slots)):
            value = values[row, slots[field]]
            if np.isnan(value):
                for landmark in range(count):
                    totals[row, landmark] += missing_costs[field, landmark]
                continue
            farthest = OTHER_LABEL  # Two fingerprints differ by at least 1.
            if is_number[field]:
                value = _rank(value, knots, ranks, field)
                farthest = 1.0
            for landmark in range(count):
                totals[row, landmark] += costs[field] * min(abs(value - landmarks[field, landmark]), farthest)


@inline
def _rank(value: float, knots: Array, ranks: Array, field: int) -> float:
    """Linear between the knots, so that a home that is moved a little is priced much the same."""
    rank: float = ranks[field, 0]
    for upper in range(1, knots.shape[1]):
        width = knots[field, upper] - knots[field, upper - 1]
        if width > 0:
            share = min(max((value - knots[field, upper - 1]) / width, 0.0), 1.0)
            rank += share * (ranks[field, upper] - ranks[field, upper - 1])
    return rank
