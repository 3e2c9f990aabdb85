"""A square SVG plot of curves and shaded rectangles on two axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from pricetree_models.store.evaluation import Curve
from pricetree_service.pages.colours import CATEGORICAL
from pricetree_service.pages.templating import render

SIZE = 320  # Pixels on a side.
_MAX_INTERVALS = 5  # Between the ticks of an evenly divided axis.
_ROUND_STEPS = (1, 2, 2.5, 5, 10)  # Times a power of ten.
_STEP_TOLERANCE = 0.999  # So that a rounding error does not pass over a step that fits exactly.
_TICK_DECIMALS = 12  # Turns 0.30000000000000004 into 0.3.
_MIN_RATIO_FOR_LOG_TICKS = 8  # A narrower axis would have too few of them.
_LOG_TICKS = ((1.8, (1, 2, 5)), (2.8, (1, 3)), (math.inf, (1,)))  # Up to so many decades, their labels stay apart.
_LABEL_HEIGHT = 18  # In pixels, with the space that it keeps clear.
_LABEL_CHARACTER_WIDTH = 7


class Rectangle(NamedTuple):
    """In the units of the axes."""

    left: float
    bottom: float
    right: float
    top: float
    colour: str
    tooltip: str


class Label(NamedTuple):
    """Centred on a point, in the units of the axes."""

    text: str
    x: float
    y: float


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    format_tick: Callable[[float], str] = "{:.0%}".format
    log: bool = False

    def at(self, value: float) -> float:
        """Pixels from the low end."""
        scale = math.log if self.log else float
        offset = scale(value) - scale(self.low)
        span = scale(self.high) - scale(self.low)
        return round(SIZE * offset / span, 1)

    @property
    def ticks(self) -> list[float]:
        if self.log and self.high > _MIN_RATIO_FOR_LOG_TICKS * self.low:
            candidates = self._log_ticks()
        else:
            candidates = self._even_ticks()
        return [tick for tick in candidates if self.low <= tick <= self.high]

    def _log_ticks(self) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
        decades = math.log10(self.high / self.low)
        multiples = next(steps for max_decades, steps in _LOG_TICKS if decades <= max_decades)
        return [multiple * 10.0**power for power in powers for multiple in multiples]

    def _even_ticks(self) -> list[float]:
        smallest_step = (self.high - self.low) / _MAX_INTERVALS
        magnitude = 10 ** math.floor(math.log10(smallest_step))
        round_steps = [multiple * magnitude for multiple in _ROUND_STEPS]
        step = next(step for step in round_steps if step >= smallest_step * _STEP_TOLERANCE)
        first = math.floor(self.low / step)
        last = math.ceil(self.high / step)
        return [round(step * index, _TICK_DECIMALS) for index in range(first, last + 1)]


def plot(
    x_axis: Axis,
    y_axis: Axis,
    curves: Sequence[Curve] = (),
    rectangles: Sequence[Rectangle] = (),
    diagonal: bool = False,
    labels: Sequence[Label] = (),
) -> Markup:
    """Draws only as many curves as there are colours, and only the labels that have room."""
    return render(
        "plot.svg",
        x=x_axis,
        y=y_axis,
        curves=curves[: len(CATEGORICAL)],
        rectangles=rectangles,
        diagonal=diagonal,
        labels=_with_room(labels, x_axis, y_axis),
        size=SIZE,
        colours=CATEGORICAL,
    )


def _with_room(labels: Sequence[Label], x_axis: Axis, y_axis: Axis) -> list[Label]:
    """Those that lie inside the plot, and cover no earlier one."""

    def half_width(label: Label) -> float:
        return _LABEL_CHARACTER_WIDTH * len(label.text) / 2

    def overlap(one: Label, other: Label) -> bool:
        across = abs(x_axis.at(one.x) - x_axis.at(other.x))
        upwards = abs(y_axis.at(one.y) - y_axis.at(other.y))
        return across < half_width(one) + half_width(other) and upwards < _LABEL_HEIGHT

    kept: list[Label] = []
    for label in labels:
        fits_across = half_width(label) <= x_axis.at(label.x) <= SIZE - half_width(label)
        fits_upwards = _LABEL_HEIGHT / 2 <= y_axis.at(label.y) <= SIZE - _LABEL_HEIGHT / 2
        if fits_across and fits_upwards and not any(overlap(label, other) for other in kept):
            kept.append(label)
    return kept
