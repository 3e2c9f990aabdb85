"""The market's mean curve and a few shared ones, by reduced-rank ridge regression (Mukherjee and Zhu, 2011).

The inputs are kernel features of the listings, and the outputs are all of their days at once.
"""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import mix_curves
from pricetree_models.fit.seasons.panel import Panel, daily_means

_SHARED_CURVES = 5
_PENALTY = 2.0
_ROUNDS = 3  # Of filling in the missing nights. Unseen hosts gain nothing from more.
_MIN_EIGENVALUE = 0.01  # Below this, a direction only tells near copies of a landmark apart.


class RawCurves(NamedTuple):
    """Before they are split into season, weekday and event."""

    curves: Array
    """(1 + shared curves, days): the mean comes first."""
    loadings: Array
    """(landmarks, shared curves)."""
    mean_mix: Array
    """(shared curves,): `similarities @ loadings` for the market's average listing, which has just the mean curve."""

    def estimates(self, similarities: Array) -> Array:
        """From (listings, landmarks) to (listings, days)."""
        return mix_curves(self.curves, self.loadings, self.mean_mix, similarities)


def fit_mean_curve(panel: Panel, landmark_count: int) -> RawCurves:
    """One curve for every listing."""
    mean = daily_means(panel.clipped, panel.weights)
    return RawCurves(mean[None], np.zeros((landmark_count, 0), np.float32), np.zeros(0, np.float32))


def fit_shared_curves(panel: Panel, similarities: Array, whitening: Array) -> RawCurves:
    """`similarities` is (listings, landmarks)."""
    weights = panel.weights
    listing_weights = weights.max(axis=1)
    mean_similarities = np.average(similarities, axis=0, weights=listing_weights)
    features = (similarities - mean_similarities) @ whitening  # (listings, features)
    gram = (features.T * listing_weights) @ features
    inverse = np.linalg.inv(gram + _PENALTY * np.eye(len(gram))).astype(np.float32)

    # Each day has its own listings, and so its own ridge. One solve for complete days, repeated, approaches them all.
    deviations = panel.clipped - daily_means(panel.clipped, weights)
    coefficients = np.zeros((len(gram), deviations.shape[1]), np.float32)  # (features, days)
    for _ in range(_ROUNDS):
        residuals = weights * (deviations - features @ coefficients)
        coefficients += inverse @ (features.T @ residuals - _PENALTY * coefficients)

    _, directions = np.linalg.eigh(coefficients.T @ gram @ coefficients)
    shared = directions[:, -_SHARED_CURVES:].T  # (shared curves, days)
    mixing = coefficients @ shared.T
    mean = daily_means(panel.clipped - features @ mixing @ shared, weights)
    loadings = whitening @ mixing
    return RawCurves(np.vstack([mean, shared]), loadings, mean_similarities @ loadings)


def whitening_of(kernel: Array) -> Array:
    """(landmarks, features): turns similarities into features whose products are the kernel's values.

    `kernel` is (landmarks, landmarks).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(kernel)
    kept = eigenvalues > _MIN_EIGENVALUE
    return np.asarray(eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]), np.float32)
