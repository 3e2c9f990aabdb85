"""Each field as inputs to the ridge. An input's height is the square root of its prior variance."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.encode.surface import CORNERS, map_all
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

_KNOTS = [*np.arange(8) / 8, 0.95, 0.98, 0.995]
_HEIGHTS_BY_KIND = {"number": 0.3, "flag": 0.3, "label": 0.7, "tags": 1.0, "text": 1.0}


@dataclass(frozen=True)
class Basis:
    inputs: sparse.csr_array
    height: float
    given: Array
    """The rows that have the field."""
    codes: Array
    """What each input stands for: a label, a token or a grid corner. For a number, the knots between its ramps."""


def basis_of(field: Field, dataset: Dataset, hosts: Array, origin: Array) -> Basis:
    values = dataset.values(field.name)
    given = ~np.isnan(values)
    rows, height = np.flatnonzero(given), _HEIGHTS_BY_KIND[field.kind]
    height = dataset.schema.policy.prior_scales.get(field.name, height)
    if field.role == "latitude":
        _, corners, shares = map_all(dataset.positions()[rows], origin)
        codes, column = np.unique(corners.ravel(), return_inverse=True)
        return Basis(
            _matrix(height * shares.ravel(), rows.repeat(CORNERS), column, len(given), len(codes)), height, given, codes
        )
    if field.kind in ("number", "flag"):
        return _ramps(values, given, height)
    tokens = values[rows]
    if field.kind != "label":
        rows, tokens = dataset.tokens(field)
        height /= np.sqrt(max(len(rows) / max(given.sum(), 1), 1))
    # What only one host says would only bring that host's price back.
    codes, column = np.unique(tokens, return_inverse=True)
    speakers = _matrix(np.ones(len(rows)), column, hosts[rows], len(codes), hosts.max() + 1)
    shared = np.diff(speakers.indptr) > 1
    kept = shared[column]
    inputs = _matrix(
        np.full(kept.sum(), height), rows[kept], (shared.cumsum() - 1)[column[kept]], len(given), shared.sum()
    )
    return Basis(inputs, height, given, codes[shared])


def _ramps(values: Array, given: Array, height: float) -> Basis:
    """A piecewise-linear curve: one centred ramp from 0 to 1 between each two knots."""
    knots = np.unique(np.quantile(values[given], _KNOTS, method="nearest")) if given.any() else np.zeros(1)
    ramps = np.zeros((len(values), len(knots) - 1), np.float32)
    ramps[given] = np.clip((values[given, None] - knots[:-1]) / np.diff(knots), 0, 1)
    ramps[given] -= ramps.sum(axis=0) / max(given.sum(), 1)
    return Basis(sparse.csr_array(height * ramps), height, given, knots)


def _matrix(values: Array, rows: Array, columns: Array, height: int, width: int) -> sparse.csr_array:
    return sparse.csr_array(
        (values.astype(np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape=(height, width)
    )
