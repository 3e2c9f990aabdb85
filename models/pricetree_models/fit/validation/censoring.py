"""A target that piles up on a natural bound, such as a loss that is mostly 0.

Such a value is censored: it stands for a value on the bound or beyond it. The model's output may then pass the bound,
and the answer, which is clipped to it, is exactly 0 wherever 0 is the median.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.dense import Dense
from pricetree_models.estimators.model import Model
from pricetree_models.estimators.trees import Trees
from pricetree_models.schema.target import Target

_MIN_PILED_SHARE = 0.2
_SLOPES = 2.0 ** np.linspace(-3, 2, 16)  # All are positive, so that no effect turns round.
_INTERCEPT_QUANTILES = np.linspace(0.02, 0.98, 49)
_MAX_ROWS = 5_000  # Enough for two parameters.
_TURNBULL_STEPS = 200


class Line(NamedTuple):
    """From a model's output to the median's."""

    slope: float
    intercept: float

    def of(self, outputs: Array) -> Array:
        return self.slope * outputs + self.intercept

    def built_into(self, model: Model) -> Model:
        if isinstance(model, Dense):
            weights = (*model.weights[:-1], self.slope * model.weights[-1])
            return replace(model, weights=weights, biases=(*model.biases[:-1], self.of(model.biases[-1])))
        intercept = self.of(model.intercept)
        if isinstance(model, Trees):
            value = (self.slope * model.value).astype(np.float32)
            return replace(model, value=value, weights=self.slope * model.weights, intercept=intercept)
        return replace(model, values=self.slope * model.values, intercept=intercept)


class Censoring(NamedTuple):
    """The target's limits on the price model's scale. One may be infinite."""

    floor: float
    ceiling: float

    @staticmethod
    def of(target: Target, scaled: Array) -> "Censoring | None":
        """None unless many of the values lie on a bound."""
        floor, ceiling = target.scaled_limits
        if not target.numeric or np.mean((scaled <= floor) | (scaled >= ceiling)) < _MIN_PILED_SHARE:
            return None
        return Censoring(floor, ceiling)

    def median_line(self, outputs: Array, actual: Array) -> Line:
        """Censored least absolute deviations (Powell, 1984). The loss is not convex, so a grid is searched.

        `outputs` is (rows,), from models that never saw those rows.
        """
        sample = np.random.default_rng(0).permutation(len(actual))[:_MAX_ROWS]
        outputs = outputs[sample]
        actual = actual[sample]
        losses = {}
        for slope in _SLOPES.tolist():
            for intercept in np.quantile(actual - slope * outputs, _INTERCEPT_QUANTILES).tolist():
                line = Line(slope, intercept)
                losses[line] = np.abs(line.of(outputs).clip(*self) - actual).mean()
        return min(losses, key=losses.__getitem__)

    def lines_by_fold(self, outputs: Array, actual: Array, folds: Array) -> dict[int, Line]:
        """Each fitted without that fold's rows, so that its error stays honest. A single fold has no others."""
        numbers = np.unique(folds).tolist()
        if len(numbers) == 1:
            return {numbers[0]: self.median_line(outputs, actual)}
        return {fold: self.median_line(outputs[folds != fold], actual[folds != fold]) for fold in numbers}

    def error_quantiles(self, errors: Array, actual: Array, levels: Array) -> Array:
        """Turnbull's estimate (1976). The error of a row on the floor is only known to be at most what was seen."""
        on_floor = actual <= self.floor
        on_ceiling = actual >= self.ceiling
        # What lies beyond every exact error is put as far out as any was seen, so that it reaches the bound.
        reach = np.abs(errors).max()
        support = np.union1d(errors[~on_floor & ~on_ceiling], [-reach, reach])
        starts = np.where(on_floor, 0, np.searchsorted(support, errors, "left"))
        stops = np.where(on_ceiling, len(support), np.searchsorted(support, errors, "right"))

        masses = np.full(len(support), 1 / len(support))
        for _ in range(_TURNBULL_STEPS):
            # Each row shares its weight among the values that it may have, in proportion to their masses.
            cumulative = np.append(0, masses.cumsum())
            row_weights = 1 / (cumulative[stops] - cumulative[starts])
            rises = np.bincount(starts, row_weights, len(cumulative)) - np.bincount(stops, row_weights, len(cumulative))
            masses *= rises.cumsum()[:-1].clip(min=0) / len(errors)
        return np.asarray(np.quantile(support, levels, weights=masses, method="inverted_cdf"))
