"""The readable tree of each model: the model itself if it is one tree, and otherwise a shallow imitation."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.decision_tree import grow_tree
from pricetree_models.fit.algorithms.pruning import simplified
from pricetree_models.fit.algorithms.training_data import LEAST_PRIVATE_LEAF, TrainingData
from pricetree_models.fit.validation.plan import split
from pricetree_models.forms.predictor import Predictor
from pricetree_models.forms.trees import Trees
from pricetree_models.schema.task import Task
from pricetree_models.store.card import Fidelity
from pricetree_models.store.version import SurrogateTree

DEPTH = 4
MOST_ROWS = 50_000
CLOSE = 0.25


def readable_tree(
    task: Task, predictor: Predictor, training: TrainingData, classes: Array
) -> tuple[SurrogateTree, Fidelity | None]:
    model, target = predictor.own(task), predictor.target
    if isinstance(model, Trees) and model.kind == "single":
        tree, fidelity = model, None
    else:
        tree, fidelity = _summary(task, predictor, training.sample(MOST_ROWS))
    leaves = tree.leaves(training.rows)[:, 0]
    if task == "price":
        estimates = target.from_scale(tree.value[leaves, 0])
        right = np.abs(target.from_scale(training.target) - estimates) <= CLOSE * np.abs(estimates)
    else:
        right = tree.value[leaves].argmax(axis=1) == classes
    nodes = len(tree.column)
    return SurrogateTree(
        tree, np.bincount(leaves, right, nodes) / np.bincount(leaves, minlength=nodes).clip(min=1)
    ), fidelity


def _summary(task: Task, predictor: Predictor, training: TrainingData) -> tuple[Trees, Fidelity]:
    classes = len(predictor.target.labels) * (task == "category")

    def says(rows: Array) -> Array:
        return (
            predictor.price.raw(rows)[:, 0]
            if predictor.price and not classes
            else predictor.score(rows).labels.astype(float)
        )

    lessons = replace(training, target=says(training.rows), classes=classes)
    least = max(
        len(lessons) // 200, training.policy.least_surrogate_leaf, LEAST_PRIVATE_LEAF if training.private else 1
    )
    params = {"criterion": "gini", "max_depth": DEPTH, "min_samples_split": 2, "min_samples_leaf": least}
    folds = split(lessons.hosts, None, 4, lessons.seed)
    trials = [(grow_tree(lessons.take(folds != fold), params), folds == fold) for fold in np.unique(folds)]

    def follows(rows: Array, wanted: Array) -> float:
        got = np.empty(len(rows))
        for trial, held_out in trials:
            raw = trial.raw(rows[held_out])
            got[held_out] = raw.argmax(axis=1) if classes else raw[:, 0]
        if classes:
            return float((got == wanted).mean())
        return float(1 - ((got - wanted) ** 2).mean() / wanted.var()) if np.ptp(wanted) else 1.0

    short = training.masker.hide(training.rows, training.masker.short) if training.masker.short.any() else None
    fidelity = Fidelity(
        measure="agreement" if classes else "r2",
        full_request=round(follows(lessons.rows, lessons.target), 4),
        short_request=None if short is None else round(follows(short, says(short)), 4),
    )
    return simplified(grow_tree(lessons, params), lessons), fidelity
