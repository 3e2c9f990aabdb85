"""Fits the final models and every fold's, side by side, and keeps what each fold says of its held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.algorithms.training_data import Fitted
from pricetree_models.fit.parallel import run_in_parallel
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.permutation import permutation_importance
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.request_kinds import RequestKind, as_request
from pricetree_models.progress import Progress
from pricetree_models.schema.task import Task


@dataclass(frozen=True)
class FoldResult:
    """All that is kept of a fold. Its encoder and models are let go."""

    rows: Array
    """The plan's rows that it held out."""
    predictions: dict[Task, dict[RequestKind, Array]]
    """Each is (rows, outputs)."""
    permutation_importance: dict[Task, dict[str, float]]
    """By group of fields."""


@dataclass(frozen=True)
class Fits:
    final_data: FoldData
    final_models: dict[Task, Fitted]
    """Fitted on all rows: the ones that are stored."""
    folds: list[FoldResult]

    def out_of_fold_estimates(self, kind: RequestKind) -> Array:
        """(rows, 1): each row's price on the model's scale, by the fold that held it out."""
        rows = np.concatenate([fold.rows for fold in self.folds])
        predictions = np.concatenate([fold.predictions["price"][kind] for fold in self.folds])
        return np.asarray(predictions[np.argsort(rows)])


class _FinalFit(NamedTuple):
    data: FoldData
    models: dict[Task, Fitted]


def cross_validate(
    plan: CrossValidationPlan, specs: dict[Task, EstimatorSpec], private: bool, progress: Progress, jobs: int
) -> Fits:
    # The final fit takes longest, so it starts first.
    calls: list[Callable[[], _FinalFit | FoldResult]] = [partial(_fit_final, plan, specs, private)]
    calls += [partial(_fit_fold, plan, fold, specs, private) for fold in plan.fold_numbers]
    results = run_in_parallel(calls, jobs, "Fitting the model and its folds", progress)
    final = next(result for result in results if isinstance(result, _FinalFit))
    folds = [result for result in results if isinstance(result, FoldResult)]
    return Fits(final.data, final.models, folds)


def _fit_final(plan: CrossValidationPlan, specs: dict[Task, EstimatorSpec], private: bool) -> _FinalFit:
    data = FoldData.build(plan, None, private)
    return _FinalFit(data, {task: data.fit(task, spec).fitted for task, spec in specs.items()})


def _fit_fold(plan: CrossValidationPlan, fold: int, specs: dict[Task, EstimatorSpec], private: bool) -> FoldResult:
    data = FoldData.build(plan, fold, private)
    models = {task: data.fit(task, spec) for task, spec in specs.items()}
    masker = data.training.masker
    rows = plan.held_out_rows(fold)
    encoded = data.encoder.encode(plan.dataset.batch.take(rows))
    requests = {kind: as_request(kind, encoded, rows, plan, masker) for kind in RequestKind}
    predictions = {
        task: {kind: model.predict(request) for kind, request in requests.items()} for task, model in models.items()
    }
    return FoldResult(rows, predictions, permutation_importance(models, encoded, rows, plan, masker))
