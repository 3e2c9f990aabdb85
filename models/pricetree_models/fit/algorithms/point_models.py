"""The algorithms that store points: nearest neighbours and support vector machines."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption
from pricetree_models.fit.algorithms.dense_models import (
    LIBLINEAR,
    MOST_ROWS,
    dense,
    last_layer,
    lessons_of,
    standardised,
)
from pricetree_models.fit.algorithms.preprocessing import by_relevance, scaled_inputs
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.validation.plan import split
from pricetree_models.forms.points import Points
from pricetree_models.forms.trees import Link

MOST_NEIGHBOUR_ROWS = 20_000
_PRIVATE = "stores single listings, which --no-comparables forbids. Choose another algorithm"


def fit_knn(training: TrainingData, params: Params) -> Fitted:
    if training.private:
        raise BadOption(f"knn {_PRIVATE}.")
    lessons, diagnostics = lessons_of(training, MOST_NEIGHBOUR_ROWS)
    inputs = by_relevance(scaled_inputs(lessons), lessons)
    count = params["n_neighbors"] if params["n_neighbors"] != "auto" else min(25, int(len(training) ** 0.5) | 1)
    values = np.eye(lessons.classes)[lessons.target.astype(int)] if lessons.classes else lessons.target[:, None]
    points = inputs.of(lessons.rows).astype(np.float32)
    return Fitted(
        Points("identity", inputs, points, values, np.zeros(values.shape[1]), min(count, len(points))), diagnostics
    )


def fit_svm(training: TrainingData, params: Params) -> Fitted:
    rbf = params["kernel"] == "rbf"
    if rbf and training.private:
        raise BadOption(f"svm with the rbf kernel {_PRIVATE}, or --param kernel=linear.")
    lessons, diagnostics = lessons_of(training, params["max_rows"] if rbf else MOST_ROWS)
    inputs, (target, *scale) = by_relevance(scaled_inputs(lessons), lessons), standardised(lessons)
    points = inputs.of(lessons.rows).astype(np.float32)
    with nullcontext() if rbf else LIBLINEAR:
        if lessons.classes:
            lowered: tuple[Array, Any] = _calibrated(points, lessons, params)
        else:
            lowered = _lowered(_machine(params, lessons).fit(points, target), len(points))
    weights, biases = last_layer(*lowered, lessons.classes, *scale)
    if not rbf:
        return Fitted(dense(lessons, inputs, (weights, biases)), diagnostics)
    support = weights.any(axis=1)
    link: Link = "softmax" if lessons.classes else "identity"
    return Fitted(Points(link, inputs, points[support], weights[support], biases, gamma=params["gamma"]), diagnostics)


def _machine(params: Params, training: TrainingData) -> Any:
    if params["kernel"] == "rbf":
        settings = {"C": params["C"], "gamma": params["gamma"]}
        return SVC(**settings) if training.classes else SVR(**settings)
    return (LinearSVC if training.classes else LinearSVR)(C=params["C"], random_state=training.seed)


def _lowered(machine: Any, count: int) -> tuple[Array, float]:
    """A weight for each input, or for each of the `count` training points; and the intercept."""
    if not hasattr(machine, "support_"):
        return machine.coef_.ravel(), machine.intercept_[0]
    weights = np.zeros(count)
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, machine.intercept_[0]


def _calibrated(points: Array, training: TrainingData, params: Params) -> tuple[Array, Array]:
    """One machine for each class against the rest. Platt's scaling, on held-out hosts, is folded into their weights."""
    folds = split(training.hosts, None, 3, training.seed)
    machines, held_out = [], []
    for label in range(training.classes == 2, training.classes):
        is_label, margins = training.target == label, np.full(len(points), -1.0)
        for fold in np.unique(folds):
            inside = folds != fold
            if np.ptp(is_label[inside].astype(int)):
                machine = _machine(params, training).fit(points[inside], is_label[inside])
                margins[~inside] = machine.decision_function(points[~inside])
        machines.append(_lowered(_machine(params, training).fit(points, is_label), len(points)))
        held_out.append(margins)
    platt = LogisticRegression(C=10).fit(np.column_stack(held_out), training.target.astype(int))
    weights, biases = zip(*machines, strict=True)
    return np.column_stack(weights) @ platt.coef_.T, np.array(biases) @ platt.coef_.T + platt.intercept_
