"""Fits a version whose answers must not give its training prices away.

A training listing gets one estimate with its ids, from a model that never saw it, and another without. The second is
drawn towards the listing's price, so their difference points at that price, however small it is. No penalty ends
that. Noise on the prices does, since no model can give away more than it was shown.
"""

import hashlib

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hosts import FOLD
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.validation.cross_validation import Fits, cross_validate
from pricetree_models.fit.validation.folds import Noise
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.request_kinds import RequestKind
from pricetree_models.progress import Progress
from pricetree_models.schema.fields import Task

_MIN_ERROR_KEPT = 0.8  # The manual promises 0.75. The rest is for guesses that also use the ranges.
_NOISE_LEVELS = (1.0, 1.5, 2.25, 3.5)  # Standard deviations, in units of the mean error on unseen hosts.
_DISTRUST = 0.2  # The penalties grow by this times the square of the level.
_EXPONENTS = np.linspace(-10, 10, 201)
_MAX_TRIED_ROWS = 10_000


def cross_validate_privately(
    plan: CrossValidationPlan, specs: dict[Task, EstimatorSpec], progress: Progress, jobs: int
) -> Fits:
    """With the least noise at which the best guess of a training price keeps most of an unseen listing's error."""
    fits = cross_validate(plan, specs, progress, jobs, private=True)
    if "price" not in specs or specs["price"].is_baseline:
        return fits
    usual_error = _unseen_error(plan, fits, plan.training_rows(None))
    draws = _secret_draws(plan.values)
    for level in _NOISE_LEVELS:
        if _keeps_prices_private(plan, fits):
            break
        noise = Noise(level * usual_error * draws, trust=1 / (1 + _DISTRUST * level**2))
        fits = cross_validate(plan, specs, progress, jobs, private=True, noise=noise)
    return fits


def _secret_draws(prices: Array) -> Array:
    """Seeded by the prices, which a version does not hold.

    So nobody can take the noise off again, and training the same file twice gives no second draw to average with.
    """
    digest = hashlib.sha256(prices.tobytes()).digest()
    return np.random.default_rng(int.from_bytes(digest)).standard_normal(len(prices))


def _keeps_prices_private(plan: CrossValidationPlan, fits: Fits) -> bool:
    """Tries every guess on the line through a listing's two estimates, as if the guesser knew how far to go."""
    rows = np.random.default_rng(plan.seed).permutation(plan.training_rows(None))[:_MAX_TRIED_ROWS]
    actual = plan.scaled[rows]
    with_ids, without_ids = _estimates(plan, fits, rows)
    guesses = with_ids + _EXPONENTS[:, None] * (without_ids - with_ids)
    min_error = np.abs(guesses - actual).mean(axis=1).min()
    return bool(min_error >= _MIN_ERROR_KEPT * _unseen_error(plan, fits, rows))


def _unseen_error(plan: CrossValidationPlan, fits: Fits, rows: Array) -> float:
    return float(np.abs(fits.out_of_fold_estimates(RequestKind.FULL)[rows, 0] - plan.scaled[rows]).mean())


def _estimates(plan: CrossValidationPlan, fits: Fits, rows: Array) -> list[Array]:
    """Two of (rows,): as the version would answer with each listing's ids, and without."""
    model = fits.stored_model("price")
    assert model is not None
    encoder = fits.final_data.encoder
    batch = plan.dataset.batch.take(rows)
    recognised = encoder.hosts.recognise(batch.values)
    unknown = encoder.hosts.recognise(np.full_like(batch.values, np.nan))
    estimates = []
    for known in (recognised, unknown):
        encoded = encoder.encode(batch, known)
        outputs = model.raw(encoded, known[:, FOLD].copy()) if isinstance(model, Trees) else model.raw(encoded)
        estimates.append(outputs[:, 0])
    return estimates
