"""Where a market lies, and its prices by square of a grid."""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.meridian import on_earth, unwrapped
from pricetree_models.fit.algorithms.decision_tree import MIN_PRIVATE_ROWS
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.dataset import Dataset
from pricetree_models.store.comparables import GRID_DEGREES
from pricetree_models.store.insights import Cell, Place

_COARSE_DECIMALS = 2  # About a kilometre.
_EXTENT_QUANTILES = (0.01, 0.99)  # A stray position must not set the map's extent.
_MAX_CELLS_ACROSS = 48
_CELLS_ACROSS_PER_ROOT_ROW = 0.45  # Evenly spread listings then come five to a cell.
_MIN_LONGITUDE_SCALE = 0.05  # Keeps a cell's width finite at the poles.
_MAX_PLACES = 60
_PLACE_DECIMALS = 3  # About 100 metres.


class PriceMap(NamedTuple):
    cells: list[Cell]
    cell_degrees: tuple[float, float]
    """A cell's height and width."""


NO_MAP = PriceMap(cells=[], cell_degrees=(0, 0))


def coarse_positions(dataset: Dataset) -> Array:
    """(located rows, 2), to a hundredth of a degree."""
    positions = dataset.positions()
    return on_earth(positions[_located(positions)].round(_COARSE_DECIMALS))


def market_outline(dataset: Dataset) -> Array:
    """(places, 2): each coarse position that has a listing."""
    return np.unique(coarse_positions(dataset), axis=0)


def price_map(plan: CrossValidationPlan, estimates: Array) -> PriceMap:
    """The cells with enough listings to tell no single price. `estimates` are out-of-fold, `(rows,)`."""
    positions = plan.dataset.positions()
    located = _located(positions)
    if not len(located):
        return NO_MAP
    latitudes, longitudes = positions[located].T
    in_one_piece = np.column_stack([latitudes, unwrapped(longitudes)])
    cell_degrees = _cell_degrees(in_one_piece)
    squares, square_of_row = np.unique(np.floor(in_one_piece / cell_degrees), axis=0, return_inverse=True)
    centres = on_earth((squares + 0.5) * cell_degrees)
    by_square = located[np.argsort(square_of_row, kind="stable")]
    rows_of_square = np.split(by_square, np.bincount(square_of_row).cumsum()[:-1])
    cells = [
        _cell(centre, plan.values[rows], estimates[rows])
        for centre, rows in zip(centres, rows_of_square, strict=True)
        if len(rows) >= MIN_PRIVATE_ROWS
    ]
    height, width = cell_degrees
    return PriceMap(cells, (height, width))


def named_places(dataset: Dataset) -> list[Place]:
    """The neighbourhoods with enough listings that their middle is no single one's position, the largest first."""
    if "neighbourhood" not in dataset.schema.policy.places:
        return []
    positions = dataset.positions()
    located = _located(positions)
    codes = dataset.values("neighbourhood")[located]
    names = dataset.labels(dataset.schema.by_name["neighbourhood"])
    distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    places = []
    for index in np.argsort(-counts, kind="stable")[:_MAX_PLACES]:
        code = distinct[index]
        if counts[index] >= MIN_PRIVATE_ROWS and code in names:
            latitudes, longitudes = positions[located[codes == code]].T
            middle = np.array([[np.median(latitudes), np.median(unwrapped(longitudes))]])
            latitude, longitude = on_earth(middle)[0].round(_PLACE_DECIMALS)
            places.append(Place(name=names[code], latitude=latitude, longitude=longitude))
    return places


def _located(positions: Array) -> Array:
    """The rows that have a position."""
    latitudes, _ = positions.T
    return np.flatnonzero(~np.isnan(latitudes))


def _cell_degrees(positions: Array) -> Array:
    """The height and width of a cell that is square on the ground."""
    latitudes, _ = positions.T
    longitude_scale = max(np.cos(np.radians(np.median(latitudes))), _MIN_LONGITUDE_SCALE)
    ground_per_degree = np.array([1, longitude_scale])
    extent = np.ptp(np.quantile(positions, _EXTENT_QUANTILES, axis=0), axis=0) * ground_per_degree
    cells_across = min(_MAX_CELLS_ACROSS, _CELLS_ACROSS_PER_ROOT_ROW * len(positions) ** 0.5)
    side = max(extent.max() / cells_across, GRID_DEGREES)
    return np.asarray(side / ground_per_degree)


def _cell(centre: Array, prices: Array, estimates: Array) -> Cell:
    latitude, longitude = centre
    ratios = np.divide(estimates, prices, out=np.ones(len(prices)), where=prices != 0)  # A table's target may be 0.
    return Cell(
        latitude=round(latitude, 5),
        longitude=round(longitude, 5),
        listings=len(prices),
        price=float(f"{np.median(prices):.2g}"),  # A median is one listing's price, so only two digits of it.
        bias=round(np.median(ratios) - 1, 3),
    )
