"""What a position says: where it lies in the market, and what other hosts nearby ask and offer."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, Doubles, FloatTable, Ints, IntTable, finite, require, within
from pricetree_models.encode.surface import on_map
from pricetree_models.kernels import kernel

POOLED = 64
GEOMETRY = 5  # Columns before the pools: two diagonals, the distance to the middle, reach and remoteness.
X, Y, WEIGHT, LEVEL = range(4)
_NEAR, _WIDE = np.exp(-np.arange(POOLED) / 6), np.exp(-np.arange(POOLED) / 40)
_PRIOR = 2.0  # Shrinks a pool towards the market, as this many ordinary listings would.
_SAME_SPOT_KM = 0.0015


@dataclass(frozen=True, eq=False)
class Nearby:
    """A search for 64 neighbours would cost more than all the trees, so anchors keep theirs, in order."""

    points: FloatTable
    """Training listings by (x, y, weight, price level, other traits...)."""
    hosts: Ints
    anchors: FloatTable
    """Rows of (x, y, reach), from south to north."""
    neighbours: IntTable

    def __post_init__(self) -> None:
        require(len(self.points) == len(self.hosts) and self.points.shape[1] > LEVEL, "the neighbours have no level")
        require(self.anchors.shape == (len(self.neighbours), 3) and len(self.anchors), "the anchors differ")
        require(within(self.neighbours, 0, len(self.points)), "a neighbour does not exist")
        require(finite(self.points, self.anchors), "a neighbour is not finite")

    @property
    def width(self) -> int:
        """The price level is pooled twice, close by and more widely; the other traits once."""
        return GEOMETRY + int(self.points.shape[1]) - LEVEL + 1

    def write(self, values: Array, slots: Array, known: Array, origin: Doubles, rows: Array) -> None:
        """Fills the last `width` columns of `rows`."""
        _write(values, slots, known, origin, self.points, self.hosts, self.anchors, self.neighbours, rows)


@kernel
def _nearest(anchors: Array, x: float, y: float) -> tuple[int, float]:
    start, best, least = int(np.searchsorted(anchors[:, Y], y)), 0, np.inf
    for first, stop, step in ((start, len(anchors), 1), (start - 1, -1, -1)):
        for at in range(first, stop, step):
            if (anchors[at, Y] - y) ** 2 >= least:
                break
            square = (anchors[at, X] - x) ** 2 + (anchors[at, Y] - y) ** 2
            if square < least:
                best, least = at, square
    return best, np.sqrt(least)


@kernel
def _write(
    values: Array,
    slots: Array,
    known: Array,
    origin: Array,
    points: Array,
    hosts: Array,
    anchors: Array,
    neighbours: Array,
    rows: Array,
) -> None:
    traits = points.shape[1] - LEVEL
    first, others, shares = (rows.shape[1] - GEOMETRY - traits - 1, np.empty(POOLED, np.uint32), np.empty(POOLED))
    for row in range(len(values)):
        x, y = on_map(values[row, slots[2]], values[row, slots[3]], origin)
        if np.isnan(x) or np.isnan(y):
            continue
        anchor, away = _nearest(anchors, x, y)
        count, near, near_weight, weight = 0, 0.0, _PRIOR, _PRIOR
        for at in range(neighbours.shape[1]):
            other = np.uint32(neighbours[anchor, at])
            # Hosts may share a spot, and then a position alone does not say whose listing this is.
            if hosts[other] != known[row, 0] and abs(points[other, X] - x) + abs(points[other, Y] - y) > _SAME_SPOT_KM:
                share = points[other, WEIGHT] * _NEAR[count]
                near, near_weight = near + share * points[other, LEVEL], near_weight + share
                others[count], shares[count] = other, points[other, WEIGHT] * _WIDE[count]
                weight += shares[count]
                count += 1
                if count == POOLED:
                    break
        rows[row, first], rows[row, first + 1], rows[row, first + 2] = x + y, x - y, np.sqrt(x * x + y * y)
        rows[row, first + 3], rows[row, first + 4] = max(anchors[anchor, 2], away), np.log1p(max(away - 1, 0) / 2)
        rows[row, first + GEOMETRY] = near / near_weight
        for trait in range(traits):
            total = 0.0
            for at in range(count):
                total += shares[at] * points[others[at], LEVEL + trait]
            rows[row, first + GEOMETRY + 1 + trait] = total / weight
