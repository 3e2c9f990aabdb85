"""Path-dependent TreeSHAP (Lundberg and others, 2018), at a cost that is linear in the number of nodes.

"Path-dependent" says what an unknown column means: at a split on it, the row goes both ways, in the proportions that
the training rows did. XGBoost's `pred_contribs` gives the same values.

They are computed from the multilinear extension of the game (Owen, 1972). Let each column be known with probability
t. A tree's expected output is then a polynomial in t, and a column's Shapley value is the integral, from 0 to 1, of
what knowing that column adds. Gauss-Legendre quadrature with n points is exact for a path that tests up to 2n
different columns. So each tree takes two passes, for four points side by side:

1. Down: the probability of reaching each split, and of going left there.
2. Up: the expected value of each subtree, and from the difference between a split's two sides, its column's credit.
"""

import math

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.explain.lanes import WIDTH, load, store
from pricetree_models.forms.tree_packing import cell_count, write_cells
from pricetree_models.forms.trees import LEAF, NO_PARENT, Trees
from pricetree_models.kernels import inline, kernel

# A tree's splits have slots from 1, parents first. Slot 0 stands for every leaf.
# The left branch of a split is numbered 2 * slot, and the right one 2 * slot + 1. Branch 0 stands for none.
_SPLIT = np.dtype(
    [
        ("cell", "u2"),  # As in the packed node.
        ("left", "u2"),  # The children's slots.
        ("right", "u2"),
        ("earlier_branch", "u2"),  # The branch that leads here from the last test of the same column.
        ("left_share", "f4"),  # Of the training rows here, those that went left.
        ("earlier_share", "f4"),  # The product of the shares of all earlier branches on the same column.
        ("left_value", "f4"),  # The child's value if it is a leaf, and otherwise 0.
        ("right_value", "f4"),
        ("threshold", "u4"),  # As in the packed node.
    ]
)
_TREE_TABLES = 4  # Those that `_add_credits` works in.


class TreeShap:
    """The SHAP values of one of a tree model's outputs, its additive part included."""

    def __init__(self, trees: Trees, output: int) -> None:
        is_leaf = trees.column == LEAF
        leaf_values = np.where(is_leaf, trees.value[:, output], np.float32(0))
        largest_leaves = np.maximum.reduceat(np.abs(leaf_values), trees.roots)  # (trees,)
        # A boosted classifier grows separate trees for each class. Those of the others are skipped.
        tree_sizes = np.diff(trees.ends)
        is_used_split = ~is_leaf & np.repeat(largest_leaves > 0, tree_sizes)
        split_counts = np.add.reduceat(is_used_split.astype(np.int64), trees.roots)
        shares = _branch_shares(trees)

        self._tree_bounds = np.append(0, np.cumsum(split_counts))
        split_nodes = np.flatnonzero(is_used_split)
        slots = np.zeros(len(is_leaf), np.int64)
        slots[split_nodes] = np.arange(len(split_nodes)) - np.repeat(self._tree_bounds[:-1], split_counts) + 1
        self._splits = _describe_splits(trees, split_nodes, slots, shares, leaf_values)
        reach = np.ones(len(is_leaf))
        columns_above = np.zeros(len(is_leaf), np.int64)
        _follow_paths(
            split_nodes, slots, trees.column, trees.left, trees.parent, shares, self._splits, reach, columns_above
        )
        self._slots = max(int(split_counts.max()), 1) + 1
        self._points, self._point_weights = _quadrature(int(columns_above.max()))
        self._additive_weights = trees.weights[:, output].copy()

        self._of_fold = trees.of_fold
        mean_leaves = np.add.reduceat(reach * leaf_values, trees.roots)  # (trees,)
        by_fold = [mean_leaves[trees.of_fold(fold)].sum() for fold in range(trees.last_fold + 1)]
        self._expected: list[float] = (by_fold + trees.intercept[output]).tolist()
        self.leaf_scale = float(largest_leaves.sum(dtype=float))
        """The most that the leaves can add up to. The values' rounding errors are in proportion to it."""

    def expected(self, fold: int | None = None) -> float:
        """The output when no column is known. `fold` is as in `Trees.of_fold`."""
        last = len(self._expected) - 1
        return self._expected[last if fold is None else min(fold, last)]

    def values(self, rows: Array, fold: int | None = None) -> Array:
        """(rows, columns). With `expected`, each row adds up to the model's raw output."""
        values = np.zeros(rows.shape)
        columns = rows.shape[1]
        _write_values(
            rows,
            self._of_fold(fold),
            self._splits,
            self._tree_bounds,
            self._points,
            self._point_weights,
            self._additive_weights,
            np.empty(cell_count(columns), np.uint32),
            np.empty((columns, WIDTH), np.float32),
            np.empty((_TREE_TABLES, self._slots, WIDTH), np.float32),
            np.empty(2 * self._slots, np.float32),
            values,
        )
        return values


def _quadrature(most_columns: int) -> tuple[Array, Array]:
    """Gauss-Legendre points and weights from 0 to 1, each (rounds, WIDTH), for paths that test so many columns."""
    rounds = max(1, math.ceil(most_columns / (2 * WIDTH)))
    points, weights = np.polynomial.legendre.leggauss(rounds * WIDTH)  # From -1 to 1.
    points = (points + 1) / 2
    weights = weights / 2
    return points.reshape(rounds, WIDTH).astype(np.float32), weights.reshape(rounds, WIDTH).astype(np.float32)


def _branch_shares(trees: Trees) -> Array:
    """(nodes,): the share of its parent's training rows that each node gets. 1 at a root."""
    lefts = trees.left[trees.column != LEAF]
    cover = trees.cover.astype(np.float64)
    shares = np.ones(len(cover))
    shares[lefts] = cover[lefts] / (cover[lefts] + cover[lefts + 1])
    shares[lefts + 1] = 1 - shares[lefts]
    return shares


def _describe_splits(trees: Trees, split_nodes: Array, slots: Array, shares: Array, leaf_values: Array) -> Array:
    """What does not depend on the row, nor on the path to a split. `slots` is (nodes,)."""
    lefts = trees.left[split_nodes]
    rights = lefts + 1
    splits = np.zeros(len(split_nodes), _SPLIT)
    splits["cell"] = trees.nodes["cell"][split_nodes]
    splits["threshold"] = trees.nodes["threshold"][split_nodes]
    splits["left"] = slots[lefts]
    splits["right"] = slots[rights]
    splits["left_share"] = shares[lefts]
    splits["left_value"] = leaf_values[lefts]
    splits["right_value"] = leaf_values[rights]
    return splits


@kernel
def _follow_paths(
    split_nodes: Array,
    slots: Array,
    column: Array,
    left: Array,
    parent: Array,
    shares: Array,
    splits: Array,
    reach: Array,
    columns_above: Array,
) -> None:
    """Fills in what each split has from earlier tests of its column, and the last two arguments.

    Those are (nodes,): the share of the training rows that reach each, and how many different columns its path tests.
    """
    for index in range(len(split_nodes)):
        node = split_nodes[index]
        split = splits[index]
        columns_tested = columns_above[node]
        entered = _child_of_earlier_test(node, parent, column)
        earlier = parent[entered]
        if earlier == NO_PARENT:
            split["earlier_share"] = 1
            columns_tested += 1
        else:
            side = entered - left[earlier]  # 0 for left, 1 for right.
            earlier_split = splits[index - slots[node] + slots[earlier]]
            split["earlier_branch"] = 2 * slots[earlier] + side
            split["earlier_share"] = earlier_split["earlier_share"] * shares[entered]
        for child in range(left[node], left[node] + 2):
            reach[child] = reach[node] * shares[child]
            columns_above[child] = columns_tested


@inline
def _child_of_earlier_test(node: int, parent: Array, column: Array) -> int:
    """The node that this one's path entered after its last test of the same column, or the root if it had none."""
    ancestor = node
    while parent[ancestor] != NO_PARENT and column[parent[ancestor]] != column[node]:
        ancestor = parent[ancestor]
    return ancestor


@kernel
def _write_values(
    rows: Array,
    trees: Array,
    splits: Array,
    tree_bounds: Array,
    points: Array,
    point_weights: Array,
    additive_weights: Array,
    cells: Array,
    credits: Array,
    tree_space: Array,
    follows: Array,
    values: Array,
) -> None:
    """Adds to `values`. The four arguments before it are working space."""
    for row in range(len(rows)):
        write_cells(rows[row], cells)
        for column in range(len(credits)):
            for point in range(WIDTH):
                credits[column, point] = 0
        for round_ in range(len(points)):
            _add_credits(
                trees, splits, tree_bounds, cells, points[round_], point_weights[round_], tree_space, follows, credits
            )
        for column in range(len(credits)):
            for point in range(WIDTH):
                values[row, column] += credits[column, point]
            # An unknown column adds nothing to the additive part, so a known one is credited with its whole term.
            if not np.isnan(rows[row, column]):
                values[row, column] += additive_weights[column] * rows[row, column]


@inline
def _add_credits(
    trees: Array,
    all_splits: Array,
    tree_bounds: Array,
    cells: Array,
    points: Array,
    point_weights: Array,
    tree_space: Array,
    follows: Array,
    credits: Array,
) -> None:
    """Adds these trees' terms at WIDTH quadrature points to `credits`, which is (columns, WIDTH)."""
    t = load(points, 0)
    weight = load(point_weights, 0)
    # By slot and quadrature point.
    reach = tree_space[0]  # The probability of reaching the split.
    go_left = tree_space[1]  # The probability of going left from there.
    leverage = tree_space[2]  # Its column's credit for each unit that left is worth over right.
    worth = tree_space[3]  # The expected value of its subtree.
    for point in range(WIDTH):
        reach[1, point] = 1
        worth[0, point] = 0
    # By branch: 1 if the row passes every test of the branch's column down to there, and otherwise 0.
    follows[0] = 1

    for tree in trees:
        splits = all_splits[tree_bounds[tree] : tree_bounds[tree + 1]]

        # The pass down, parents first.
        for index in range(len(splits)):
            split = splits[index]
            slot = index + 1
            # These two are 0 or 1 and are multiplied in, so that there is no branch to mispredict.
            on_path = follows[split["earlier_branch"]]
            goes_right = np.float32(cells[split["cell"]] > split["threshold"])
            follows[2 * slot] = on_path - on_path * goes_right
            follows[2 * slot + 1] = on_path * goes_right

            # Bayes' rule. Having passed the column's earlier tests, the column is known with probability
            # t * normaliser. If the row fails one of them, only an unknown column gets here, and `shift` is 0.
            normaliser = 1 / (split["earlier_share"] * (1 - t) + t)
            # Knowing the column moves the probability of going left from `left_share` to 0 or 1.
            shift = (on_path - on_path * (goes_right + split["left_share"])) * normaliser
            left_probability = split["left_share"] + shift * t
            reached = load(reach, slot)
            store(go_left, slot, left_probability)
            # The derivative of `left_probability` by this column's t, weighted for the integral.
            store(leverage, slot, shift * normaliser * split["earlier_share"] * weight * reached)
            store(reach, split["left"], reached * left_probability)
            store(reach, split["right"], reached - reached * left_probability)

        # The pass up, children first.
        for slot in range(len(splits), 0, -1):
            split = splits[np.uint64(slot - 1)]  # Unsigned, so that Numba adds no test for a negative index.
            # One of the two terms is 0: a leaf has no worth in slot 0, and a split has no value.
            right_worth = load(worth, split["right"]) + split["right_value"]
            left_worth = load(worth, split["left"]) + split["left_value"]
            difference = left_worth - right_worth
            store(worth, slot, right_worth + load(go_left, slot) * difference)
            column = split["cell"] >> 1  # Each column has two cells.
            store(credits, column, load(credits, column) + load(leverage, slot) * difference)
