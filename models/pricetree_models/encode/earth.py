"""Positions as points in space, in kilometres, so that distances hold at any latitude and across 180°."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import kernel

RADIUS_KM = 6371.0


def in_space(positions: Array) -> Array:
    """From (rows, latitude and longitude) to (rows, x y z)."""
    points = np.empty((len(positions), 3))
    _write_points(np.array(positions, np.float64, order="C"), points)
    return points


def kilometres(here: Array, there: Array) -> Array:
    """Along the surface, between points in space."""
    chord = np.sqrt(((here - there) ** 2).sum(axis=-1))
    half_angle = np.arcsin(np.minimum(chord / (2 * RADIUS_KM), 1))
    return np.asarray(2 * RADIUS_KM * half_angle)


@kernel
def _write_points(positions: Array, points: Array) -> None:
    for row in range(len(points)):
        north = np.radians(positions[row, 0])
        east = np.radians(positions[row, 1])
        parallel_radius = RADIUS_KM * np.cos(north)
        points[row, 0] = parallel_radius * np.cos(east)
        points[row, 1] = parallel_radius * np.sin(east)
        points[row, 2] = RADIUS_KM * np.sin(north)
