"""Positions as points in space, in kilometres, so that distances hold at any latitude and across 180°."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

RADIUS_KM = 6371.0


@inline
def point(latitude: float, longitude: float) -> tuple[float, float, float]:
    north, east = np.radians(latitude), np.radians(longitude)
    ring = RADIUS_KM * np.cos(north)
    return ring * np.cos(east), ring * np.sin(east), RADIUS_KM * np.sin(north)


@kernel
def points(latitudes: Array, longitudes: Array) -> Array:
    out = np.empty((len(latitudes), 3))
    for row in range(len(out)):
        out[row, 0], out[row, 1], out[row, 2] = point(latitudes[row], longitudes[row])
    return out


def in_space(positions: Array) -> Array:
    """Rows of (latitude, longitude), to rows of (x, y, z)."""
    return points(positions[:, 0].astype(np.float64), positions[:, 1].astype(np.float64))


def kilometres(here: Array, there: Array) -> Array:
    """Along the surface, between points in space."""
    chord = np.sqrt(((here - there) ** 2).sum(axis=-1))
    return np.asarray(2 * RADIUS_KM * np.arcsin(np.minimum(chord / (2 * RADIUS_KM), 1)))
