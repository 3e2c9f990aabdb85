"""The algorithms that are stored as dense layers: linear models, naive Bayes, a neural network and the baselines."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier, MLPRegressor

from pricetree_models.arrays import Array
from pricetree_models.estimators.dense import Dense
from pricetree_models.estimators.inputs import Inputs
from pricetree_models.fit.algorithms.preprocessing import TargetScaler, binned_inputs, no_inputs, scaled_inputs
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.weights import with_mean_one
from pricetree_models.store.evaluation import Diagnostics

MAX_ROWS = 100_000
"""The libraries need all inputs as one dense table, so this bounds both memory and time."""
LIBLINEAR_LOCK = threading.Lock()
"""LIBLINEAR has one random generator for all threads, so fits side by side would not repeat."""

_LOGISTIC_ITERATIONS = 300
_LASSO_ITERATIONS = 5_000
_L1_LOGISTIC_TOLERANCE = 1e-3  # Looser than the default, at which its solvers are slow.

# The default ridge penalty grows with the rows up to a limit, so that a small table is not shrunk to its mean.
_ROWS_PER_RIDGE_PENALTY = 100
_MAX_RIDGE_PENALTY = 30

# A network sees about this many rows in all: few rows need many epochs to take as many steps.
_NETWORK_ROWS_SEEN = 150_000
_MIN_EPOCHS = 8
_MAX_EPOCHS = 600
_FULL_PENALTY_ROWS = 2_000  # With fewer rows, a network's penalty shrinks in step.


class Layer(NamedTuple):
    weights: Array
    """(inputs, outputs)."""
    biases: Array
    """(outputs,)."""


def fit_linear(training: TrainingData, params: Params) -> Fitted:
    if training.classes:
        return _fit_linear_model(training, LogisticRegression(C=np.inf, max_iter=_LOGISTIC_ITERATIONS))
    return _fit_linear_model(training, LinearRegression())


def fit_ridge(training: TrainingData, params: Params) -> Fitted:
    alpha = params["alpha"]
    if alpha == "auto":
        alpha = min(_MAX_RIDGE_PENALTY, len(training) / _ROWS_PER_RIDGE_PENALTY)
    if training.classes:
        return _fit_linear_model(training, LogisticRegression(C=1 / alpha, max_iter=_LOGISTIC_ITERATIONS))
    return _fit_linear_model(training, Ridge(alpha))


def fit_lasso(training: TrainingData, params: Params) -> Fitted:
    if not training.classes:
        return _fit_linear_model(training, Lasso(params["alpha"], precompute=True, max_iter=_LASSO_ITERATIONS))
    # The lasso's alpha is set against the mean loss, and a logistic regression's C against the summed loss.
    summed_penalty = params["alpha"] * min(len(training), MAX_ROWS)
    estimator = LogisticRegression(
        C=1 / summed_penalty,
        l1_ratio=1,
        solver="liblinear" if training.classes == 2 else "saga",
        tol=_L1_LOGISTIC_TOLERANCE,
        random_state=training.seed,
    )
    with LIBLINEAR_LOCK:
        return _fit_linear_model(training, estimator)


def fit_naive_bayes(training: TrainingData, params: Params) -> Fitted:
    """A missing field simply adds no evidence, so this needs no masked copies."""
    inputs = binned_inputs(training)
    bayes = MultinomialNB(alpha=params["alpha"])
    for start in range(0, len(training), MAX_ROWS):
        chunk = slice(start, start + MAX_ROWS)
        bayes.partial_fit(inputs.of(training.rows[chunk]), training.target[chunk], np.arange(training.classes))
    layer = output_layer(Layer(bayes.feature_log_prob_.T, bayes.class_log_prior_), training)
    return Fitted(as_dense(training, inputs, [layer]))


def fit_network(training: TrainingData, params: Params) -> Fitted:
    sample, diagnostics = augmented_sample(training)
    inputs = scaled_inputs(sample)
    epochs = params["max_iter"]
    if epochs == "auto":
        epochs = int(np.clip(_NETWORK_ROWS_SEEN / len(sample), _MIN_EPOCHS, _MAX_EPOCHS))
    network_type = MLPClassifier if training.classes else MLPRegressor
    network = network_type(
        hidden_layer_sizes=[params["width"]] * params["layers"],
        alpha=params["alpha"] * min(1, len(sample) / _FULL_PENALTY_ROWS),
        max_iter=epochs,
        n_iter_no_change=epochs,  # Never stops early.
        random_state=training.seed,
    )
    network.fit(inputs.of(sample.rows), TargetScaler.fit(sample).transform(sample))
    layers = [Layer(weights, biases) for weights, biases in zip(network.coefs_, network.intercepts_, strict=True)]
    layers[-1] = output_layer(layers[-1], sample)
    return Fitted(as_dense(training, inputs, layers), diagnostics)


def fit_mean(training: TrainingData, params: Params) -> Fitted:
    return _fit_constant(training, np.mean)


def fit_median(training: TrainingData, params: Params) -> Fitted:
    return _fit_constant(training, np.median)


def augmented_sample(training: TrainingData, max_rows: int = MAX_ROWS) -> tuple[TrainingData, Diagnostics]:
    """At most so many rows with their masked copies, and a note for the user if some were left out."""
    notes = []
    if len(training) > max_rows:
        notes.append(f"Fitted on a sample of {max_rows:,} of the {len(training):,} rows: more would take too long.")
    return training.sample(max_rows).with_partial_copies(), Diagnostics(notes=notes)


def output_layer(fitted: Layer, training: TrainingData) -> Layer:
    """A library's last layer, which was fitted to the standardised target of `training`, in the target's own units."""
    scaler = TargetScaler.fit(training)
    weights = fitted.weights.reshape(len(fitted.weights), -1) * scaler.unit
    biases = np.atleast_1d(fitted.biases) * scaler.unit + scaler.centre
    if training.classes and len(biases) == 1:
        # Two classes come as one margin, and are stored as (0, margin).
        return Layer(np.pad(weights, ((0, 0), (1, 0))), np.append(0, biases))
    return Layer(np.ascontiguousarray(weights, float), biases.astype(float))


def as_dense(training: TrainingData, inputs: Inputs, layers: Sequence[Layer]) -> Dense:
    return Dense(
        link="softmax" if training.classes else "identity",
        inputs=inputs,
        weights=tuple(layer.weights for layer in layers),
        biases=tuple(layer.biases for layer in layers),
    )


def _fit_linear_model(training: TrainingData, estimator: BaseEstimator) -> Fitted:
    sample, diagnostics = augmented_sample(training)
    inputs = scaled_inputs(sample)
    target = TargetScaler.fit(sample).transform(sample)
    estimator.fit(inputs.of(sample.rows), target, with_mean_one(sample.weights()))
    layer = output_layer(Layer(estimator.coef_.T, estimator.intercept_), sample)
    return Fitted(as_dense(training, inputs, [layer]), diagnostics)


def _fit_constant(training: TrainingData, average: Callable[[Array], float]) -> Fitted:
    """Always the average in the user's units; or for classes their shares, so that the commonest is the label."""
    if training.classes:
        shares = np.bincount(training.target.astype(int)) / len(training)
        biases = np.log(shares)
    elif training.log:
        biases = np.log([average(np.exp(training.target))])
    else:
        biases = np.array([average(training.target)])
    layer = Layer(np.empty((0, len(biases))), biases)
    return Fitted(as_dense(training, no_inputs(training), [layer]))
