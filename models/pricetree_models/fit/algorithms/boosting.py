"""Plain gradient boosting, by XGBoost."""

from dataclasses import replace
from typing import Any

import numpy as np
import xgboost as xgb

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import from_xgboost, widen
from pricetree_models.fit.weights import host_weights
from pricetree_models.forms.trees import LEAF, Trees


def boost(rows: Array, rounds: int, settings: Params, loss: Any = None, **data: Array) -> Trees:
    """One thread: folds already run side by side, and a fit then does not depend on the machine's cores."""
    settings = {"max_bin": 64, "nthread": 1, "verbosity": 0} | settings
    matrix = xgb.QuantileDMatrix(rows, max_bin=settings["max_bin"], nthread=1, **data)
    trees = from_xgboost(xgb.train(settings, matrix, rounds, obj=loss))
    # For a column that was never missing, XGBoost's direction is arbitrary. Follow the larger side.
    untaught = (trees.column != LEAF) & (np.isnan(rows).sum(axis=0)[trees.column] == 0)
    larger = trees.cover[trees.left] >= trees.cover[trees.left + 1]
    return replace(trees, missing_left=np.where(untaught, larger, trees.missing_left))


def monotone_constraints(training: TrainingData, used: Array) -> tuple[int, ...]:
    return tuple(int(training.columns[at].rising) for at in used)


def fit_xgboost(training: TrainingData, params: Params) -> Fitted:
    lessons, used = training.with_partial_copies(), training.where(lambda column: not column.redundant)
    settings = {name: value for name, value in params.items() if name != "n_estimators"} | {"seed": training.seed}
    if settings["min_child_weight"] == "auto":
        settings["min_child_weight"] = min(5, len(training) / 200) / (4 if training.classes else 1)
    if training.classes > 2:
        settings |= {"objective": "multi:softprob", "num_class": training.classes}
    else:
        objective = "binary:logistic" if training.classes else "reg:squarederror"
        settings |= {"objective": objective, "monotone_constraints": monotone_constraints(training, used)}
    # XGBoost's thresholds on gain are absolute, so a target in very small units would not be split.
    centre, unit = (0, 1) if training.classes else (training.target.mean(), training.target.std() or 1)
    rounds = params["n_estimators"]
    if rounds == "auto":
        rounds = 300 if training.classes <= 3 else 100
    weights = host_weights(lessons.hosts)
    trees = boost(
        lessons.rows[:, used], rounds, settings, label=(lessons.target - centre) / unit, weight=weights / weights.mean()
    )
    trees = replace(trees, value=(trees.value * unit).astype(np.float32), intercept=trees.intercept * unit + centre)
    return Fitted(widen(trees, used, len(training.columns)))
