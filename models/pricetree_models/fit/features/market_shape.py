"""What a market's positions say without any price: where its middle is, and how thinly its listings lie."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.encode import ops
from pricetree_models.encode.surface import CORNERS, Grids, origin_of
from pricetree_models.fit.weights import host_weights

CELLS_KM = (0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 51.2)
SURFACE_GRIDS = 6
"""The price surface is drawn on so many of the finest grids."""
FIRST_DENSITY_GRID = 2
"""Density is measured on the grids from this one on. The coarsest reach as far as a request may lie."""
_GRID_SHIFT = 0.37  # Of a cell, from each grid to the next.
_MIN_RADIUS_KM = 0.2


@dataclass(frozen=True)
class MarketShape:
    grids: Grids
    density_corners: Array
    """(corners,): their codes."""
    density: Array
    """(corners, sets): the share of hosts around each, over its cell's side. Set k leaves the hosts of fold k out."""
    distance: Array
    """(rows,): from the middle, in units of the market's radius."""
    thinness: Array
    """(rows,): the negative logarithm of the density of other folds' hosts, less `usual_thinness`."""
    usual_thinness: float


def survey(positions: Array, hosts: Array, folds: Array, fold_count: int) -> MarketShape:
    """`positions` is (rows, 2), with NaN where there is none, and so are the results."""
    located = ~np.isnan(positions[:, 0])
    origin = origin_of(positions)
    cell_km = np.array(CELLS_KM)
    shifts = _GRID_SHIFT * np.arange(len(cell_km))
    kilometres = np.hypot(*Grids(origin, cell_km, shifts).project(positions).T)
    grids = Grids(origin, cell_km, shifts, radius_km=float(np.nanmedian(kilometres)) + _MIN_RADIUS_KM)

    corners, shares = corner_shares(grids, positions, FIRST_DENSITY_GRID, len(cell_km))
    is_counted = located[:, None] & (folds[:, None] != np.arange(fold_count + 1))
    weights = np.where(is_counted, host_weights(hosts, power=1.0)[:, None], 0)  # (rows, sets)
    totals = weights.sum(axis=0)
    weights /= np.where(totals > 0, totals, 1)
    density = (shares.T @ weights) / cell_km[grids.grid_of(corners), None]

    own_density = (shares @ density)[np.arange(len(folds)), folds]
    thinness = np.where(located, -np.log(own_density + ops.MIN_DENSITY), np.nan)
    usual = float(np.nanmedian(thinness))
    return MarketShape(grids, corners, density, kilometres / grids.radius_km, thinness - usual, usual)


def corner_shares(grids: Grids, positions: Array, start: int, stop: int) -> tuple[Array, sparse.csr_array]:
    """On the grids from `start` to `stop`: the corners' codes, and each row's bilinear weights, (rows, corners)."""
    located = np.flatnonzero(~np.isnan(positions[:, 0]))
    codes, shares = grids.corners(positions[located])
    wanted = slice(start * CORNERS, stop * CORNERS)
    corners, columns = np.unique(codes[:, wanted].ravel(), return_inverse=True)
    rows = located.repeat((stop - start) * CORNERS)
    places = (rows.astype(np.int32), columns.astype(np.int32))
    matrix = sparse.csr_array((shares[:, wanted].ravel(), places), shape=(len(positions), len(corners)))
    return corners, matrix
