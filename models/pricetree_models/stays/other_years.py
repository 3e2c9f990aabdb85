"""Which of the stored days stands for each date. Outside the calendar, its nearest year repeats."""

from calendar import isleap
from datetime import date, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.forms.seasons import YEAR_DAYS, Seasons

_WEEK_DAYS = 7
_CACHED_YEARS = 4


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
    years_away: Array
    """0 for a date that is stored itself."""


class YearRepeater:
    def __init__(self, seasons: Seasons) -> None:
        # Not a cache on a method, which would keep evicted versions in memory.
        self._of_year = lru_cache(_CACHED_YEARS)(partial(_sources_of_year, seasons))

    def sources(self, start: date, nights: int) -> Sources:
        last = start + timedelta(nights - 1)
        years = [self._of_year(year) for year in range(start.year, last.year + 1)]
        skipped = (start - date(start.year, 1, 1)).days
        return Sources(*(np.concatenate(parts)[skipped : skipped + nights] for parts in zip(*years, strict=True)))


def _sources_of_year(seasons: Seasons, year: int) -> Sources:
    day_count = len(seasons.priced)
    first = seasons.first_day
    last = first + timedelta(day_count - 1)
    dates = [date(year, 1, 1) + timedelta(day) for day in range(366 if isleap(year) else YEAR_DAYS)]
    namesakes = [_namesake(one, first, last) for one in dates]

    own_days = np.array([(one - first).days for one in dates])
    same_dates = np.array([(one - first).days for one in namesakes]).clip(0, day_count - 1)
    half_week = _WEEK_DAYS // 2
    same_weekdays = same_dates + (own_days - same_dates + half_week) % _WEEK_DAYS - half_week
    same_weekdays[same_weekdays < 0] += _WEEK_DAYS
    same_weekdays[same_weekdays >= day_count] -= _WEEK_DAYS

    is_fixed = seasons.fixed[same_dates]
    return Sources(
        dates=np.array([one.isoformat() for one in dates], object),
        days=same_weekdays,
        event_days=np.where(is_fixed, same_dates, same_weekdays),
        has_event=is_fixed | ~seasons.fixed[same_weekdays],
        years_away=np.array([abs(year - one.year) for one in namesakes]),
    )


def _namesake(day: date, first: date, last: date) -> date:
    """The nearest date from `first` to `last` with this day and month."""
    if day > last:
        namesake = _in_year(day, last.year)
        return namesake if namesake <= last else _in_year(day, last.year - 1)
    if day < first:
        namesake = _in_year(day, first.year)
        return namesake if namesake >= first else _in_year(day, first.year + 1)
    return day


def _in_year(day: date, year: int) -> date:
    """29 February becomes 1 March where there is none."""
    return date(year, day.month, 1) + timedelta(day.day - 1)
