"""How far single nights stray from their curves. Each date has its own quantiles: hosts disagree most at the peaks."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import ERROR_LEVELS
from pricetree_models.fit.seasons.decomposition import interpolated, smoothed
from pricetree_models.fit.seasons.panel import Panel, daily_means

_HALF_TRUSTED_WEIGHT = 10  # Quantiles take more hosts than a mean does.
_SAME_PRICE = 1e-4  # In log price.


def error_quantiles(panel: Panel, estimates: Array) -> Array:
    """(ERROR_LEVELS, days). `estimates` is (listings, days), as the panel's ratios are."""
    support = panel.weights.sum(axis=0)
    days = support > 0
    residuals = np.nan_to_num(panel.ratios - estimates)
    quantiles = np.zeros((len(ERROR_LEVELS), len(support)))
    quantiles[:, days] = np.quantile(
        residuals[:, days], ERROR_LEVELS, axis=0, weights=panel.weights[:, days], method="inverted_cdf"
    )
    return _pooled(quantiles, support)


def unchanged_shares(panel: Panel) -> Array:
    """(days,): the share of listings that ask just their typical price."""
    shares = daily_means(np.abs(panel.ratios) < _SAME_PRICE, panel.weights)
    return np.asarray(_pooled(shares[None], panel.weights.sum(axis=0))[0])


def _pooled(curves: Array, support: Array) -> Array:
    """(curves, days). A day with few hosts leans on the days around it."""
    filled = interpolated(curves, support > 0)
    trust = support / (support + _HALF_TRUSTED_WEIGHT)
    return np.asarray(trust * filled + (1 - trust) * smoothed(filled, trust), np.float32)
