"""The errors of prices by date."""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array

_PEAK_SHARE = 0.05
_ROUNDING = 1e-6  # Many prices lie right on a range's end.
_MIN_SHARE_OF_LISTINGS = 0.1  # Of the best supplied day's. A mean over fewer is mostly noise.


class _DailyMeans(NamedTuple):
    days: Array
    means: Array


class NightOutcomes(NamedTuple):
    """Three arrays of (listings, days), on the logarithmic scale."""

    residuals: Array
    """Each night's price less its estimate. NaN where there is no price."""
    below: Array
    """How far the range reaches below the estimate."""
    above: Array

    def on(self, days: Array) -> "NightOutcomes":
        return NightOutcomes(self.residuals[:, days], self.below[:, days], self.above[:, days])

    def rmse(self) -> float:
        return float(np.sqrt(np.nanmean(self.residuals**2, dtype=float)))

    def bias(self) -> float:
        """The estimates' geometric mean over the prices', less 1. It is negative where nights are underpriced."""
        return float(np.expm1(-np.nanmean(self.residuals, dtype=float)))

    def coverage(self) -> float:
        inside = (self.residuals >= -self.below - _ROUNDING) & (self.residuals <= self.above + _ROUNDING)
        return float(np.count_nonzero(inside) / np.count_nonzero(~np.isnan(self.residuals)))

    def index_error(self, folds: Array | None = None) -> float:
        """The standard deviation, over days, of the listings' mean residual: what is left of the market's movement.

        Over all of a cross-validation's listings the folds' errors would cancel, so each fold is taken by itself.
        """
        parts = [self.residuals] if folds is None else [self.residuals[folds == fold] for fold in np.unique(folds)]
        variances = [_daily_means(part).means.var() for part in parts]
        return float(np.sqrt(np.average(variances, weights=list(map(len, parts)))))


def peak_days(ratios: Array) -> Array:
    """The dearest twentieth of the days. `ratios` is (listings, days): log price less the listing's typical one."""
    days, means = _daily_means(ratios)
    return np.asarray(days[means >= np.quantile(means, 1 - _PEAK_SHARE)])


def _daily_means(values: Array) -> _DailyMeans:
    """The days that enough listings have, and the mean on each."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    days = np.flatnonzero(counts >= _MIN_SHARE_OF_LISTINGS * counts.max())
    return _DailyMeans(days, np.nanmean(values[:, days], axis=0, dtype=float))
