"""The algorithms that store training points: nearest neighbours and support vector machines."""

from contextlib import nullcontext

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption, Message, Option
from pricetree_models.estimators.points import Points
from pricetree_models.fit.algorithms.dense_models import (
    LIBLINEAR_LOCK,
    MAX_ROWS,
    Layer,
    as_dense,
    augmented_sample,
    output_layer,
)
from pricetree_models.fit.algorithms.preprocessing import TargetScaler, by_relevance, scaled_inputs
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.validation.splitting import assign_folds

_MAX_KNN_ROWS = 20_000  # Every request is compared with every stored point.
_MAX_NEIGHBOURS = 25
_PLATT_FOLDS = 3  # Each costs one more fit for each class.
_PLATT_C = 10  # A weak penalty, which keeps the slope finite where the margins part the classes perfectly.
_NEGATIVE_MARGIN = -1.0  # Stands in for a fold's machine where its training rows are all on one side.
_NOT_PRIVATE = Message(
    "stores single listings, which ", Option("comparables", False), " forbids. Choose another algorithm"
)


def fit_knn(training: TrainingData, params: Params) -> Fitted:
    if training.private:
        raise BadOption("knn ", _NOT_PRIVATE, ".")
    sample, diagnostics = augmented_sample(training, _MAX_KNN_ROWS)
    inputs = by_relevance(scaled_inputs(sample), sample)
    neighbours = params["n_neighbors"]
    if neighbours == "auto":
        neighbours = _default_neighbours(len(training))
    values = sample.target_matrix()
    model = Points(
        link="identity",
        inputs=inputs,
        points=inputs.of(sample.rows).astype(np.float32),
        values=values,
        intercept=np.zeros(values.shape[1]),
        neighbours=min(neighbours, len(sample)),
    )
    return Fitted(model, diagnostics)


def fit_svm(training: TrainingData, params: Params) -> Fitted:
    """With the RBF kernel it is stored as its support vectors, and with the linear one as a dense layer."""
    is_rbf = params["kernel"] == "rbf"
    if is_rbf and training.private:
        raise BadOption("svm with the rbf kernel ", _NOT_PRIVATE, ", or ", Option("param", {"kernel": "linear"}), ".")
    sample, diagnostics = augmented_sample(training, params["max_rows"] if is_rbf else MAX_ROWS)
    inputs = by_relevance(scaled_inputs(sample), sample)
    points = inputs.of(sample.rows).astype(np.float32)  # (rows, inputs)
    with nullcontext() if is_rbf else LIBLINEAR_LOCK:
        if sample.classes:
            layer = _fit_calibrated_classifier(points, sample, params)
        else:
            layer = _fit_machine(points, TargetScaler.fit(sample).transform(sample), sample, params)
    layer = output_layer(layer, sample)
    if not is_rbf:
        return Fitted(as_dense(sample, inputs, [layer]), diagnostics)
    is_support_vector = layer.weights.any(axis=1)
    model = Points(
        link="softmax" if sample.classes else "identity",
        inputs=inputs,
        points=points[is_support_vector],
        values=layer.weights[is_support_vector],
        intercept=layer.biases,
        gamma=params["gamma"],
    )
    return Fitted(model, diagnostics)


def _default_neighbours(rows: int) -> int:
    """The usual square root of the rows, made odd so that two classes cannot tie."""
    root = int(rows**0.5)
    odd = root + 1 if root % 2 == 0 else root
    return min(_MAX_NEIGHBOURS, odd)


def _new_machine(training: TrainingData, params: Params) -> BaseEstimator:
    if params["kernel"] == "rbf":
        kernel_type = SVC if training.classes else SVR
        return kernel_type(C=params["C"], gamma=params["gamma"])
    linear_type = LinearSVC if training.classes else LinearSVR
    return linear_type(C=params["C"], random_state=training.seed)


def _fit_machine(points: Array, target: Array, training: TrainingData, params: Params) -> Layer:
    """A layer of one output, with a weight for each point if the kernel is RBF, and otherwise for each input."""
    machine = _new_machine(training, params).fit(points, target)
    if params["kernel"] == "rbf":
        weights = np.zeros(len(points))
        weights[machine.support_] = machine.dual_coef_[0]
    else:
        weights = machine.coef_.ravel()
    return Layer(weights[:, None], machine.intercept_)


def _fit_calibrated_classifier(points: Array, training: TrainingData, params: Params) -> Layer:
    """One machine for each class against the rest, with Platt scaling (Platt, 1999) multiplied into their weights."""
    folds = assign_folds(training.hosts, _PLATT_FOLDS, training.seed)
    labels = [1] if training.classes == 2 else range(training.classes)  # Two classes need only one machine.
    machines = []
    margins = []
    for label in labels:
        is_label = training.target == label
        margins.append(_out_of_fold_margins(points, is_label, folds, training, params))
        machines.append(_fit_machine(points, is_label, training, params))
    platt = LogisticRegression(C=_PLATT_C).fit(np.column_stack(margins), training.target.astype(int))
    weights = np.hstack([machine.weights for machine in machines])  # (points or inputs, machines)
    biases = np.concatenate([machine.biases for machine in machines])  # (machines,)
    return Layer(weights @ platt.coef_.T, biases @ platt.coef_.T + platt.intercept_)


def _out_of_fold_margins(points: Array, is_label: Array, folds: Array, training: TrainingData, params: Params) -> Array:
    """(rows,): each row's margin, from a machine that never saw its host."""
    margins = np.full(len(points), _NEGATIVE_MARGIN)
    for fold in np.unique(folds):
        held_out = folds == fold
        known = is_label[~held_out]
        if known.any() and not known.all():
            machine = _new_machine(training, params).fit(points[~held_out], known)
            margins[held_out] = machine.decision_function(points[held_out])
    return margins
