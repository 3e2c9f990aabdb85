"""Longitudes for maps and grids, in a market that may lie across the 180th meridian."""

import numpy as np

from pricetree_models.arrays import Array

_TURN = 360
_HALF_TURN = 180


def wrapped(longitudes: Array) -> Array:
    """From -180 up to, but not including, 180. Those already in that range keep every digit."""
    return np.asarray(longitudes - _TURN * np.floor((longitudes + _HALF_TURN) / _TURN))


def unwrapped(longitudes: Array) -> Array:
    """With whole turns added, so that the market is in one piece: 179 and -179 become 179 and 181."""
    longitudes = wrapped(longitudes)
    west_to_east = np.sort(longitudes)
    gap_to_the_west = np.diff(west_to_east, prepend=west_to_east[-1] - _TURN)
    western_edge = west_to_east[gap_to_the_west.argmax()]
    return np.where(longitudes < western_edge, longitudes + _TURN, longitudes)


def on_earth(positions: Array) -> Array:
    """(rows, 2): positions that arithmetic may have taken past a pole or the meridian, as valid ones."""
    latitudes, longitudes = positions.T
    return np.column_stack([latitudes.clip(-90, 90), wrapped(longitudes)])
