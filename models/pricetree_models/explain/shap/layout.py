"""Lays trees out for TreeSHAP's kernel, with all that does not depend on the row.

A twig is a split between two leaves, and a fork is any other. Nearly half of all splits are twigs, and they take half
the work, so they are listed apart. Small trees are bundled, since the end of each loop is a mispredicted branch.

A bundle lists its forks, parents first, and then its twigs. Its forks have slots from 1. The left branch of a fork is
numbered 2 * slot, and the right one 2 * slot + 1.
"""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.trees import LEAF, NO_PARENT, SHARED, Trees
from pricetree_models.kernels import kernel

NO_BRANCH = 0
_BUNDLE_FORKS = 64  # About so many, whose working space fits the processor's fastest cache.

_SPLIT = np.dtype(
    [
        ("threshold", "f4"),
        ("cell", "u2"),  # As in the packed node.
        ("branch", "u2"),  # The one that leads here.
        ("earlier_branch", "u2"),  # The one that leads here from the last test of the same column.
        ("earlier_share", "f4"),  # The product of the shares of all earlier branches on the same column.
        ("left_share", "f4"),  # Of the training rows here, those that went left.
        ("left_value", "f4"),  # The child's value, if it is a leaf.
        ("right_value", "f4"),
    ],
    align=True,
)


class ShapLayout(NamedTuple):
    splits: Array
    bundles_by_fold: list[Array]
    """Each (bundles, 3): where a bundle's forks start among the splits, where its twigs do, and where they end."""
    branches: int
    """One more than the highest branch's number."""
    most_columns: int
    """The most different ones that any path tests."""
    mean_leaves: Array
    """(trees,): each tree's mean value over the training rows."""


def lay_out(trees: Trees, leaf_values: Array) -> ShapLayout:
    """`leaf_values` is (nodes,): one output's, with 0 at each split."""
    is_split = trees.column != LEAF
    tree_of_node = np.repeat(np.arange(len(trees.roots)), np.diff(trees.ends))
    # A boosted classifier grows separate trees for each class. Those of the others are skipped.
    is_used = np.logical_or.reduceat(leaf_values != 0, trees.roots)  # (trees,)
    nodes = np.flatnonzero(is_split & is_used[tree_of_node])
    is_twig = ~is_split[trees.left[nodes]] & ~is_split[trees.left[nodes] + 1]

    folds = trees.folds if len(trees.folds) else np.full(len(trees.roots), SHARED)
    starts_bundle = _bundle_starts(folds, np.bincount(tree_of_node[nodes[~is_twig]], minlength=len(folds)))
    bundle_folds = folds[starts_bundle]
    bundle_of_tree = starts_bundle.cumsum() - 1
    # Each bundle has two lists: that of its forks, and that of its twigs.
    lists = 2 * bundle_of_tree[tree_of_node[nodes]] + np.where(is_twig, 1, 0)
    order = np.argsort(lists, kind="stable")
    nodes = nodes[order]
    list_starts = np.searchsorted(lists[order], np.arange(2 * len(bundle_folds) + 1))
    bundles = np.column_stack([list_starts[:-1:2], list_starts[1::2], list_starts[2::2]])

    lefts = trees.left[nodes]
    slots = np.arange(len(nodes)) - list_starts[lists[order]] + 1  # A twig's is never read.
    branch_into = np.full(len(is_split), NO_BRANCH)
    branch_into[lefts] = 2 * slots
    branch_into[lefts + 1] = 2 * slots + 1

    shares = _branch_shares(trees)
    paths = _Paths.of(trees, shares)
    splits = np.zeros(len(nodes), _SPLIT)
    splits["threshold"] = trees.threshold[nodes]
    splits["cell"] = trees.nodes["cell"][nodes]
    splits["branch"] = branch_into[nodes]
    splits["earlier_branch"] = branch_into[paths.entered[nodes]]
    splits["earlier_share"] = paths.earlier_share[nodes]
    splits["left_share"] = shares[lefts]
    splits["left_value"] = leaf_values[lefts]
    splits["right_value"] = leaf_values[lefts + 1]

    return ShapLayout(
        splits,
        bundles_by_fold=[bundles[np.isin(bundle_folds, (SHARED, fold))] for fold in range(trees.last_fold + 1)],
        branches=2 * int((bundles[:, 1] - bundles[:, 0]).max()) + 2,
        most_columns=int(paths.columns_above[lefts].max(initial=0)),
        mean_leaves=np.add.reduceat(paths.reach * leaf_values, trees.roots),
    )


def _bundle_starts(folds: Array, forks: Array) -> Array:
    """(trees,), as both arguments are: whether each is the first of a bundle."""
    is_large = forks > _BUNDLE_FORKS  # It stands alone, so that its branches' numbers fit their type.
    portions = forks.cumsum() // _BUNDLE_FORKS
    differs = (np.diff(folds) != 0) | (np.diff(portions) != 0) | is_large[:-1]
    return np.append(True, differs)


def _branch_shares(trees: Trees) -> Array:
    """(nodes,): the share of its parent's training rows that each node gets. 1 at a root."""
    lefts = trees.left[trees.column != LEAF]
    cover = trees.cover.astype(np.float64)
    shares = np.ones(len(cover))
    shares[lefts] = cover[lefts] / (cover[lefts] + cover[lefts + 1])
    shares[lefts + 1] = 1 - shares[lefts]
    return shares


class _Paths(NamedTuple):
    """What the path to each node says. Each array is (nodes,)."""

    reach: Array
    """The share of the training rows that take it."""
    columns_above: Array
    """How many different columns it tests."""
    entered: Array
    """For a split: the node that the path entered after its last test of the same column, or else the root."""
    earlier_share: Array

    @staticmethod
    def of(trees: Trees, shares: Array) -> "_Paths":
        count = len(shares)
        paths = _Paths(np.ones(count), np.zeros(count, np.int32), np.zeros(count, np.int32), np.ones(count))
        _follow_paths(trees.column, trees.left, trees.parent, shares, *paths)
        return paths


@kernel
def _follow_paths(
    column: Array,
    left: Array,
    parent: Array,
    shares: Array,
    reach: Array,
    columns_above: Array,
    entered: Array,
    earlier_share: Array,
) -> None:
    for node in range(len(column)):
        if column[node] == LEAF:
            continue
        ancestor = node
        while parent[ancestor] != NO_PARENT and column[parent[ancestor]] != column[node]:
            ancestor = parent[ancestor]
        entered[node] = ancestor
        columns_tested = columns_above[node]
        if parent[ancestor] == NO_PARENT:
            columns_tested += 1
        else:
            earlier_share[node] = earlier_share[parent[ancestor]] * shares[ancestor]
        for child in range(left[node], left[node] + 2):
            reach[child] = reach[node] * shares[child]
            columns_above[child] = columns_tested
