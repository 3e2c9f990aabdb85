"""Changes to stored trees: other columns, other training rows, and several models as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column, defaults_of
from pricetree_models.estimators.trees import LEAF, SHARED, Trees
from pricetree_models.fit.algorithms.tree_conversion import Nodes, join, join_nodes, widen

_PER_NODE = ("column", "threshold", "missing_left", "value", "cover", "impurity", "chained")
_MISSING_SHARE = 0.01  # Explanations measure from the average listing, which lacks few fields.
_EARLIER_COVER = 0.5  # The earlier rows count as this many, so that no node is left without any.


def on_columns(trees: Trees, new_columns: Array, column_count: int) -> Trees:
    """The trees over other columns: their column i is `new_columns[i]`. One that is negative is always missing."""
    # A split on such a column gives way to the child that a missing value goes to.
    is_lost = (trees.column != LEAF) & (new_columns[trees.column] < 0)
    stands_for = np.arange(len(trees.column))
    for depth in reversed(range(trees.depth.max())):
        lost = np.flatnonzero(is_lost & (trees.depth == depth))
        child = np.where(trees.missing_left[lost], trees.left[lost], trees.left[lost] + 1)
        stands_for[lost] = stands_for[child]

    root_of = np.repeat(trees.roots, np.diff(trees.ends))
    is_leaf = trees.column[stands_for] == LEAF
    left = np.where(is_leaf, LEAF, trees.left[stands_for] - root_of)
    nodes = Nodes(left=left, right=left + 1, **{name: getattr(trees, name)[stands_for] for name in _PER_NODE})
    kept = join_nodes(nodes, np.diff(trees.ends), trees.kind, trees.columns, trees.link, trees.intercept)
    return widen(kept, new_columns, column_count)


def with_gaps_as_defaults(trees: Trees, columns: Sequence[Column]) -> Trees:
    """In a column that has a `missing_as`, a missing value goes where that one would."""
    defaults = defaults_of(columns)[trees.column]
    has_default = (trees.column != LEAF) & ~np.isnan(defaults)
    return replace(trees, missing_left=np.where(has_default, defaults <= trees.threshold, trees.missing_left))


def covering(trees: Trees, rows: Array) -> Trees:
    """The same trees, with these rows as their training rows. Explanations measure from the average of those."""
    cover = np.bincount(trees.leaves(rows).ravel(), minlength=len(trees.column)).astype(float)
    for depth in reversed(range(trees.depth.max())):
        splits = np.flatnonzero((trees.depth == depth) & (trees.column != LEAF))
        cover[splits] = cover[trees.left[splits]] + cover[trees.left[splits] + 1]
    root_cover = np.repeat(trees.cover[trees.roots], np.diff(trees.ends))
    cover += _EARLIER_COVER * trees.cover / root_cover
    return replace(trees, cover=cover.astype(np.float32))


def where_missing(tree: Trees, column: int) -> Trees:
    """One tree that answers as `tree` where the column is missing, and 0 elsewhere."""
    # Two nodes go before the old root: a split on the column, and the leaf for its known values.
    rows = tree.cover[0]
    added = {
        "column": [column, LEAF],
        "threshold": [np.finfo(np.float32).max, 0],
        "missing_left": [False, False],
        "value": [[0], [0]],
        "cover": [rows / _MISSING_SHARE, rows / _MISSING_SHARE - rows],
        "impurity": [0, 0],
        "chained": [False, False],
    }
    left = np.concatenate([[1, LEAF], np.where(tree.column == LEAF, LEAF, tree.left + 2)])
    per_node = {name: np.concatenate([values, getattr(tree, name)]) for name, values in added.items()}
    return join([Nodes(left=left, right=left + 1, **per_node)], tree.kind, tree.columns)


def stack(parts: Sequence[tuple[Trees, int]], intercept: Array, weights: Array) -> Trees:
    """One model of several, each with the fold that it is for or with SHARED. Their own additive parts are dropped."""
    offsets = np.cumsum([0, *(len(trees.column) for trees, _ in parts)])
    roots = []
    lefts = []
    folds = []
    for (trees, fold), offset in zip(parts, offsets, strict=False):
        roots.append(trees.roots + offset)
        lefts.append(np.where(trees.column == LEAF, LEAF, trees.left + offset))
        folds.append(np.full(len(trees.roots), fold))
    models = [trees for trees, _ in parts]
    per_node: dict[str, Any] = {name: np.concatenate([getattr(trees, name) for trees in models]) for name in _PER_NODE}
    return Trees(
        kind="boosted",
        link="identity",
        roots=np.concatenate(roots).astype(np.int32),
        left=np.concatenate(lefts).astype(np.int32),
        intercept=intercept,
        weights=weights,
        folds=np.concatenate(folds).astype(np.int32),
        **per_node,
    )


def as_one_model(by_fold: Sequence[Trees]) -> Trees:
    """The folds' models and, last, that of all rows. They have the same additive weights and shared trees."""
    by_fold = [_with_folds(model) for model in by_fold]
    final = by_fold[-1]
    parts = []
    if SHARED in final.folds:
        parts.append((_only(final, final.folds == SHARED), SHARED))
    for fold, model in enumerate(by_fold):
        own = _only(model, model.folds != SHARED)
        # The first tree's leaves take the difference between the intercepts.
        own.value[: own.ends[1]] += model.intercept - final.intercept
        parts.append((own, fold))
    return stack(parts, final.intercept, final.weights)


def _with_folds(trees: Trees) -> Trees:
    """A model that names no folds shares no trees."""
    return trees if len(trees.folds) else replace(trees, folds=np.zeros(len(trees.roots), np.int32))


def _only(trees: Trees, is_kept: Array) -> Trees:
    """A copy of some trees, which stand side by side."""
    kept = np.flatnonzero(is_kept)
    start = trees.roots[kept[0]]
    nodes = slice(start, trees.ends[kept[-1] + 1])
    left = np.where(trees.column[nodes] == LEAF, LEAF, trees.left[nodes] - start).astype(np.int32)
    copies = {name: getattr(trees, name)[nodes].copy() for name in _PER_NODE}
    return replace(trees, roots=trees.roots[kept] - start, left=left, folds=trees.folds[kept], **copies)
