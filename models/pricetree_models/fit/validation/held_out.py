"""Every row's prediction by the fold that never saw it, calibrated into ranges."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.metrics import Outcomes, constants
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.reports import importances
from pricetree_models.fit.validation.calibrate import MOST_ROWS, fit_ranges
from pricetree_models.fit.validation.folds import VIEWS, FoldData, Learned, as_view
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.forms.predictor import Predictor
from pricetree_models.forms.ranges import COVERAGE, Ranges
from pricetree_models.forms.scored import Scored
from pricetree_models.schema.task import Task


@dataclass(frozen=True)
class Fold:
    rows: Array
    predictions: dict[Task, Array]
    """Views by rows by outputs."""
    shuffled: dict[str, Array]
    """By field: the rise in the price's error, and in the share of wrong categories."""


def try_fold(plan: CrossValidationPlan, fold: int, specs: dict[Task, EstimatorSpec], private: bool) -> Fold:
    fold_data = FoldData.build(plan, fold, private)
    models = {task: fold_data.fit(task, spec) for task, spec in specs.items()}
    rows = np.flatnonzero(plan.folds == fold)
    encoded, masker = fold_data.encoder.encode(plan.dataset.batch.take(rows)), fold_data.training.masker
    shown = [as_view(view, plan, masker, rows, encoded) for view in VIEWS]
    some = np.random.default_rng(plan.seed).permutation(len(rows))[: importances.SHUFFLED_ROWS]
    return Fold(
        rows,
        {task: np.stack([model.predict(view) for view in shown]) for task, model in models.items()},
        importances.shuffled(lambda mixed: _errors(plan, models, mixed, rows[some]), encoded[some], masker, plan.seed),
    )


def _errors(plan: CrossValidationPlan, models: dict[Task, Learned], encoded: Array, rows: Array) -> Array:
    centres = models["price"].predict(encoded)[:, 0] if "price" in models else plan.scaled[rows]
    if "category" in models:
        labels = models["category"].predict(encoded).argmax(axis=1)
    else:
        labels = plan.target.classes(plan.target.from_scale(centres))
    return np.array([np.abs(centres - plan.scaled[rows]).mean(), (labels != plan.classes[rows]).mean()])


class HeldOut:
    def __init__(self, plan: CrossValidationPlan, final: FoldData, folds: list[Fold]) -> None:
        self._plan, self._masker = plan, final.training.masker
        order = np.argsort(np.concatenate([fold.rows for fold in folds]))
        self._predictions = {
            task: np.hstack([fold.predictions[task] for fold in folds])[:, order] for task in folds[0].predictions
        }
        # The final encoder leaves each training host out, so its rows are like those of a request.
        self._rows = final.encoder.encode(plan.dataset.batch)
        self._constants = np.array([constants(plan.target, plan.values[plan.fitting(at)]) for at in range(len(folds))])
        self.ranges: Ranges | None = None
        self._fold_ranges: dict[int, Ranges] = {}
        if plan.target.numeric:
            some = np.sort(np.random.default_rng(plan.seed).permutation(len(self._rows))[:MOST_ROWS])
            self.ranges, self._fold_ranges = fit_ranges(
                [as_view(view, plan, self._masker, some, self._rows[some]) for view in VIEWS],
                self._predictions["price"][:, some],
                plan.scaled[some],
                plan.hosts[some],
                plan.folds[some],
                final.encoder.columns,
                plan.seed,
            )

    def outcomes(self, predictor: Predictor, view: int, coverage: float = COVERAGE) -> Outcomes:
        plan, tables, places = self._plan, [], []
        for fold in range(len(self._constants)):
            rows = np.flatnonzero(plan.folds == fold)
            centres, probabilities = (
                self._predictions[task][view, rows] if task in self._predictions else None
                for task in ("price", "category")
            )
            encoded = as_view(view, plan, self._masker, rows, self._rows[rows])
            ranged = replace(predictor, ranges=self._fold_ranges.get(fold, self.ranges))
            tables.append(ranged.finish(encoded, centres, probabilities, coverage))
            places.append(rows)
        table = Scored.concatenate(tables).take(np.argsort(np.concatenate(places)))
        return Outcomes(plan.target, plan.values, table, self._constants[plan.folds])
