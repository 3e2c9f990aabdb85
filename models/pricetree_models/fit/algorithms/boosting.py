"""Plain gradient boosting, by XGBoost (Chen and Guestrin, 2016)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xgboost as xgb

from pricetree_models.arrays import Array
from pricetree_models.estimators.trees import LEAF, Trees
from pricetree_models.fit.algorithms.preprocessing import TargetScaler
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import from_xgboost, rescale, widen
from pricetree_models.fit.weights import with_mean_one

Objective = Callable[[Array, xgb.DMatrix], tuple[Array, Array]]
"""From the current estimates to each row's gradient and Hessian."""

# One thread: folds already run side by side, and a fit then does not depend on the machine's cores.
_DEFAULTS: Params = {"max_bin": 64, "nthread": 1, "verbosity": 0}

_ROUNDS = 300
_ROUNDS_FOR_MANY_CLASSES = 100  # Each round grows one tree for each class.
_FEW_CLASSES = 3

_LEAF_ROWS = 5  # The minimum weight of a leaf, counted in rows.
_MAX_LEAVES = 200  # A small table gets lighter leaves, so that it could still fill this many.
_LOGISTIC_HESSIAN = 0.25  # XGBoost weighs a leaf by its Hessians, and a row's is at most this in a classification.


def fit_xgboost(training: TrainingData, params: Params) -> Fitted:
    used = training.model_inputs()
    augmented = training.with_partial_copies()
    # XGBoost's thresholds on gain are absolute, so a target in very small units would not be split.
    scaler = TargetScaler.fit(training)
    trees = boost(
        augmented.rows[:, used],
        _rounds(training, params),
        _settings(training, params, used),
        label=scaler.transform(augmented),
        weight=with_mean_one(augmented.weights()),
    )
    intercept = trees.intercept * scaler.unit + scaler.centre
    trees = replace(rescale(trees, scaler.unit), intercept=intercept)
    return Fitted(widen(trees, used, len(training.columns)))


def boost(rows: Array, rounds: int, settings: Params, loss: Objective | None = None, **data: Array) -> Trees:
    """Trees over `rows`, `(rows, columns)`. `data` is XGBoost's `label`, `weight` or `base_margin`, each `(rows,)`."""
    settings = _DEFAULTS | settings
    matrix = xgb.QuantileDMatrix(rows, max_bin=settings["max_bin"], nthread=1, **data)
    booster = xgb.train(settings, matrix, rounds, obj=loss)
    return _with_default_directions(from_xgboost(booster), rows)


def monotone_constraints(training: TrainingData, used: Array) -> tuple[int, ...]:
    return tuple(training.columns[index].direction for index in used)


def _with_default_directions(trees: Trees, rows: Array) -> Trees:
    """For a column that was never missing, XGBoost sends a missing value either way. Send it to the larger side."""
    never_missing = np.count_nonzero(np.isnan(rows), axis=0) == 0  # (columns,)
    arbitrary = (trees.column != LEAF) & never_missing[trees.column]  # (nodes,)
    left_is_larger = trees.cover[trees.left] >= trees.cover[trees.left + 1]
    return replace(trees, missing_left=np.where(arbitrary, left_is_larger, trees.missing_left))


def _rounds(training: TrainingData, params: Params) -> int:
    if params["n_estimators"] != "auto":
        return int(params["n_estimators"])
    return _ROUNDS if training.classes <= _FEW_CLASSES else _ROUNDS_FOR_MANY_CLASSES


def _settings(training: TrainingData, params: Params, used: Array) -> Params:
    settings = params | {"seed": training.seed}
    del settings["n_estimators"]
    if settings["min_child_weight"] == "auto":
        leaf_rows = min(_LEAF_ROWS, len(training) / _MAX_LEAVES)
        settings["min_child_weight"] = leaf_rows * _LOGISTIC_HESSIAN if training.classes else leaf_rows
    if training.classes > 2:
        return settings | {"objective": "multi:softprob", "num_class": training.classes}
    objective = "binary:logistic" if training.classes else "reg:squarederror"
    return settings | {"objective": objective, "monotone_constraints": monotone_constraints(training, used)}
