"""Which of the stored days stands for each date. Outside the calendar, its nearest year repeats."""

from calendar import isleap
from datetime import date, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import EVENT, WEEK_DAYS, YEAR_DAYS, YEAR_OF_WEEKS, Seasons
from pricetree_models.stays.easter import days_to_easter, easter_days, easter_sundays

_CACHED_YEARS = 4
_SEAM_DAYS = 56  # Long enough for a step of 10% to fade by about 1% a week.
_MAX_OVERLAP_DAYS = 14
_MEAN_YEAR_DAYS = 365.2425
_NONE = -1
_EVENT_REACH = np.arange(-7, 8)  # An event that moves mostly lands on the weekend before or after.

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
    """False where the stored day's event has left it, to stay on its own date or to follow Easter."""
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
    def __init__(self, seasons: Seasons, longitude: float) -> None:
        # Not a cache on a method, which would keep evicted versions in memory.
        self._of_year = lru_cache(_CACHED_YEARS)(partial(_sources_of_year, seasons, easter_days(seasons, longitude)))

    def sources(self, start: date, nights: int) -> Sources:
        last = start + timedelta(nights - 1)
        years = [self._of_year(year) for year in range(start.year, last.year + 1)]
        skipped = (start - date(start.year, 1, 1)).days
        whole_years = years[0] if len(years) == 1 else map(np.concatenate, zip(*years, strict=True))
        return Sources(*(array[skipped : skipped + nights] for array in whole_years))


def _sources_of_year(seasons: Seasons, moves_with_easter: Array, year: int) -> Sources:
    day_count = len(seasons.priced)
    first = seasons.first_day
    last = first + timedelta(day_count - 1)
    dates = [date(year, 1, 1) + timedelta(day) for day in range(366 if isleap(year) else YEAR_DAYS)]
    stand_ins = [_same_date_in_calendar(one, first, last) for one in dates]

    own_days = np.array([(one - first).days for one in dates])
    same_dates = np.array([(one - first).days for one in stand_ins]).clip(0, day_count - 1)
    same_weekdays = _within(_nearest(same_dates, own_days, WEEK_DAYS), day_count)

    is_repeated = own_days != same_dates
    events = seasons.by_fold[-1].effects[0, EVENT]
    event_days, has_event = _event_days(seasons, moves_with_easter, year, own_days, same_dates, same_weekdays)

    is_unpriced = ~seasons.priced[same_weekdays]
    years_away = np.array([abs(year - one.year) for one in stand_ins])
    drift = _YEARLY_DRIFT**2 * np.minimum(years_away, _MAX_DRIFT_YEARS)
    return Sources(
        dates=np.array([one.isoformat() for one in dates], object),
        days=same_weekdays,
        event_days=np.where(has_event, event_days, _quietest_week_around(events, event_days)),
        has_event=has_event,
        nearby_event_days=_largest_event_around(np.where(moves_with_easter, -np.inf, events), same_weekdays),
        seam_shares=_seam_shares(own_days, same_weekdays, day_count),
        is_repeated=is_repeated,
        is_unpriced=is_unpriced,
        variances=np.where(is_unpriced, drift + _UNPRICED_SPREAD**2, drift),
    )


def _event_days(
    seasons: Seasons, moves_with_easter: Array, year: int, own_days: Array, same_dates: Array, same_weekdays: Array
) -> tuple[Array, Array]:
    """The stored day whose event each date gets, and whether that event is still there to be had."""
    day_count = len(seasons.priced)
    is_repeated = own_days != same_dates
    events = seasons.by_fold[-1].effects[0, EVENT]
    is_fixed = (seasons.fixed & ~moves_with_easter)[same_dates]
    in_step = _within(_nearest(same_weekdays, _days_in_cycle(seasons, year, own_days), YEAR_OF_WEEKS), day_count)
    event_days = np.where(is_fixed | ~is_repeated, same_dates, in_step)
    has_event = ~is_repeated | is_fixed | ~(seasons.fixed | moves_with_easter)[in_step]
    twins = _twins_at_seam(event_days, day_count)
    twins[is_fixed | (seasons.fixed | moves_with_easter)[twins]] = _NONE
    for rivals in (twins, _with_easter(seasons, moves_with_easter, year, own_days)):
        wins = is_repeated & (rivals != _NONE) & (events[rivals] > events[event_days] * has_event)
        event_days = np.where(wins, rivals, event_days)
        has_event |= wins
    return event_days, has_event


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


def _nearest(days: Array, like: Array, period: int) -> Array:
    """The nearest to each of `days` that is a whole number of periods from `like`."""
    return np.asarray(days + (like - days + period // 2) % period - period // 2)


def _within(days: Array, day_count: int) -> Array:
    return np.select([days < 0, days >= day_count], [days + YEAR_OF_WEEKS, days - YEAR_OF_WEEKS], days)


def _days_in_cycle(seasons: Seasons, year: int, own_days: Array) -> Array:
    """The stored day, give or take whole years of weeks, whose event each date gets.

    A year is longer than 52 weeks, so every few years one week comes twice. This makes it the quietest.
    """
    events = np.abs(seasons.by_fold[-1].effects[0, EVENT])
    by_week = np.convolve(events + seasons.fixed, np.ones(2 * WEEK_DAYS), "valid")
    quietest = int(by_week.argmin()) + WEEK_DAYS // 2
    years_on = year - (seasons.first_day + timedelta(quietest)).year + np.arange(-2, 2)
    starts = _nearest(quietest + np.rint(years_on * _MEAN_YEAR_DAYS).astype(int), np.array(quietest), WEEK_DAYS)
    return np.asarray(quietest + own_days - starts[np.searchsorted(starts, own_days, "right") - 1])


def _twins_at_seam(days: Array, day_count: int) -> Array:
    """A calendar of a year and some days has those twice, and may show an event only once. This gives the other."""
    earlier = days - YEAR_OF_WEEKS
    later = days + YEAR_OF_WEEKS
    is_at_start = (earlier >= 0) & (earlier < _MAX_OVERLAP_DAYS)
    is_at_end = (later < day_count) & (later >= day_count - _MAX_OVERLAP_DAYS)
    return np.select([is_at_start, is_at_end], [earlier, later], _NONE)


def _with_easter(seasons: Seasons, moves_with_easter: Array, year: int, own_days: Array) -> Array:
    """The stored day that is as far from its Easter as each is from this year's, if its event moves with it."""
    sunday = days_to_easter(seasons.first_day, year)
    found = np.full(len(own_days), _NONE)
    for stored_sunday in sorted(easter_sundays(seasons), key=lambda day: -abs(day - sunday)):  # The nearest wins.
        days = own_days - sunday + stored_sunday
        found = np.where(np.isin(days, np.flatnonzero(moves_with_easter)), days, found)
    return found


def _quietest_week_around(events: Array, days: Array) -> Array:
    """Where an event has left a night, its errors have too. Those of the same weekday nearby stand in."""
    return _largest_event_around(-np.abs(events), days, offsets=WEEK_DAYS * np.arange(-3, 4))


def _largest_event_around(events: Array, days: Array, offsets: Array = _EVENT_REACH) -> Array:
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
