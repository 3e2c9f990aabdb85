"""Gathers what the importances route, the report and drift need later."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.drift import profiles
from pricetree_models.evaluate.metrics import Outcomes, constants
from pricetree_models.fit import importances, market
from pricetree_models.fit.folds import Stage
from pricetree_models.fit.held_out import Fold
from pricetree_models.fit.study import Study
from pricetree_models.score.predictor import Predictor
from pricetree_models.score.ranges import ESTIMATE
from pricetree_models.score.trees import Trees
from pricetree_models.store.card import Side
from pricetree_models.store.insights import Importance, Insights, Method
from pricetree_models.store.version import Readable

_FIT_BINS = 28


def gather_insights(
    study: Study,
    stage: Stage,
    predictor: Predictor,
    readable: dict[Side, Readable],
    folds: list[Fold],
    outcomes: Outcomes,
    background: Array,
    private: bool,
) -> Insights:
    training, hider = stage.training, stage.training.hider
    rises = np.array([[fold.shuffled.get(group, np.zeros(2)) for group in hider.groups] for fold in folds])
    ranked: dict[Side, dict[Method, list[Importance]]] = {}
    samples: dict[Side, tuple[Array, Array]] = {}
    for side, summary in readable.items():
        model = predictor.behind(side)
        if predictor.own(side):
            samples[side] = importances.shap_sample(model, training, background)
        else:
            rows, parts = samples["price"]
            samples[side] = rows, importances.through_range(predictor, rows, parts)
        rise = rises[:, :, int(side == "category")]
        ranked[side] = {
            "shap": importances.ranked(hider.groups, np.abs(samples[side][1]).mean(axis=0)),
            "gain": importances.ranked(
                hider.groups, importances.gains(model if isinstance(model, Trees) else summary.tree, hider)
            ),
            "permutation": importances.ranked(hider.groups, rise.mean(axis=0), rise.std(axis=0)),
        }
    cells, cell_degrees = market.map_cells(study, outcomes.table[:, ESTIMATE])
    edges, counts = _fit_grid(outcomes, private) if predictor.price else ([], [])
    return Insights(
        importances=ranked,
        effects=importances.effects(training, *samples["price"]) if predictor.price else [],
        baselines=tuple(constants(study.target, study.values[study.fitting(None)])),
        profiles=profiles(study.dataset, stage.features(study.dataset.schema)),
        cells=cells,
        cell_degrees=cell_degrees,
        fit_edges=edges,
        fit_counts=counts,
    )


def _fit_grid(outcomes: Outcomes, private: bool) -> tuple[list[float], list[list[int]]]:
    """The outer squares also hold whatever lies beyond them."""
    target = outcomes.target
    actual, estimates = target.to_scale(outcomes.actual), target.to_scale(outcomes.table[:, ESTIMATE])
    low, high = np.quantile(actual, [0.005, 0.995])
    margin = 0.04 * (high - low) or 1
    edges = np.linspace(low - margin, high + margin, _FIT_BINS + 1)
    counts = np.histogram2d(actual.clip(edges[0], edges[-1]), estimates.clip(edges[0], edges[-1]), edges)[0].astype(int)
    return target.from_scale(edges).tolist(), (counts * (counts >= market.LEAST_IN_CELL * private)).tolist()
