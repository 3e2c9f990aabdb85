"""Finds the rows that are one home, in a file that repeats homes and names no ids, such as a scrape of many dates.

Twins are rows that agree in a home's traits and in a key, such as the position. Different homes can be twins too, where
the fields say little. Their prices tell the two apart: only one home's rows predict each other far better than the
fields' effects do.
"""

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import OneHotEncoder

from pricetree_models.arrays import Array
from pricetree_models.fit.weights import MAX_COUNTED_ERROR
from pricetree_models.read.dataset import Dataset

_MIN_REPEATED_HOMES = 5
_MAX_TWIN_ERROR = 0.3  # Of log price. Different homes of one size and area mostly lie further apart.
_MIN_TWIN_GAIN = 0.2  # The share of the error that knowing the twins' prices would take away.
_MAX_FOLDS = 10
_MAX_RIDGE_STEPS = 30
_SIZE_SCALE = 3.0  # A size's slope is penalised less than a single value's weight, so that it reaches unseen sizes.


def repeated_homes(dataset: Dataset, rows: Array, key: tuple[str, ...]) -> Array | None:
    """(all rows,): a number for each home among `rows`, and NaN for the others. None unless twins are one home.

    Only rows that have the fields of `key` count. With an empty key, the traits alone must tell the homes apart.
    """
    rows = rows[np.isfinite(_values_of(dataset, key)[rows]).all(axis=1)]
    values = _values_of(dataset, (*key, *dataset.schema.policy.home_traits))[rows]
    _, homes, sizes = np.unique(values, axis=0, return_inverse=True, return_counts=True)
    if np.count_nonzero(sizes > 1) < _MIN_REPEATED_HOMES:
        return None

    log_prices = np.log(dataset.target[rows])
    twin_counts = sizes[homes] - 1
    has_twin = twin_counts > 0
    twins_totals = np.bincount(homes, log_prices)[homes] - log_prices
    twins_means = twins_totals[has_twin] / twin_counts[has_twin]
    twin_errors = np.abs(log_prices[has_twin] - twins_means).clip(max=MAX_COUNTED_ERROR)
    if twin_errors.mean() > _MAX_TWIN_ERROR:
        return None

    estimates = _estimates_without_twins(dataset, rows, log_prices, homes)
    errors = np.abs(log_prices - estimates).clip(max=MAX_COUNTED_ERROR)
    if errors[has_twin].sum() - twin_errors.sum() < _MIN_TWIN_GAIN * errors.sum():
        return None
    numbers = np.full(len(dataset), np.nan)
    numbers[rows] = homes
    return numbers


def _estimates_without_twins(dataset: Dataset, rows: Array, log_prices: Array, homes: Array) -> Array:
    """(rows,): by a quick ridge on the traits and the position, fitted on the other homes."""
    traits = dataset.schema.policy.home_traits
    values = np.nan_to_num(_values_of(dataset, traits)[rows])
    latitudes, longitudes = dataset.positions()[rows].T
    _, places = np.unique(latitudes + 1j * longitudes, return_inverse=True)
    blocks = [OneHotEncoder().fit_transform(np.column_stack([values, places]))]
    for field in dataset.schema.fields:
        if field.name in traits and field.kind == "number":
            sizes = np.nan_to_num(dataset.values(field.name)[rows])
            blocks.append(sparse.csr_array(_SIZE_SCALE * np.log1p(sizes)[:, None]))
    ridge = Ridge(solver="lsqr", max_iter=_MAX_RIDGE_STEPS)
    folds = GroupKFold(min(_MAX_FOLDS, homes.max() + 1))
    return np.asarray(cross_val_predict(ridge, sparse.hstack(blocks, "csr"), log_prices, groups=homes, cv=folds))


def _values_of(dataset: Dataset, names: tuple[str, ...]) -> Array:
    """(rows, fields), with infinity for a gap, since NaN equals nothing. A text is the sum of its words' hashes."""
    values = np.full((len(dataset), len(names)), np.nan)
    for column, name in enumerate(names):
        field = dataset.schema.by_name.get(name)
        if field is None:
            continue
        values[:, column] = dataset.values(name)
        if field.kind == "text":
            rows, tokens = dataset.tokens(field)
            values[:, column] += np.bincount(rows, tokens, len(dataset))
    return np.where(np.isnan(values), np.inf, values)
