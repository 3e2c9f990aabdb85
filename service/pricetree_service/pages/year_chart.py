"""The report's picture of the year: the market's mean curve, night by night."""

from datetime import timedelta

import numpy as np
from markupsafe import Markup

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import SEASON, Seasons
from pricetree_models.store.calendar_card import CalendarCard
from pricetree_service.calendar_wording import change
from pricetree_service.pages.colours import ORANGE, TEAL
from pricetree_service.pages.plot import SIZE, Axis
from pricetree_service.pages.templating import render

_MARGIN = 0.02  # Above and below the curve, as a factor.
_DAYS_PER_LABEL_STEP = 400  # A year has a label for every month, two years for every second, and so on.
_LAST_LABEL_AT = 94  # In percent of the width, so that it is not cut.


def year_chart(seasons: Seasons, card: CalendarCard) -> Markup:
    """Places are in percent, so that the curve stretches with the page while the labels keep their size."""
    day_count = (card.last_date - card.first_date).days + 1
    effects = seasons.by_fold[-1].effects[0, :, :day_count]
    nights = np.exp(effects.sum(axis=0))
    season = np.exp(effects[SEASON])
    low = float(min(nights.min(), season.min(), 1)) - _MARGIN
    high = float(max(nights.max(), season.max(), 1)) + _MARGIN
    axis = Axis("against the typical night", low, high, change)

    def across(day: int) -> float:
        return round(100 * day / (day_count - 1), 2)

    def down(factor: float) -> float:
        return round(100 * (1 - axis.at(factor) / SIZE), 2)

    def points(factors: Array) -> str:
        return " ".join(f"{across(day)},{down(factor)}" for day, factor in enumerate(factors.tolist()))

    dates = [card.first_date + timedelta(day) for day in range(day_count)]
    months = [(across(day), one) for day, one in enumerate(dates) if one.day == 1 and across(day) < _LAST_LABEL_AT]
    label_step = 1 + day_count // _DAYS_PER_LABEL_STEP
    peaks = []
    for event in card.events:
        days = range((event.first_date - card.first_date).days, (event.last_date - card.first_date).days + 1)
        peak = max(days, key=lambda day: nights[day])
        peaks.append((across(peak), down(nights[peak])))
    return render(
        "year.svg",
        ticks=[(down(tick), change(tick)) for tick in axis.ticks],
        typical=down(1),
        months=[(place, f"{one:%b}", one.year) for place, one in months[::label_step]],
        nights=points(nights) if card.nightly else None,
        season=points(season),
        peaks=peaks,
        line_colour=TEAL,
        event_colour=ORANGE,
    )
