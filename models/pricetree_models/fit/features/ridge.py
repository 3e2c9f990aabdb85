"""A robust ridge regression with lower bounds, solved for several weightings of the rows at once."""

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.fit.weights import huber_weights

PENALTY = 4.5
INTERCEPT_SCALE = 10.0  # A wide prior: an intercept is hardly shrunk.
_REWEIGHTINGS = 4  # Iteratively reweighted least squares, towards the pseudo-Huber loss.
_STEPS = 15  # Of conjugate gradients. Each reweighting starts where the last one stopped.
_TINY = 1e-20


def cross_fitting_weights(weights: Array, folds: Array, fold_count: int) -> Array:
    """(rows, sets): set k gives no weight to fold k, and the last set has every row."""
    is_held_out = folds[:, None] == np.arange(fold_count + 1)
    return np.where(is_held_out, 0, weights[:, None])


def fit_ridge(design: sparse.csr_array, target: Array, weights: Array, lowest: Array, effort: int = 1) -> Array:
    """The coefficients, (inputs, sets). `weights` is (rows, sets), and `lowest` (inputs,) bounds each from below.

    `target` is (rows,), or (rows, sets) if each set has its own.
    `effort` multiplies the steps, for a design that is far larger than one market's.
    """
    target = target.reshape(len(target), -1).astype(np.float32)
    weights = weights.astype(np.float32)
    lowest = lowest[:, None].astype(np.float32)
    # Halfway to Jacobi's preconditioner, which converges faster here than either all of it or none.
    preconditioner = 1 / np.sqrt(design.power(2).T @ weights + np.float32(PENALTY))

    coefficients = np.zeros((design.shape[1], weights.shape[1]), np.float32)
    for reweighting in range(effort * _REWEIGHTINGS):
        residuals = target - design @ coefficients
        robust_weights = weights * huber_weights(residuals) if reweighting else weights
        descent = design.T @ (robust_weights * residuals) - PENALTY * coefficients  # The negative gradient.
        # An active-set method: a coefficient that presses against its bound is held there for this round.
        is_free = (coefficients > lowest) | (descent > 0)
        coefficients += _conjugate_gradients(design, robust_weights, descent, np.where(is_free, preconditioner, 0))
        np.maximum(coefficients, lowest, out=coefficients)
    return coefficients


def _conjugate_gradients(design: sparse.csr_array, weights: Array, descent: Array, preconditioner: Array) -> Array:
    """The step towards the weighted least-squares solution, (inputs, sets).

    All sets take their steps together. scikit-learn would pass over the design once for each.
    """
    total = np.zeros_like(descent)
    direction = preconditioner * descent
    square_norm = (descent * direction).sum(axis=0)
    for _ in range(_STEPS):
        hessian_product = design.T @ (weights * (design @ direction)) + PENALTY * direction
        curvature = (direction * hessian_product).sum(axis=0)
        step = square_norm / (curvature + _TINY)
        total += step * direction
        descent = descent - step * hessian_product
        preconditioned = preconditioner * descent
        previous_norm = square_norm
        square_norm = (descent * preconditioned).sum(axis=0)
        direction = preconditioned + square_norm / (previous_norm + _TINY) * direction
    return total
