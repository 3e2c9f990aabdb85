"""The default model: `intercept + ADDITIVE_SHARE * the fields' effects + gradient-boosted trees`.

A few thousand prices are too few for trees to find smooth patterns in. So the trees are also distilled from a
smooth teacher (Hinton et al., 2015): beside the real prices they learn its estimates for many made-up rows.
"""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.boosting import boost, fit_xgboost, monotone_constraints
from pricetree_models.fit.algorithms.distillation import distillation_set
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import widen
from pricetree_models.fit.weights import huber_weights, unit_of

ADDITIVE_SHARE = 0.6  # Of the effects, taken as they are. The trees learn the rest, and where it does not hold.
MOST_ROUNDS = 1_000
_LEAST_ROUNDS = 200
_ROWS_PER_ROUND = 2
_LEAST_COLUMNS_PER_SPLIT = 4
_LEAF_WEIGHT = 5
_LEAST_LEAVES = 20  # A small table gets a lower bound on a leaf's weight, so that it can have this many.
_SETTINGS: Params = {"lambda": 10, "colsample_bynode": 0.3, "max_bin": 48, "base_score": 0}


def fit_auto(training: TrainingData, params: Params) -> Fitted:
    if training.classes:
        return fit_xgboost(training, params)
    effect_columns = training.where(lambda column: column.kind == "effect")
    tree_columns = training.where(lambda column: not column.redundant)
    unit = unit_of(training.target, training.policy)
    intercept = np.median(training.target - np.nansum(training.rows[:, effect_columns], axis=1))
    centred = replace(training, target=(training.target - intercept) / unit)
    examples = distillation_set(centred, effect_columns, tree_columns, unit)

    def pseudo_huber(estimates: Array, _: object) -> tuple[Array, Array]:
        """Gradients and Hessians. The true Hessian nears 0 for a large error; a constant one keeps steps small."""
        errors = estimates - examples.target
        return examples.weights * errors * huber_weights(errors), examples.weights

    rounds, settings = _boosting_settings(training, params, tree_columns)
    trees = boost(examples.rows, rounds, settings, pseudo_huber, base_margin=ADDITIVE_SHARE * examples.effect_sums)
    trees = widen(trees, tree_columns, len(training.columns))
    trees.weights[effect_columns] = ADDITIVE_SHARE
    in_target_units = (trees.value * unit).astype(np.float32)
    return Fitted(replace(trees, value=in_target_units, intercept=np.array([intercept], float)))


def _boosting_settings(training: TrainingData, params: Params, tree_columns: Array) -> tuple[int, Params]:
    settings = _SETTINGS | params
    settings["seed"] = training.seed
    settings["monotone_constraints"] = monotone_constraints(training, tree_columns)
    least_column_share = min(1, _LEAST_COLUMNS_PER_SPLIT / len(tree_columns))
    settings["colsample_bynode"] = max(settings["colsample_bynode"], least_column_share)
    if settings["min_child_weight"] == "auto":
        settings["min_child_weight"] = min(_LEAF_WEIGHT, len(training) / _LEAST_LEAVES)
    rounds = settings.pop("n_estimators")
    if rounds == "auto":
        rounds = min(MOST_ROUNDS, _LEAST_ROUNDS + len(training) // _ROWS_PER_ROUND)
    return rounds, settings
