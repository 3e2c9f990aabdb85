"""The stored form of every tree model, and its scorer."""

from dataclasses import dataclass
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
from pricetree_models.kernels import inline, kernel

Link = Literal["identity", "softmax"]

LEAF = -1
_ABREAST = 8  # Trees walked at once, so that the processor overlaps their loads.
_BLOCK = 64  # Rows that share a group of trees while it is in the cache.
_NODE = np.dtype([("threshold", "f4"), ("cell", "u4"), ("left", "u4"), ("value", "f4")])


@dataclass(frozen=True, eq=False)
class Trees:
    """`intercept + row @ weights + one leaf of each tree`, where a missing value adds nothing.

    The nodes of all trees share one set of arrays, each tree after the last and parents before children.
    A row goes to `left` if its float32 value is at most `threshold`, and otherwise to `left + 1`.
    """

    kind: Literal["single", "forest", "boosted"]
    link: Link
    roots: Ints
    column: Ints
    threshold: Floats
    missing_left: Bools
    left: Ints
    value: FloatTable
    """Nodes by outputs. A forest's are already divided by its size."""
    cover: Floats
    """The weight of the training rows that reach each node."""
    impurity: Floats
    chained: Bools
    """Marks a node that goes on with its parent's split: that is how one split has many branches."""
    intercept: Doubles
    weights: DoubleTable
    form: Literal["trees"] = "trees"

    def __post_init__(self) -> None:
        count, splits = len(self.column), np.flatnonzero(self.column != LEAF)
        per_node = (self.threshold, self.missing_left, self.left, self.value, self.cover, self.impurity, self.chained)
        require(all(len(array) == count for array in per_node), "the node arrays differ in length")
        require(self.value.shape[1] == self.weights.shape[1] == self.outputs > 0, "the outputs differ")
        require(within(self.column, LEAF, self.columns), "a split reads a column that does not exist")
        require(len(self.roots) and self.roots[0] == 0 and (np.diff(self.ends) > 0).all(), "the roots are disordered")
        lefts = self.left[splits].astype(np.int64)
        tree_end = self.ends[np.searchsorted(self.roots, splits, "right")]
        require(((lefts > splits) & (lefts + 1 < tree_end)).all(), "a child lies outside its tree")
        reached = np.bincount(np.concatenate([self.roots, lefts, lefts + 1]), minlength=count)
        require((reached == 1).all(), "the nodes do not form trees")
        require(finite(self.threshold, self.value, self.cover, self.intercept, self.weights), "a value is not finite")
        require((self.cover > 0).all(), "a node has no rows")

    @property
    def columns(self) -> int:
        return len(self.weights)

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    @property
    def ends(self) -> Array:
        """The roots, and after them the end of the last tree."""
        return np.append(self.roots, len(self.column))

    @cached_property
    def parent(self) -> Array:
        """Each node's parent, or -1."""
        parent, splits = np.full(len(self.column), -1, np.int32), np.flatnonzero(self.column != LEAF)
        parent[self.left[splits]] = parent[self.left[splits] + 1] = splits
        return parent

    @cached_property
    def depth(self) -> Array:
        depth, level = np.zeros(len(self.column), np.int32), self.roots
        while len(level := self.left[level[self.column[level] != LEAF]]):
            level = np.concatenate([level, level + 1])
            depth[level] = depth[self.parent[level]] + 1
        return depth

    @cached_property
    def cells(self) -> Array:
        """Where each node looks in a row that `spread_row` has doubled."""
        return np.where(self.column == LEAF, 0, 2 * self.column + ~self.missing_left).astype(np.uint32)

    def raw(self, rows: Array) -> Array:
        """Rows by outputs, before the link."""
        return _score(rows, *self._packed)

    def leaves(self, rows: Array) -> Array:
        """Rows by trees: the leaf that each reaches."""
        return _leaves(rows, self._packed[0], self.roots)

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array, Array]:
        # A leaf leads to itself, so that a group of trees walks a fixed number of steps without a branch.
        count, leaf = len(self.column), self.column == LEAF
        nodes = np.zeros(count + 1, _NODE)  # The last is an empty tree that fills up the last group.
        nodes["threshold"] = np.append(np.where(leaf, np.inf, self.threshold), np.inf)
        nodes["left"] = np.append(np.where(leaf, np.arange(count), self.left), count)
        nodes["cell"][:count], nodes["value"][:count] = self.cells, self.value[:, 0]
        padding = (0, -len(self.roots) % _ABREAST)
        roots = np.pad(self.roots, padding, constant_values=count).reshape(-1, _ABREAST)
        depths = np.pad(np.maximum.reduceat(self.depth, self.roots), padding).reshape(-1, _ABREAST).max(axis=1)
        groups = np.column_stack([roots, depths]).astype(np.uint32)
        return (nodes, groups, np.pad(self.value[:, 1:], ((0, 1), (0, 0))), np.vstack([self.weights, self.intercept]))


@inline
def spread_row(row: Array, cells: Array) -> None:
    """Writes each value twice. A missing one is the lowest in the first cell and the highest in the second."""
    for column in range(len(row)):
        value = row[column]
        cells[2 * column] = -np.inf if np.isnan(value) else value
        cells[2 * column + 1] = np.inf if np.isnan(value) else value


@inline
def _step(nodes: Array, cells: Array, at: np.uint32) -> np.uint32:
    node = nodes[at]
    return np.uint32(node["left"] + np.uint32(cells[node["cell"]] > node["threshold"]))


@kernel
def _leaves(rows: Array, nodes: Array, roots: Array) -> Array:
    cells, leaves = np.zeros(2 * rows.shape[1] + 1, np.float32), np.empty((len(rows), len(roots)), np.int32)
    for row in range(len(rows)):
        spread_row(rows[row], cells)
        for tree in range(len(roots)):
            at = np.uint32(roots[tree])
            while nodes[at]["left"] != at:
                at = _step(nodes, cells, at)
            leaves[row, tree] = at
    return leaves


@kernel
def _score(rows: Array, nodes: Array, groups: Array, more: Array, linear: Array) -> Array:
    count, columns = rows.shape
    scores = np.empty((count, linear.shape[1]))
    block = np.zeros((min(count, _BLOCK), 2 * columns + 1), np.float32)
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        for row in range(size):
            spread_row(rows[start + row], block[row])
            for output in range(linear.shape[1]):
                total = linear[columns, output]
                for column in range(columns):
                    if linear[column, output] != 0 and not np.isnan(rows[start + row, column]):
                        total += linear[column, output] * rows[start + row, column]
                scores[start + row, output] = total
        for group in range(len(groups)):
            roots = groups[group]
            for row in range(size):
                cells = block[row]
                a, b, c, d = roots[0], roots[1], roots[2], roots[3]
                e, f, g, h = roots[4], roots[5], roots[6], roots[7]
                for _ in range(roots[_ABREAST]):
                    a, b = _step(nodes, cells, a), _step(nodes, cells, b)
                    c, d = _step(nodes, cells, c), _step(nodes, cells, d)
                    e, f = _step(nodes, cells, e), _step(nodes, cells, f)
                    g, h = _step(nodes, cells, g), _step(nodes, cells, h)
                total = 0.0
                for leaf in (a, b, c, d, e, f, g, h):
                    total += nodes[leaf]["value"]
                scores[start + row, 0] += total
                for output in range(more.shape[1]):
                    for leaf in (a, b, c, d, e, f, g, h):
                        scores[start + row, output + 1] += more[leaf, output]
    return scores
