"""A flat map of one market, and the square grids on which its smooth price surface is interpolated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pricetree_models.arrays import Array, Doubles, finite, require
from pricetree_models.kernels import inline, kernel

# What `origin` holds.
_LATITUDE = 0
_LONGITUDE = 1
_KM_PER_DEGREE_EAST = 2

_KM_PER_DEGREE = 111.2
_CELLS_ACROSS = 2**16  # More than any grid has from south to north, so that every corner has a code of its own.
CORNERS = 4


@dataclass(frozen=True, eq=False)
class Grids:
    origin: Doubles
    """The middle of the market as latitude and longitude, and the length there of a degree of longitude."""
    cell_km: Doubles
    """(grids,): the side of each grid's cells."""
    shifts: Doubles
    """(grids,): in cells, so that no two grids line up."""
    radius_km: float = 1.0
    """The usual distance of a listing from the origin."""

    def __post_init__(self) -> None:
        require(len(self.origin) == 3 and len(self.cell_km) == len(self.shifts), "the grids differ")
        require(finite(self.origin, self.cell_km, self.shifts) and (self.cell_km > 0).all(), "a grid has no cells")
        require(self.radius_km > 0, "the market has no size")

    @property
    def longitude(self) -> float:
        """Of the market's middle; 0 without positions."""
        return float(self.origin[_LONGITUDE])

    def project(self, positions: Array) -> Array:
        """From (rows, latitude and longitude) to (rows, kilometres east and north of the origin)."""
        points = np.empty((len(positions), 2))
        _project(np.ascontiguousarray(positions), self.origin, points)
        return points

    def corners(self, positions: Array) -> tuple[Array, Array]:
        """(rows, grids * CORNERS) twice: the codes of the corners around each position, and their weights."""
        codes = np.empty((len(positions), len(self.cell_km) * CORNERS))
        weights = np.empty_like(codes)
        _write_corners(self.project(positions), self.cell_km, self.shifts, codes, weights)
        return codes, weights

    def grid_of(self, corners: Array) -> Array:
        """The grid that each corner's code belongs to."""
        return np.asarray(corners.astype(np.int64) % len(self.cell_km))


NO_GRIDS = Grids(origin=np.zeros(3), cell_km=np.ones(0), shifts=np.zeros(0))


def origin_of(positions: Array) -> Array:
    latitude, longitude = np.nanquantile(positions, 0.5, axis=0, method="lower")
    return np.array([latitude, longitude, _KM_PER_DEGREE * np.cos(np.radians(latitude))])


@inline
def on_map(latitude: Any, longitude: Any, origin: Array) -> tuple[Any, Any]:
    """Kilometres east and north of the origin."""
    degrees_east = longitude - origin[_LONGITUDE]
    degrees_east -= 360 * np.rint(degrees_east / 360)  # The short way round.
    x = degrees_east * origin[_KM_PER_DEGREE_EAST]
    y = (latitude - origin[_LATITUDE]) * _KM_PER_DEGREE
    return x, y


@inline
def corner(x: Any, y: Any, cell_km: Array, shifts: Array, grid: int, number: int) -> tuple[Any, Any]:
    """The code and the bilinear weight of one of the four corners around a point."""
    across = x / cell_km[grid] + shifts[grid]
    along = y / cell_km[grid] + shifts[grid]
    column = np.floor(across)
    row = np.floor(along)
    right = number // 2
    up = number % 2
    weight = abs(1 - right - (across - column)) * abs(1 - up - (along - row))
    code = ((column + right) * _CELLS_ACROSS + row + up) * len(cell_km) + grid
    return code, weight


@kernel
def _project(positions: Array, origin: Array, points: Array) -> None:
    for row in range(len(positions)):
        points[row, 0], points[row, 1] = on_map(positions[row, 0], positions[row, 1], origin)


@kernel
def _write_corners(points: Array, cell_km: Array, shifts: Array, codes: Array, weights: Array) -> None:
    for row in range(len(points)):
        for grid in range(len(cell_km)):
            for number in range(CORNERS):
                code, weight = corner(points[row, 0], points[row, 1], cell_km, shifts, grid, number)
                codes[row, grid * CORNERS + number] = code
                weights[row, grid * CORNERS + number] = weight
