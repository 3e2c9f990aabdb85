"""Finds the events that belong to Easter, and so move with it by up to five weeks.

A marathon or a final may fall on the same days by chance, so an event must also peak and end as the feast does.
"""

import math
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from dateutil.easter import easter

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import EVENT, Seasons

_MIN_EFFECT = math.log(1.01)
_MIN_SHARE_AT_PEAK = 2 / 3  # Of the largest effect on the feast's nights.
_MAX_SHARE_AFTER = 1 / 2


class _Feast(NamedTuple):
    """Its nights count from Easter Sunday."""

    nights: range
    peak: range
    """One of these is about the dearest."""
    over_by: int
    longitudes: tuple[float, float] = (-180, 180)


_EUROPE = (-25, 45)
_FEASTS = (
    _Feast(range(-60, -44), peak=range(-48, -46), over_by=-45),  # Carnival, up to Shrove Tuesday.
    _Feast(range(-9, 3), peak=range(-3, 1), over_by=1),  # Holy Week.
    _Feast(range(-9, 3), peak=range(-3, 2), over_by=2, longitudes=(-50, 180)),  # Where Easter Monday is a holiday too.
    _Feast(range(38, 43), peak=range(39, 40), over_by=43, longitudes=_EUROPE),  # Ascension.
    _Feast(range(47, 52), peak=range(49, 50), over_by=51, longitudes=_EUROPE),  # Whitsun.
)


def easter_days(seasons: Seasons, longitude: float) -> Array:
    """(days,): whether each stored day's event moves with Easter."""
    events = seasons.by_fold[-1].effects[0, EVENT]
    moves = np.zeros(len(events), bool)
    for sunday in easter_sundays(seasons):
        for feast in _FEASTS:
            west, east = feast.longitudes
            nights, peak, after = (_stored(sunday, part, moves) for part in (feast.nights, feast.peak, [feast.over_by]))
            if not (west <= longitude <= east and len(peak)):
                continue
            height = events[peak].max()
            peaks_there = height >= max(_MIN_EFFECT, _MIN_SHARE_AT_PEAK * events[nights].max())
            if peaks_there and (events[after] < _MAX_SHARE_AFTER * height).all():
                # Saint Valentine's keeps its date, unless what was taken for it is the carnival itself.
                moves[nights] = seasons.fixed[peak].any() | ~seasons.fixed[nights]
    return moves


def easter_sundays(seasons: Seasons) -> list[int]:
    """Those of the calendar's years, counted from its first day."""
    last = seasons.first_day + timedelta(len(seasons.priced) - 1)
    return [days_to_easter(seasons.first_day, year) for year in range(seasons.first_day.year, last.year + 1)]


def days_to_easter(start: date, year: int) -> int:
    sunday: date = easter(year)
    return (sunday - start).days


def _stored(sunday: int, nights: range | list[int], days: Array) -> Array:
    places = sunday + np.array(nights)
    return np.asarray(places[(places >= 0) & (places < len(days))])
