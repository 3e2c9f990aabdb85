"""One robust ridge regression over all fields, cross-fitted: solved without each fold of hosts, and with all."""

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.fit.weights import huber_weights

PENALTY = 4.5
INTERCEPT_SCALE = 3.0  # A wide prior: the intercept is hardly shrunk.
_REWEIGHTINGS = 4  # Iteratively reweighted least squares, towards the pseudo-Huber loss.
_STEPS = 20  # Of conjugate gradients. Each reweighting starts where the last one stopped.
_TINY = 1e-20


def fit_ridge(
    blocks: list[sparse.csr_array], target: Array, weights: Array, folds: Array, fold_count: int
) -> list[Array]:
    """For each block of inputs, its coefficients as (inputs, sets). Set k never saw fold k; the last saw every row."""
    constant = sparse.csr_array(np.full((len(target), 1), INTERCEPT_SCALE, np.float32))
    design = sparse.hstack([*blocks, constant], "csr", np.float32)
    target = target[:, None].astype(np.float32)
    is_held_out = folds[:, None] == np.arange(fold_count + 1)
    weights = np.where(is_held_out, 0, weights[:, None]).astype(np.float32)  # (rows, sets)

    coefficients = np.zeros((design.shape[1], fold_count + 1), np.float32)
    _descend(design, target, weights, coefficients)
    for _ in range(_REWEIGHTINGS - 1):
        residuals = target - design @ coefficients
        _descend(design, target, weights * huber_weights(residuals), coefficients)

    block_ends = np.cumsum([block.shape[1] for block in blocks])
    *by_block, _intercept = np.split(coefficients, block_ends)
    return by_block


def _descend(design: sparse.csr_array, target: Array, weights: Array, coefficients: Array) -> None:
    """Improves `coefficients` in place, by conjugate gradients on the weighted normal equations.

    All sets take their steps together. scikit-learn would pass over the design once for each.
    """
    residuals = target - design @ coefficients
    descent = design.T @ (weights * residuals) - PENALTY * coefficients  # The negative gradient.
    direction = descent
    square_norm = (descent**2).sum(axis=0)
    for _ in range(_STEPS):
        hessian_product = design.T @ (weights * (design @ direction)) + PENALTY * direction
        curvature = (direction * hessian_product).sum(axis=0)
        step = square_norm / (curvature + _TINY)
        coefficients += step * direction
        descent = descent - step * hessian_product
        previous_norm = square_norm
        square_norm = (descent**2).sum(axis=0)
        direction = descent + square_norm / (previous_norm + _TINY) * direction
