"""The kernels that walk packed trees. `tree_packing` describes the nodes and cells that they read."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.forms.tree_packing import EVERY_FOLD, GROUP_DEPTH, GROUP_FOLD, leaf_value, write_cells
from pricetree_models.kernels import inline, kernel

_BLOCK_ROWS = 64  # Rows that go through a group of trees while it is in the processor's cache.


@kernel
def score_rows(
    rows: Array, folds: Array, last_fold: int, nodes: Array, groups: Array, other_outputs: Array | None, additive: Array
) -> Array:
    """(rows, outputs): the additive part, plus a leaf of each tree. From `nodes` on comes a `PackedTrees`."""
    count, columns = rows.shape
    outputs = additive.shape[1]
    scores = np.empty((count, outputs))
    block_cells = np.empty((min(count, _BLOCK_ROWS), 2 * columns + 1), np.uint32)
    block_folds = np.full(len(block_cells), last_fold)
    for start in range(0, count, _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        block_scores = scores[start : start + _BLOCK_ROWS]
        for row in range(len(block)):
            write_cells(block[row], block_cells[row])
            if start + row < len(folds):
                block_folds[row] = min(folds[start + row], last_fold)
            for output in range(outputs):
                block_scores[row, output] = _additive_part(block[row], additive, output)
        for group in groups:
            fold = np.int64(group[GROUP_FOLD])
            for row in range(len(block_scores)):
                if fold != EVERY_FOLD and fold != block_folds[row]:
                    continue
                leaves = _walk_group(nodes, block_cells[row], group)
                # Two short chains of additions, which the processor overlaps.
                block_scores[row, 0] += _sum_of_five(nodes, leaves, 0) + _sum_of_five(nodes, leaves, 5)
                if other_outputs is not None:  # Numba compiles this away for a single output.
                    for leaf in leaves:
                        for output in range(other_outputs.shape[1]):
                            block_scores[row, output + 1] += other_outputs[leaf, output]
    return scores


@kernel
def find_leaves(rows: Array, nodes: Array, roots: Array) -> Array:
    """(rows, trees)."""
    cells = np.empty(2 * rows.shape[1] + 1, np.uint32)
    leaves = np.empty((len(rows), len(roots)), np.int32)
    for row in range(len(rows)):
        write_cells(rows[row], cells)
        for tree in range(len(roots)):
            node = np.uint64(roots[tree])
            while nodes[node]["to_left"] > 0:
                node = _child(nodes, cells, node)
            leaves[row, tree] = node
    return leaves


@inline
def _additive_part(row: Array, additive: Array, output: int) -> Any:
    total = additive[len(row), output]  # The intercept.
    for column in range(len(row)):
        weight = additive[column, output]
        if weight != 0 and not np.isnan(row[column]):
            total += weight * row[column]
    return total


@inline
def _walk_group(nodes: Array, cells: Array, group: Array) -> Any:
    """One row's leaf in each tree of a group. Ten variables stay in registers, where an array would not."""
    node0 = group[0]
    node1 = group[1]
    node2 = group[2]
    node3 = group[3]
    node4 = group[4]
    node5 = group[5]
    node6 = group[6]
    node7 = group[7]
    node8 = group[8]
    node9 = group[9]
    depth = group[GROUP_DEPTH]
    for _ in range(depth):
        node0 = _child(nodes, cells, node0)
        node1 = _child(nodes, cells, node1)
        node2 = _child(nodes, cells, node2)
        node3 = _child(nodes, cells, node3)
        node4 = _child(nodes, cells, node4)
        node5 = _child(nodes, cells, node5)
        node6 = _child(nodes, cells, node6)
        node7 = _child(nodes, cells, node7)
        node8 = _child(nodes, cells, node8)
        node9 = _child(nodes, cells, node9)
    return node0, node1, node2, node3, node4, node5, node6, node7, node8, node9


@inline
def _child(nodes: Array, cells: Array, node: Any) -> Any:
    packed = nodes[node]
    # The comparison becomes 0 or 1 and is added, so that there is no branch to mispredict.
    goes_right = np.uint64(cells[packed["cell"]] > packed["threshold"])
    return node + np.uint64(packed["to_left"]) + goes_right


@inline
def _sum_of_five(nodes: Array, leaves: Any, first: int) -> Any:
    total = leaf_value(nodes, leaves[first])
    total += leaf_value(nodes, leaves[first + 1])
    total += leaf_value(nodes, leaves[first + 2])
    total += leaf_value(nodes, leaves[first + 3])
    total += leaf_value(nodes, leaves[first + 4])
    return total
