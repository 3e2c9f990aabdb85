"""Trees that make up for one missing field from the others, such as for the bedrooms from the number of guests.

Boosting leaves this half learnt, since few of its rows lack any one field. A request without an important field
would then be priced too low on average, and most of all for large homes.
"""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.boosting import boost, monotone_constraints
from pricetree_models.fit.algorithms.training_data import Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import rescale, widen
from pricetree_models.fit.algorithms.tree_editing import where_missing
from pricetree_models.fit.weights import with_mean_one

_MOST_FIELDS = 10
_MOST_ROWS = 3_000
_LEAST_SHIFT = 0.005  # Of the mean log price. A field whose absence moves it less needs no tree.
_SETTINGS: Params = {"max_depth": 4, "learning_rate": 1, "min_child_weight": 10, "base_score": 0}


def imputation_trees(model: Trees, training: TrainingData, inputs: Array, unit: float) -> list[Trees]:
    """For each field that needs it, one tree over `inputs` that adds what `model` loses without that field."""
    training = training.sample(_MOST_ROWS)
    masker = training.masker
    whole = model.raw(training.rows)[:, 0]
    settings = _SETTINGS | {"monotone_constraints": monotone_constraints(training, inputs)}
    trees = []
    for group, gate in _important_groups(training, inputs):
        rows = masker.hide(training.rows, np.arange(len(masker.groups)) != group)
        lost = whole - model.raw(rows)[:, 0]
        # Weighted by price, the mean of what the logarithm loses is what the mean price loses.
        weights = with_mean_one(np.exp(whole - lost / 2)) if training.log else np.ones(len(rows))
        if abs(np.average(lost, weights=weights)) < _LEAST_SHIFT * unit:
            continue
        if not masker.short[group]:
            # Short requests lack this field too, and boosting has seen enough of those.
            rows = np.concatenate([rows, masker.hide(rows, masker.short)])
            lost = np.concatenate([lost, np.zeros_like(lost)])
            weights = np.tile(weights, 2)
        tree = boost(rows[:, inputs], 1, settings, label=lost / unit, weight=weights)
        tree = rescale(tree, unit)
        trees.append(where_missing(widen(tree, inputs, len(training.columns)), gate))
    return trees


def _important_groups(training: TrainingData, inputs: Array) -> list[tuple[int, int]]:
    """Each with the column that is missing where it needs making up for."""
    owner = training.masker.owner
    gates = {int(group): int(training.masker.firsts[group]) for group in owner[inputs]}
    # A list has a count only if it is whole. So a short list is made up for too, and naming a tag never costs.
    counts = training.where(lambda column: column.kind == "count" and column.local)
    gates |= {int(owner[column]): int(column) for column in counts}
    spreads = training.effect_spreads()
    return sorted(gates.items(), key=lambda gate: -spreads[gate[0]])[:_MOST_FIELDS]
