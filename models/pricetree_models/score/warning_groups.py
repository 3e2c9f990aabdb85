"""Sorts rows into groups that must get the same warnings, so that only one row of each has to be reviewed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import INT64_LIMIT


class Groups(NamedTuple):
    of_row: Array
    """(rows,): each one's group."""
    first_rows: Array
    """(groups,)."""


def group_rows(marks: Iterable[Array], rows: int) -> Groups:
    """Rows share a group if they have the same value in each of the marks, which are (rows,) of flags or counts."""
    groups = np.zeros(rows, np.int64)
    count = 1  # No group's number reaches it.
    for mark in marks:
        if not rows or mark.min() == mark.max():
            continue
        choices = int(mark.max()) + 1
        if count * choices >= INT64_LIMIT:
            groups = np.unique(groups, return_inverse=True)[1]
            count = rows
        groups = groups * choices + mark
        count *= choices
    if count == 1:
        return Groups(groups, np.arange(min(rows, 1)))
    _, first_rows, of_row = np.unique(groups, return_index=True, return_inverse=True)
    return Groups(of_row, first_rows)


def set_apart(is_special: Array) -> Array:
    """A mark that gives each of these rows a group of its own."""
    return np.where(is_special, np.arange(1, len(is_special) + 1), 0)
