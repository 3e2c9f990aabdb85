"""Makes SHAP values add up to the rounded answer, after checking that rounding is all that keeps them from it."""

import math

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.explain.attribution import Attribution
from pricetree_models.forms.ranges import MAX_LOG_PRICE
from pricetree_models.forms.scored import PROBABILITY_DECIMALS
from pricetree_models.schema.target import Target


class UnsoundAttribution(ArithmeticError):
    """SHAP values do not add up to the model's output. The fault is in Pricetree, never in the request."""


def check_estimate(attribution: Attribution, estimate: float, target: Target) -> None:
    """`attribution` is on the price model's scale, and `estimate` in the target's units."""
    total = attribution.baseline + float(attribution.parts.sum())
    # A whole last decimal and not half of one, since a positive estimate is never rounded down to 0.
    rounding = 10.0**-target.decimals
    lowest = estimate - rounding
    highest = estimate + rounding
    if target.log:
        total = min(total, MAX_LOG_PRICE)
        lowest = math.log(lowest) if lowest > rounding / 2 else -math.inf
        highest = math.log(highest)
    _check(total, lowest, highest, attribution.tolerance)


def check_probability(attribution: Attribution, probability: float) -> None:
    total = attribution.baseline + float(attribution.parts.sum())
    rounding = 10.0**-PROBABILITY_DECIMALS
    _check(total, probability - rounding, probability + rounding, attribution.tolerance)


def share_remainder(parts: Array, total: float) -> Array:
    """`parts`, adjusted to add up to `total`. Each moves in proportion to its size, and not all may be 0."""
    sizes = np.abs(parts)
    remainder = total - parts.sum()
    return np.asarray(parts + remainder / sizes.sum() * sizes)


def _check(total: float, lowest: float, highest: float, tolerance: float) -> None:
    if not lowest - tolerance <= total <= highest + tolerance:
        raise UnsoundAttribution(
            f"The contributions add up to {total:.9g}, but the model's output is between {lowest:.9g} and "
            f"{highest:.9g}, give or take {tolerance:.2g}. This is a fault in Pricetree. Predictions are not affected."
        )
