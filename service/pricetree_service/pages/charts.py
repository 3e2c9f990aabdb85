"""The report's charts. Its template calls these."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup

from pricetree_models.encode.meridian import unwrapped, wrapped
from pricetree_models.store.evaluation import Curve, PruningStep
from pricetree_models.store.insights import Insights
from pricetree_models.wording import amount
from pricetree_service.pages.colours import DIVERGING, ORANGE, SEQUENTIAL, TEAL, colour_at
from pricetree_service.pages.plot import Axis, Rectangle, plot

FULL_BIAS = 0.25  # On the map of residuals, this bias has the full colour.
_PALEST_SHADE = 0.06  # So that a single row still shows.
_MIN_SPLITS_SHOWN = 5  # So that the ticks are whole numbers.
_BAR_HALF_WIDTH = 0.045  # The margins' bins are 0.1 wide, so this leaves a gap.
_HEADROOM = 1.05


def shares(x_title: str, y_title: str, curves: Sequence[Curve], low: float = 0) -> Markup:
    """Two shares against each other, beside the diagonal. The axes start at `low`, unless a curve goes lower."""
    values = [value for curve in curves for value in curve.y]
    low = min([low, *values])
    return plot(Axis(x_title, low, 1), Axis(y_title, low, 1), curves, diagonal=True)


def predicted_against_actual(insights: Insights, log: bool) -> Markup:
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
    x_axis = Axis("actual", edges[0], edges[-1], amount, log)
    y_axis = Axis("estimate", edges[0], edges[-1], amount, log)
    return plot(x_axis, y_axis, rectangles=rectangles, diagonal=True)


def residual_map(insights: Insights) -> Markup:
    cell_height, cell_width = insights.cell_degrees
    latitudes = [cell.latitude for cell in insights.cells]
    longitudes = unwrapped(np.array([cell.longitude for cell in insights.cells])).tolist()

    # Both axes span as many cells, so that the cells are square. One more on each side is the margin.
    cells_high = (max(latitudes) - min(latitudes)) / cell_height
    cells_wide = (max(longitudes) - min(longitudes)) / cell_width
    cells_from_middle = max(cells_high, cells_wide) / 2 + 1
    x_axis = _degrees_axis("longitude", longitudes, cells_from_middle * cell_width, _longitude_label)
    y_axis = _degrees_axis("latitude", latitudes, cells_from_middle * cell_height, "{:g}°".format)

    rectangles = [
        Rectangle(
            left=longitude - cell_width / 2,
            bottom=cell.latitude - cell_height / 2,
            right=longitude + cell_width / 2,
            top=cell.latitude + cell_height / 2,
            colour=colour_at(DIVERGING, 0.5 + cell.bias / FULL_BIAS / 2),
            tooltip=f"{cell.bias:+.0%} over {cell.listings:,} listings",
        )
        for cell, longitude in zip(insights.cells, longitudes, strict=True)
    ]
    return plot(x_axis, y_axis, rectangles=rectangles)


def _degrees_axis(title: str, degrees: list[float], half_span: float, label: Callable[[float], str]) -> Axis:
    middle = (max(degrees) + min(degrees)) / 2
    return Axis(title, middle - half_span, middle + half_span, label)


def _longitude_label(longitude: float) -> str:
    return f"{wrapped(np.array(longitude)).item():g}°"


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
