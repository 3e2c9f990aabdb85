"""Which valid listings a dataset takes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadListing, Fault
from pricetree_models.schema.column_validator import Listings
from pricetree_models.schema.columns import is_given
from pricetree_models.schema.fields import Listing, Schema


class Admission(Protocol):
    """May refuse a listing, as a stored version does with one outside its market."""

    def review(self, listing: Listing) -> object:
        """Raises BadListing."""

    def may_refuse(self, listings: Listings) -> Array:
        """(rows,). The others need no review."""


@dataclass(frozen=True)
class AnyFeature:
    """For training, which takes any listing that has more than ids."""

    schema: Schema

    def review(self, listing: Listing) -> None:
        if not any(map(self._is_feature, listing)):
            raise BadListing(Fault(None, "no_usable_field", "It has no field to predict from."))

    def may_refuse(self, listings: Listings) -> Array:
        has_feature = np.zeros(listings.rows, bool)
        for name in filter(self._is_feature, listings.given):
            has_feature |= is_given(listings.given[name])
        return ~has_feature

    def _is_feature(self, name: str) -> bool:
        return self.schema.by_name[name].kind != "key"
