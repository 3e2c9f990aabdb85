"""Each field as inputs to the ridge.

The ridge has one penalty. Multiplying a field's inputs by a prior scale gives its weights that prior standard
deviation, so each field is shrunk by as much as suits it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.encode.surface import Grids
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

_KNOT_QUANTILES = [*np.arange(8) / 8, 0.95, 0.98, 0.995]  # Closer in the upper tail, where the large homes are.
_PRIOR_SCALES = {"number": 0.3, "flag": 0.3, "label": 0.7, "tags": 1.0, "text": 1.0}
_LEAST_HOSTS = 2  # A word or label that only one host uses would only bring that host's price back.


@dataclass(frozen=True)
class Basis:
    inputs: sparse.csr_array
    """(rows, inputs), already times the prior scale."""
    prior_scale: float
    given: Array
    """(rows,): whether each has the field."""
    codes: Array
    """What each input stands for: a label, a token or a grid corner. For a number, the knots between its ramps."""


def basis_of(field: Field, dataset: Dataset, hosts: Array, grids: Grids) -> Basis:
    """The latitude stands for the position."""
    values = dataset.values(field.name)
    given = ~np.isnan(values)
    scale = dataset.schema.policy.prior_scales.get(field.name, _PRIOR_SCALES[field.kind])
    if field.role == "latitude":
        return _grid_corners(dataset.positions(), given, grids, scale)
    if field.kind in ("number", "flag"):
        return _ramps(values, given, scale)
    if field.kind == "label":
        return _one_hot(np.flatnonzero(given), values[given], given, hosts, scale)
    rows, tokens = dataset.tokens(field)
    # A bag's tokens share the field's prior variance, however many there usually are.
    usual_size = len(rows) / max(given.sum(), 1)
    return _one_hot(rows, tokens, given, hosts, scale / np.sqrt(max(usual_size, 1)))


def _grid_corners(positions: Array, given: Array, grids: Grids, scale: float) -> Basis:
    """A smooth surface: each position has the bilinear weights of the corners around it."""
    corners, shares = grids.corners(positions[given])
    codes, columns = np.unique(corners.ravel(), return_inverse=True)
    rows = np.flatnonzero(given).repeat(corners.shape[1])
    inputs = _sparse(scale * shares.ravel(), rows, columns, (len(given), len(codes)))
    return Basis(inputs, scale, given, codes)


def _ramps(values: Array, given: Array, scale: float) -> Basis:
    """A piecewise-linear curve: one centred ramp from 0 to 1 between each two knots."""
    knots = np.zeros(1)
    if given.any():
        knots = np.unique(np.quantile(values[given], _KNOT_QUANTILES, method="nearest"))
    ramps = np.zeros((len(values), len(knots) - 1), np.float32)
    ramps[given] = np.clip((values[given, None] - knots[:-1]) / np.diff(knots), 0, 1)
    ramps[given] -= ramps.sum(axis=0) / max(given.sum(), 1)
    return Basis(sparse.csr_array(scale * ramps), scale, given, knots)


def _one_hot(rows: Array, tokens: Array, given: Array, hosts: Array, scale: float) -> Basis:
    """`rows` and `tokens` list each use of a label or token."""
    codes, columns = np.unique(tokens, return_inverse=True)
    uses = _sparse(np.ones(len(rows)), columns, hosts[rows], (len(codes), hosts.max() + 1))
    host_counts = np.diff(uses.indptr)
    is_shared = host_counts >= _LEAST_HOSTS

    kept = is_shared[columns]
    new_column = is_shared.cumsum() - 1
    inputs = _sparse(np.full(kept.sum(), scale), rows[kept], new_column[columns[kept]], (len(given), is_shared.sum()))
    return Basis(inputs, scale, given, codes[is_shared])


def _sparse(values: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    places = (rows.astype(np.int32), columns.astype(np.int32))
    return sparse.csr_array((values.astype(np.float32), places), shape=shape)
