"""Gathers what the importances route, the report and drift need later."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.drift import profiles
from pricetree_models.evaluate.metrics import Outcomes, constants
from pricetree_models.fit.reports import importances, market
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.held_out import Fold
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.forms.predictor import Predictor
from pricetree_models.forms.trees import Trees
from pricetree_models.schema.task import Task
from pricetree_models.store.insights import Importance, Insights, Method
from pricetree_models.store.version import SurrogateTree

_FIT_BINS = 28


def gather_insights(
    plan: CrossValidationPlan,
    fold_data: FoldData,
    predictor: Predictor,
    readable: dict[Task, SurrogateTree],
    folds: list[Fold],
    outcomes: Outcomes,
    background: Array,
    private: bool,
) -> Insights:
    training, masker = fold_data.training, fold_data.training.masker
    rises = np.array([[fold.shuffled.get(group, np.zeros(2)) for group in masker.groups] for fold in folds])
    ranked: dict[Task, dict[Method, list[Importance]]] = {}
    samples: dict[Task, tuple[Array, Array]] = {}
    for task, summary in readable.items():
        model = predictor.behind(task)
        if predictor.own(task):
            samples[task] = importances.shap_sample(model, training, background)
        else:
            rows, parts = samples["price"]
            samples[task] = rows, importances.through_range(predictor, rows, parts)
        rise = rises[:, :, int(task == "category")]
        ranked[task] = {
            "shap": importances.ranked(masker.groups, np.abs(samples[task][1]).mean(axis=0)),
            "gain": importances.ranked(
                masker.groups, importances.gains(model if isinstance(model, Trees) else summary.tree, masker)
            ),
            "permutation": importances.ranked(masker.groups, rise.mean(axis=0), rise.std(axis=0)),
        }
    cells, cell_degrees = market.map_cells(plan, outcomes.scored.estimates) if predictor.price else ([], (0, 0))
    edges, counts = _fit_grid(outcomes, private) if predictor.price else ([], [])
    return Insights(
        importances=ranked,
        effects=importances.effects(training, *samples["price"]) if predictor.price else [],
        baselines=tuple(constants(plan.target, plan.values[plan.fitting(None)])),
        profiles=profiles(plan.dataset, fold_data.features(plan.dataset.schema)),
        cells=cells,
        cell_degrees=cell_degrees,
        fit_edges=edges,
        fit_counts=counts,
    )


def _fit_grid(outcomes: Outcomes, private: bool) -> tuple[list[float], list[list[int]]]:
    """The outer squares also hold whatever lies beyond them."""
    target = outcomes.target
    actual, estimates = target.to_scale(outcomes.actual), target.to_scale(outcomes.scored.estimates)
    low, high = np.quantile(actual, [0.005, 0.995])
    margin = 0.04 * (high - low) or 1
    edges = np.linspace(low - margin, high + margin, _FIT_BINS + 1)
    counts = np.histogram2d(actual.clip(edges[0], edges[-1]), estimates.clip(edges[0], edges[-1]), edges)[0].astype(int)
    return target.from_scale(edges).tolist(), (counts * (counts >= market.LEAST_IN_CELL * private)).tolist()
