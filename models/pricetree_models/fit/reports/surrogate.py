"""Surrogate trees: for each task, one shallow tree fitted to the model's answers (Craven and Shavlik, 1996).

A model that is a single tree stands for itself.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from pricetree_models.arrays import Array
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.decision_tree import MIN_PRIVATE_ROWS, grow_tree
from pricetree_models.fit.algorithms.pruning import without_idle_splits
from pricetree_models.fit.algorithms.training_data import Params, TrainingData
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.splitting import assign_folds
from pricetree_models.schema.fields import Task
from pricetree_models.schema.target import Target
from pricetree_models.store.card import Fidelity
from pricetree_models.store.version import SurrogateTree

_DEPTH = 4  # At most sixteen rules, which a person will still read.
_MAX_ROWS = 50_000
_LEAF_DIVISOR = 200  # A rule covers at least one in so many rows.
_FIDELITY_FOLDS = 4
_CLOSE = 0.25  # A leaf gets a price right if it is within this share of the leaf's estimate.


@dataclass(frozen=True)
class Surrogates:
    trees: dict[Task, SurrogateTree]
    fidelity: dict[Task, Fidelity]
    """How well each follows its model. A tree that is the model has no entry."""


def fit_surrogates(predictor: Predictor, data: FoldData) -> Surrogates:
    tasks: list[Task] = ["price", "category"] if predictor.price else ["category"]
    trees = {}
    fidelity = {}
    for task in tasks:
        model = predictor.own(task)
        if isinstance(model, Trees) and model.kind == "single":
            tree = model
        else:
            relabelled = _relabelled(data.training.sample(_MAX_ROWS), task, predictor)
            tree = without_idle_splits(grow_tree(relabelled, _params(relabelled)), relabelled)
            fidelity[task] = _fidelity(relabelled, task, predictor)
        trees[task] = SurrogateTree(tree, _confidence(tree, task, predictor.target, data))
    return Surrogates(trees, fidelity)


def _relabelled(training: TrainingData, task: Task, predictor: Predictor) -> TrainingData:
    """The rows with the model's answers as their target."""
    if task == "price":
        estimates = predictor.behind(task).raw(training.rows)[:, 0]
        return replace(training, target=estimates, classes=0)
    labels = predictor.score(training.rows).labels
    return replace(training, target=labels.astype(float), classes=len(predictor.target.labels))


def _params(training: TrainingData) -> Params:
    min_leaf = max(len(training) // _LEAF_DIVISOR, training.policy.min_surrogate_leaf, 1)
    if training.private:
        min_leaf = max(min_leaf, MIN_PRIVATE_ROWS)
    return {"criterion": "gini", "max_depth": _DEPTH, "min_samples_split": 2, "min_samples_leaf": min_leaf}


def _fidelity(relabelled: TrainingData, task: Task, predictor: Predictor) -> Fidelity:
    """Cross-validated: each row is judged by a surrogate that was grown without its host."""
    folds = assign_folds(relabelled.hosts, _FIDELITY_FOLDS, relabelled.seed)
    params = _params(relabelled)
    tree_without = {fold: grow_tree(relabelled.take(folds != fold), params) for fold in np.unique(folds)}

    def agreement_on(requests: TrainingData) -> float:
        answers = np.empty(len(requests))
        for fold, tree in tree_without.items():
            raw = tree.raw(requests.rows[folds == fold])
            answers[folds == fold] = raw.argmax(axis=1) if requests.classes else raw[:, 0]
        return round(_agreement(requests, answers), 4)

    masker = relabelled.masker
    on_short_requests = None
    if masker.short.any():
        short = replace(relabelled, rows=masker.hide(relabelled.rows, masker.short))
        on_short_requests = agreement_on(_relabelled(short, task, predictor))
    return Fidelity(
        measure="agreement" if relabelled.classes else "r2",
        full_request=agreement_on(relabelled),
        short_request=on_short_requests,
    )


def _agreement(relabelled: TrainingData, answers: Array) -> float:
    """The share of equal labels, or R². A model that answers a constant is followed perfectly."""
    if relabelled.classes:
        return float(accuracy_score(relabelled.target, answers))
    if np.ptp(relabelled.target) == 0:
        return 1.0
    return float(r2_score(relabelled.target, answers))


def _confidence(tree: Trees, task: Task, target: Target, data: FoldData) -> Array:
    """(nodes,): the share of each leaf's training rows whose actual price or class it gets right."""
    leaves = tree.leaves(data.training.rows)[:, 0]
    if task == "price":
        estimates = target.from_scale(tree.value[leaves, 0])
        actual = target.from_scale(data.training.target)
        is_right = np.abs(actual - estimates) <= _CLOSE * np.abs(estimates)
    else:
        is_right = tree.value[leaves].argmax(axis=1) == data.classes
    node_count = len(tree.column)
    right = np.bincount(leaves[is_right], minlength=node_count)
    reached = np.bincount(leaves, minlength=node_count)
    return np.asarray(right / reached.clip(min=1))
