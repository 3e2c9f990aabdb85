"""From the panel of dated prices to the stored curves: a set for each fold of hosts, and one for all other hosts."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import EFFECTS, ERROR_LEVELS, EVENT, Curves, Seasons, mix_effects
from pricetree_models.evaluate.paired import margin_of_mean
from pricetree_models.fit.seasons.choose_landmarks import choose_landmarks, kernel_among
from pricetree_models.fit.seasons.decomposition import decompose, interpolated, smoothed
from pricetree_models.fit.seasons.events import fixed_days
from pricetree_models.fit.seasons.panel import Panel, daily_means
from pricetree_models.fit.seasons.shared_curves import RawCurves, fit_mean_curve, fit_shared_curves, whitening_of
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.progress import Progress

_STEP = "Fitting the seasons"
_SCRAPE_REACH_DAYS = 50  # Files that are a quarter apart still show the season between them.
_NEEDED_SHARE_OF_MARGIN = 0.5  # About one standard error.
_MIN_HOSTS_BY_HOME = 20  # With fewer, the curves would fit each host, and leave no errors to measure.

_FULL_SLOPE = 0.8  # Curves that lack a fold are noisier than the final ones, and so have a lower slope.
_TINY = 1e-9
_EVENT_SPREAD = 0.7  # How far hosts differ on an event, over its size.
_FEW_HOSTS = 1.5  # The quantiles of n hosts lie too close together, by about this over n.
_MIN_HOSTS_BY_DAY = 5
_HALF_TRUSTED_WEIGHT = 10  # Quantiles take more hosts than a mean does.
_SAME_PRICE = 1e-4  # In log price.


def fit_seasons(plan: CrossValidationPlan, panel: Panel, progress: Progress) -> Seasons:
    landmarks = choose_landmarks(plan.dataset, panel, plan.seed)
    similarities = landmarks.similarities(plan.dataset.batch.values[panel.rows])
    whitening = whitening_of(kernel_among(landmarks))
    set_count = len(plan.fold_numbers) + 1  # No listing is in the last fold.

    by_home = []
    market_wide = []
    for fold in range(set_count):
        progress(_STEP, fold, set_count)
        listings = panel.folds != fold
        training = panel.take(listings)
        by_home.append(fit_shared_curves(training, similarities[listings], whitening))
        market_wide.append(fit_mean_curve(training, len(landmarks)))
    chosen = by_home if _unseen_hosts_gain(panel, similarities, by_home, market_wide) else market_wide

    by_fold = []
    for fold, raw in enumerate(chosen):
        listings = panel.folds != fold
        by_fold.append(_finish(raw, panel.take(listings), similarities[listings]))
    progress(_STEP, set_count, set_count)

    priced = np.asarray(panel.weights.any(axis=0))
    if not panel.nightly:
        priced = maximum_filter1d(priced, size=2 * _SCRAPE_REACH_DAYS + 1, mode="wrap")
    fixed = fixed_days(by_fold[-1].effects[0, EVENT], panel.first_day)
    return Seasons(panel.first_day, priced, fixed, panel.nightly, landmarks, tuple(by_fold))


def _unseen_hosts_gain(
    panel: Panel, similarities: Array, by_home: list[RawCurves], market_wide: list[RawCurves]
) -> bool:
    """Whether curves that differ from home to home beat one curve, by more than noise."""
    if len(np.unique(panel.hosts)) < _MIN_HOSTS_BY_HOME:
        return False
    gains = _held_out_errors(panel, similarities, market_wide) - _held_out_errors(panel, similarities, by_home)
    return bool(gains.mean() > _NEEDED_SHARE_OF_MARGIN * margin_of_mean(gains, panel.hosts))


def _held_out_errors(panel: Panel, similarities: Array, by_fold: list[RawCurves]) -> Array:
    """(listings,): each one's weighted sum of squared errors."""
    errors = np.zeros(len(panel.rows))
    for fold, raw in enumerate(by_fold):
        listings = panel.folds == fold
        residuals = panel.clipped[listings] - raw.estimates(similarities[listings])
        errors[listings] = (panel.weights[listings] * residuals**2).sum(axis=1)
    return errors


def _finish(raw: RawCurves, panel: Panel, similarities: Array) -> Curves:
    """Splits the curves into their effects, and measures their errors. Both are checked on the panel's own folds."""
    effects = decompose(raw.curves, panel.weights.sum(axis=0), panel.nightly)
    folds, fold_of_listing = np.unique(panel.folds, return_inverse=True)
    of_all = _mean_effects(panel, panel.weights)
    are_used = [(panel.folds != fold) | (len(folds) == 1) for fold in folds]  # A lone fold cannot be held out.
    held_out = np.array([_mean_effects(panel, panel.weights * is_used[:, None]) for is_used in are_used])
    kept = _kept_shares(panel, held_out, fold_of_listing)[:, None]
    effects = (kept * effects).astype(np.float32)

    estimates = mix_effects(effects, raw.loadings, raw.mean_mix, similarities).sum(axis=1)
    estimates += (kept * (held_out - of_all)).sum(axis=1, dtype=np.float32)[fold_of_listing]
    errors = _error_quantiles(panel, estimates, effects[0, EVENT])
    return Curves(effects, raw.loadings, raw.mean_mix, errors, _unchanged_shares(panel))


def _mean_effects(panel: Panel, weights: Array) -> Array:
    """(EFFECTS, days), of the mean curve under these weights."""
    return np.asarray(decompose(daily_means(panel.clipped, weights)[None], weights.sum(axis=0), panel.nightly)[0])


def _kept_shares(panel: Panel, held_out_effects: Array, fold_of_listing: Array) -> Array:
    """(EFFECTS,): how much of each to keep, by its slope on hosts that it was fitted without.

    `held_out_effects` is (folds, EFFECTS, days).
    """
    is_in_fold = fold_of_listing == np.arange(len(held_out_effects))[:, None]
    weights = is_in_fold @ panel.weights  # (folds, days)
    sums = is_in_fold @ (panel.weights * panel.clipped)
    gram = np.einsum("fed,fd,fgd->eg", held_out_effects, weights, held_out_effects)
    products = np.einsum("fed,fd->e", held_out_effects, sums)
    slopes = np.linalg.solve(gram + _TINY * np.eye(len(EFFECTS)), products + _TINY)
    return np.asarray((slopes / _FULL_SLOPE).clip(0, 1))


def _error_quantiles(panel: Panel, estimates: Array, events: Array) -> Array:
    """How far single nights stray from their curves, date by date, since hosts disagree most at the peaks.

    (ERROR_LEVELS, days). `estimates` is (listings, days), as the panel's ratios are.
    """
    support = panel.weights.sum(axis=0)
    days = support > 0
    residuals = np.nan_to_num(panel.ratios - estimates)
    quantiles = np.zeros((len(ERROR_LEVELS), len(support)))
    quantiles[:, days] = np.quantile(
        residuals[:, days], ERROR_LEVELS, axis=0, weights=panel.weights[:, days], method="inverted_cdf"
    )
    # An event's days lean on the ordinary ones around only for their shape, not for their size.
    sizes = np.hypot(np.average(np.abs(residuals), weights=panel.weights) + _SAME_PRICE, _EVENT_SPREAD * events)
    usual_hosts = np.average(support, weights=support)
    by_day = (1 + _FEW_HOSTS / usual_hosts) * _pooled(quantiles / sizes, support)
    # Among one host's bookings a date has a price or two, and so no quantiles of its own.
    overall = np.quantile(residuals / sizes, ERROR_LEVELS, weights=panel.weights, method="inverted_cdf")[:, None]
    trust = min(usual_hosts / _MIN_HOSTS_BY_DAY, 1) ** 2
    return np.asarray(sizes * (trust * by_day + (1 - trust) * overall), np.float32)


def _unchanged_shares(panel: Panel) -> Array:
    """(days,): the share of listings that ask just their typical price."""
    shares = daily_means(np.abs(panel.ratios) < _SAME_PRICE, panel.weights)
    return np.asarray(_pooled(shares[None], panel.weights.sum(axis=0))[0])


def _pooled(curves: Array, support: Array) -> Array:
    """(curves, days). A day with few hosts leans on the days around it."""
    filled = interpolated(curves, support > 0)
    trust = support / (support + _HALF_TRUSTED_WEIGHT)
    return np.asarray(trust * filled + (1 - trust) * smoothed(filled, trust), np.float32)
