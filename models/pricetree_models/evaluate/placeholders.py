"""Prices that hosts enter to block a listing, such as 50,000 a night, and that nobody is meant to pay."""

import math

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.policy import Policy

# A placeholder also lies this many median deviations out, so that a market with a wide spread keeps its real prices.
_PLACEHOLDER_DEVIATIONS = 7


def are_ordinary(log_prices: Array, policy: Policy) -> Array:
    """(rows,): whether each price is no placeholder, judged among these prices alone."""
    if policy.placeholder_ratio is None:
        return np.ones(len(log_prices), bool)
    deviations = np.abs(log_prices - np.median(log_prices))
    limit = max(math.log(policy.placeholder_ratio), _PLACEHOLDER_DEVIATIONS * np.median(deviations))
    return np.asarray(deviations <= limit)
