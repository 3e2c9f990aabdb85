"""The algorithms that lower to dense layers: linear models, naive Bayes, a neural network and the baselines."""

import threading
from typing import Any

import numpy as np
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier, MLPRegressor

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.preprocessing import binned_inputs, scaled_inputs
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.weights import host_weights
from pricetree_models.forms.dense import Dense
from pricetree_models.forms.inputs import Inputs
from pricetree_models.store.evaluation import Diagnostics

MOST_ROWS = 100_000
LIBLINEAR = threading.Lock()
"""It has one random generator for all threads, so fits side by side would not repeat."""


def lessons_of(training: TrainingData, most: int = MOST_ROWS) -> tuple[TrainingData, Diagnostics]:
    note = f"Fitted on a sample of {most:,} of the {len(training):,} rows: more would take too long."
    return training.sample(most).with_partial_copies(), Diagnostics(notes=[note] * (len(training) > most))


def standardised(training: TrainingData) -> tuple[Array, float, float]:
    """The target as the libraries' default settings expect it, and the centre and unit that undo that."""
    if training.classes:
        return training.target.astype(int), 0, 1
    centre, unit = training.target.mean(), training.target.std() or 1
    return (training.target - centre) / unit, centre, unit


def last_layer(weights: Array, biases: Any, classes: int, centre: float = 0, unit: float = 1) -> tuple[Array, Array]:
    """Inputs by outputs. Two classes come as one margin, and are stored as (0, margin)."""
    weights, biases = weights.reshape(len(weights), -1) * unit, np.atleast_1d(biases) * unit + centre
    if classes and len(biases) == 1:
        return np.pad(weights, ((0, 0), (1, 0))), np.append(0, biases)
    return np.ascontiguousarray(weights, float), biases.astype(float)


def dense(training: TrainingData, inputs: Inputs, *layers: tuple[Array, Array]) -> Dense:
    weights, biases = zip(*layers, strict=True)
    return Dense("softmax" if training.classes else "identity", inputs, weights, biases)


def _linear(training: TrainingData, estimator: Any) -> Fitted:
    lessons, diagnostics = lessons_of(training)
    inputs, (target, *scale) = scaled_inputs(lessons), standardised(lessons)
    weights = host_weights(lessons.hosts)
    estimator.fit(inputs.of(lessons.rows), target, weights / weights.mean())
    layer = last_layer(estimator.coef_.T, estimator.intercept_, training.classes, *scale)
    return Fitted(dense(training, inputs, layer), diagnostics)


def fit_linear(training: TrainingData, params: Params) -> Fitted:
    return _linear(training, LogisticRegression(C=np.inf, max_iter=300) if training.classes else LinearRegression())


def fit_ridge(training: TrainingData, params: Params) -> Fitted:
    alpha = min(30, len(training) / 100) if params["alpha"] == "auto" else params["alpha"]
    return _linear(training, LogisticRegression(C=1 / alpha, max_iter=300) if training.classes else Ridge(alpha))


def fit_lasso(training: TrainingData, params: Params) -> Fitted:
    if not training.classes:
        return _linear(training, Lasso(params["alpha"], precompute=True, max_iter=5_000))
    strength = 1 / (params["alpha"] * min(len(training), MOST_ROWS))
    solver = "liblinear" if training.classes == 2 else "saga"
    with LIBLINEAR:
        return _linear(
            training, LogisticRegression(C=strength, l1_ratio=1, solver=solver, tol=1e-3, random_state=training.seed)
        )


def fit_naive_bayes(training: TrainingData, params: Params) -> Fitted:
    inputs = binned_inputs(training)  # A missing field simply adds no evidence, so none need be hidden.
    bayes = MultinomialNB(alpha=params["alpha"])
    for start in range(0, len(training), MOST_ROWS):
        part = slice(start, start + MOST_ROWS)
        bayes.partial_fit(inputs.of(training.rows[part]), training.target[part], np.arange(training.classes))
    return Fitted(
        dense(training, inputs, last_layer(bayes.feature_log_prob_.T, bayes.class_log_prior_, training.classes))
    )


def fit_network(training: TrainingData, params: Params) -> Fitted:
    lessons, diagnostics = lessons_of(training)
    inputs, (target, *scale) = scaled_inputs(lessons), standardised(lessons)
    # Few rows need many passes to take as many steps.
    passes = int(np.clip(150_000 / len(lessons), 8, 600)) if params["max_iter"] == "auto" else params["max_iter"]
    network = (MLPClassifier if training.classes else MLPRegressor)(
        hidden_layer_sizes=[params["width"]] * params["layers"],
        alpha=params["alpha"] * min(1, len(lessons) / 2_000),
        max_iter=passes,
        n_iter_no_change=passes,
        random_state=training.seed,
    ).fit(inputs.of(lessons.rows), target)
    *hidden, last = zip(network.coefs_, network.intercepts_, strict=True)
    return Fitted(dense(training, inputs, *hidden, last_layer(*last, training.classes, *scale)), diagnostics)


def _constant(training: TrainingData, value: float) -> Fitted:
    """For classes: their shares, so that the commonest is the label."""
    biases = np.log(np.bincount(training.target.astype(int)) / len(training)) if training.classes else np.array([value])
    nothing = Inputs(len(training.columns), np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 4)), np.empty(0))
    return Fitted(dense(training, nothing, (np.empty((0, len(biases))), biases)))


def fit_mean(training: TrainingData, params: Params) -> Fitted:
    return _constant(training, np.log(np.exp(training.target).mean()) if training.log else training.target.mean())


def fit_median(training: TrainingData, params: Params) -> Fitted:
    return _constant(
        training, np.log(np.median(np.exp(training.target))) if training.log else np.median(training.target)
    )
