"""How good a split is. Each function takes a table of (..., branches, statistics).

For classes, the statistics are each class's count. For a number, they are its count, sum and sum of squares.
"""

import numpy as np
from scipy.special import chdtrc, fdtrc, xlogy

from pricetree_models.arrays import Array


def statistics(target: Array, classes: int) -> Array:
    """Rows by statistics."""
    return (
        np.eye(classes)[target.astype(int)] if classes else np.column_stack([np.ones(len(target)), target, target**2])
    )


def tally(branch: Array, stats: Array) -> Array:
    return np.column_stack([np.bincount(branch, column) for column in stats.T])


def at_each_threshold(table: Array) -> Array:
    """From ordered bins, one two-branch table for each gap between them."""
    left = table.cumsum(axis=0)[:-1]
    return np.stack([left, table.sum(axis=0) - left], axis=1)


def _over(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom > 0, bottom, 1))


def gini(table: Array) -> Array:
    """The impurity that is left after the split."""
    sizes = table.sum(axis=-1)
    return np.asarray((sizes - _over((table**2).sum(axis=-1), sizes)).sum(axis=-1) / sizes.sum(axis=-1))


def information_gain(table: Array) -> Array:
    """In bits."""

    def entropy(table: Array) -> Array:
        shares = _over(table, table.sum(axis=-1, keepdims=True))
        return np.asarray(-xlogy(table, shares).sum(axis=(-2, -1)) / table.sum(axis=(-2, -1)) / np.log(2))

    return entropy(table.sum(axis=-2, keepdims=True)) - entropy(table)


def chi_square(table: Array) -> Array:
    expected = table.sum(axis=-1, keepdims=True) * table.sum(axis=-2, keepdims=True)
    expected /= table.sum(axis=(-2, -1), keepdims=True)
    return np.asarray(_over((table - expected) ** 2, expected).sum(axis=(-2, -1)))


def variance(table: Array) -> Array:
    """The variance that is left after the split."""
    count, total, squares = np.moveaxis(table, -1, 0)
    return np.asarray(np.maximum((squares - _over(total**2, count)).sum(axis=-1) / count.sum(axis=-1), 0))


def variance_reduction(table: Array) -> Array:
    return variance(table.sum(axis=-2, keepdims=True)) - variance(table)


def log_p_value(table: Array, classes: int) -> Array:
    """Of the chi-square test for classes, and of the F-test for a number."""
    between = table.shape[-2] - 1
    if classes:
        size = chi_square(table)
        p = chdtrc(between * np.maximum((table.sum(axis=-2) > 0).sum(axis=-1) - 1, 1), size)
    else:
        count, ratio = (
            table[..., 0].sum(axis=-1),
            np.maximum(variance_reduction(table) - 1e-12, 0) / (variance(table) + 1e-12),
        )
        within = np.maximum(count - between - 1, 1)
        size, p = count * np.log1p(ratio), fdtrc(between, within, ratio * within / between)
    # Large samples push p below the smallest float; the statistic still ranks them.
    return np.where(p > 1e-300, np.log(np.maximum(p, 1e-300)), np.minimum(-size / 2, -691))
