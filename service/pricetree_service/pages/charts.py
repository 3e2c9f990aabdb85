"""The report's charts. Its template calls these."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import SEASON, Seasons
from pricetree_models.store.calendar_card import CalendarCard
from pricetree_models.store.evaluation import Curve, PruningStep
from pricetree_models.store.insights import Insights
from pricetree_models.wording import amount
from pricetree_service.calendar_wording import change
from pricetree_service.pages.classes import ClassResult
from pricetree_service.pages.colours import ORANGE, SEQUENTIAL, TEAL, colour_at
from pricetree_service.pages.plot import SIZE, Axis, Rectangle, plot
from pricetree_service.pages.templating import render

MAX_CURVES = 6  # More cannot be told apart.
_PALEST_SHADE = 0.06  # So that a single row still shows.
_MIN_SPLITS_SHOWN = 5  # So that the ticks are whole numbers.
_BAR_HALF_WIDTH = 0.045  # The margins' bins are 0.1 wide, so this leaves a gap.
_HEADROOM = 1.05
_LARGE_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))

# The picture of the year.
_MARGIN = 0.02  # Above and below the curve, as a factor.
_MAX_MONTH_LABELS = 14
_YEAR_MONTHS = 12
_MONTH_STEPS = (1, 2, 3, 6)  # Twice each of these divides a year, so that a narrow screen keeps January.
_LAST_LABEL_AT = 94  # In percent of the width, so that it is not cut.


def shares(x_title: str, y_title: str, curves: Sequence[Curve], low: float = 0) -> Markup:
    """Two shares against each other, beside the diagonal. The axes start at `low`, unless a curve goes lower."""
    values = [value for curve in curves for value in curve.y]
    low = min([low, *values])
    return plot(Axis(x_title, low, 1), Axis(y_title, low, 1), curves, diagonal=True)


def of_commonest(curves: Sequence[Curve], classes: Sequence[ClassResult]) -> list[Curve]:
    """The curves of the largest classes, in their own order."""
    rows = {one.label: one.rows for one in classes}
    largest = sorted(curves, key=lambda curve: -rows[curve.label])[:MAX_CURVES]
    return [curve for curve in curves if curve in largest]


def predicted_against_actual(insights: Insights, log: bool, currency: str | None) -> Markup:
    edges = insights.fit_edges  # (bins + 1,)
    counts = insights.fit_counts  # (bins of the actual value, bins of the estimate)
    largest_count = max(map(max, counts))
    rectangles = []
    for x_bin, column in enumerate(counts):
        for y_bin, count in enumerate(column):
            if not count:
                continue
            shade = _PALEST_SHADE + (1 - _PALEST_SHADE) * math.sqrt(count / largest_count)
            rectangle = Rectangle(
                left=edges[x_bin],
                bottom=edges[y_bin],
                right=edges[x_bin + 1],
                top=edges[y_bin + 1],
                colour=colour_at(SEQUENTIAL, shade),
                tooltip=f"{count:,} rows",
            )
            rectangles.append(rectangle)
    unit = f", {currency}" if currency else ""
    x_axis = Axis(f"actual{unit}", edges[0], edges[-1], _short_amount, log)
    y_axis = Axis(f"estimate{unit}", edges[0], edges[-1], _short_amount, log)
    return plot(x_axis, y_axis, rectangles=rectangles, diagonal=True)


def _short_amount(value: float) -> str:
    """Such as `2.5k` or `3M`, since a tick has room for six characters."""
    for size, letter in _LARGE_UNITS:
        if abs(value) >= size:
            return f"{value / size:g}{letter}"
    return amount(value)


def pruning(steps: list[PruningStep]) -> Markup:
    splits = [float(step.splits) for step in steps]
    training = Curve(label="training", x=splits, y=[step.training_error for step in steps])
    validated = Curve(label="cross-validated", x=splits, y=[step.cross_validated_error for step in steps])
    x_axis = Axis("splits", 0, max(*splits, _MIN_SPLITS_SHOWN), "{:g}".format)
    y_axis = Axis("relative error", 0, max(1, *validated.y))
    return plot(x_axis, y_axis, [validated, training])


def margins(histogram: Curve) -> Markup:
    """A forest's out-of-bag margins. Those below 0 are its mistakes."""
    bars = [
        Rectangle(
            left=margin - _BAR_HALF_WIDTH,
            bottom=0.0,
            right=margin + _BAR_HALF_WIDTH,
            top=share,
            colour=ORANGE if margin < 0 else TEAL,
            tooltip=f"{share:.1%} of rows",
        )
        for margin, share in zip(histogram.x, histogram.y, strict=True)
    ]
    x_axis = Axis("out-of-bag margin", -1, 1, "{:g}".format)
    y_axis = Axis("share of rows", 0, max(histogram.y) * _HEADROOM)
    return plot(x_axis, y_axis, rectangles=bars)


class Year(NamedTuple):
    chart: Markup
    peaks: list[float]
    """For each event, the height of its dot: its dearest night over the typical one."""


class _Month(NamedTuple):
    place: float
    name: str
    year: int | None
    """Where it is written under the name."""
    is_minor: bool
    """A narrow screen leaves it out."""


def year_chart(seasons: Seasons, card: CalendarCard) -> Year:
    """The market's mean curve, night by night.

    Places are in percent, so that the curve stretches with the page while the labels keep their size.
    """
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
    firsts = {one: across(day) for day, one in enumerate(dates) if one.day == 1 and across(day) < _LAST_LABEL_AT}
    peak_days = []
    for event in card.events:
        days = range((event.first_date - card.first_date).days, (event.last_date - card.first_date).days + 1)
        peak_days.append(max(days, key=lambda day: nights[day]))
    chart = render(
        "year.svg",
        ticks=[(down(tick), change(tick)) for tick in axis.ticks],
        typical=down(1),
        months=_month_labels(firsts),
        nights=points(nights) if card.nightly else None,
        season=points(season),
        peaks=[(across(day), down(nights[day]), change(nights[day])) for day in peak_days],
        line_colour=TEAL,
        event_colour=ORANGE,
    )
    return Year(chart, nights[peak_days].tolist())


def _month_labels(places: dict[date, float]) -> list[_Month]:
    """`places` are by each month's first day. A year stands under its January, and the first that always shows."""
    least_step = len(places) / _MAX_MONTH_LABELS
    whole_years = _YEAR_MONTHS * math.ceil(least_step / _YEAR_MONTHS)
    step = next((step for step in _MONTH_STEPS if step >= least_step), whole_years)
    labels: list[_Month] = []
    for day, place in places.items():
        months = _YEAR_MONTHS * day.year + day.month - 1
        if months % step == 0:
            is_minor = months % (2 * step) != 0
            is_first_major = not is_minor and all(label.is_minor for label in labels)
            labels.append(_Month(place, f"{day:%b}", day.year if day.month == 1 or is_first_major else None, is_minor))
    return labels
