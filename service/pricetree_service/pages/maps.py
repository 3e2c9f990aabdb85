"""The report's maps: a market's squares, shaded by their price or by the estimates' bias."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from pricetree_models.encode.meridian import unwrapped, wrapped
from pricetree_models.store.insights import Cell, Insights
from pricetree_models.wording import amount
from pricetree_service.pages.colours import DIVERGING, SEQUENTIAL, colour_at
from pricetree_service.pages.plot import Axis, Label, Rectangle, plot

FULL_BIAS = 0.25  # On the map of residuals, this bias has the full colour.
_PRICE_CLASSES = 5
_PRICE_SHADES = (0.08, 0.8)  # The palest still shows on white, and a name can be read on the darkest.


class PriceClass(NamedTuple):
    low: float
    high: float
    colour: str


def price_classes(insights: Insights) -> list[PriceClass]:
    """Quantiles of the squares' prices, so that one dear square does not leave all the others pale."""
    prices = np.array([cell.price for cell in insights.cells])
    tops = np.unique(np.quantile(prices, np.linspace(0, 1, _PRICE_CLASSES + 1)[1:], method="lower"))
    class_of_cell = np.searchsorted(tops, prices)
    shades = np.linspace(*_PRICE_SHADES, len(tops))
    return [
        PriceClass(prices[class_of_cell == index].min(), top, colour_at(SEQUENTIAL, shade))
        for index, (top, shade) in enumerate(zip(tops, shades, strict=True))
    ]


def prices(insights: Insights, currency: str | None) -> Markup:
    classes = price_classes(insights)
    return _map(
        insights,
        colour=lambda cell: next(one.colour for one in classes if cell.price <= one.high),
        tooltip=lambda cell: f"{amount(cell.price, currency)}, the median of {cell.listings:,}",
    )


def residuals(insights: Insights) -> Markup:
    return _map(
        insights,
        colour=lambda cell: colour_at(DIVERGING, 0.5 + cell.bias / FULL_BIAS / 2),
        tooltip=lambda cell: f"{cell.bias:+.0%} over {cell.listings:,} rows",
    )


def _map(insights: Insights, colour: Callable[[Cell], str], tooltip: Callable[[Cell], str]) -> Markup:
    cell_height, cell_width = insights.cell_degrees
    cells = insights.cells
    places = insights.places
    latitudes = [cell.latitude for cell in cells]
    all_longitudes = unwrapped(np.array([cell.longitude for cell in cells] + [place.longitude for place in places]))
    longitudes = all_longitudes[: len(cells)].tolist()
    place_longitudes = all_longitudes[len(cells) :].tolist()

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
            colour=colour(cell),
            tooltip=tooltip(cell),
        )
        for cell, longitude in zip(cells, longitudes, strict=True)
    ]
    labels = [
        Label(place.name, longitude, place.latitude) for place, longitude in zip(places, place_longitudes, strict=True)
    ]
    return plot(x_axis, y_axis, rectangles=rectangles, labels=labels)


def _degrees_axis(title: str, degrees: list[float], half_span: float, label: Callable[[float], str]) -> Axis:
    middle = (max(degrees) + min(degrees)) / 2
    return Axis(title, middle - half_span, middle + half_span, label)


def _longitude_label(longitude: float) -> str:
    return f"{wrapped(np.array(longitude)).item():g}°"
