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
from pricetree_models.forms.tree_packing import write_cells
from pricetree_models.forms.trees import LEAF, NO_PARENT, Trees
from pricetree_models.kernels import kernel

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
        self._splits, most_columns = _describe_splits(
            trees.ends, self._tree_bounds, trees.column, trees.left, trees.parent, trees.nodes, shares, leaf_values
        )
        self._slots = int(split_counts.max()) + 1
        self._points, self._point_weights = _quadrature(most_columns)
        self._additive_weights = trees.weights[:, output].copy()

        self._of_fold = trees.of_fold
        mean_leaves = np.add.reduceat(_reach(trees.parent, shares) * leaf_values, trees.roots)  # (trees,)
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
        return _shap_values(
            rows,
            self._of_fold(fold),
            self._splits,
            self._tree_bounds,
            self._slots,
            self._points,
            self._point_weights,
            self._additive_weights,
        )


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


@kernel
def _reach(parent: Array, shares: Array) -> Array:
    """(nodes,): the share of the training rows that reach each."""
    reach = np.ones(len(parent))
    for node in range(len(parent)):
        if parent[node] != NO_PARENT:
            reach[node] = reach[parent[node]] * shares[node]
    return reach


@kernel
def _describe_splits(
    node_bounds: Array,
    tree_bounds: Array,
    column: Array,
    left: Array,
    parent: Array,
    nodes: Array,
    shares: Array,
    leaf_values: Array,
) -> tuple[Array, int]:
    """All that does not depend on the row: the splits, and the most different columns that any path tests.

    Both bounds are (trees + 1,): where each tree starts among the nodes, and among the splits.
    """
    splits = np.zeros(tree_bounds[-1], _SPLIT)
    slots = np.zeros(len(column), np.int64)
    columns_above = np.zeros(len(column), np.int64)
    for tree in range(len(tree_bounds) - 1):
        tree_splits = splits[tree_bounds[tree] : tree_bounds[tree + 1]]
        if len(tree_splits) == 0:
            continue
        root = node_bounds[tree]
        split_nodes = root + np.flatnonzero(column[root : node_bounds[tree + 1]] != LEAF)
        for index, node in enumerate(split_nodes):
            slots[node] = index + 1

        for index, node in enumerate(split_nodes):
            left_child = left[node]
            right_child = left_child + 1
            split = tree_splits[index]
            split["cell"] = nodes[node]["cell"]
            split["threshold"] = nodes[node]["threshold"]
            split["left"] = slots[left_child]
            split["right"] = slots[right_child]
            split["left_share"] = shares[left_child]
            split["left_value"] = leaf_values[left_child]
            split["right_value"] = leaf_values[right_child]

            columns_tested = columns_above[node]
            entered = _child_of_earlier_test(node, parent, column)
            earlier = parent[entered]
            if earlier == NO_PARENT:
                split["earlier_share"] = 1
                columns_tested += 1
            else:
                side = entered - left[earlier]  # 0 for left, 1 for right.
                split["earlier_branch"] = 2 * slots[earlier] + side
                split["earlier_share"] = tree_splits[slots[earlier] - 1]["earlier_share"] * shares[entered]
            columns_above[left_child] = columns_tested
            columns_above[right_child] = columns_tested
    return splits, columns_above.max()


@kernel
def _child_of_earlier_test(node: int, parent: Array, column: Array) -> int:
    """The node that this one's path entered after its last test of the same column, or the root if it had none."""
    ancestor = node
    while parent[ancestor] != NO_PARENT and column[parent[ancestor]] != column[node]:
        ancestor = parent[ancestor]
    return ancestor


@kernel
def _shap_values(
    rows: Array,
    trees: Array,
    splits: Array,
    tree_bounds: Array,
    slots: int,
    points: Array,
    point_weights: Array,
    additive_weights: Array,
) -> Array:
    columns = rows.shape[1]
    values = np.zeros(rows.shape)
    cells = np.empty(2 * columns + 1, np.uint32)
    credits = np.empty((columns, WIDTH), np.float32)

    for row in range(len(rows)):
        write_cells(rows[row], cells)
        credits[:] = 0
        for round_ in range(len(points)):
            _add_credits(trees, splits, tree_bounds, slots, cells, points[round_], point_weights[round_], credits)
        for column in range(columns):
            for point in range(WIDTH):
                values[row, column] += credits[column, point]
            # An unknown column adds nothing to the additive part, so a known one is credited with its whole term.
            if not np.isnan(rows[row, column]):
                values[row, column] += additive_weights[column] * rows[row, column]
    return values


@kernel
def _add_credits(
    trees: Array,
    all_splits: Array,
    tree_bounds: Array,
    slots: int,
    cells: Array,
    points: Array,
    point_weights: Array,
    credits: Array,
) -> None:
    """Adds these trees' terms at WIDTH quadrature points to `credits`, which is (columns, WIDTH).

    The two passes share a function, because a call for each tree costs a twentieth of the time.
    """
    t = load(points, 0)
    weight = load(point_weights, 0)
    # Working space for one tree, by slot and quadrature point.
    reach = np.ones((slots, WIDTH), np.float32)  # The probability of reaching the split.
    go_left = np.empty((slots, WIDTH), np.float32)  # The probability of going left from there.
    leverage = np.empty((slots, WIDTH), np.float32)  # Its column's credit for each unit that left is worth over right.
    worth = np.zeros((slots, WIDTH), np.float32)  # The expected value of its subtree.
    # By branch: 1 if the row passes every test of the branch's column down to there, and otherwise 0.
    follows = np.ones(2 * slots, np.float32)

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
