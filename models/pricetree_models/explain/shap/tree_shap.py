"""Path-dependent TreeSHAP (Lundberg and others, 2018), at a cost that is linear in the number of nodes.

"Path-dependent" says what an unknown column means: at a split on it, the row goes both ways, in the proportions that
the training rows did. XGBoost's `pred_contribs` gives the same values.

They are computed from the multilinear extension of the game (Owen, 1972). Let each column be known with probability
t. A tree's expected output is then a polynomial in t, and a column's Shapley value is the integral, from 0 to 1, of
what knowing that column adds. Gauss-Legendre quadrature with n points is exact for a path that tests up to 2n
different columns. So each tree takes two passes for each row and point:

1. Down: the probability of reaching each split, and of going left there.
2. Up: the expected value of each subtree, and from the difference between a split's two sides, its column's credit.

Each pair of a row and a point has a lane of a SIMD register, so a few rows take no longer than one. `layout` describes
the splits that the passes read.
"""

import math
from typing import Any

import numpy as np

from pricetree_models.arrays import Array, aligned_zeros
from pricetree_models.estimators.trees import LEAF, Trees
from pricetree_models.explain.shap.lanes import WIDTH, load, store
from pricetree_models.explain.shap.layout import NO_BRANCH, lay_out
from pricetree_models.kernels import inline, kernel

_BRANCH_TABLES = 4  # Those that `_add_credits` works in.


class TreeShap:
    """The SHAP values of one of a tree model's outputs, its additive part included."""

    def __init__(self, trees: Trees, output: int) -> None:
        leaf_values = np.where(trees.column == LEAF, trees.value[:, output], np.float32(0))
        layout = lay_out(trees, leaf_values)
        self._splits = layout.splits
        self._bundles_by_fold = layout.bundles_by_fold
        self._branches = layout.branches
        self._points, self._point_weights = _quadrature(layout.most_columns)
        self._additive_weights = trees.weights[:, output].copy()

        by_fold = [layout.mean_leaves[trees.of_fold(fold)].sum() for fold in range(trees.last_fold + 1)]
        self._expected: list[float] = (by_fold + trees.intercept[output]).tolist()
        self.leaf_scale = float(np.maximum.reduceat(np.abs(leaf_values), trees.roots).sum(dtype=float))
        """The most that the leaves can add up to. The values' rounding errors are in proportion to it."""

    def expected(self, fold: int | None = None) -> float:
        """The output when no column is known. `fold` is as in `Trees.of_fold`."""
        return self._expected[self._own(fold)]

    def values(self, rows: Array, fold: int | None = None) -> Array:
        """(rows, columns). With `expected`, each row adds up to the model's raw output."""
        values = np.empty(rows.shape)
        _write_values(
            rows,
            self._bundles_by_fold[self._own(fold)],
            self._splits,
            self._points,
            self._point_weights,
            self._additive_weights,
            aligned_zeros(1 + 3 * rows.shape[1] + _BRANCH_TABLES * self._branches, WIDTH),
            values,
        )
        return values

    def _own(self, fold: int | None) -> int:
        last = len(self._expected) - 1
        return last if fold is None or fold > last else fold


def _quadrature(most_columns: int) -> tuple[Array, Array]:
    """Gauss-Legendre points and weights from 0 to 1, for paths that test so many columns."""
    points, weights = np.polynomial.legendre.leggauss(max(1, math.ceil(most_columns / 2)))  # From -1 to 1.
    return (points + 1) / 2, weights / 2


@kernel
def _write_values(
    rows: Array,
    bundles: Array,
    splits: Array,
    points: Array,
    point_weights: Array,
    additive_weights: Array,
    space: Array,
    values: Array,
) -> None:
    """Fills `values`. `space` is zeros to work in, with a value for each lane in each of its rows."""
    count, columns = rows.shape
    t = space[:1]
    cells = space[1 : 1 + 2 * columns]
    credits = space[1 + 2 * columns : 1 + 3 * columns]
    tables = space[1 + 3 * columns :]
    for row in range(count):
        for column in range(columns):
            # An unknown column adds nothing to the additive part, so a known one is credited with its whole term.
            value = rows[row, column]
            values[row, column] = 0.0 if np.isnan(value) else additive_weights[column] * value

    pairs = count * len(points)
    for first in range(0, pairs, WIDTH):
        lanes = min(WIDTH, pairs - first)
        for lane in range(lanes):
            row, point = divmod(first + lane, len(points))
            t[0, lane] = points[point]
            _write_cells(rows[row], cells, lane)
        for column in range(columns):
            store(credits, column, 0)
        _add_credits(bundles, splits, cells, load(t, 0), tables, credits)
        for lane in range(lanes):
            row, point = divmod(first + lane, len(points))
            for column in range(columns):
                values[row, column] += point_weights[point] * credits[column, lane]


@inline
def _write_cells(row: Array, cells: Array, lane: int) -> None:
    """As in `tree_packing`, a missing value is below every threshold in its first cell, and above in its second."""
    for column in range(len(row)):
        value = row[column]
        cells[2 * column, lane] = -np.inf if np.isnan(value) else value
        cells[2 * column + 1, lane] = np.inf if np.isnan(value) else value


@inline
def _add_credits(bundles: Array, splits: Array, cells: Array, t: Any, tables: Array, credits: Array) -> None:
    """Adds what knowing each column is worth, for each lane's row and t, to `credits`, which is (columns, WIDTH)."""
    # By branch and lane.
    branches = len(tables) // _BRANCH_TABLES
    reach = tables[:branches]  # The probability of taking the branch.
    worth = tables[branches:]  # The expected value of what it leads to.
    kept = tables[2 * branches :]  # For the pass up: a split's two results from `_weigh`, at its two branches.
    follows = tables[3 * branches :]  # 1 if the row passes every test of the branch's column down to there, or 0.
    store(reach, NO_BRANCH, 1)
    store(follows, NO_BRANCH, 1)

    for bundle in range(len(bundles)):
        forks = splits[bundles[bundle, 0] : bundles[bundle, 1]]
        twigs = splits[bundles[bundle, 1] : bundles[bundle, 2]]

        # The pass down, parents first.
        for index in range(len(forks)):
            split = forks[index]
            left = 2 * index + 2
            right = left + 1
            on_path, goes_right = _test(split, cells, follows)
            reached = load(reach, split["branch"])
            left_probability, leverage = _weigh(split, on_path, goes_right, reached, t)
            store(follows, left, on_path - on_path * goes_right)
            store(follows, right, on_path * goes_right)
            store(reach, left, reached * left_probability)
            store(reach, right, reached - reached * left_probability)
            store(kept, left, left_probability)
            store(kept, right, leverage)
            # A child that is no leaf writes its own over this.
            store(worth, left, split["left_value"])
            store(worth, right, split["right_value"])

        # Both passes at once.
        for index in range(len(twigs)):
            split = twigs[index]
            on_path, goes_right = _test(split, cells, follows)
            left_probability, leverage = _weigh(split, on_path, goes_right, load(reach, split["branch"]), t)
            difference = split["left_value"] - split["right_value"]
            store(worth, split["branch"], split["right_value"] + left_probability * difference)
            _credit(split, leverage * difference, credits)

        # The pass up, children first.
        for index in range(len(forks) - 1, -1, -1):
            split = forks[np.uint64(index)]  # Unsigned, so that Numba adds no test for a negative index.
            left = 2 * index + 2
            right = left + 1
            difference = load(worth, left) - load(worth, right)
            store(worth, split["branch"], load(worth, right) + load(kept, left) * difference)
            _credit(split, load(kept, right) * difference, credits)


@inline
def _test(split: Any, cells: Array, follows: Array) -> tuple[Any, Any]:
    """Whether the row passed the column's earlier tests, and whether it goes right here.

    Both are 0 or 1 and are multiplied in, so that there is no branch to mispredict.
    """
    return load(follows, split["earlier_branch"]), load(cells, split["cell"]) > split["threshold"]


@inline
def _weigh(split: Any, on_path: Any, goes_right: Any, reached: Any, t: Any) -> tuple[Any, Any]:
    """The probability of going left, and the column's credit for each unit that left is worth over right."""
    # Bayes' rule. Having passed the column's earlier tests, the column is known with probability
    # t * normaliser. If the row fails one of them, only an unknown column gets here, and `shift` is 0.
    normaliser = 1 / (split["earlier_share"] * (1 - t) + t)
    # Knowing the column moves the probability of going left from `left_share` to 0 or 1.
    shift = (on_path - on_path * (goes_right + split["left_share"])) * normaliser
    # The derivative of that probability by this column's t.
    derivative = shift * normaliser * split["earlier_share"]
    return split["left_share"] + shift * t, derivative * reached


@inline
def _credit(split: Any, amount: Any, credits: Array) -> None:
    column = split["cell"] >> 1  # Each column has two cells.
    store(credits, column, load(credits, column) + amount)
