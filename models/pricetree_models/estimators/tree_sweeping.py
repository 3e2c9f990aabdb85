"""Scores a batch with vector instructions, to the same bits as the walk in `tree_scoring`.

A walk takes one row down one path, and waits for a load at each step. A sweep decides every split of a tree, from the
leaves up, for a block of rows at once: each row takes the value of the split's left or right side. That is more
comparisons, but a vector instruction makes 4 to 16 of them. And a split on a column that no row has is decided in
advance, which leaves a sixth of the default model's splits for short requests.

The loops over a block's rows are plain ones, which LLVM vectorises for the processor at hand.
"""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array, aligned_zeros
from pricetree_models.estimators.tree_packing import (
    EVERY_FOLD,
    GROUP_DEPTH,
    GROUP_FOLD,
    GROUP_SIZE,
    PackedTrees,
    cells_of,
    leaf_value,
)
from pricetree_models.kernels import inline, kernel

MIN_SWEPT_ROWS = 128
"""Listing the open splits takes as long as walking some dozens of rows."""
_MAX_SPLITS_PER_STEP = 3  # Against a walk's steps. With the narrowest vectors, the two then take about as long.
_BLOCK_ROWS = 128  # Enough to spread a split's own cost, and few enough for a tree's values to stay in the cache.
_HALF_GROUP = GROUP_SIZE // 2

# A tree's splits have slots from 1, parents first. Slot 0 stands for every leaf.
_SPLIT = np.dtype(
    [
        ("node", "u4"),
        ("threshold", "u4"),  # As in the packed node, and so is the cell.
        ("cell", "u2"),
        ("left", "u2"),  # The children's slots.
        ("right", "u2"),
        ("left_value", "f4"),  # The child's value if it is a leaf, and otherwise 0.
        ("right_value", "f4"),
    ],
    align=True,
)


def sweep_rows(rows: Array, fold: int, packed: PackedTrees) -> Array | None:
    """(rows,), for rows of one fold and trees of one output. None where a walk is faster."""
    if len(rows) < MIN_SWEPT_ROWS:
        return None
    group_folds = packed.groups[:, GROUP_FOLD].astype(np.int64)
    groups = packed.groups[(group_folds == EVERY_FOLD) | (group_folds == fold)]
    roots = groups[:, :GROUP_SIZE].flatten()
    walk_steps = GROUP_SIZE * int(groups[:, GROUP_DEPTH].sum())

    is_given = np.zeros(rows.shape[1], np.bool_)
    _mark_given(rows, is_given)
    is_open = np.append(is_given.repeat(2), True)  # By cell. The last is that of the leaves.
    splits = np.empty(_MAX_SPLITS_PER_STEP * walk_steps, _SPLIT)
    tree_bounds = np.zeros(len(roots) + 1, np.int64)  # Where each tree starts among the splits.
    if not _list_splits(packed.nodes, roots, is_open, splits, tree_bounds):
        return None

    cells = aligned_zeros(2 * rows.shape[1], _BLOCK_ROWS).view(np.uint32)
    worth = aligned_zeros(int(np.diff(tree_bounds).max()) + 1, _BLOCK_ROWS)
    sums = aligned_zeros(2, _BLOCK_ROWS)
    intercept = packed.additive[-1, 0]
    scores = np.full(len(rows) + _BLOCK_ROWS, intercept)  # With room for the last block to be a whole one.
    _sweep(rows, packed.additive, np.flatnonzero(is_given), splits, tree_bounds, cells, worth, sums, scores)
    return scores[: len(rows)]


@kernel
def _mark_given(rows: Array, is_given: Array) -> None:
    for row in range(len(rows)):
        for column in range(len(is_given)):
            is_given[column] |= not np.isnan(rows[row, column])


@kernel
def _list_splits(nodes: Array, roots: Array, is_open: Array, splits: Array, tree_bounds: Array) -> bool:
    """Fills `splits` and `tree_bounds`, and says whether they had room. A tree's list is its breadth-first queue."""
    for tree in range(len(roots)):
        first = tree_bounds[tree]
        end = first + 1
        index = first
        if end > len(splits):
            return False
        splits[first]["node"] = _next_open(nodes, is_open, roots[tree])
        while index < end:
            if end + 2 > len(splits):
                return False
            split = splits[index]
            node = nodes[split["node"]]
            # A tree that is decided all the way keeps one split, with its leaf on both sides.
            is_leaf = node["to_left"] == 0
            split["threshold"] = node["threshold"]
            split["cell"] = 0 if is_leaf else node["cell"]
            for side in range(2):
                child = split["node"] if is_leaf else split["node"] + node["to_left"] + side
                child = _next_open(nodes, is_open, child)
                slot = 0
                value = leaf_value(nodes, child)
                if nodes[child]["to_left"] > 0:
                    splits[end]["node"] = child
                    end += 1
                    slot = end - first
                    value = np.float32(0)
                if side == 0:
                    split["left"] = slot
                    split["left_value"] = value
                else:
                    split["right"] = slot
                    split["right_value"] = value
            index += 1
        tree_bounds[tree + 1] = end
    return True


@inline
def _next_open(nodes: Array, is_open: Array, start: Any) -> Any:
    """The first node from this one down that is a leaf, or tests a column that some row has."""
    node = np.int64(start)
    while not is_open[nodes[node]["cell"]]:
        missing_side = nodes[node]["cell"] & 1
        node += nodes[node]["to_left"] + missing_side
    return node


@kernel
def _sweep(
    rows: Array,
    additive: Array,
    columns: Array,
    splits: Array,
    tree_bounds: Array,
    cells: Array,
    worth: Array,
    sums: Array,
    scores: Array,
) -> None:
    """Adds to `scores`. `columns` are the given ones. `cells`, `worth` and `sums` are working space for a block."""
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        block_scores = scores[start:]
        for column in columns:
            weight = additive[column, 0]
            for row in range(len(block)):
                value = block[row, column]
                cells[2 * column, row], cells[2 * column + 1, row] = cells_of(value)
                if weight != 0 and not np.isnan(value):
                    block_scores[row] += weight * value

        for tree in range(len(tree_bounds) - 1):
            first = tree_bounds[tree]
            for slot in range(tree_bounds[tree + 1] - first, 0, -1):
                _decide(splits[first + slot - 1], cells, worth, np.uint64(slot))
            # The leaves are added in the walk's order, since rounding depends on it.
            half = np.uint64(tree % GROUP_SIZE // _HALF_GROUP)
            for row in range(_BLOCK_ROWS):
                sums[half, row] += worth[1, row]
            if (tree + 1) % GROUP_SIZE == 0:
                for row in range(_BLOCK_ROWS):
                    block_scores[row] += sums[0, row] + sums[1, row]
                    sums[0, row] = 0
                    sums[1, row] = 0


@inline
def _decide(split: Any, cells: Array, worth: Array, slot: Any) -> None:
    """Gives each row the value of its side of the split."""
    # Read once, since LLVM cannot tell that the loop leaves them as they are.
    cell = split["cell"]
    threshold = split["threshold"]
    left = split["left"]
    right = split["right"]
    left_value = split["left_value"]
    right_value = split["right_value"]
    for row in range(_BLOCK_ROWS):
        # One of the two terms is 0: a leaf has no worth in slot 0, and a split has no value.
        left_worth = worth[left, row] + left_value
        right_worth = worth[right, row] + right_value
        worth[slot, row] = right_worth if cells[cell, row] > threshold else left_worth
