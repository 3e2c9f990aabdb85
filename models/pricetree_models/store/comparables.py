"""The training listings that a version keeps, to show as comparables."""

import math
from dataclasses import dataclass

from pricetree_models.arrays import BoolTable, Doubles, DoubleTable, Ints, finite, require, within
from pricetree_models.schema.fields import Schema

GRID_DEGREES = 0.002  # About 200 metres.


@dataclass(frozen=True)
class Trait:
    field: str
    cost: float
    """Of a difference of 1, or of another label."""
    labels: dict[int, str]
    """By fingerprint. Empty for a number."""


@dataclass(frozen=True, eq=False)
class Owners:
    """Whose listings these are, by the file's own ids alone. All are as a batch holds them, and NaN is unknown."""

    of_comparables: Doubles
    """(listings,): each comparable's host."""
    listing_ids: Doubles
    """(ids,), ascending. It includes the listings that are no comparables, such as those with a placeholder price."""
    of_listings: Doubles
    """(ids,): the host of each."""

    def __post_init__(self) -> None:
        require(len(self.listing_ids) == len(self.of_listings), "the listings' owners differ")

    def host_of(self, listing_id: float) -> float:
        index = self.listing_ids.searchsorted(listing_id)
        if index < len(self.listing_ids) and self.listing_ids[index] == listing_id:
            return float(self.of_listings[index])
        return math.nan


@dataclass(frozen=True, eq=False)
class Comparables:
    """Sorted from south to north, and those without a position last."""

    traits: tuple[Trait, ...]
    values: DoubleTable
    """(listings, traits), as in a batch."""
    positions: DoubleTable
    """(listings, latitude and longitude), coarsened to the grid."""
    prices: Doubles
    hosts: Ints
    ids: tuple[str | None, ...]
    amenities: tuple[str, ...]
    has_amenity: BoolTable
    """(listings, amenities)."""
    owners: Owners

    def __post_init__(self) -> None:
        count = len(self.prices)
        require(self.values.shape == (count, len(self.traits)) and self.positions.shape == (count, 2), "traits differ")
        require(self.has_amenity.shape == (count, len(self.amenities)) and finite(self.prices), "amenities differ")
        require(len(self.hosts) == len(self.ids) == count and within(self.hosts, 0, count), "hosts differ")
        require(len(self.owners.of_comparables) == count, "the owners differ")

    def require_fit(self, schema: Schema) -> None:
        require(all(trait.field in schema.slots for trait in self.traits), "a trait is no field")
