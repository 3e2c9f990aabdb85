"""Split criteria. Each takes a table of `(..., branches, statistics)`, and gives one figure for each split, `(...)`.

For classes, the statistics are each class's count. For a number, they are its count, sum and sum of squares.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc, xlogy

from pricetree_models.arrays import Array

COUNT = 0
SUM = 1
SUM_OF_SQUARES = 2

_VARIANCE_NOISE = 1e-12  # A smaller variance is rounding error.
_MIN_P = 1e-300  # Near the smallest float.
_BELOW_SMALLEST_LOG_P = -691  # The logarithm of that is -690.8.


def statistics(target: Array, classes: int) -> Array:
    """(rows, statistics): what each row adds to its branch."""
    if classes:
        return np.asarray(np.eye(classes)[target.astype(int)])
    return np.column_stack([np.ones(len(target)), target, target**2])


def tally(branches: Array, row_statistics: Array) -> Array:
    """(branches, statistics), from each row's branch."""
    return np.column_stack([np.bincount(branches, weights) for weights in row_statistics.T])


def row_counts(table: Array, classes: int) -> Array:
    """(..., branches): how many rows each branch has."""
    return np.asarray(table.sum(axis=-1)) if classes else table[..., COUNT]


def at_each_threshold(table: Array) -> Array:
    """(bins - 1, 2, statistics): from ordered bins, the two-way split at each gap between them."""
    left = table.cumsum(axis=0)[:-1]
    right = table.sum(axis=0) - left
    return np.stack([left, right], axis=1)


def gini(table: Array) -> Array:
    """The Gini impurity that is left after the split."""
    sizes = table.sum(axis=-1)
    weighted_impurities = sizes - _divide((table**2).sum(axis=-1), sizes)
    return np.asarray(weighted_impurities.sum(axis=-1) / sizes.sum(axis=-1))


def information_gain(table: Array) -> Array:
    """In bits."""
    return _entropy(_unsplit(table)) - _entropy(table)


def chi_square(table: Array) -> Array:
    """Pearson's statistic."""
    expected = table.sum(axis=-1, keepdims=True) * _unsplit(table)
    expected /= table.sum(axis=(-2, -1), keepdims=True)
    return np.asarray(_divide((table - expected) ** 2, expected).sum(axis=(-2, -1)))


def variance(table: Array) -> Array:
    """The variance that is left after the split."""
    counts = table[..., COUNT]
    squared_deviations = table[..., SUM_OF_SQUARES] - _divide(table[..., SUM] ** 2, counts)
    return np.asarray(np.maximum(squared_deviations.sum(axis=-1) / counts.sum(axis=-1), 0))


def variance_reduction(table: Array) -> Array:
    return variance(_unsplit(table)) - variance(table)


def log_p_value(table: Array, classes: int) -> Array:
    """Of the chi-square test for classes, and of the F-test for a number."""
    p_value, statistic = _chi_square_test(table) if classes else _f_test(table)
    # Large samples push p below the smallest float. Its logarithm is then near -statistic / 2, which still ranks them.
    approximate = np.minimum(-statistic / 2, _BELOW_SMALLEST_LOG_P)
    exact = np.log(np.maximum(p_value, _MIN_P))
    return np.where(p_value > _MIN_P, exact, approximate)


def _chi_square_test(table: Array) -> tuple[Array, Array]:
    """The p-value, and the statistic."""
    branches = table.shape[-2]
    classes_present = np.count_nonzero(table.sum(axis=-2), axis=-1)
    degrees_of_freedom = (branches - 1) * np.maximum(classes_present - 1, 1)
    statistic = chi_square(table)
    return chdtrc(degrees_of_freedom, statistic), statistic


def _f_test(table: Array) -> tuple[Array, Array]:
    """The p-value of a one-way analysis of variance, and the likelihood-ratio statistic, which is chi-square's peer."""
    rows = table[..., COUNT].sum(axis=-1)
    degrees_between = table.shape[-2] - 1
    degrees_within = np.maximum(rows - degrees_between - 1, 1)
    explained = np.maximum(variance_reduction(table) - _VARIANCE_NOISE, 0)
    ratio = explained / (variance(table) + _VARIANCE_NOISE)
    f_statistic = ratio * degrees_within / degrees_between
    return fdtrc(degrees_between, degrees_within, f_statistic), rows * np.log1p(ratio)


def _entropy(table: Array) -> Array:
    """The bits that are left after the split."""
    shares = _divide(table, table.sum(axis=-1, keepdims=True))
    nats = -xlogy(table, shares).sum(axis=(-2, -1)) / table.sum(axis=(-2, -1))
    return np.asarray(nats / np.log(2))


def _unsplit(table: Array) -> Array:
    """All branches as one."""
    return np.asarray(table.sum(axis=-2, keepdims=True))


def _divide(numerator: Array, denominator: Array) -> Array:
    """An empty branch gives 0."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, 1))
