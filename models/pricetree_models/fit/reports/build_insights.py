"""The stored insights: what the importances route, the report and drift need later."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.baselines import BaselineAnswers
from pricetree_models.evaluate.drift import profiles
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.fit.algorithms.decision_tree import MIN_PRIVATE_ROWS
from pricetree_models.fit.features.bases import Basis
from pricetree_models.fit.reports.importances import field_effects, rank_fields, shap_samples
from pricetree_models.fit.reports.price_map import NO_MAP, named_places, price_map
from pricetree_models.fit.validation.cross_validation import Fits
from pricetree_models.fit.validation.out_of_fold import Calibrated
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.amenities import AMENITIES
from pricetree_models.schema.fields import Task
from pricetree_models.store.insights import MIN_AMENITY_SHARE, Effect, Insights
from pricetree_models.store.version import SurrogateTree

_HISTOGRAM_BINS = 28
_HISTOGRAM_QUANTILES = (0.005, 0.995)  # A few wild prices must not squeeze the rest into one square.
_HISTOGRAM_MARGIN = 0.04  # Of that range, on each side.

# So many of the highest estimates are unusual. The lowest are not: they are plain rooms, which are much alike.
_UNUSUAL_SHARE = 0.02
_MIN_UNUSUAL_ROWS = 10

_STEPS = (1.0, 0.5, 0.25, 0.1, 0.05, 0.01, 0.001)
# A value may miss its multiple as a float32 does, but never by a visible share of the step.
_RELATIVE_ROUNDING = 2e-7
_MAX_SHARE_OF_STEP = 1e-3


def build_insights(
    plan: CrossValidationPlan,
    fits: Fits,
    calibrated: Calibrated,
    surrogates: dict[Task, SurrogateTree],
    background: Array,
) -> Insights:
    predictor = calibrated.predictor
    training = fits.final_data.training
    shap = shap_samples(predictor, training, background)
    importances = {
        task: rank_fields(task, predictor.behind(task), surrogate.tree, shap[task], fits)
        for task, surrogate in surrogates.items()
    }

    effects: list[Effect] = []
    cells = NO_MAP
    fit_edges: list[float] = []
    fit_counts: list[list[int]] = []
    max_usual_estimate = None
    if plan.target.numeric:
        outcomes = calibrated.full_outcomes
        effects = field_effects(training, shap["price"])
        cells = price_map(plan, outcomes.scored.estimates)
        fit_edges, fit_counts = _actual_against_estimate(outcomes, training.private)
        max_usual_estimate = _max_usual(outcomes.scored.estimates)

    features = fits.final_data.features(plan.dataset.schema, local_only=True)
    has_amenities = AMENITIES in features and plan.dataset.schema.by_name[AMENITIES].kind == "tags"
    return Insights(
        importances=importances,
        effects=effects,
        baselines=BaselineAnswers.fit(plan.target, plan.values[plan.training_rows(None)]),
        profiles=profiles(plan.dataset, features),
        cells=cells.cells,
        cell_degrees=cells.cell_degrees,
        fit_edges=fit_edges,
        fit_counts=fit_counts,
        places=named_places(plan.dataset),
        steps=_value_steps(plan.dataset),
        typical=_typical_numbers(plan.dataset, features),
        max_usual_estimate=max_usual_estimate,
        amenity_shares=_common_tags(plan.design.bases[AMENITIES]) if has_amenities else {},
    )


def _typical_numbers(dataset: Dataset, features: list[str]) -> dict[str, float]:
    """Medians, but means for a home's size. Where most homes have one bedroom, one is still below the baseline."""
    typical = {}
    for field in map(dataset.schema.by_name.__getitem__, features):
        if field.kind == "number" and not field.role:
            values = dataset.values(field.name)
            is_size = dataset.schema.policy.groups.get(field.name) == "size"
            given = values[~np.isnan(values)]
            typical[field.name] = round(given.mean(), 1) if is_size else np.quantile(given, 0.5, method="lower")
    return typical


def _max_usual(estimates: Array) -> float:
    unusual_share = max(_UNUSUAL_SHARE, _MIN_UNUSUAL_ROWS / len(estimates))
    return float(np.quantile(estimates, max(1 - unusual_share, 0)))


def _common_tags(basis: Basis) -> dict[str, float]:
    shares = zip(basis.codes.tolist(), basis.means.tolist(), strict=True)
    return {basis.names[code]: share for code, share in shares if share >= MIN_AMENITY_SHARE}


def _actual_against_estimate(outcomes: Outcomes, private: bool) -> tuple[list[float], list[list[int]]]:
    """A two-way histogram: its edges, and its counts. The outer squares also hold whatever lies beyond them."""
    target = outcomes.target
    actual = target.to_scale(outcomes.actual)
    estimates = target.to_scale(outcomes.scored.estimates)
    low, high = np.quantile(actual, _HISTOGRAM_QUANTILES)
    margin = _HISTOGRAM_MARGIN * (high - low) or 1
    edges = np.linspace(low - margin, high + margin, _HISTOGRAM_BINS + 1)
    counts, _, _ = np.histogram2d(actual.clip(edges[0], edges[-1]), estimates.clip(edges[0], edges[-1]), edges)
    if private:
        counts[counts < MIN_PRIVATE_ROWS] = 0
    return target.from_scale(edges).tolist(), counts.astype(int).tolist()


def _value_steps(dataset: Dataset) -> dict[str, float | None]:
    """The steps in which values come, so that a rule can name values that a row can have.

    For each number that need not be whole: the widest step that fits all its values, if any does.
    """
    steps = {}
    for field in dataset.schema.fields:
        if field.kind != "number" or field.whole or field.role:
            continue
        values = dataset.values(field.name)
        distinct = np.unique(values[~np.isnan(values)])
        quantity = dataset.schema.policy.quantities.get(field.name)
        widest = quantity.step if quantity and quantity.step else _STEPS[0]
        steps[field.name] = next((step for step in _STEPS if step <= widest and _fits(step, distinct)), None)
    return steps


def _fits(step: float, values: Array) -> bool:
    misses = np.abs(np.rint(values / step) * step - values)
    return bool((misses <= np.minimum(_RELATIVE_ROUNDING * np.abs(values), _MAX_SHARE_OF_STEP * step)).all())
