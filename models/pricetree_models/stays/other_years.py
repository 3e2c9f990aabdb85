"""Which of the stored days stands for each date. Outside the calendar, its nearest year repeats."""

from calendar import isleap
from datetime import date, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import EVENT, WEEK_DAYS, YEAR_DAYS, YEAR_OF_WEEKS, Seasons

_CACHED_YEARS = 4
_SEAM_DAYS = 56  # Long enough for a step of 10% to fade by about 1% a week.
_EVENT_REACH_DAYS = 7  # An event that moves mostly lands on the weekend before or after.

# Standard deviations of log price.
_YEARLY_DRIFT = 0.05  # Its variance adds up over the years, as a random walk's does.
_UNPRICED_SPREAD = 0.15
_MAX_DRIFT_YEARS = 25


class Sources(NamedTuple):
    """Each array has an entry for each date."""

    dates: Array
    """As texts."""
    days: Array
    """The stored day that gives the season and the weekday."""
    event_days: Array
    """The stored day that gives the event and the errors."""
    has_event: Array
    """False where the stored day's event has left it, to stay on its own date."""
    nearby_event_days: Array
    """The stored day with the largest event of those around."""
    seam_shares: Array
    """(dates, 2): how much of each of `seam_steps` the season still has."""
    is_repeated: Array
    """Whether another year stands for the date."""
    is_unpriced: Array
    """Whether training had no prices for its time of year."""
    variances: Array
    """Of log price: what those two add to a night's own error."""


class YearRepeater:
    def __init__(self, seasons: Seasons) -> None:
        # Not a cache on a method, which would keep evicted versions in memory.
        self._of_year = lru_cache(_CACHED_YEARS)(partial(_sources_of_year, seasons))

    def sources(self, start: date, nights: int) -> Sources:
        last = start + timedelta(nights - 1)
        years = [self._of_year(year) for year in range(start.year, last.year + 1)]
        skipped = (start - date(start.year, 1, 1)).days
        whole_years = years[0] if len(years) == 1 else map(np.concatenate, zip(*years, strict=True))
        return Sources(*(array[skipped : skipped + nights] for array in whole_years))


def _sources_of_year(seasons: Seasons, year: int) -> Sources:
    day_count = len(seasons.priced)
    first = seasons.first_day
    last = first + timedelta(day_count - 1)
    dates = [date(year, 1, 1) + timedelta(day) for day in range(366 if isleap(year) else YEAR_DAYS)]
    stand_ins = [_same_date_in_calendar(one, first, last) for one in dates]

    own_days = np.array([(one - first).days for one in dates])
    same_dates = np.array([(one - first).days for one in stand_ins]).clip(0, day_count - 1)
    half_week = WEEK_DAYS // 2
    same_weekdays = same_dates + (own_days - same_dates + half_week) % WEEK_DAYS - half_week
    same_weekdays[same_weekdays < 0] += YEAR_OF_WEEKS
    same_weekdays[same_weekdays >= day_count] -= YEAR_OF_WEEKS

    is_fixed = seasons.fixed[same_dates]
    is_unpriced = ~seasons.priced[same_weekdays]
    years_away = np.array([abs(year - one.year) for one in stand_ins])
    drift = _YEARLY_DRIFT**2 * np.minimum(years_away, _MAX_DRIFT_YEARS)
    return Sources(
        dates=np.array([one.isoformat() for one in dates], object),
        days=same_weekdays,
        event_days=np.where(is_fixed, same_dates, same_weekdays),
        has_event=is_fixed | ~seasons.fixed[same_weekdays],
        nearby_event_days=_largest_event_around(seasons, same_weekdays),
        seam_shares=_seam_shares(own_days, same_weekdays, day_count),
        is_repeated=years_away > 0,
        is_unpriced=is_unpriced,
        variances=np.where(is_unpriced, drift + _UNPRICED_SPREAD**2, drift),
    )


def seam_steps(season: Array) -> Array:
    """(after the calendar and before it,): how far the season's end lies above the same day of its other year.

    Prices drift in a year, so the season would jump by this much overnight where the year repeats. It fades instead.
    """
    return np.array([season[-1] - season[-1 - YEAR_OF_WEEKS], season[0] - season[YEAR_OF_WEEKS]])


def _seam_shares(own_days: Array, days: Array, day_count: int) -> Array:
    """`own_days` count from the calendar's first, and `days` are the stored ones that stand for them."""
    days_after_seam = np.where(own_days >= day_count, days - (day_count - 1 - YEAR_OF_WEEKS), _SEAM_DAYS)
    days_before_seam = np.where(own_days < 0, YEAR_OF_WEEKS - days, _SEAM_DAYS)
    distances = np.column_stack([days_after_seam, days_before_seam])
    return np.asarray(1 - distances.clip(0, _SEAM_DAYS) / _SEAM_DAYS, np.float32)


def _largest_event_around(seasons: Seasons, days: Array) -> Array:
    events = seasons.by_fold[-1].effects[0, EVENT]
    offsets = np.arange(-_EVENT_REACH_DAYS, _EVENT_REACH_DAYS + 1)
    around = (days[:, None] + offsets).clip(0, len(events) - 1)  # (days, offsets)
    return np.asarray(around[np.arange(len(days)), events[around].argmax(axis=1)])


def _same_date_in_calendar(day: date, first: date, last: date) -> date:
    """The nearest date from `first` to `last` with this day and month."""
    if day > last:
        same_date = _in_year(day, last.year)
        return same_date if same_date <= last else _in_year(day, last.year - 1)
    if day < first:
        same_date = _in_year(day, first.year)
        return same_date if same_date >= first else _in_year(day, first.year + 1)
    return day


def _in_year(day: date, year: int) -> date:
    """29 February becomes 1 March where there is none."""
    return date(year, day.month, 1) + timedelta(day.day - 1)
