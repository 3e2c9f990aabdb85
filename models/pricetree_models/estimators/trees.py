"""The stored form of every tree model. `tree_packing` lays it out, for `tree_scoring` and `tree_sweeping` to score."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from pricetree_models.arrays import (
    Array,
    Bools,
    Doubles,
    DoubleTable,
    Floats,
    FloatTable,
    Ints,
    finite,
    require,
    within,
)
from pricetree_models.estimators.tree_packing import (
    EVERY_FOLD,
    MAX_OFFSET,
    PackedTrees,
    cell_count,
    pack_nodes,
    pack_trees,
)
from pricetree_models.estimators.tree_scoring import find_leaves, walk_rows
from pricetree_models.estimators.tree_sweeping import MIN_SWEPT_ROWS, sweep_rows
from pricetree_models.kernels import kernel

Link = Literal["identity", "softmax"]
"""What turns a model's raw outputs into its answer."""

LEAF = -1
"""The `column` of a node that does not split."""
NO_PARENT = -1
SHARED = EVERY_FOLD
"""The fold of a tree that counts for every row."""
MAX_NODES = MAX_OFFSET
"""In one tree, so that the distance from a node to its children fits the packed layout."""
NEW_HOSTS = np.empty(0, np.int32)
"""In place of the rows' folds: training saw none of their hosts."""


@dataclass(frozen=True, eq=False)
class Trees:
    """`intercept + row @ weights + one leaf of each tree`, where a missing value adds nothing to the product.

    The nodes of all trees share one set of arrays, each tree after the last and parents before children.
    A row goes to `left` if its float32 value is at most `threshold`, and otherwise to `left + 1`.
    An array is (nodes,) unless it says otherwise.
    """

    kind: Literal["single", "forest", "boosted"]
    link: Link
    roots: Ints
    """(trees,): the first node of each."""
    column: Ints
    """The encoded column that a node tests, or LEAF."""
    threshold: Floats
    missing_left: Bools
    """Whether a missing value goes to `left`."""
    left: Ints
    value: FloatTable
    """(nodes, outputs). A forest's are already divided by its size."""
    cover: Floats
    """The weight of the training rows that reach each node."""
    impurity: Floats
    chained: Bools
    """Marks a node that continues its parent's split. A multiway split is stored as a chain of binary ones."""
    intercept: Doubles
    """(outputs,)."""
    weights: DoubleTable
    """(columns, outputs): the additive part, which is all 0 for a model of trees alone."""
    folds: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """(trees,), ascending: the fold of hosts that each counts for, or SHARED. Empty where all count for every row.

    A fold's trees never saw that fold's prices. The last fold's saw all, and are for hosts that training did not.
    """
    form: Literal["trees"] = "trees"

    def __post_init__(self) -> None:
        self._require_shapes()
        self._require_tree_structure()
        require(finite(self.threshold, self.value, self.cover, self.intercept, self.weights), "a value is not finite")
        require((self.cover > 0).all(), "a node has no rows")

    def _require_shapes(self) -> None:
        per_node = (self.threshold, self.missing_left, self.left, self.value, self.cover, self.impurity, self.chained)
        require(all(len(array) == len(self.column) for array in per_node), "the node arrays differ in length")
        largest_tree = np.diff(self.ends).max(initial=0)
        require(cell_count(self.columns) <= MAX_OFFSET and largest_tree <= MAX_NODES, "a tree is too large")
        require(self.value.shape[1] == self.weights.shape[1] == self.outputs > 0, "the outputs differ")
        require(len(self.folds) in (0, len(self.roots)), "a tree has no fold")
        steps = np.diff(self.folds, prepend=SHARED)
        require(within(steps, 0, 2), "the folds are disordered")

    def _require_tree_structure(self) -> None:
        """Every walk then stays inside the arrays, and ends at a leaf."""
        require(within(self.column, LEAF, self.columns), "a split reads a column that does not exist")
        require(len(self.roots) and self.roots[0] == 0 and (np.diff(self.ends) > 0).all(), "the roots are disordered")
        splits = np.flatnonzero(self.column != LEAF)
        lefts = self.left[splits].astype(np.int64)
        rights = lefts + 1
        tree_ends = self.ends[1:].repeat(np.diff(self.ends))[splits]
        require(((lefts > splits) & (rights < tree_ends)).all(), "a child lies outside its tree")
        is_reached = np.zeros(len(self.column), bool)
        for nodes in (self.roots, lefts, rights):
            is_reached[nodes] = True
        # With as many ways in as there are nodes, none is reached twice if all are reached.
        reached_once = is_reached.all() and len(self.roots) + 2 * len(splits) == len(self.column)
        require(reached_once, "the nodes do not form trees")

    @property
    def columns(self) -> int:
        return len(self.weights)

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    @property
    def ends(self) -> Array:
        """(trees + 1,): the roots, and after them the end of the last tree."""
        return np.append(self.roots, len(self.column))

    @cached_property
    def last_fold(self) -> int:
        return int(self.folds.max(initial=0))

    def of_fold(self, fold: int | None = None) -> Array:
        """The indices of the trees that count for a fold; by default, for a new host."""
        return self._trees_by_fold[self.last_fold if fold is None else min(fold, self.last_fold)]

    @cached_property
    def _trees_by_fold(self) -> list[Array]:
        if not len(self.folds):
            return [np.arange(len(self.roots))]
        return [np.flatnonzero(np.isin(self.folds, (SHARED, fold))) for fold in range(self.last_fold + 1)]

    @cached_property
    def parent(self) -> Array:
        """(nodes,), with NO_PARENT at each root."""
        parent = np.full(len(self.column), NO_PARENT, np.int32)
        splits = np.flatnonzero(self.column != LEAF)
        lefts = self.left[splits]
        parent[lefts] = splits
        parent[lefts + 1] = splits
        return parent

    @cached_property
    def depth(self) -> Array:
        """(nodes,), with 0 at each root."""
        depth = np.zeros(len(self.column), np.int32)
        _write_depths(self.column, self.left, depth)
        return depth

    @cached_property
    def nodes(self) -> Array:
        """(nodes + 1,): the nodes as kernels read them."""
        return pack_nodes(self, is_leaf=self.column == LEAF)

    @cached_property
    def _packed(self) -> PackedTrees:
        return pack_trees(self)

    def raw(self, rows: Array, folds: Array = NEW_HOSTS) -> Array:
        """(rows, outputs), before the link. `folds` is (rows,)."""
        if len(rows) < MIN_SWEPT_ROWS or self.outputs > 1:
            return walk_rows(rows, folds, self.last_fold, self._packed)
        if not len(folds) or folds.min() >= self.last_fold:
            return self._raw_of_fold(rows, self.last_fold)
        folds = np.minimum(folds, self.last_fold)
        scores = np.empty((len(rows), 1))
        for fold in np.unique(folds).tolist():
            in_fold = folds == fold
            scores[in_fold] = self._raw_of_fold(rows[in_fold], fold)
        return scores

    def _raw_of_fold(self, rows: Array, fold: int) -> Array:
        swept = sweep_rows(rows, fold, self._packed)
        if swept is None:
            return walk_rows(rows, NEW_HOSTS, fold, self._packed)
        return swept[:, None]

    def leaves(self, rows: Array, fold: int | None = None) -> Array:
        """(rows, trees of the fold): the node at which each row ends in each."""
        return find_leaves(rows, self.nodes, self.roots[self.of_fold(fold)] if len(self.folds) else self.roots)


@kernel
def _write_depths(column: Array, left: Array, depth: Array) -> None:
    """One pass will do, since parents come first."""
    for node in range(len(column)):
        if column[node] != LEAF:
            depth[left[node]] = depth[node] + 1
            depth[left[node] + 1] = depth[node] + 1
