"""Held-out rows as the kinds of request that a model is evaluated and calibrated on."""

from enum import Enum

import numpy as np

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
        return masker.hide(encoded, _partial_masks(rows, plan, masker))
    if kind is RequestKind.SHORT and masker.short.any():
        return masker.hide(encoded, masker.short)
    return encoded


def _partial_masks(rows: Array, plan: CrossValidationPlan, masker: FeatureMasker) -> Array:
    """(rows, groups). The numbers are drawn for all of the plan's rows, so that a row always hides the same fields."""
    groups = len(masker.groups)
    draws = np.random.default_rng(plan.seed).random((len(plan.values), groups + 2), np.float32)[rows]
    group_draws, short_draws, shown_shares = np.hsplit(draws, [groups, groups + 1])
    return masker.partial(group_draws, shown_shares, short_draws)
