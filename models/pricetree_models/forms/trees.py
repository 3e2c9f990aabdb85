"""The stored form of every tree model, and its scorer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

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
_ABREAST = 10  # Trees walked at once, so that the processor overlaps their loads. More would not fit its registers.
_BLOCK = 64  # Rows that share a group of trees while it is in the cache.
MAX_NODES = 2**16 - 1  # In one tree. Nodes of eight bytes let a whole model stay in the processor's cache.
_NODE = np.dtype([("threshold", "u4"), ("cell", "u2"), ("step", "u2")])
_LOWEST, _ZERO, _HIGHEST = 0, 2**31, 2**32 - 1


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
        require(2 * self.columns < 2**16 and np.diff(self.ends).max(initial=0) <= MAX_NODES, "a tree is too large")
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
    def nodes(self) -> Array:
        """The nodes as kernels read them, and after them an empty tree.

        A leaf holds its value in the threshold's place, and leads to itself: it reads a cell that is never
        above anything. So a group of trees walks a fixed number of steps, without a branch.
        """
        leaf, nodes = self.column == LEAF, np.zeros(len(self.column) + 1, _NODE)
        nodes["threshold"][:-1] = np.where(leaf, self.value[:, 0].view(np.uint32), _orders(self.threshold))
        nodes["cell"] = np.append(
            np.where(leaf, 2 * self.columns, 2 * self.column + ~self.missing_left), 2 * self.columns
        )
        nodes["step"][:-1] = np.where(leaf, 0, self.left - np.arange(len(leaf)))
        return nodes

    def raw(self, rows: Array) -> Array:
        """Rows by outputs, before the link."""
        return _score(rows, *self._packed)

    def leaves(self, rows: Array) -> Array:
        """Rows by trees: the leaf that each reaches."""
        return _leaves(rows, self.nodes, self.roots)

    @cached_property
    def _packed(self) -> tuple[Array, Array, Array | None, Array]:
        count, padding = len(self.column), (0, -len(self.roots) % _ABREAST)
        roots = np.pad(self.roots, padding, constant_values=count).reshape(-1, _ABREAST)
        depths = np.pad(np.maximum.reduceat(self.depth, self.roots), padding).reshape(-1, _ABREAST).max(axis=1)
        groups = np.column_stack([roots, depths]).astype(np.uint64)
        more = np.pad(self.value[:, 1:], ((0, 1), (0, 0))) if self.outputs > 1 else None
        return self.nodes, groups, more, np.vstack([self.weights, self.intercept])


@inline
def _order(value: Any) -> Any:
    """An integer that sorts as the float32 does. Processors compare integers in half the time."""
    bits = np.float32(value).view(np.uint32)
    return np.uint32(_ZERO + bits if bits < _ZERO else 2 * _ZERO - bits)


@kernel
def _orders(values: Array) -> Array:
    orders = np.empty(len(values), np.uint32)
    for at in range(len(values)):
        orders[at] = _order(values[at])
    return orders


@inline
def spread_row(row: Array, cells: Array) -> None:
    """Writes each value twice. A missing one is the lowest in the first cell and the highest in the second."""
    for column in range(len(row)):
        order, missing = _order(row[column]), np.isnan(row[column])
        cells[2 * column] = _LOWEST if missing else order
        cells[2 * column + 1] = _HIGHEST if missing else order
    cells[2 * len(row)] = _LOWEST


@inline
def _step(nodes: Array, cells: Array, at: Any) -> Any:
    node = nodes[at]
    return at + np.uint64(node["step"]) + np.uint64(cells[node["cell"]] > node["threshold"])


@inline
def _value(nodes: Array, leaf: Any) -> Any:
    return np.uint32(nodes[leaf]["threshold"]).view(np.float32)


@kernel
def _leaves(rows: Array, nodes: Array, roots: Array) -> Array:
    cells, leaves = np.empty(2 * rows.shape[1] + 1, np.uint32), np.empty((len(rows), len(roots)), np.int32)
    for row in range(len(rows)):
        spread_row(rows[row], cells)
        for tree in range(len(roots)):
            at = np.uint64(roots[tree])
            while nodes[at]["step"]:
                at = _step(nodes, cells, at)
            leaves[row, tree] = at
    return leaves


@kernel
def _score(rows: Array, nodes: Array, groups: Array, more: Array | None, linear: Array) -> Array:
    count, columns = rows.shape
    scores = np.empty((count, linear.shape[1]))
    block = np.empty((min(count, _BLOCK), 2 * columns + 1), np.uint32)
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
        sums = scores[start : start + size]
        for roots in groups:
            for row in range(len(sums)):
                cells = block[row]
                a, b, c, d, e = roots[0], roots[1], roots[2], roots[3], roots[4]
                f, g, h, i, j = roots[5], roots[6], roots[7], roots[8], roots[9]
                for _ in range(roots[_ABREAST]):
                    a, b = _step(nodes, cells, a), _step(nodes, cells, b)
                    c, d = _step(nodes, cells, c), _step(nodes, cells, d)
                    e, f = _step(nodes, cells, e), _step(nodes, cells, f)
                    g, h = _step(nodes, cells, g), _step(nodes, cells, h)
                    i, j = _step(nodes, cells, i), _step(nodes, cells, j)
                first = _value(nodes, a) + _value(nodes, b) + _value(nodes, c) + _value(nodes, d) + _value(nodes, e)
                second = _value(nodes, f) + _value(nodes, g) + _value(nodes, h) + _value(nodes, i) + _value(nodes, j)
                sums[row, 0] += first + second
                if more is not None:  # Numba compiles this away for a single output.
                    for leaf in (a, b, c, d, e, f, g, h, i, j):
                        for output in range(more.shape[1]):
                            sums[row, output + 1] += more[leaf, output]
    return scores
