"""Each listing's typical night: the median of its dated prices. A version with a calendar learns this price."""

import math
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.errors import BadFile, Option
from pricetree_models.read.calendars.nights import Nights
from pricetree_models.read.read_report import MAX_EXAMPLES, Tallies

_MIN_NIGHTS = 30  # For a median. Where there are fewer than twice as many dates, half of them will do.
_MIN_DATES = 2
_LAST_YEAR_DAYS = 372  # A year, and the week that scraping a market can take.
# How far a calendar's prices may be from those of the listings file, as a factor either way.
_MAX_LEVEL_RATIO = 3  # For the usual listing. No season explains more.
_MAX_OWN_RATIO = 5  # For any one listing. Real ones reach 4.
_OUTLYING_SHARE = 0.05  # At each end. They are clipped before the mean is taken.

_MIN_STAYS = 2  # One says nothing of how a home's price moves.
_WEEK_DAYS = 7
_BACKFITTING_ROUNDS = 5
_MAX_DEVIATION = math.log(4)
_HALF_TRUSTED_NIGHTS = 3

_TOO_FEW = "of a listing with too few to show its year"
_IMPLAUSIBLE = f"of a listing whose dated prices are mostly over {_MAX_OWN_RATIO} times above or below its own price"


class TypicalNights(NamedTuple):
    """Four arrays of (rows,)."""

    log_prices: Array
    """NaN for a listing with no price in either file."""
    from_calendar: Array
    """Whether that is the median of its dated prices, rather than its price from the listings file."""
    has_enough_nights: Array
    """Whether so many are on offer that they show how its price moves over the year."""
    is_implausible: Array
    """Whether most of those are placeholders, or in another currency."""

    def nights_to_fit(self, nights: Nights, is_on_offer: Array, ids: Array, left_out: Tallies) -> Nights:
        """Those that the curves are fitted on. The others are counted."""
        is_used = is_on_offer.copy()
        for reason, applies in ((_TOO_FEW, ~self.has_enough_nights), (_IMPLAUSIBLE, self.is_implausible)):
            dropped = is_used & applies[nights.rows]
            examples = [f"listing {ids[row]}" for row in np.unique(nights.rows[dropped])[:MAX_EXAMPLES]]
            left_out.add_many(reason, count_true(dropped), examples)
            is_used &= ~dropped
        return nights.take(is_used)


def find_typical_nights(
    nights: Nights, is_on_offer: Array, file_prices: Array, stay_counts: Array | None
) -> TypicalNights:
    """For one market. `nights` are sorted by row, and `file_prices` is (rows,): the listings file's logarithms, or NaN.

    A listing with few or implausible dated prices keeps its price from that file, moved by as much as the others' were.
    Where the nights are those of stays, `stay_counts` is (rows,).
    """
    if stay_counts is None:
        medians, has_enough_nights = _medians(nights, is_on_offer, len(file_prices))
    else:
        has_enough_nights = stay_counts >= _MIN_STAYS
        medians, _ = _medians(_without_season(nights, has_enough_nights), is_on_offer, len(file_prices))
        has_enough_nights &= ~np.isnan(medians)
    has_own = ~np.isnan(file_prices)
    has_both = has_enough_nights & has_own
    own_prices = file_prices + _usual_shift(medians[has_both] - file_prices[has_both])

    # Where the two disagree, either may be the placeholder. The one nearer to the market's usual price wins.
    usual = np.nanmedian(medians)
    disagrees = has_both & (np.abs(medians - own_prices) > math.log(_MAX_OWN_RATIO))
    is_implausible = disagrees & (np.abs(medians - usual) > np.abs(own_prices - usual))
    keeps_own = is_implausible | (has_own & ~has_enough_nights)
    from_calendar = ~keeps_own & ~np.isnan(medians)
    return TypicalNights(np.where(keeps_own, own_prices, medians), from_calendar, has_enough_nights, is_implausible)


def _without_season(nights: Nights, shows_season: Array) -> Nights:
    """A home that sold only in summer would seem dear all year. So each week's level is taken out, by backfitting.

    `shows_season` is (rows,): the listings whose stays can be compared with each other.
    """
    weeks = (nights.days - nights.days.min()) // _WEEK_DAYS
    is_compared = shows_season[nights.rows]
    if not is_compared.any():
        return nights
    rows, their_weeks, log_prices = nights.rows[is_compared], weeks[is_compared], nights.log_prices[is_compared]
    row_sizes = np.maximum(np.bincount(rows), 1)
    week_sizes = np.bincount(their_weeks, minlength=weeks.max() + 1)
    levels = np.zeros(len(week_sizes))
    for _ in range(_BACKFITTING_ROUNDS):
        means = np.bincount(rows, log_prices - levels[their_weeks]) / row_sizes
        deviations = (log_prices - means[rows]).clip(-_MAX_DEVIATION, _MAX_DEVIATION)
        levels = np.bincount(their_weeks, deviations, len(levels)) / (week_sizes + _HALF_TRUSTED_NIGHTS)
    priced = np.flatnonzero(week_sizes)
    levels[priced] -= np.median(levels[priced[priced > priced[-1] - _LAST_YEAR_DAYS / _WEEK_DAYS]])
    return nights._replace(log_prices=nights.log_prices - levels[weeks].astype(np.float32))


def _medians(nights: Nights, is_on_offer: Array, rows: int) -> tuple[Array, Array]:
    """Two of (rows,): each one's median or NaN, and whether it has enough nights on offer.

    Prices rise over the years, so only the last year's count, if they are enough.
    """
    days = nights.days.min() + np.flatnonzero(np.bincount(nights.days - nights.days.min()))
    last_year_from = days[-1] - _LAST_YEAR_DAYS
    enough = min(_MIN_NIGHTS, max(_MIN_DATES, math.ceil(np.count_nonzero(days > last_year_from) / 2)))

    bounds = np.searchsorted(nights.rows, np.arange(rows + 1)).tolist()
    is_recent_offer = is_on_offer & (nights.days > last_year_from)
    medians = np.full(rows, np.nan)
    has_enough_nights = np.zeros(rows, bool)
    for row in np.flatnonzero(np.diff(bounds)).tolist():
        own = slice(bounds[row], bounds[row + 1])
        prices = nights.log_prices[own]
        for chosen in (is_recent_offer[own], is_on_offer[own]):
            if np.count_nonzero(chosen) >= enough:
                prices = prices[chosen]
                has_enough_nights[row] = True
                break
        medians[row] = np.median(prices)
    return medians, has_enough_nights


def _usual_shift(shifts: Array) -> float:
    """From the listings' own prices to their medians, on the logarithmic scale."""
    if not len(shifts):
        return 0.0
    usual = np.quantile(shifts, 0.5, method="lower")
    ratio = math.exp(usual)
    if not 1 / _MAX_LEVEL_RATIO < ratio < _MAX_LEVEL_RATIO:
        raise BadFile(
            f"The usual listing's dated prices are {ratio:.3g} times its price in the listings file. They may be in "
            "cents, in another currency, or for whole stays. Give both in one unit, or add ",
            Option("ignore", "price"),
            " to use the calendar's alone.",
        )
    shifts = shifts[np.abs(shifts - usual) <= math.log(_MAX_OWN_RATIO)]
    return float(shifts.clip(*np.quantile(shifts, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE])).mean())
