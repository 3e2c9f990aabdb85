"""How archive format 1 encodes: its last columns tell what other hosts nearby ask, and it knows fewer spellings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Tag

from pricetree_models.arrays import Array, Doubles, FloatTable, Ints, IntTable, finite, require, within
from pricetree_models.encode.batch import Batch, cached_key
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.hosts import HOST, LATITUDE_SLOT, LONGITUDE_SLOT
from pricetree_models.encode.surface import on_map
from pricetree_models.kernels import inline, kernel
from pricetree_models.schema.amenities import AMENITIES, as_object
from pricetree_models.schema.listing import LISTING

# The columns of `points`, after which come the other traits.
X = 0
Y = 1
WEIGHT = 2
LEVEL = 3
# The last column of `anchors`.
REACH = 2

# The columns that are written, after which come the wide pools of the price level and of each other trait.
_NORTH_EAST = 0
_SOUTH_EAST = 1
_TO_MIDDLE = 2
_REACH = 3
_REMOTENESS = 4
_CLOSE_LEVEL = 5
_FIRST_WIDE_POOL = 6


@dataclass(frozen=True, eq=False)
class Nearby:
    """Weighted means over the nearest training listings.

    A search for them would cost more than all the trees. So some listings are anchors, which keep a list of their
    own neighbours, and a request borrows the list of the nearest anchor.
    """

    points: FloatTable
    """(listings, X Y WEIGHT LEVEL and other traits)."""
    hosts: Ints
    """(listings,)."""
    anchors: FloatTable
    """(anchors, X Y REACH), from south to north. The reach is the radius that holds a full pool."""
    neighbours: IntTable
    """(anchors, neighbours), the nearest first."""
    close_weights: Doubles
    """(pooled,): the weight of the nearest listing, the second and so on, in the close pool."""
    wide_weights: Doubles
    """(pooled,): the same for the wide pools."""
    shrinkage: float
    """A pool is drawn towards the market, as by this many ordinary listings."""
    margin_km: float
    """Remoteness is 0 up to this distance from an anchor."""
    remoteness_km: float
    """The unit of distance beyond that margin."""

    def __post_init__(self) -> None:
        require(len(self.points) == len(self.hosts) and self.points.shape[1] > LEVEL, "the neighbours have no level")
        require(self.anchors.shape == (len(self.neighbours), 3) and len(self.anchors), "the anchors differ")
        require(within(self.neighbours, 0, len(self.points)), "a neighbour does not exist")
        require(len(self.close_weights) == len(self.wide_weights) > 0, "the pools differ")
        require(finite(self.points, self.anchors, self.close_weights, self.wide_weights), "a neighbour is not finite")
        require(self.shrinkage > 0 and self.remoteness_km > 0, "a pool has no scale")

    @property
    def width(self) -> int:
        return _FIRST_WIDE_POOL + int(self.points.shape[1]) - LEVEL

    def write(self, values: Array, slots: Array, known: Array, origin: Doubles, rows: Array) -> None:
        """Fills the last `width` columns of `rows`. `known` is each row's host and fold."""
        pooled = np.empty(len(self.close_weights), np.uint32)  # Unsigned indices spare Numba a test for negative ones.
        _write(values, slots, known, origin, rows, pooled, np.empty(len(pooled)), *self._stored)

    @cached_property
    def _stored(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        pool_weights = np.stack([self.close_weights, self.wide_weights])
        scales = np.array([self.shrinkage, self.margin_km, self.remoteness_km], float)
        return self.points, self.hosts, self.anchors, self.neighbours, pool_weights, scales


@dataclass(frozen=True, eq=False)
class NearbyEncoder(Encoder):
    nearby: Nearby

    def __post_init__(self) -> None:
        super().__post_init__()
        require((self.hosts.slots[LATITUDE_SLOT:] >= 0).all(), "there is no position")

    @property
    def width(self) -> int:
        return super().width + self.nearby.width

    def encode(self, batch: Batch, known: Array | None = None) -> Array:
        if known is None:
            known = self.hosts.recognise(batch.values)
        rows = super().encode(batch, known)
        self.nearby.write(batch.values, self.hosts.slots, known, self.grids.origin, rows)
        return rows


def _kind_of(encoder: Encoder | dict[str, Any]) -> str:
    has_nearby = encoder.get("nearby") if isinstance(encoder, dict) else isinstance(encoder, NearbyEncoder)
    return "nearby" if has_nearby else "plain"


StoredEncoder = Annotated[
    Annotated[Encoder, Tag("plain")] | Annotated[NearbyEncoder, Tag("nearby")], Discriminator(_kind_of)
]
"""An `Encoder`, as an archive holds it."""


def truly_lacking(amenities: list[str], stated: list[str] | dict[str, bool]) -> list[str]:
    """Of those that a version found lacking. Format 1 takes "55 inch HDTV" for no TV, which no host must be told."""
    todays_key = cached_key(LISTING.by_name[AMENITIES])
    listed = {todays_key(name) for name, has in as_object(stated).items() if has}
    return [name for name in amenities if todays_key(name) not in listed]


@inline
def _nearest_anchor(anchors: Array, x: float, y: float) -> tuple[int, float]:
    """Its index and distance. Sweeps north and then south, until the latitude alone rules out the rest."""
    start = int(np.searchsorted(anchors[:, Y], y))
    nearest = 0
    min_square = np.inf
    for first, stop, step in ((start, len(anchors), 1), (start - 1, -1, -1)):
        for anchor in range(first, stop, step):
            north_square = (anchors[anchor, Y] - y) ** 2
            if north_square >= min_square:
                break
            square = (anchors[anchor, X] - x) ** 2 + north_square
            if square < min_square:
                nearest = anchor
                min_square = square
    return nearest, np.sqrt(min_square)


@kernel
def _write(
    values: Array,
    slots: Array,
    known: Array,
    origin: Array,
    rows: Array,
    pooled: Array,
    wide_shares: Array,
    points: Array,
    hosts: Array,
    anchors: Array,
    neighbours: Array,
    pool_weights: Array,
    scales: Array,
) -> None:
    """`pooled` and `wide_shares` are working space."""
    shrinkage, margin_km, remoteness_km = scales
    traits = points.shape[1] - LEVEL
    first = rows.shape[1] - _FIRST_WIDE_POOL - traits
    for row in range(len(values)):
        x, y = on_map(values[row, slots[LATITUDE_SLOT]], values[row, slots[LONGITUDE_SLOT]], origin)
        if np.isnan(x) or np.isnan(y):
            continue
        anchor, distance = _nearest_anchor(anchors, x, y)

        count = 0
        close_sum = 0.0
        close_weight = shrinkage
        wide_weight = shrinkage
        for rank in range(neighbours.shape[1]):
            other = np.uint32(neighbours[anchor, rank])
            if hosts[other] == known[row, HOST]:
                continue
            close_share = points[other, WEIGHT] * pool_weights[0, count]
            close_sum += close_share * points[other, LEVEL]
            close_weight += close_share
            pooled[count] = other
            wide_shares[count] = points[other, WEIGHT] * pool_weights[1, count]
            wide_weight += wide_shares[count]
            count += 1
            if count == len(pooled):
                break

        rows[row, first + _NORTH_EAST] = x + y
        rows[row, first + _SOUTH_EAST] = x - y
        rows[row, first + _TO_MIDDLE] = np.sqrt(x * x + y * y)
        rows[row, first + _REACH] = max(anchors[anchor, REACH], distance)
        rows[row, first + _REMOTENESS] = np.log1p(max(distance - margin_km, 0) / remoteness_km)
        rows[row, first + _CLOSE_LEVEL] = close_sum / close_weight
        for trait in range(traits):
            wide_sum = 0.0
            for member in range(count):
                wide_sum += wide_shares[member] * points[pooled[member], LEVEL + trait]
            rows[row, first + _FIRST_WIDE_POOL + trait] = wide_sum / wide_weight
