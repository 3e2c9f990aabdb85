"""Each listing's typical night: the median of its dated prices. A version with a calendar learns this price."""

import math
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile
from pricetree_models.read.calendars.calendar_file import Nights
from pricetree_models.read.nights import USE_SNAPSHOTS

_ENOUGH_NIGHTS = 30  # Or half of the dates, where there are fewer than twice as many.
_LEAST_DATES = 2
_LAST_YEAR_DAYS = 372  # A year, and the week that copying a market can take.
_MOST_LEVEL_RATIO = 3  # No season puts the usual listing so far from its price in the listings file.
_OUTLYING_SHARE = 0.05


class TypicalNights(NamedTuple):
    """Two arrays of (rows,)."""

    log_prices: Array
    """NaN for a listing without dated prices."""
    has_year: Array
    """Whether it has enough nights on offer for them to show its year."""

    def take(self, rows: Array) -> "TypicalNights":
        return TypicalNights(self.log_prices[rows], self.has_year[rows])


def find_typical_nights(nights: Nights, is_on_offer: Array, rows: int) -> TypicalNights:
    """`nights` are sorted by row. Prices rise over the years, so only the last year's count, if they are enough."""
    days = nights.days.min() + np.flatnonzero(np.bincount(nights.days - nights.days.min()))
    if len(days) < _LEAST_DATES:
        raise BadFile(f"The dated prices are all of one date or one month, so they show no seasons. {USE_SNAPSHOTS}")
    last_year_from = days[-1] - _LAST_YEAR_DAYS
    enough = min(_ENOUGH_NIGHTS, max(_LEAST_DATES, math.ceil(np.count_nonzero(days > last_year_from) / 2)))

    bounds = np.searchsorted(nights.rows, np.arange(rows + 1)).tolist()
    is_recent_offer = is_on_offer & (nights.days > last_year_from)
    typical = TypicalNights(np.full(rows, np.nan, np.float32), np.zeros(rows, bool))
    for row in np.flatnonzero(np.diff(bounds)).tolist():
        own = slice(bounds[row], bounds[row + 1])
        prices = nights.log_prices[own]
        for chosen in (is_recent_offer[own], is_on_offer[own]):
            if np.count_nonzero(chosen) >= enough:
                prices = prices[chosen]
                typical.has_year[row] = True
                break
        typical.log_prices[row] = np.median(prices)
    return typical


def nightly_prices(typical: TypicalNights, file_prices: Array) -> tuple[Array, str]:
    """(rows,): the price to learn for each listing, or NaN; and a note that says where they came from.

    A listing with few dated prices keeps its price from the listings file, moved by as much as the others' were.
    """
    has_both = typical.has_year & ~np.isnan(file_prices)
    shift = _usual_shift(typical.log_prices[has_both] - np.log(file_prices[has_both]))
    keeps_own = ~typical.has_year & ~np.isnan(file_prices)
    medians = np.exp(typical.log_prices, dtype=float)
    # The logarithms are float32, and the digits that they lack would part equal prices.
    prices = np.array([float(f"{price:.6g}") for price in np.where(keeps_own, file_prices * math.exp(shift), medians)])

    from_calendar = np.count_nonzero(~keeps_own & ~np.isnan(prices))
    note = f"The price is the typical night: for {from_calendar:,} listings, the median of their dated prices."
    if keeps_own.any():
        note += f" {np.count_nonzero(keeps_own):,} with few or none have their own price, times {math.exp(shift):.3f}."
    return prices, note


def _usual_shift(shifts: Array) -> float:
    if not len(shifts):
        return 0.0
    ratio = math.exp(np.median(shifts))
    if not 1 / _MOST_LEVEL_RATIO < ratio < _MOST_LEVEL_RATIO:
        raise BadFile(
            f"The usual listing's dated prices are {ratio:.3g} times its price in the listings file. They may be in "
            "cents, in another currency, or for whole stays. Give both in one unit, or drop the listings' price column."
        )
    return float(shifts.clip(*np.quantile(shifts, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE])).mean())
