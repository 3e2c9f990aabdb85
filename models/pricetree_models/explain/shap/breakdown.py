"""The step from a baseline to each listing's answer, by encoded column.

SHAP values are made to add up to the rounded answer, after a check that rounding is all that keeps them from it.
"""

import math
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoded
from pricetree_models.estimators.scored import PROBABILITY_DECIMALS, Scored
from pricetree_models.explain.shap.attribution import Attribution, Attributor
from pricetree_models.kernels import kernel
from pricetree_models.schema.fields import Task
from pricetree_models.schema.target import MAX_LOG_PRICE
from pricetree_models.store.version import Version

_FLOAT64_ROUNDING = 1e-9  # As a share of the size of what is summed. It leaves wide room over the type's precision.


class UnsoundAttribution(ArithmeticError):
    """SHAP values do not add up to the model's output. The fault is in Pricetree, never in the request."""


class Breakdown(NamedTuple):
    baseline: float
    result: float
    """The estimate or the probability, as the answer gives it."""
    parts: Array
    """(columns,). They add up to `result - baseline`, or for a multiplicative model to `log(result / baseline)`."""
    slope: float
    """What the model's own SHAP values were multiplied by."""


class Decomposer:
    def __init__(self, version: Version, task: Task) -> None:
        self._predictor = version.predictor
        self._target = version.predictor.target
        self._task = task
        self._attributor = Attributor(version.predictor.behind(task), version.encoder.columns, version.background)
        self.method = self._attributor.method
        self.is_multiplicative = task == "price" and self._target.log
        """A model of the logarithm multiplies its baseline by a factor for each field."""

    def break_down(self, encoded: Encoded, scored: Scored) -> list[Breakdown]:
        """One for each row. Raises UnsoundAttribution."""
        if self._task == "category" and self._predictor.category:
            return self._of_classes(encoded, scored)
        attributions = self._attributor.attribute(encoded.rows, [0] * len(encoded.rows), encoded.folds.tolist())
        if self._task == "price":
            return list(map(self._of_estimate, attributions, scored.estimates.tolist()))
        return self._of_bands(encoded, scored, attributions)

    def _of_estimate(self, attribution: Attribution, estimate: float) -> Breakdown:
        target = self._target
        shift, size = _sum_and_size(attribution.parts)
        output = attribution.baseline + shift
        limited = self._checked_output(attribution, shift, size, estimate)
        slope = 1.0
        if shift != 0 and limited != output:  # The target's limits hold the estimate back.
            slope = (limited - target.limited(attribution.baseline)) / shift
        # Absurd inputs to a linear model give parts that cancel, though each one's factor would overflow.
        if target.log and slope * size > MAX_LOG_PRICE:
            slope = MAX_LOG_PRICE / size
        return self._adding_up(target.estimate(attribution.baseline), estimate, attribution.parts, slope)

    def _of_classes(self, encoded: Encoded, scored: Scored) -> list[Breakdown]:
        """For a category that has a model of its own."""
        attributions = self._attributor.attribute(encoded.rows, scored.labels.tolist(), [None] * len(encoded.rows))
        rounding = 10.0**-PROBABILITY_DECIMALS
        breakdowns = []
        for attribution, probability in zip(attributions, _own_probabilities(scored), strict=True):
            shift, size = _sum_and_size(attribution.parts)
            _check(attribution, size, attribution.baseline + shift, probability - rounding, probability + rounding)
            breakdowns.append(self._adding_up(attribution.baseline, probability, attribution.parts, slope=1.0))
        return breakdowns

    def _of_bands(self, encoded: Encoded, scored: Scored, attributions: list[Attribution]) -> list[Breakdown]:
        """For a category that comes from the estimate: the price's SHAP values, scaled to the band's probability."""
        ranges = self._predictor.ranges
        assert ranges is not None
        shifts = np.empty(len(attributions))
        centres = np.empty((len(attributions), 1))
        for row, attribution in enumerate(attributions):
            shift, size = _sum_and_size(attribution.parts)
            # Checked before the secant, whose slope would bring any parts to the probability.
            self._checked_output(attribution, shift, size, scored.estimates.item(row))
            shifts[row] = shift
            centres[row] = attribution.baseline + shift

        secant = ranges.secant(encoded.rows, centres, shifts, scored.labels, self._target, encoded.folds)
        parts = [attribution.parts for attribution in attributions]
        starts = secant.start.tolist()
        return list(map(self._adding_up, starts, _own_probabilities(scored), parts, secant.slope.tolist()))

    def _checked_output(self, attribution: Attribution, shift: float, size: float, estimate: float) -> float:
        """What the attribution adds up to, within the limits. It must round to `estimate`, in the target's units."""
        target = self._target
        limited = target.limited(attribution.baseline + shift)
        rounding = 10.0**-target.decimals
        lowest = estimate - rounding
        highest = estimate + rounding
        if target.log:
            lowest = math.log(lowest) if lowest > rounding / 2 else -math.inf
            highest = math.log(highest)
        _check(attribution, size, limited, lowest, highest)
        return limited

    def _adding_up(self, baseline: float, result: float, parts: Array, slope: float) -> Breakdown:
        total = math.log(result / baseline) if self.is_multiplicative else result - baseline
        has_parts = _share_remainder(parts, slope, total)
        return Breakdown(baseline if has_parts else result, result, parts, slope)


def _own_probabilities(scored: Scored) -> list[float]:
    """Of each row's label."""
    probabilities: list[float] = scored.probabilities[np.arange(len(scored.labels)), scored.labels].tolist()
    return probabilities


def _check(attribution: Attribution, size: float, total: float, lowest: float, highest: float) -> None:
    tolerance = attribution.tolerance + _FLOAT64_ROUNDING * (abs(attribution.baseline) + size)
    if not lowest - tolerance <= total <= highest + tolerance:
        raise UnsoundAttribution(
            f"The contributions add up to {total:.9g}, but the model's output is between {lowest:.9g} and "
            f"{highest:.9g}, give or take {tolerance:.2g}. This is a fault in Pricetree. Predictions are not affected."
        )


@kernel
def _share_remainder(parts: Array, slope: float, total: float) -> bool:
    """Multiplies `parts` by `slope`, and adjusts each in proportion to its size so that they add up to `total`.

    False if all are then 0, as in a constant model.
    """
    so_far, size = _sum_and_size(parts)
    size *= abs(slope)
    share = (total - slope * so_far) / size if size else 0.0
    for index in range(len(parts)):
        part = slope * parts[index]
        parts[index] = part + share * abs(part)
    return size > 0


@kernel
def _sum_and_size(parts: Array) -> tuple[float, float]:
    """The sums of the parts and of their magnitudes. NumPy takes ten times as long over so few."""
    total = 0.0
    size = 0.0
    for index in range(len(parts)):
        total += parts[index]
        size += abs(parts[index])
    return total, size
