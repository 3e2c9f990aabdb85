"""Quantile binning of one column's values."""

import numpy as np

from pricetree_models.arrays import Array


def bin_tops(values: Array, bins: int, max_distinct: int | None = None) -> Array:
    """The largest value of each bin, ascending, so that `np.searchsorted(tops, values)` gives each value's bin.

    With at most `max_distinct` distinct values (by default `bins`), each has a bin of its own. Otherwise the bins
    hold about equal shares of the rows, and ties can make them fewer than `bins`. No value may be missing.
    """
    distinct = np.unique(values)
    if len(distinct) <= (max_distinct or bins):
        return distinct
    levels = np.linspace(0, 1, bins + 1)[1:]
    return np.unique(np.quantile(values, levels, method="lower"))
