"""Cost-complexity pruning (Breiman et al., 1984), with a cross-validated table like that of R's rpart.

A node's risk is its training loss were it a leaf. A split's complexity is the risk that it saves, as a share of the
root's. Pruning at a complexity keeps the splits that save more.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.trees import LEAF, Trees
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.algorithms.tree_conversion import cut
from pricetree_models.fit.validation.splitting import assign_folds
from pricetree_models.store.evaluation import PruningStep

Grow = Callable[[TrainingData], Trees]

_FOLDS = 5
_MAX_STEPS = 200  # The table is stored, and a deep tree has thousands of steps.
_UNPRUNED = -1  # A complexity below every split's, even one that saves nothing.
_ROOT_ONLY = 1e9  # A complexity above every split's.
_MIN_RISK = 1e-300  # A fold's rows may all have one target.
_DECIMALS = 12  # Complexities that differ only by rounding error are one step.


class _Losses(NamedTuple):
    """Sums over rows, for each node or for each step of the table."""

    total: Array
    squares: Array


class _Branch(NamedTuple):
    """Splits that are pruned together. In a heap, the one that saves most for each split comes first."""

    priority: float
    saved: float
    splits: int


def prune(grow: Grow, training: TrainingData, complexity: float | None) -> tuple[Trees, list[PruningStep]]:
    """At `complexity`, or if that is None where the cross-validated error is least. 0 keeps the whole tree."""
    tree = grow(training)
    risks = _node_losses(tree, training).total
    root_risk = risks[0]
    if root_risk <= 0 or len(tree.column) == 1 or len(np.unique(training.hosts)) < 2:
        return tree, []
    collapses_at = collapse_points(tree, risks / root_risk)
    of_splits = collapses_at[tree.column != LEAF]

    steps = _steps(of_splits)
    # Each step's tree is judged at the geometric middle of the range over which it is the best.
    judged_at = np.sqrt(steps * np.append(_ROOT_ONLY, steps[:-1]))
    if complexity == 0 and (of_splits == 0).any():
        # One more step, for the whole tree with the splits that save nothing.
        steps = np.append(steps, _UNPRUNED)
        judged_at = np.append(judged_at, _UNPRUNED)
        complexity = _UNPRUNED

    losses = _cross_validated_losses(grow, training, judged_at)
    errors = losses.total / root_risk
    squared_deviations = np.maximum(losses.squares - losses.total**2 / len(training), 0)
    standard_errors = np.sqrt(squared_deviations) / root_risk
    if complexity is None:
        complexity = steps[errors.argmin()]

    chosen = int(np.argmax(steps <= complexity))
    is_leaf = _leaves_at(tree, collapses_at, steps)
    table = [
        PruningStep(
            complexity=max(steps[step], 0),
            splits=int(np.count_nonzero(is_leaf[:, step])) - 1,
            training_error=risks @ is_leaf[:, step] / root_risk,
            cross_validated_error=errors[step],
            standard_error=standard_errors[step],
            chosen=step == chosen,
        )
        for step in range(len(steps))
    ]
    return cut(tree, collapses_at <= complexity), table


def collapse_points(tree: Trees, risks: Array) -> Array:
    """(nodes,): the complexity from which each node is a leaf or gone. This is weakest-link pruning, in one pass."""
    collapses_at = np.zeros(len(risks))
    branches_under: dict[int, list[_Branch]] = {}
    children_first = np.flatnonzero(tree.column != LEAF)[::-1].tolist()
    for node in children_first:
        left = int(tree.left[node])
        right = left + 1
        below = branches_under.pop(left, []) + branches_under.pop(right, [])
        heapq.heapify(below)
        saved = max(risks[node] - risks[left] - risks[right], 0)
        splits = 1
        # A branch below that saves more for each split holds this node up, and goes only when the node does.
        while below and below[0].saved / below[0].splits > saved / splits:
            stronger = heapq.heappop(below)
            saved += stronger.saved
            splits += stronger.splits
        collapses_at[node] = saved / splits
        branches_under[node] = [*below, _Branch(priority=-saved / splits, saved=saved, splits=splits)]
    # No split outlasts its parent.
    for node in range(1, len(collapses_at)):
        collapses_at[node] = min(collapses_at[node], collapses_at[tree.parent[node]])
    return collapses_at.round(_DECIMALS)


def _steps(complexities: Array) -> Array:
    """The table's complexities, descending to 0. Of too many, the small trees' are kept and the large ones' thinned."""
    descending = np.unique(np.append(complexities, 0))[::-1]
    ranks = np.geomspace(1, len(descending), _MAX_STEPS).round().astype(int)
    return np.asarray(descending[np.unique(ranks) - 1])


def _cross_validated_losses(grow: Grow, training: TrainingData, complexities: Array) -> _Losses:
    """For each complexity: the losses on held-out hosts, of trees that were grown without them and pruned there."""
    total = np.zeros(len(complexities))
    squares = np.zeros(len(complexities))
    folds = assign_folds(training.hosts, _FOLDS, training.seed)
    for fold in np.unique(folds):
        inside = training.take(folds != fold)
        tree = grow(inside)
        risks = _node_losses(tree, inside).total
        collapses_at = collapse_points(tree, risks / max(risks[0], _MIN_RISK))
        held_out = _node_losses(tree, training.take(folds == fold))
        fold_total, fold_squares = np.stack(held_out) @ _leaves_at(tree, collapses_at, complexities)
        total += fold_total
        squares += fold_squares
    return _Losses(total, squares)


def _leaves_at(tree: Trees, collapses_at: Array, complexities: Array) -> Array:
    """(nodes, complexities): whether the node is a leaf of the tree that is pruned there."""
    parent_collapses_at = np.where(tree.parent < 0, np.inf, collapses_at[tree.parent])
    is_reached = complexities < parent_collapses_at[:, None]
    is_collapsed = collapses_at[:, None] <= complexities
    was_leaf = (tree.column == LEAF)[:, None]
    return np.asarray(is_reached & (is_collapsed | was_leaf))


def _node_losses(tree: Trees, training: TrainingData) -> _Losses:
    """For each node, were it a leaf. A row's loss is its squared error, or 1 for a wrong class."""
    node_count = len(tree.column)
    total = np.zeros(node_count)
    squares = np.zeros(node_count)
    # Every row climbs from its leaf to the root.
    nodes = tree.leaves(training.rows)[:, 0]
    target = training.target
    while len(nodes):
        values = tree.value[nodes]  # (rows, outputs)
        if training.classes:
            is_wrong = values.argmax(axis=1) != target
            losses = is_wrong.astype(float)
        else:
            losses = (values[:, 0] - target) ** 2
        total += np.bincount(nodes, losses, node_count)
        squares += np.bincount(nodes, losses**2, node_count)
        below_root = nodes > 0
        nodes = tree.parent[nodes[below_root]]
        target = target[below_root]
    return _Losses(total, squares)
