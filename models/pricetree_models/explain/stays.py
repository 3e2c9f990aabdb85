"""Which side of the market a listing's comparables come from: nightly rentals, or long stays."""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.policy import LongStay
from pricetree_models.score.answers import AnswerWarning
from pricetree_models.store.comparables import Comparables
from pricetree_models.wording import percent

_MOSTLY = 0.5  # Where over this share are long stays, a caller who gives no minimum stay may well mean one.


class Side(NamedTuple):
    is_long: bool
    warnings: list[AnswerWarning]


class Stays:
    """A listing without a minimum stay is a nightly one. So are all, in a version that keeps no minimum stays."""

    def __init__(self, stored: Comparables, long_stay: LongStay | None) -> None:
        fields = [trait.field for trait in stored.traits]
        self._long_stay = None
        self.is_long: Array = np.zeros(len(stored.prices), bool)
        """(listings,)."""
        if long_stay and long_stay.field in fields:
            self._long_stay = long_stay
            self.is_long = stored.values[:, fields.index(long_stay.field)] >= long_stay.nights
        self._long_count = int(np.count_nonzero(self.is_long))

    def side_for(self, listing: Listing) -> Side:
        if not self._long_stay:
            return Side(is_long=False, warnings=[])
        field, nights = self._long_stay
        if field in listing:
            return Side(is_long=listing[field] >= nights, warnings=[])

        long_share = self._long_count / len(self.is_long)
        if long_share == 1:
            message = f"Every listing in this market is let for {nights} nights or more, and so are these."
            return Side(is_long=True, warnings=[{"field": field, "code": "long_stay_market", "message": message}])
        if long_share > _MOSTLY:
            message = (
                f"These are nightly rentals, but {percent(long_share)} of this market's listings are let for {nights} "
                f"nights or more. Give {field} to be compared with those."
            )
            return Side(is_long=False, warnings=[{"field": field, "code": "long_stay_market", "message": message}])
        return Side(is_long=False, warnings=[])

    def shortage(self, side: Side, found: int) -> list[AnswerWarning]:
        """For a search that found fewer than were asked for: a warning, if the other side's listings are why."""
        on_other_side = len(self.is_long) - self._long_count if side.is_long else self._long_count
        if not self._long_stay or not on_other_side:
            return []
        field, nights = self._long_stay
        stay = f"{nights} nights or more" if side.is_long else f"under {nights} nights"
        message = (
            f"Of the other hosts in this market, {found} let with a minimum stay of {stay}. "
            "Nightly rentals and long stays are priced differently, so they are never mixed."
        )
        return [{"field": field, "code": "few_comparables", "message": message}]
