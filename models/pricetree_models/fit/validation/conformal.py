"""Conformal calibration: ranges from the errors that the folds' models made on hosts that they never saw.

A small boosted model learns the spread, which is how large a row's error tends to be. The quantiles of error over
spread then make a normalised conformal predictive distribution (Papadopoulos et al., 2008; Vovk et al., 2017).
"""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.estimators.ranges import Ranges, spread_inputs
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.boosting import boost
from pricetree_models.fit.algorithms.training_data import Params
from pricetree_models.fit.algorithms.tree_conversion import widen
from pricetree_models.fit.algorithms.tree_editing import as_one_model, stack
from pricetree_models.fit.validation.censoring import Censoring
from pricetree_models.fit.weights import host_weights, with_mean_one

_QUANTILES_PER_SIDE = 500
_MAX_BORROWED_HOSTS = 40
_ENOUGH_HOSTS = 150  # A market borrows fewer as it has more, and from here on none.

# The size of an error is mostly noise, so the spread model is shallow and strongly regularised.
_ROUNDS = 100
_SETTINGS: Params = {
    "objective": "reg:gamma",
    "max_depth": 3,
    "eta": 0.06,
    "subsample": 0.7,
    "colsample_bynode": 0.5,
    "lambda": 20,
    "min_child_weight": 40,
}
_MIN_ERROR_SHARE = 0.02  # As a share of the mean error. The gamma loss needs positive labels.
_MAX_ERROR_QUANTILE = 0.97  # Larger errors are clipped, so that a few wild prices do not set the spread.
# A perfect fit still needs a positive spread: at least this share of the largest target, and never 0.
_MIN_RELATIVE_SPREAD = 1e-9
_MIN_SPREAD = 1e-300
# No error is known beyond the market, so this is a rule: 1.6 times as wide at 5 km, and 3 times at 30.
_REMOTENESS_WEIGHT = 0.4
# The highest estimates err more than the spread model finds, since few rows tell it so. That shows only over many
# markets together, so it is a rule too: within the top tenth, 3% wider each time the rows above get half as many.
_TOP_SHARE = 0.1
_RARITY_WEIGHT = 0.04
_RARITY_SETTINGS: Params = {"max_depth": 3, "eta": 1, "lambda": 0, "max_bin": 256, "base_score": 0}


@dataclass(frozen=True)
class CalibrationSet:
    """Rows with their out-of-fold estimates, on the price model's scale."""

    requests: list[Array]
    """The same rows with different fields masked. Each is (rows, columns)."""
    estimates: list[Array]
    """For each of `requests`, (rows, 1)."""
    actual: Array
    """(rows,), as are `hosts` and `folds`."""
    hosts: Array
    folds: Array
    columns: tuple[Column, ...]
    censoring: Censoring | None


@dataclass(frozen=True)
class FittedRanges:
    final: Ranges
    by_fold: dict[int, Ranges]
    """Ranges that were fitted without that fold's errors, to measure coverage on it."""

    def keeping_hosts_out(self, fold_count: int) -> Ranges:
        """The final ranges with each fold's spread model, so that a host's own error does not widen its range."""
        # A fold that has no row in the calibration set was not seen by the final spread model either.
        spreads = [self.by_fold.get(fold, self.final).spread for fold in range(fold_count)]
        return replace(self.final, spread=as_one_model([*spreads, self.final.spread]))


def with_borrowed_hosts(data: CalibrationSet, errors: Array) -> CalibrationSet:
    """For a market with too few hosts to calibrate on, adds hosts whose errors are those of other small markets.

    `errors` is (requests, quantiles). Each added host has a row of this market, and one of those quantiles.
    """
    own_hosts = len(np.unique(data.hosts))
    count = round(_MAX_BORROWED_HOSTS * (1 - own_hosts / _ENOUGH_HOSTS))
    if count <= 0 or not errors.size:
        return data
    rows = np.random.default_rng(0).choice(len(data.actual), count)
    places = ((np.arange(count) + 0.5) / count * errors.shape[1]).astype(int)
    # An added host's price is its row's first estimate plus the error. Its other estimates follow from their errors.
    actual = data.estimates[0][rows, 0] + errors[0, places]
    estimates = [(actual - quantiles[places])[:, None] for quantiles in errors]
    return CalibrationSet(
        requests=[np.vstack([request, request[rows]]) for request in data.requests],
        estimates=[np.vstack(pair) for pair in zip(data.estimates, estimates, strict=True)],
        actual=np.append(data.actual, actual),
        hosts=np.append(data.hosts, data.hosts.max() + 1 + np.arange(count)),
        folds=np.append(data.folds, np.arange(count) % (data.folds.max() + 1)),
        columns=data.columns,
        censoring=data.censoring,
    )


def fit_ranges(data: CalibrationSet, seed: int) -> FittedRanges:
    # From here on, each row stands once for each of its requests.
    pairs = list(zip(data.requests, data.estimates, strict=True))
    inputs = np.vstack([spread_inputs(request, estimates) for request, estimates in pairs])
    errors = np.concatenate([data.actual - estimates[:, 0] for estimates in data.estimates])
    weights = np.tile(with_mean_one(host_weights(data.hosts)), len(pairs))
    folds = np.tile(data.folds, len(pairs))
    actual = np.tile(data.actual, len(pairs))

    sizes = np.abs(errors)
    typical_size = max(sizes.mean(), _MIN_RELATIVE_SPREAD * np.abs(data.actual).max(), _MIN_SPREAD)

    at_the_top = _wider_at_the_top(data.estimates[0], len(data.columns), inputs.shape[1])

    def fit_spread(rows: Array) -> Trees:
        trees = _fit_spread(inputs[rows], sizes[rows], weights[rows], typical_size, data.columns, seed)
        return stack([(trees, 0), (at_the_top, 0)], trees.intercept, trees.weights)

    # Each error is divided by a spread that was fitted without it, as a new request's will be.
    spread_without = {int(fold): fit_spread(folds != fold) for fold in np.unique(folds)}
    normalised = np.empty(len(errors))
    for fold, spread in spread_without.items():
        held_out = folds == fold
        log_spreads = spread.raw(inputs[held_out])[:, 0]
        normalised[held_out] = errors[held_out] / np.exp(log_spreads)

    def quantiles(rows: Array) -> Array:
        if data.censoring:
            return _censored_quantiles(normalised[rows], actual[rows], data.censoring)
        return _quantiles(normalised[rows])

    host_count = len(np.unique(data.hosts))
    all_rows = np.arange(len(errors))
    final = Ranges(fit_spread(all_rows), quantiles(all_rows), host_count)
    by_fold = {fold: Ranges(spread, quantiles(folds != fold), host_count) for fold, spread in spread_without.items()}
    return FittedRanges(final, by_fold)


def _fit_spread(
    inputs: Array, sizes: Array, weights: Array, typical_size: float, columns: tuple[Column, ...], seed: int
) -> Trees:
    """Trees from `spread_inputs` to the logarithm of the error's expected size."""
    constraints = _monotone_constraints(columns)
    used = np.array(list(constraints))
    settings = _SETTINGS | {"monotone_constraints": tuple(constraints.values()), "seed": seed}

    smallest = _MIN_ERROR_SHARE * typical_size
    largest = max(np.quantile(sizes, _MAX_ERROR_QUANTILE), smallest)
    labels = sizes.clip(smallest, largest) / typical_size
    trees = boost(inputs[:, used], _ROUNDS, settings, label=labels, weight=weights)

    trees = replace(trees, intercept=trees.intercept + np.log(typical_size))
    trees = widen(trees, used, inputs.shape[1])
    remoteness_columns = [index for index, column in enumerate(columns) if column.remoteness]
    trees.weights[remoteness_columns] = _REMOTENESS_WEIGHT
    return trees


def _wider_at_the_top(estimates: Array, column: int, column_count: int) -> Trees:
    """One tree over the `spread_inputs`, of which it reads the estimate's `column`. `estimates` is (rows, 1)."""
    ascending = np.sort(estimates[:, 0])
    share_as_high = 1 - ascending.searchsorted(estimates[:, 0]) / len(ascending)
    widening = _RARITY_WEIGHT * np.log(_TOP_SHARE / share_as_high).clip(min=0)
    tree = boost(estimates.astype(np.float32), 1, _RARITY_SETTINGS, label=widening)
    return widen(tree, np.array([column]), column_count)


def _monotone_constraints(columns: tuple[Column, ...]) -> dict[int, int]:
    """For each input that the spread model reads. A thinner area and more missing columns never narrow the range.

    It reads no field whose effect is a bounded sum, or a host could widen the range by typing, and escape a verdict.
    """
    bounded = {column.field for column in columns if column.additive}
    constraints = {
        index: int(column.thinness)
        for index, column in enumerate(columns)
        if not column.redundant and column.field not in bounded
    }
    estimate = len(columns)
    missing_count = estimate + 1
    return constraints | {estimate: 0, missing_count: 1}


def _quantiles(errors: Array) -> Array:
    """Each side on its own, so that the estimate is the median and lies inside every range."""
    levels = np.linspace(0, 1, _QUANTILES_PER_SIDE + 1)
    below = np.quantile(np.append(errors[errors < 0], 0), levels)
    above = np.quantile(np.append(errors[errors > 0], 0), levels)
    return np.concatenate([below, above[1:]])  # Both hold the 0.


def _censored_quantiles(errors: Array, actual: Array, censoring: Censoring) -> Array:
    """The sides need not hold as many errors each. A quantile on the wrong side of the estimate is moved onto it."""
    quantiles = censoring.error_quantiles(errors, actual, np.linspace(0, 1, 2 * _QUANTILES_PER_SIDE + 1))
    below = quantiles[:_QUANTILES_PER_SIDE].clip(max=0)
    above = quantiles[-_QUANTILES_PER_SIDE:].clip(min=0)
    return np.concatenate([below, [0], above])
