"""Exact SHAP values for trees, at a cost that is linear in the number of nodes.

Let each column be known with probability t. The tree's expected output is then a polynomial in t, and a
column's Shapley value is the integral over t of what knowing that column adds. Gauss-Legendre points give
the integral exactly: three of them for a tree of depth 6. One pass down finds how likely each split is to
be reached, and one pass up what each of its sides is worth.
"""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import kernel, vector_kernel
from pricetree_models.score.trees import LEAF, Trees, spread_row

_POINTS = 3  # In one pass. A constant, so that the compiler unrolls its loops.
_SPLIT = np.dtype(
    [
        *((name, "u4") for name in ("cell", "left", "right", "earlier")),
        *((name, "f4") for name in ("threshold", "left_share", "left_value", "right_value")),
    ]
)


class TreeShap:
    """The values of one output. Unknown columns follow the training rows, as in XGBoost's `pred_contribs`."""

    def __init__(self, trees: Trees, output: int) -> None:
        value = trees.value[:, output]
        used = np.add.reduceat(np.abs(value) * (trees.column == LEAF), trees.roots) > 0
        self._splits, self._ends, earlier_shares, distinct, expected = _plan(
            trees.ends,
            used,
            trees.column,
            trees.cells,
            trees.threshold,
            trees.left,
            trees.parent,
            trees.cover,
            value.copy(),
        )
        passes = max(1, -(-distinct // (2 * _POINTS)))
        points, weights = np.polynomial.legendre.leggauss(passes * _POINTS)
        t, weights = (points.reshape(passes, 1, _POINTS) + 1) / 2, weights.reshape(passes, 1, _POINTS) / 2
        # Where a column was tested before, reaching the split already says something about it.
        z = earlier_shares[:, None]
        reach = z * (1 - t) + t
        self._tables = np.concatenate([z * (1 - t) / reach, weights * z / reach**2], axis=2).astype(np.float32)
        self._weights = trees.weights[:, output]
        self.expected = float(expected + trees.intercept[output])

    def values(self, rows: Array) -> Array:
        """Rows by columns. With `expected`, each row adds up to the model's raw output."""
        return _values(rows, self._splits, self._ends, self._tables, self._weights.copy())


@kernel
def _plan(
    ends: Array,
    used: Array,
    column: Array,
    cells: Array,
    threshold: Array,
    left: Array,
    parent: Array,
    cover: Array,
    value: Array,
) -> tuple[Array, Array, Array, int, float]:
    """Numbers each tree's splits from 1. Slot 0 stands for every leaf, and for "no earlier test"."""
    splits = np.zeros(len(column) // 2, _SPLIT)
    earlier_shares, split_ends = np.ones(len(splits)), np.zeros(len(ends), np.uint32)
    slot, distinct = np.zeros(len(column), np.int64), np.zeros(len(column), np.int64)
    share, reached = np.ones(len(column)), np.ones(len(column))
    count, most, expected = 0, 0, 0.0
    for tree in range(len(used)):
        first, stop = count, ends[tree + 1] if used[tree] else ends[tree]
        for node in range(ends[tree], stop):
            if column[node] != LEAF:
                count += 1
                slot[node] = count - first
        for node in range(ends[tree], stop):
            if column[node] == LEAF:
                expected += reached[node] * value[node]
                continue
            at, low, high = first + slot[node] - 1, left[node], left[node] + 1
            share[low] = np.float64(cover[low]) / (np.float64(cover[low]) + cover[high])
            share[high] = 1 - share[low]
            reached[low], reached[high] = reached[node] * share[low], reached[node] * share[high]
            split = splits[at]
            split["cell"], split["threshold"], split["left_share"] = cells[node], threshold[node], share[low]
            split["left"], split["right"] = slot[low], slot[high]
            split["left_value"] = value[low] if column[low] == LEAF else 0
            split["right_value"] = value[high] if column[high] == LEAF else 0
            below = _under_earlier_test(node, parent, column)
            above = parent[below]
            if above >= 0:
                split["earlier"] = 2 * slot[above] + below - left[above]
                earlier_shares[at] = earlier_shares[first + slot[above] - 1] * share[below]
            distinct[low] = distinct[high] = distinct[node] + (above < 0)
            most = max(most, distinct[low])
        split_ends[tree + 1] = count
    return splits[:count], split_ends, earlier_shares[:count], most, expected


@kernel
def _under_earlier_test(node: int, parent: Array, column: Array) -> int:
    """The branch taken at the last test of this node's column, or the root if there was none."""
    below = node
    while parent[below] >= 0 and column[parent[below]] != column[node]:
        below = parent[below]
    return below


@vector_kernel
def _values(rows: Array, splits: Array, ends: Array, tables: Array, weights: Array) -> Array:
    slots = 2
    for tree in range(len(ends) - 1):
        slots = max(slots, int(np.int64(ends[tree + 1] - ends[tree])) + 1)
    one, values = np.float32(1), np.zeros(rows.shape)
    cells = np.empty(2 * rows.shape[1], np.float32)
    # For each slot and point: the chance of reaching it, of going left from it, and the worth of its subtree.
    reach, go_left, worth = (
        np.ones(4 * slots, np.float32),
        np.zeros(4 * slots, np.float32),
        np.zeros(4 * slots, np.float32),
    )
    pull = np.zeros(slots, np.float32)
    follows = np.ones(2 * slots, np.float32)  # 1 where the row passes all tests of the column down to this branch.
    for row in range(len(rows)):
        spread_row(rows[row], cells)
        sums = values[row]
        for table in tables:
            for tree in range(len(ends) - 1):
                first, count = np.uint64(ends[tree]), np.uint64(ends[tree + 1] - ends[tree])
                for at in range(count):
                    index, slot = first + np.uint64(at), np.uint64(at + 1)
                    split = splits[index]
                    alive, right = (follows[split["earlier"]], np.float32(cells[split["cell"]] > split["threshold"]))
                    follows[np.uint64(2 * slot)], follows[np.uint64(2 * slot + 1)] = (
                        alive - alive * right,
                        alive * right,
                    )
                    pull[slot] = gap = alive * (one - right - split["left_share"])
                    for point in range(_POINTS):
                        here = np.uint64(4 * slot + point)
                        go_left[here] = chance = split["left_share"] + gap - gap * table[index, point]
                        reach[np.uint64(4 * split["left"] + point)] = reach[here] * chance
                        reach[np.uint64(4 * split["right"] + point)] = reach[here] - reach[here] * chance
                for back in range(count):
                    slot = count - np.uint64(back)
                    index = first + slot - np.uint64(1)
                    split, total = splits[index], np.float32(0)
                    for point in range(_POINTS):
                        here = np.uint64(4 * slot + point)
                        right = worth[np.uint64(4 * split["right"] + point)] + split["right_value"]
                        gain = worth[np.uint64(4 * split["left"] + point)] + split["left_value"] - right
                        worth[here] = right + go_left[here] * gain
                        total += reach[here] * gain * table[index, _POINTS + point]
                    sums[np.uint64(split["cell"] >> 1)] += pull[slot] * total
        for column in range(rows.shape[1]):
            if not np.isnan(rows[row, column]):
                sums[column] += weights[column] * rows[row, column]
    return values
