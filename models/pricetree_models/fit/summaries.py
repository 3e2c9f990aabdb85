"""The readable tree of each model: the model itself if it is one tree, and otherwise a shallow imitation."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.prune import simplified
from pricetree_models.fit.algorithms.single import grow_tree
from pricetree_models.fit.study import split
from pricetree_models.fit.training import LEAST_PRIVATE_LEAF, Training
from pricetree_models.score.predictor import Predictor
from pricetree_models.score.trees import Trees
from pricetree_models.store.card import Fidelity, Side
from pricetree_models.store.version import Readable

DEPTH = 4
MOST_ROWS = 50_000
CLOSE = 0.25


def readable_tree(
    side: Side, predictor: Predictor, training: Training, classes: Array
) -> tuple[Readable, Fidelity | None]:
    model, target = predictor.own(side), predictor.target
    if isinstance(model, Trees) and model.kind == "single":
        tree, fidelity = model, None
    else:
        tree, fidelity = _summary(side, predictor, training.sample(MOST_ROWS))
    leaves = tree.leaves(training.rows)[:, 0]
    if side == "price":
        estimates = target.from_scale(tree.value[leaves, 0])
        right = np.abs(target.from_scale(training.target) - estimates) <= CLOSE * np.abs(estimates)
    else:
        right = tree.value[leaves].argmax(axis=1) == classes
    nodes = len(tree.column)
    return Readable(
        tree, np.bincount(leaves, right, nodes) / np.bincount(leaves, minlength=nodes).clip(min=1)
    ), fidelity


def _summary(side: Side, predictor: Predictor, training: Training) -> tuple[Trees, Fidelity]:
    classes = len(predictor.target.labels) * (side == "category")

    def says(rows: Array) -> Array:
        return (
            predictor.price.raw(rows)[:, 0]
            if predictor.price and not classes
            else predictor.score(rows)[:, -classes - 1]
        )

    lessons = replace(training, target=says(training.rows), classes=classes)
    least = max(len(lessons) // 200, LEAST_PRIVATE_LEAF if training.private or training.listings else 1)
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

    short = training.hider.hide(training.rows, training.hider.short) if training.hider.short.any() else None
    fidelity = Fidelity(
        measure="agreement" if classes else "r2",
        full_request=round(follows(lessons.rows, lessons.target), 4),
        short_request=None if short is None else round(follows(short, says(short)), 4),
    )
    return simplified(grow_tree(lessons, params), lessons), fidelity
