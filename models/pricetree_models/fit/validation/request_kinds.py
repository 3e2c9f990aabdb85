"""Held-out rows as the kinds of request that a model is evaluated and calibrated on."""

from enum import Enum

from pricetree_models.arrays import Array
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.validation.plan import CrossValidationPlan


class RequestKind(Enum):
    FULL = "full request"
    """Every field that the row has."""
    SHORT = "short request"
    """Only the schema's few short fields. Where it has none, the same as the full request."""
    PARTIAL = "partial request"
    """A random share of the fields."""


def as_request(
    kind: RequestKind, encoded: Array, rows: Array, plan: CrossValidationPlan, masker: FeatureMasker
) -> Array:
    """`encoded`, which holds these `rows` of the plan, without the fields that such a request leaves out."""
    if kind is RequestKind.PARTIAL:
        return masker.hide(encoded, masker.at_random(plan.keys[rows], short_share=0))
    if kind is RequestKind.SHORT and masker.short.any():
        return masker.hide(encoded, masker.short)
    return encoded
