"""The default model: `intercept + the fields' effects + the prior's trees + this market's trees`.

The effects come from the encoder, and the prior's trees from other markets. What is fitted here is the last part.
A few thousand prices are too few for trees to find smooth patterns in, so they are distilled from a smooth teacher
(Hinton et al., 2015): beside the real prices they learn its estimates for many made-up rows.
"""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column, with_defaults
from pricetree_models.estimators.trees import SHARED, Trees
from pricetree_models.fit.algorithms.boosting import Objective, boost, fit_xgboost, monotone_constraints
from pricetree_models.fit.algorithms.distillation import Teacher, distillation_set
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import rescale, widen
from pricetree_models.fit.algorithms.tree_editing import covering, stack, where_missing, with_gaps_as_defaults
from pricetree_models.fit.weights import huber_weights, unit_of, with_mean_one

CONSTRAINED_SHARE = 0.7
"""Trees under a monotone constraint can add to a field's slope, and never take from it. So only this share of such
a field's effect is taken as it is, and the trees add the rest where it holds."""

MAX_ROUNDS = 300
_MIN_ROUNDS = 60
_ROWS_PER_ROUND = 12
_MAX_COVER_ROWS = 5_000
_MIN_COLUMNS_PER_SPLIT = 4
_LEAF_WEIGHT = 5
_MIN_LEAVES = 20  # A small table gets a lower bound on a leaf's weight, so that it can have this many.
_SETTINGS: Params = {"lambda": 25, "colsample_bynode": 0.4, "max_bin": 48, "base_score": 0}

_MAX_IMPUTED_FIELDS = 10
_MAX_IMPUTATION_ROWS = 3_000
_MIN_IMPUTED_SHIFT = 0.005  # Of the mean log price. A field whose absence moves it less needs no tree.
_IMPUTATION_SETTINGS: Params = {"max_depth": 4, "learning_rate": 1, "min_child_weight": 10, "base_score": 0}


def fit_auto(training: TrainingData, params: Params) -> Fitted:
    if training.classes:
        return fit_xgboost(training, params)
    unit = unit_of(training.target, training.policy)
    teacher = Teacher(training, unit)
    examples = distillation_set(training, teacher)

    additive_weights = _additive_weights(training.columns)
    base = teacher.intercept + np.nan_to_num(examples.rows) @ additive_weights
    if training.prior_trees:
        base += training.prior_trees.raw(examples.rows)[:, 0]
    remainder = ((examples.target - base) / unit).astype(np.float32)

    def pseudo_huber(estimates: Array, _: object) -> tuple[Array, Array]:
        """Gradients and Hessians. The true Hessian nears 0 for a large error; a constant one keeps steps small."""
        errors = estimates - remainder
        return examples.weights * errors * huber_weights(errors), examples.weights

    inputs = training.where(lambda column: column.local and is_tree_input(column))
    rounds, settings = _boosting_settings(training, params, len(inputs))
    parts = [(_boost_on(training, inputs, examples.rows, unit, rounds, settings, pseudo_huber), 0)]
    if training.prior_trees:
        parts.insert(0, (covering(training.prior_trees, training.sample(_MAX_COVER_ROWS).rows), SHARED))
    intercept = np.array([teacher.intercept])
    if training.policy.partial_requests:
        so_far = stack(parts, intercept, additive_weights[:, None])
        parts += [(tree, 0) for tree in _imputation_trees(so_far, training, inputs, unit)]
    return Fitted(stack(parts, intercept, additive_weights[:, None]))


def is_tree_input(column: Column) -> bool:
    """A label counts by its effect, which each fold has its own of. Its rank is from the prices of all folds."""
    if column.additive or column.kind in ("tag", "count", "label"):
        return False
    return not column.redundant or column.is_label_effect


def _boost_on(
    training: TrainingData,
    inputs: Array,
    rows: Array,
    unit: float,
    rounds: int,
    settings: Params,
    loss: Objective | None = None,
    **data: Array,
) -> Trees:
    """Trees over all columns of the encoded `rows`, in the target's units, that read only the `inputs`."""
    if len(inputs):
        settings = settings | {"monotone_constraints": monotone_constraints(training, inputs)}
        rows = with_defaults(rows, training.columns)[:, inputs]
    else:  # XGBoost needs some column, and nothing can be split by this one.
        inputs = np.zeros(1, int)
        rows = np.zeros((len(rows), 1), np.float32)
    trees = rescale(boost(rows, rounds, settings, loss, **data), unit)
    return with_gaps_as_defaults(widen(trees, inputs, len(training.columns)), training.columns)


def constrained_terms(columns: tuple[Column, ...]) -> set[str]:
    return {column.term for column in columns if column.direction and is_tree_input(column)}


def _additive_weights(columns: tuple[Column, ...]) -> Array:
    """(columns,): what each counts for outside the trees."""
    constrained = constrained_terms(columns)
    weights = np.zeros(len(columns))
    for index, column in enumerate(columns):
        if column.kind == "effect":
            weights[index] = CONSTRAINED_SHARE if column.local and column.term in constrained else 1
    return weights


def _boosting_settings(training: TrainingData, params: Params, input_count: int) -> tuple[int, Params]:
    settings = _SETTINGS | params
    settings["seed"] = training.seed
    min_column_share = _MIN_COLUMNS_PER_SPLIT / max(input_count, _MIN_COLUMNS_PER_SPLIT)
    settings["colsample_bynode"] = max(settings["colsample_bynode"], min_column_share)
    if settings["min_child_weight"] == "auto":
        settings["min_child_weight"] = min(_LEAF_WEIGHT, len(training) / _MIN_LEAVES)
    rounds = settings.pop("n_estimators")
    if rounds == "auto":
        rounds = min(MAX_ROUNDS, _MIN_ROUNDS + len(training) // _ROWS_PER_ROUND)
    return rounds, settings


def _imputation_trees(model: Trees, training: TrainingData, inputs: Array, unit: float) -> list[Trees]:
    """For each field that needs it, one tree over `inputs` that adds what `model` loses without that field.

    It tells the bedrooms from the number of guests, say. Boosting leaves this half learnt, since few of its rows lack
    any one field, so a request without an important one would be priced too low, and most of all for a large home.
    """
    training = training.sample(_MAX_IMPUTATION_ROWS)
    masker = training.masker
    whole = model.raw(training.rows)[:, 0]
    trees = []
    for group, gate in _important_groups(training, inputs):
        rows = masker.hide(training.rows, np.arange(len(masker.groups)) != group)
        lost = whole - model.raw(rows)[:, 0]
        # Weighted by price, the mean of what the logarithm loses is what the mean price loses.
        weights = with_mean_one(np.exp(whole - lost / 2)) if training.log else np.ones(len(rows))
        if abs(np.average(lost, weights=weights)) < _MIN_IMPUTED_SHIFT * unit:
            continue
        if not masker.short[group]:
            # Short requests lack this field too, and boosting has seen enough of those.
            rows = np.concatenate([rows, masker.hide(rows, masker.short)])
            lost = np.concatenate([lost, np.zeros_like(lost)])
            weights = np.tile(weights, 2)
        tree = _boost_on(training, inputs, rows, unit, 1, _IMPUTATION_SETTINGS, label=lost / unit, weight=weights)
        trees.append(where_missing(tree, gate))
    return trees


def _important_groups(training: TrainingData, inputs: Array) -> list[tuple[int, int]]:
    """The groups that matter most, each with the column that is missing where it must be imputed."""
    owner = training.masker.owner
    can_be_missing = [column for column in inputs if training.columns[column].missing_as is None]
    gates = {int(group): int(training.masker.firsts[group]) for group in owner[can_be_missing]}
    spreads = training.effect_spreads()
    return sorted(gates.items(), key=lambda gate: -spreads[gate[0]])[:_MAX_IMPUTED_FIELDS]
