"""Finds the events in a market's mean curve, and tells those that keep their date from year to year."""

import math
from datetime import date, timedelta
from itertools import groupby

import numpy as np

from pricetree_models.arrays import Array

_MIN_EFFECT = math.log(1.01)
_PART_OF_ITS_PEAK = 0.25  # A day below this share of the peak is the season around an event, not the event.

# As (month, day). Christmas and New Year are the same everywhere.
_YEAR_END_FROM = (12, 22)
_YEAR_END_TO = (1, 2)
# These are holidays only in some places, so an event counts as one if it is short, and peaks on that day or its eve.
_FIXED_HOLIDAYS = frozenset({(2, 14), (3, 17), (7, 4), (7, 14), (8, 15), (10, 31)})
_MAX_HOLIDAY_DAYS = 5


def find_events(effects: Array) -> list[range]:
    """The runs of days that are dearer than their season and weekday. `effects` is the mean event effect, (days,)."""
    events = []
    for is_dear, run in groupby(range(len(effects)), key=lambda day: effects[day] >= _MIN_EFFECT):
        if is_dear:
            days = np.array(list(run))
            core = days[effects[days] >= _PART_OF_ITS_PEAK * effects[days].max()]
            events.append(range(core[0], core[-1] + 1))
    return events


def fixed_days(effects: Array, first_day: date) -> Array:
    """(days,): whether each day's event stays on its date in another year."""

    def month_and_day(day: int) -> tuple[int, int]:
        found = first_day + timedelta(day)
        return found.month, found.day

    dates = map(month_and_day, range(len(effects)))
    fixed = np.array([one >= _YEAR_END_FROM or one <= _YEAR_END_TO for one in dates])
    for event in find_events(effects):
        peak = max(event, key=lambda day: effects[day])
        is_holiday = not _FIXED_HOLIDAYS.isdisjoint([month_and_day(peak), month_and_day(peak + 1)])
        if is_holiday and len(event) <= _MAX_HOLIDAY_DAYS:
            fixed[event.start : event.stop] = True
    return fixed
