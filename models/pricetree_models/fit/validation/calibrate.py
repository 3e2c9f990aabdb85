"""Ranges, from the errors that the fold models made on hosts that they never saw."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.fit.algorithms.boosting import boost
from pricetree_models.fit.algorithms.tree_conversion import widen
from pricetree_models.fit.weights import host_weights
from pricetree_models.forms.ranges import Ranges, spread_inputs
from pricetree_models.forms.trees import Trees

MOST_ROWS = 12_000
_HALF = 500  # Quantiles stored on each side of the estimate.
_ROUNDS = 100
_REMOTE = 0.4  # No error is known beyond the market, so this is a rule: 1.6 times as wide at 5 km, and 3 times at 30.
_SETTINGS = {
    "objective": "reg:gamma",
    "max_depth": 3,
    "eta": 0.06,
    "subsample": 0.7,
    "colsample_bynode": 0.5,
    "lambda": 20,
}


def fit_ranges(
    views: list[Array],
    centres: Array,
    actual: Array,
    hosts: Array,
    folds: Array,
    columns: tuple[Column, ...],
    seed: int,
) -> tuple[Ranges, dict[int, Ranges]]:
    """The final ranges, and for each fold ranges that learned nothing from its rows.

    `views` are the same rows with different fields hidden, and `centres` their out-of-fold estimates.
    """
    inputs = np.vstack([spread_inputs(rows, centre) for rows, centre in zip(views, centres, strict=True)])
    misses = (actual - centres[:, :, 0]).ravel()
    weights = host_weights(hosts)
    weights, folds = np.tile(weights / weights.mean(), len(views)), np.tile(folds, len(views))
    used = np.append(np.flatnonzero([not column.redundant for column in columns]), [len(columns), len(columns) + 1])
    # Fewer fields and a thinner area never narrow the range.
    wider = (*(int(columns[at].thinness) for at in used[:-2]), 0, 1)
    settings = _SETTINGS | {"monotone_constraints": wider, "min_child_weight": 40, "seed": seed}
    sizes = np.abs(misses)
    typical = max(sizes.mean(), 1e-9 * np.abs(actual).max(), 1e-300)

    def fit(rows: Array) -> Trees:
        labels = sizes[rows].clip(0.02 * typical, max(np.quantile(sizes[rows], 0.97), 0.02 * typical)) / typical
        spread = boost(inputs[rows][:, used], _ROUNDS, settings, label=labels, weight=weights[rows])
        spread = widen(replace(spread, intercept=spread.intercept + np.log(typical)), used, len(columns) + 2)
        spread.weights[[at for at, column in enumerate(columns) if column.remoteness]] = _REMOTE
        return spread

    spreads = {int(fold): fit(folds != fold) for fold in np.unique(folds)}
    errors = np.empty(len(misses))
    for fold, spread in spreads.items():
        errors[folds == fold] = misses[folds == fold] / np.exp(spread.raw(inputs[folds == fold])[:, 0])
    count = len(np.unique(hosts))
    final = Ranges(fit(np.ones(len(folds), bool)), _quantiles(errors), count)
    return final, {fold: Ranges(spread, _quantiles(errors[folds != fold]), count) for fold, spread in spreads.items()}


def _quantiles(errors: Array) -> Array:
    """Each side on its own, so that the estimate is the median and lies inside every range."""
    levels = np.linspace(0, 1, _HALF + 1)
    below, above = (np.quantile(np.append(side, 0), levels) for side in (errors[errors < 0], errors[errors > 0]))
    return np.concatenate([below, above[1:]])
