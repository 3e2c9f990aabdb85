"""The kernels that walk packed trees. `tree_packing` describes the nodes and cells that they read."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.tree_packing import (
    EVERY_FOLD,
    GROUP_DEPTH,
    GROUP_FOLD,
    PackedTrees,
    cell_count,
    leaf_value,
    write_cells,
)
from pricetree_models.kernels import inline, kernel

_BLOCK_ROWS = 64  # Rows that go through a group of trees while it is in the processor's cache.


def walk_rows(rows: Array, folds: Array, last_fold: int, packed: PackedTrees) -> Array:
    """(rows, outputs): the additive part, plus a leaf of each tree. Rows beyond `folds` are of the last."""
    count, columns = rows.shape
    scores = np.empty((count, packed.additive.shape[1]))
    block_cells = np.empty((min(count, _BLOCK_ROWS), cell_count(columns)), np.uint32)
    _walk_blocks(rows, folds, last_fold, block_cells, scores, *packed)
    return scores


def find_leaves(rows: Array, nodes: Array, roots: Array) -> Array:
    """(rows, trees)."""
    leaves = np.empty((len(rows), len(roots)), np.int32)
    _walk_to_leaves(rows, nodes, roots, np.empty(cell_count(rows.shape[1]), np.uint32), leaves)
    return leaves


@kernel
def _walk_blocks(
    rows: Array,
    folds: Array,
    last_fold: int,
    block_cells: Array,
    scores: Array,
    nodes: Array,
    groups: Array,
    other_outputs: Array,
    additive: Array,
) -> None:
    for start in range(0, len(rows), _BLOCK_ROWS):
        block_scores = scores[start : start + _BLOCK_ROWS]
        for row in range(len(block_scores)):
            write_cells(rows[start + row], block_cells[row])
            for output in range(scores.shape[1]):
                block_scores[row, output] = _additive_part(rows[start + row], additive, output)
        for group in groups:
            fold = np.int64(group[GROUP_FOLD])
            for row in range(len(block_scores)):
                if fold != EVERY_FOLD and fold != _fold_of(start + row, folds, last_fold):
                    continue
                leaves = _walk_group(nodes, block_cells[row], group)
                # Two short chains of additions, which the processor overlaps.
                block_scores[row, 0] += _sum_of_five(nodes, leaves[:5]) + _sum_of_five(nodes, leaves[5:])
                for output in range(other_outputs.shape[1]):
                    for leaf in leaves:
                        block_scores[row, output + 1] += other_outputs[leaf, output]


@kernel
def _walk_to_leaves(rows: Array, nodes: Array, roots: Array, cells: Array, leaves: Array) -> None:
    for row in range(len(rows)):
        write_cells(rows[row], cells)
        for tree in range(len(roots)):
            node = np.uint64(roots[tree])
            while nodes[node]["to_left"] > 0:
                node = _child(nodes, cells, node)
            leaves[row, tree] = node


@inline
def _fold_of(row: int, folds: Array, last_fold: int) -> Any:
    return folds[row] if row < len(folds) and folds[row] < last_fold else last_fold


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
def _sum_of_five(nodes: Array, leaves: Any) -> Any:
    total = leaf_value(nodes, leaves[0])
    total += leaf_value(nodes, leaves[1])
    total += leaf_value(nodes, leaves[2])
    total += leaf_value(nodes, leaves[3])
    total += leaf_value(nodes, leaves[4])
    return total
