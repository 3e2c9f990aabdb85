"""Exact SHAP values for trees, at a cost that is linear in the number of nodes.

Let each column be known with probability t. The tree's expected output is then a polynomial in t, and a
column's Shapley value is the integral over t of what knowing that column adds. Gauss-Legendre points give
the integral exactly: four of them, side by side, for a tree of depth 8. One pass down finds how likely each split is to
be reached, and one pass up what each of its sides is worth.
"""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.explain.lanes import WIDTH, load, store
from pricetree_models.forms.trees import LEAF, Trees, spread_row
from pricetree_models.kernels import kernel

_SPLIT = np.dtype(
    [
        *((name, "u2") for name in ("cell", "left", "right", "earlier")),
        *((name, "f4") for name in ("left_share", "earlier_share", "left_value", "right_value")),
        ("threshold", "u4"),
    ]
)


class TreeShap:
    """The values of one output. Unknown columns follow the training rows, as in XGBoost's `pred_contribs`."""

    def __init__(self, trees: Trees, output: int) -> None:
        value = trees.value[:, output]
        used = np.add.reduceat(np.abs(value) * (trees.column == LEAF), trees.roots) > 0
        shape = trees.ends, used, trees.column, trees.left, trees.parent, trees.cover
        self._splits, self._ends, distinct, expected = _plan(*shape, trees.nodes, value.copy())
        passes = max(1, -(-distinct // (2 * WIDTH)))
        points, weights = np.polynomial.legendre.leggauss(passes * WIDTH)
        self._rule = (np.stack([points + 1, weights]).reshape(2, passes, WIDTH) / 2).astype(np.float32)
        self._weights = trees.weights[:, output].copy()
        self.expected = float(expected + trees.intercept[output])

    def values(self, rows: Array) -> Array:
        """Rows by columns. With `expected`, each row adds up to the model's raw output."""
        return _values(rows, self._splits, self._ends, self._rule, self._weights)


@kernel
def _plan(
    ends: Array, used: Array, column: Array, left: Array, parent: Array, cover: Array, nodes: Array, value: Array
) -> tuple[Array, Array, int, float]:
    """Numbers each tree's splits from 1. Slot 0 stands for every leaf, and for "no earlier test"."""
    splits = np.zeros(len(column) // 2, _SPLIT)
    split_ends = np.zeros(len(ends), np.int64)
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
            split["cell"], split["threshold"], split["left_share"] = (
                nodes[node]["cell"],
                nodes[node]["threshold"],
                share[low],
            )
            split["left"], split["right"] = slot[low], slot[high]
            split["left_value"] = value[low] if column[low] == LEAF else 0
            split["right_value"] = value[high] if column[high] == LEAF else 0
            below = _under_earlier_test(node, parent, column)
            above = parent[below]
            split["earlier_share"] = 1
            if above >= 0:
                split["earlier"] = 2 * slot[above] + below - left[above]
                split["earlier_share"] = splits[first + slot[above] - 1]["earlier_share"] * share[below]
            distinct[low] = distinct[high] = distinct[node] + (above < 0)
            most = max(most, distinct[low])
        split_ends[tree + 1] = count
    return splits[:count], split_ends, most, expected


@kernel
def _under_earlier_test(node: int, parent: Array, column: Array) -> int:
    """The branch taken at the last test of this node's column, or the root if there was none."""
    below = node
    while parent[below] >= 0 and column[parent[below]] != column[node]:
        below = parent[below]
    return below


@kernel
def _values(rows: Array, splits: Array, ends: Array, rule: Array, weights: Array) -> Array:
    slots, columns = 2, rows.shape[1]
    for tree in range(len(ends) - 1):
        slots = max(slots, ends[tree + 1] - ends[tree] + 1)
    values, cells, sums = (
        np.zeros(rows.shape),
        np.empty(2 * columns + 1, np.uint32),
        np.empty((columns, WIDTH), np.float32),
    )
    # For each slot and point: the chances of reaching it and of going left, its subtree's worth,
    # and what knowing its column adds for each unit by which the left side is worth more.
    reach, go_left = np.ones((slots, WIDTH), np.float32), np.empty((slots, WIDTH), np.float32)
    worth, pull = np.zeros((slots, WIDTH), np.float32), np.empty((slots, WIDTH), np.float32)
    follows = np.ones(2 * slots, np.float32)  # 1 where the row passes all tests of the column down to this branch.
    for row in range(len(rows)):
        spread_row(rows[row], cells)
        sums[:] = 0
        for part in range(rule.shape[1]):
            t, weight = load(rule[0], part), load(rule[1], part)
            for tree in range(len(ends) - 1):
                own = splits[ends[tree] : ends[tree + 1]]
                for at in range(len(own)):
                    split, slot = own[at], at + 1
                    alive, right = follows[split["earlier"]], np.float32(cells[split["cell"]] > split["threshold"])
                    follows[2 * slot], follows[2 * slot + 1] = alive - alive * right, alive * right
                    # Where the column was tested before, reaching this split already says something about it.
                    likely = 1 / (split["earlier_share"] * (1 - t) + t)
                    gap = (alive - alive * (right + split["left_share"])) * likely
                    here, chance = load(reach, slot), split["left_share"] + gap * t
                    store(go_left, slot, chance)
                    store(pull, slot, gap * likely * split["earlier_share"] * weight * here)
                    store(reach, split["left"], here * chance)
                    store(reach, split["right"], here - here * chance)
                for slot in range(len(own), 0, -1):
                    split = own[np.uint64(slot - 1)]
                    if_right = load(worth, split["right"]) + split["right_value"]
                    gain = load(worth, split["left"]) + split["left_value"] - if_right
                    store(worth, slot, if_right + load(go_left, slot) * gain)
                    store(sums, split["cell"] >> 1, load(sums, split["cell"] >> 1) + load(pull, slot) * gain)
        for column in range(columns):
            for point in range(WIDTH):
                values[row, column] += sums[column, point]
            if not np.isnan(rows[row, column]):
                values[row, column] += weights[column] * rows[row, column]
    return values
