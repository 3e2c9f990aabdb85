"""Cost-complexity pruning with a cross-validated table, as rpart does it."""

import heapq
from collections.abc import Callable

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.algorithms.tree_conversion import cut
from pricetree_models.fit.validation.plan import split
from pricetree_models.forms.trees import LEAF, Trees
from pricetree_models.store.evaluation import PruningStep

_FOLDS = 5
_MOST_STEPS = 200


def prune(
    grow: Callable[[TrainingData], Trees], training: TrainingData, complexity: float | None
) -> tuple[Trees, list[PruningStep]]:
    """At `complexity`, or if that is None where the cross-validated error is least. 0 keeps the whole tree."""
    tree = grow(training)
    risks = _losses(tree, training)[0]
    if risks[0] <= 0 or len(tree.column) == 1 or len(np.unique(training.hosts)) < 2:
        return tree, []
    holds = collapse_points(tree, risks / risks[0])
    levels = np.unique(np.append(holds[tree.column != LEAF], 0))[::-1]
    levels = levels[np.unique(np.geomspace(1, len(levels), _MOST_STEPS).round().astype(int)) - 1]
    # Each level's tree is judged at the geometric middle of the range over which it is the best.
    middles = np.sqrt(levels * np.append(1e9, levels[:-1]))
    if complexity == 0 and (holds[tree.column != LEAF] == 0).any():
        # One more line, for the whole tree with the splits that save nothing.
        levels, middles, complexity = np.append(levels, -1), np.append(middles, -1), -1
    sums = np.zeros((2, len(levels)))
    folds = split(training.hosts, None, _FOLDS, training.seed)
    for fold in np.unique(folds):
        inside = training.take(folds != fold)
        other = grow(inside)
        theirs = _losses(other, inside)[0]
        ends = _leaves_at(other, collapse_points(other, theirs / max(theirs[0], 1e-300)), middles)
        sums += _losses(other, training.take(folds == fold)) @ ends
    errors, spreads = (sums[0] / risks[0], np.sqrt(np.maximum(sums[1] - sums[0] ** 2 / len(training), 0)) / risks[0])
    level = levels[errors.argmin()] if complexity is None else complexity
    ends = _leaves_at(tree, holds, levels)
    table = [
        PruningStep(
            complexity=max(levels[at], 0),
            splits=int(ends[:, at].sum()) - 1,
            training_error=risks @ ends[:, at] / risks[0],
            cross_validated_error=errors[at],
            standard_error=spreads[at],
            chosen=at == np.argmax(levels <= level),
        )
        for at in range(len(levels))
    ]
    return cut(tree, holds <= level), table


def simplified(tree: Trees, training: TrainingData) -> Trees:
    """Without the splits that change no answer."""
    return cut(tree, collapse_points(tree, _losses(tree, training)[0] / (training.target.var() or 1)) <= 0)


def collapse_points(tree: Trees, risks: Array) -> Array:
    """For each node, the cost per split at which it becomes a leaf. `risks` are the nodes' errors as leaves."""
    holds = np.zeros(len(risks))
    # For each subtree, its groups of splits that fall together, the most worthwhile first.
    groups: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(tree.column != LEAF)[::-1].tolist():
        left = int(tree.left[node])
        below = groups.pop(left, []) + groups.pop(left + 1, [])
        heapq.heapify(below)
        saved, splits = max(risks[node] - risks[left] - risks[left + 1], 0), 1
        while below and -below[0][0] > saved / splits:
            _, more, count = heapq.heappop(below)
            saved, splits = saved + more, splits + count
        holds[node], groups[node] = saved / splits, [*below, (-saved / splits, saved, splits)]
    for node in range(1, len(holds)):
        holds[node] = min(holds[node], holds[tree.parent[node]])
    return holds.round(12)


def _leaves_at(tree: Trees, holds: Array, levels: Array) -> Array:
    """Nodes by levels: whether the node is a leaf of the tree pruned there."""
    above = np.where(tree.parent < 0, np.inf, holds[tree.parent])
    return np.asarray(((holds[:, None] <= levels) | (tree.column == LEAF)[:, None]) & (levels < above[:, None]))


def _losses(tree: Trees, training: TrainingData) -> Array:
    """For each node, were it a leaf: the sum of its rows' losses, and of their squares."""
    sums, nodes, target = np.zeros((2, len(tree.column))), tree.leaves(training.rows)[:, 0], training.target
    while len(nodes):
        values = tree.value[nodes]
        loss = 1.0 * (values.argmax(axis=1) != target) if training.classes else (values[:, 0] - target) ** 2
        sums += [np.bincount(nodes, weights, sums.shape[1]) for weights in (loss, loss**2)]
        nodes, target = tree.parent[nodes[nodes > 0]], target[nodes > 0]
    return sums
