"""Splits curves into season, weekday and event, much as STL does (Cleveland and others, 1990).

The season is smooth. The weekdays' pattern changes slowly through the year. What stands out from both is an event.
The mean curve decides which days those are, and the split is then linear, so any mix of the curves splits alike.
"""

from functools import lru_cache

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import EFFECTS, EVENT, SEASON, WEEK_DAYS, WEEKDAY, YEAR_DAYS, YEAR_OF_WEEKS

# The standard deviations of the Gaussian smoothers, in days.
_SEASON_WIDTH = 9
_WEEKDAY_WIDTH = 40
_CACHED_KERNELS = 2  # One for each.
_NEGLIGIBLE = 1e-30  # Products of smaller weights would be subnormal numbers, which are slow.
_ROBUST_ROUNDS = 4
_BACKFITTING_ROUNDS = 2
_TINY_WEIGHT = 1e-6  # Of an interpolated day: it counts only where no real day is near.

_HALF_TRUSTED_WEIGHT = 3  # With this many hosts, a day's deviation is shrunk by half.
_MIN_NOISE = 0.002  # Of log price. Smaller events would not move a price by a whole unit.
# In multiples of the noise: where a day stops shaping the season, and where it starts to be an event.
_OUTLIER_FROM = 4
_EVENT_FROM = 1.5


def decompose(curves: Array, support: Array, nightly: bool) -> Array:
    """From (curves, days) to (curves, EFFECTS, days). `support` is the weight of each day's prices, or 0."""
    filled = _with_gaps_filled(curves, support > 0)
    effects = np.zeros((len(curves), len(EFFECTS), len(support)))
    if not nightly:
        effects[:, SEASON] = filled
        return effects

    trust = trust_in(support)
    weights = trust
    for _ in range(_ROBUST_ROUNDS):
        season, weekday = _season_and_weekday(filled[:1], weights)
        remainder = (filled[:1] - season - weekday)[0]
        noise = max(np.median(np.abs(remainder[support > 0])), _MIN_NOISE)
        weights = trust / (1 + (remainder / (_OUTLIER_FROM * noise)) ** 2)

    season, weekday = _season_and_weekday(filled, weights)
    remainders = filled - season - weekday
    effects[:, SEASON] = season
    effects[:, WEEKDAY] = weekday
    effects[:, EVENT] = remainders * trust * _event_shares(remainders[0], _EVENT_FROM * noise)
    return effects


def trust_in(support: Array) -> Array:
    """(days,): from 0 for a day without prices, towards 1."""
    return np.asarray(support / (support + _HALF_TRUSTED_WEIGHT))


def interpolated(curves: Array, has_prices: Array) -> Array:
    """(curves, days), with straight lines over the days without prices. Past the last, they lead back to the first."""
    days = np.arange(len(has_prices))
    period = max(len(days), YEAR_DAYS)
    return np.array([np.interp(days, days[has_prices], curve[has_prices], period=period) for curve in curves])


def smoothed(curves: Array, weights: Array, width: float = _SEASON_WIDTH, same_weekday: bool = False) -> Array:
    """(curves, days): each day's weighted mean of the days around it."""
    nearness = _nearness(len(weights), width, same_weekday)
    weights = weights + _TINY_WEIGHT
    return np.asarray((curves * weights) @ nearness / (weights @ nearness))


@lru_cache(_CACHED_KERNELS)
def _nearness(day_count: int, width: float, same_weekday: bool) -> Array:
    days = np.arange(day_count)
    gaps = days[:, None] - days
    nearness = np.exp(-0.5 * (gaps / width) ** 2)
    return np.where((nearness < _NEGLIGIBLE) | (same_weekday & (gaps % WEEK_DAYS != 0)), 0, nearness)


def _with_gaps_filled(curves: Array, has_prices: Array) -> Array:
    """A straight line over a missing January would miss its peak. So a gap takes the shape of the year before."""
    filled = interpolated(curves, has_prices)
    year_before = filled[:, np.maximum(np.arange(len(has_prices)) - YEAR_OF_WEEKS, 0)]
    return np.asarray(filled + year_before - interpolated(year_before, has_prices))


def _season_and_weekday(curves: Array, weights: Array) -> tuple[Array, Array]:
    weekday = np.zeros_like(curves)
    for _ in range(_BACKFITTING_ROUNDS):
        season = smoothed(curves - weekday, weights)
        weekday = smoothed(curves - season, weights, _WEEKDAY_WIDTH, same_weekday=True)
        weekday -= smoothed(weekday, np.ones_like(weights))  # A week's weekdays add nothing to its season.
    return smoothed(curves - weekday, weights), weekday


def _event_shares(remainder: Array, threshold: float) -> Array:
    """(days,): the non-negative garrote (Breiman, 1995). It drops small deviations, and keeps large ones whole."""
    squares = np.maximum(remainder**2, threshold**2)
    return np.asarray(1 - threshold**2 / squares)
