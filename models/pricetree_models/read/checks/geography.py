"""Checks that the listings of one training job lie in one market."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from pricetree_models.arrays import Array
from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.errors import BadFile, Option
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import MAX_EXAMPLES, Tally

SAME_MARKET_KM = 100  # Files whose centres lie further apart may be priced in different currencies.

# A position is a stray if hardly any listing lies within this distance of it.
STRAY_KM = 300
_MIN_NEARBY = 5  # Listings, itself included.
_MIN_LOCATED = 20  # Fewer positions do not show where the market is.
_MAX_STRAY_SHARE = 0.05  # If more are alone, the market is simply spread thin.
_CELL_DECIMALS = 1  # Of a degree, or about 10 km. Counting by cell keeps the search quick.


def without_stray_positions(dataset: Dataset) -> Dataset:
    """Forgets positions such as (0, 0), which would make the wrong end of the world part of the market."""
    positions = dataset.positions()
    located = np.flatnonzero(~np.isnan(positions[:, 0]))
    if len(located) < _MIN_LOCATED:
        return dataset
    at_origin = (positions[located] == 0).all(axis=1)
    are_strays = at_origin | _are_alone(positions[located]) if dataset.schema.policy.one_market else at_origin
    strays = located[are_strays]
    if not len(strays):
        return dataset
    tally = Tally(
        reason=f"the position is (0, 0), or over {STRAY_KM} km from the other listings",
        count=len(strays),
        examples=[f"{latitude:g}, {longitude:g}" for latitude, longitude in positions[strays[:MAX_EXAMPLES]]],
    )
    dataset.values("latitude")[strays] = np.nan
    dataset.values("longitude")[strays] = np.nan
    values_left_out = [*dataset.report.values_left_out, tally]
    return replace(dataset, report=dataset.report.model_copy(update={"values_left_out": values_left_out}))


def _are_alone(positions: Array) -> Array:
    """From `(rows, 2)` degrees to a `(rows,)` mask."""
    rounded = positions.round(_CELL_DECIMALS)
    cells, cell_of_row, rows_in_cell = np.unique(rounded, axis=0, return_inverse=True, return_counts=True)
    points = in_space(cells)  # (cells, 3)
    neighbours = KDTree(points).query_ball_point(points, STRAY_KM)
    nearby_counts = np.array([rows_in_cell[near].sum() for near in neighbours])  # (cells,)
    alone: Array = nearby_counts[cell_of_row] < _MIN_NEARBY
    if np.count_nonzero(alone) >= _MAX_STRAY_SHARE * len(positions):
        return np.zeros_like(alone)
    return alone


def require_one_market(dataset: Dataset, file_ends: list[int]) -> None:
    """`file_ends` holds, for each file, the row of the dataset at which the next file starts."""
    positions_by_file = np.split(dataset.positions(), file_ends[:-1])
    centres = []
    for source, positions in zip(dataset.report.files, positions_by_file, strict=True):
        if not np.isnan(positions).all():
            median = np.nanmedian(positions, axis=0, keepdims=True)  # (1, 2)
            centres.append((source.name, in_space(median)[0]))
    for (first, here), (second, there) in combinations(centres, 2):
        distance = kilometres(here, there)
        if distance > SAME_MARKET_KM:
            raise BadFile(
                f"{first} and {second} are {distance:,.0f} km apart, and Inside Airbnb writes $ for every currency. "
                "If they share one, name it with ",
                Option("currency"),
                ". Otherwise train them apart.",
            )
