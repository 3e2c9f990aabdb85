"""One robust ridge over all fields, solved once for each fold of hosts and once for all of them."""

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.encode.hosts import FOLDS
from pricetree_models.fit.weights import huber_weights

PENALTY = 4.5
_REWEIGHTINGS, _STEPS = 4, 20


def fit_ridge(blocks: list[sparse.csr_array], target: Array, weights: Array, folds: Array) -> list[Array]:
    """For each block, its inputs by FOLDS + 1 sets of weights. Set k never saw fold k; the last saw every row."""
    constant = sparse.csr_array(np.full((len(target), 1), 3, np.float32))
    design = sparse.hstack([*blocks, constant], "csr", np.float32)
    weights = ((folds[:, None] != np.arange(FOLDS + 1)) * weights[:, None]).astype(np.float32)
    target = target[:, None].astype(np.float32)
    coefficients = np.zeros((design.shape[1], FOLDS + 1), np.float32)
    for round_ in range(_REWEIGHTINGS):
        errors = target - design @ coefficients
        weight = weights * huber_weights(errors) if round_ else weights
        # Conjugate gradients, for all sets at once: scikit-learn would pass over the design once for each.
        slope = design.T @ (weight * errors) - PENALTY * coefficients
        direction, size = slope, (slope**2).sum(axis=0)
        for _ in range(_STEPS):
            bent = design.T @ (weight * (design @ direction)) + PENALTY * direction
            step = size / ((direction * bent).sum(axis=0) + 1e-20)
            coefficients += step * direction
            slope = slope - step * bent
            size, before = (slope**2).sum(axis=0), size
            direction = slope + size / (before + 1e-20) * direction
    return np.split(coefficients, np.cumsum([block.shape[1] for block in blocks]))[:-1]
