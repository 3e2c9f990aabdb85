"""Lays trees and rows out so that a step down a tree is one integer comparison, with no branch.

A mispredicted branch costs more than the step itself, and a tree's branches cannot be predicted. So:

- A float32 becomes a sort key: an integer that orders as the float does, and compares in half the time.
- A row becomes cells, two for each column. They hold the same key, unless the value is missing: then the first is
  below every threshold and the second above. A split reads the one that sends missing values its way.
- A leaf leads to itself. It reads a last cell that is never above anything, so a walk may take too many steps.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

if TYPE_CHECKING:
    from pricetree_models.estimators.trees import Trees

GROUP_SIZE = 10
"""Trees walked side by side, so that the processor overlaps their loads. More would not fit its registers."""
GROUP_DEPTH = GROUP_SIZE
GROUP_FOLD = GROUP_SIZE + 1
EVERY_FOLD = -1
MAX_OFFSET = 2**16 - 1
"""The most that a node's `cell` and `to_left` can hold."""

# Eight bytes, so that a whole model stays in the processor's cache.
_NODE = np.dtype(
    [
        ("threshold", "u4"),  # A sort key. A leaf keeps the bits of its first output here.
        ("cell", "u2"),  # The cell to compare with it.
        ("to_left", "u2"),  # How many nodes further on the left child is. 0 at a leaf.
    ]
)
_MIN_KEY = 0
_MAX_KEY = 2**32 - 1
_SIGN_BIT = 2**31


class PackedTrees(NamedTuple):
    nodes: Array
    """(nodes + 1,). The last is an empty tree, which fills up the last group."""
    groups: Array
    """(groups, GROUP_SIZE + 2): the roots of a group of trees, the depth of its deepest, and its fold."""
    other_outputs: Array
    """(nodes + 1, outputs - 1): the values that do not fit in a node."""
    additive: Array
    """(columns + 1, outputs): the weights, and then the intercept."""


def cell_count(columns: int) -> int:
    return 2 * columns + 1


def pack_nodes(trees: "Trees", is_leaf: Array) -> Array:
    nodes = np.zeros(len(is_leaf) + 1, _NODE)
    nodes["cell"] = cell_count(trees.columns) - 1
    value_bits = np.ascontiguousarray(trees.value[:, 0]).view(np.uint32)
    _write_nodes(is_leaf, trees.column, trees.threshold, trees.missing_left, trees.left, value_bits, nodes)
    return nodes


def pack_trees(trees: "Trees") -> PackedTrees:
    folds = trees.folds if len(trees.folds) else np.full(len(trees.roots), EVERY_FOLD)
    tree_depths = np.maximum.reduceat(trees.depth, trees.roots)
    empty_tree = len(trees.column)
    groups = []
    for fold in np.unique(folds):
        padding = (0, -int(np.count_nonzero(folds == fold)) % GROUP_SIZE)
        roots = np.pad(trees.roots[folds == fold], padding, constant_values=empty_tree).reshape(-1, GROUP_SIZE)
        depths = np.pad(tree_depths[folds == fold], padding).reshape(-1, GROUP_SIZE).max(axis=1)
        groups.append(np.column_stack([roots, depths, np.full(len(roots), fold)]))

    other_outputs = np.pad(trees.value[:, 1:], ((0, 1), (0, 0)))
    additive = np.vstack([trees.weights, trees.intercept])
    # Unsigned, so that Numba adds no test for a negative index.
    return PackedTrees(trees.nodes, np.vstack(groups).astype(np.uint64), other_outputs, additive)


@inline
def write_cells(row: Array, cells: Array) -> None:
    """Fills `cells`, of (2 * columns + 1,), from one encoded row."""
    for column in range(len(row)):
        cells[2 * column], cells[2 * column + 1] = cells_of(row[column])
    cells[2 * len(row)] = _MIN_KEY


@inline
def cells_of(value: Any) -> tuple[Any, Any]:
    key = _sort_key(value)
    missing = np.isnan(value)
    return np.uint32(_MIN_KEY if missing else key), np.uint32(_MAX_KEY if missing else key)


@inline
def leaf_value(nodes: Array, leaf: Any) -> Any:
    return np.uint32(nodes[leaf]["threshold"]).view(np.float32)


@inline
def _sort_key(value: Any) -> Any:
    """A float is a sign and a magnitude. Its key is that far above or below the middle, so both zeros are equal."""
    bits = np.float32(value).view(np.uint32)
    return np.uint32(_SIGN_BIT + bits if bits < _SIGN_BIT else 2 * _SIGN_BIT - bits)


@kernel
def _write_nodes(
    is_leaf: Array, column: Array, threshold: Array, missing_left: Array, left: Array, value_bits: Array, nodes: Array
) -> None:
    """Into nodes that are all leaves so far."""
    for index in range(len(is_leaf)):
        node = nodes[index]
        if is_leaf[index]:
            node["threshold"] = value_bits[index]
        else:
            node["threshold"] = _sort_key(threshold[index])
            node["cell"] = 2 * column[index] + (0 if missing_left[index] else 1)
            node["to_left"] = left[index] - index
