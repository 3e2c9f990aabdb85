"""Makes SHAP values add up to the rounded answer, after checking that rounding is all that keeps them from it."""

import math

from pricetree_models.arrays import Array
from pricetree_models.estimators.scored import PROBABILITY_DECIMALS
from pricetree_models.explain.shap.attribution import Attribution
from pricetree_models.kernels import kernel
from pricetree_models.schema.target import MAX_LOG_PRICE, Target


class UnsoundAttribution(ArithmeticError):
    """SHAP values do not add up to the model's output. The fault is in Pricetree, never in the request."""


def check_estimate(attribution: Attribution, estimate: float, target: Target) -> None:
    """`attribution` is on the price model's scale, and `estimate` in the target's units."""
    shift, _ = _sum_and_size(attribution.parts)
    total = target.limited(attribution.baseline + shift)
    rounding = 10.0**-target.decimals
    lowest = estimate - rounding
    highest = estimate + rounding
    if target.log:
        lowest = math.log(lowest) if lowest > rounding / 2 else -math.inf
        highest = math.log(highest)
    _check(total, lowest, highest, attribution.tolerance)


def slope_within_limits(attribution: Attribution, target: Target) -> float:
    """What to multiply the parts by, where the target's limits hold the estimate back. Otherwise it is 1."""
    shift, size = _sum_and_size(attribution.parts)
    output = attribution.baseline + shift
    slope = 1.0
    if shift != 0 and target.limited(output) != output:
        slope = (target.limited(output) - target.limited(attribution.baseline)) / shift
    # Absurd inputs to a linear model give parts that cancel, though each one's factor would overflow.
    if target.log and slope * size > MAX_LOG_PRICE:
        slope = MAX_LOG_PRICE / size
    return slope


def check_probability(attribution: Attribution, probability: float) -> None:
    total = attribution.baseline + float(attribution.parts.sum())
    rounding = 10.0**-PROBABILITY_DECIMALS
    _check(total, probability - rounding, probability + rounding, attribution.tolerance)


@kernel
def share_remainder(parts: Array, slope: float, total: float) -> bool:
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


def _check(total: float, lowest: float, highest: float, tolerance: float) -> None:
    if not lowest - tolerance <= total <= highest + tolerance:
        raise UnsoundAttribution(
            f"The contributions add up to {total:.9g}, but the model's output is between {lowest:.9g} and "
            f"{highest:.9g}, give or take {tolerance:.2g}. This is a fault in Pricetree. Predictions are not affected."
        )
