"""A flat map of one market, and the grids on which its smooth price surface is drawn."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

CELLS_KM = (1.5, 3.0, 6.0, 12.0)
CORNERS = 4 * len(CELLS_KM)
_KM_PER_DEGREE = 111.2


def origin_of(positions: Array) -> Array:
    """The middle of the market, and the length there of a degree of longitude."""
    latitude, longitude = np.nanquantile(positions, 0.5, axis=0, method="lower")
    return np.array([latitude, longitude, _KM_PER_DEGREE * np.cos(np.radians(latitude))])


@inline
def on_map(latitude: Any, longitude: Any, origin: Array) -> tuple[Any, Any]:
    """Kilometres east and north of the origin."""
    east = longitude - origin[1]
    return (east - 360 * np.rint(east / 360)) * origin[2], (latitude - origin[0]) * _KM_PER_DEGREE


@inline
def corner(x: Any, y: Any, number: int) -> tuple[Any, Any]:
    """The code and the bilinear weight of one of the grid corners around a point."""
    level, right, up = number >> 2, (number >> 1) & 1, number & 1
    across, along = (x / CELLS_KM[level] + 0.37 * level, y / CELLS_KM[level] + 0.37 * level)  # No two grids line up.
    column, row = np.floor(across), np.floor(along)
    weight = abs(1 - right - (across - column)) * abs(1 - up - (along - row))
    return ((column + right) * 2**16 + row + up) * len(CELLS_KM) + level, weight


@kernel
def map_all(positions: Array, origin: Array) -> tuple[Array, Array, Array]:
    """For each position: its point on the map, its corners' codes, and their weights."""
    count = len(positions)
    points, codes, weights = np.empty((count, 2)), np.empty((count, CORNERS)), np.empty((count, CORNERS))
    for row in range(count):
        points[row, 0], points[row, 1] = on_map(positions[row, 0], positions[row, 1], origin)
        for number in range(CORNERS):
            codes[row, number], weights[row, number] = corner(points[row, 0], points[row, 1], number)
    return points, codes, weights
