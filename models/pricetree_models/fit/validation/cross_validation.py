"""Fits the final models and every fold's, side by side, and keeps what each fold says of its held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.model import Model
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.specs import EstimatorSpec
from pricetree_models.fit.algorithms.training_data import Fitted
from pricetree_models.fit.algorithms.tree_editing import as_one_model
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.parallel import run_in_parallel
from pricetree_models.fit.validation.censoring import Censoring, Line
from pricetree_models.fit.validation.folds import FoldData, FoldModel, Noise
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.request_kinds import RequestKind, as_request
from pricetree_models.progress import Progress
from pricetree_models.schema.fields import Task

_MAX_PERMUTED_ROWS = 400  # Each group of fields costs one more prediction of them all.


@dataclass(frozen=True)
class FoldResult:
    """All that is kept of a fold, which does not include its encoder."""

    rows: Array
    """The plan's rows that it held out."""
    predictions: dict[Task, dict[RequestKind, Array]]
    """Each is (rows, outputs)."""
    permutation_importance: dict[Task, dict[str, float]]
    """By group of fields."""
    price_model: Model | None
    """Only the default model's is kept, to price this fold's hosts."""


@dataclass(frozen=True)
class Fits:
    final_data: FoldData
    final_models: dict[Task, Fitted]
    """Fitted on all rows."""
    folds: list[FoldResult]

    def stored_model(self, task: Task) -> Model | None:
        """The final model; with the folds' own, where those are kept."""
        if task not in self.final_models:
            return None
        model = self.final_models[task].model
        by_fold = [fold.price_model for fold in self.folds if isinstance(fold.price_model, Trees)]
        if task == "price" and by_fold and isinstance(model, Trees):
            return as_one_model([*by_fold, model])
        return model

    def out_of_fold_estimates(self, kind: RequestKind) -> Array:
        """(rows, 1): each row's price on the model's scale, by the fold that held it out."""
        rows = np.concatenate([fold.rows for fold in self.folds])
        predictions = np.concatenate([fold.predictions["price"][kind] for fold in self.folds])
        return np.asarray(predictions[np.argsort(rows)])


class _FinalFit(NamedTuple):
    data: FoldData
    models: dict[Task, Fitted]


def cross_validate(
    plan: CrossValidationPlan,
    specs: dict[Task, EstimatorSpec],
    progress: Progress,
    jobs: int,
    private: bool = False,
    noise: Noise | None = None,
) -> Fits:
    _ = plan.design, plan.start  # Worked out once, before the folds would each do it.
    # The final fit takes longest, so it starts first.
    calls: list[Callable[[], _FinalFit | FoldResult]] = [partial(_fit_final, plan, specs, private, noise)]
    calls += [partial(_fit_fold, plan, fold, specs, private, noise) for fold in plan.fold_numbers]
    results = run_in_parallel(calls, jobs, "Fitting the model and its folds", progress)
    final = next(result for result in results if isinstance(result, _FinalFit))
    folds = [result for result in results if isinstance(result, FoldResult)]
    fits = Fits(final.data, final.models, folds)
    if plan.censoring and not specs["price"].is_baseline:
        return _as_medians(fits, plan, plan.censoring)
    return fits


def _as_medians(fits: Fits, plan: CrossValidationPlan, censoring: Censoring) -> Fits:
    """A model of a piled target estimates something between its median and its mean, and so never the bound."""
    outputs = fits.out_of_fold_estimates(RequestKind.FULL)[:, 0]
    final_line = censoring.median_line(outputs, plan.scaled)
    lines = censoring.lines_by_fold(outputs, plan.scaled, plan.folds)
    folds = [_with_lines(result, lines[fold], final_line) for fold, result in enumerate(fits.folds)]
    price = fits.final_models["price"]
    price = replace(price, model=final_line.built_into(price.model))
    return Fits(fits.final_data, fits.final_models | {"price": price}, folds)


def _with_lines(result: FoldResult, own_line: Line, final_line: Line) -> FoldResult:
    """A kept model takes the final line, since it is stored with the final model's additive weights."""
    estimates = {kind: own_line.of(outputs) for kind, outputs in result.predictions["price"].items()}
    price_model = final_line.built_into(result.price_model) if result.price_model else None
    return replace(result, predictions=result.predictions | {"price": estimates}, price_model=price_model)


def _fit_final(
    plan: CrossValidationPlan, specs: dict[Task, EstimatorSpec], private: bool, noise: Noise | None
) -> _FinalFit:
    data = FoldData.build(plan, None, private, noise)
    return _FinalFit(data, {task: data.fit(task, spec).fitted for task, spec in specs.items()})


def _fit_fold(
    plan: CrossValidationPlan, fold: int, specs: dict[Task, EstimatorSpec], private: bool, noise: Noise | None
) -> FoldResult:
    data = FoldData.build(plan, fold, private, noise)
    models = {task: data.fit(task, spec) for task, spec in specs.items()}
    masker = data.training.masker
    rows = plan.held_out_rows(fold)
    encoded = data.held_out
    requests = {kind: as_request(kind, encoded, rows, plan, masker) for kind in RequestKind}
    predictions = {
        task: {kind: model.predict(request) for kind, request in requests.items()} for task, model in models.items()
    }
    importance = permutation_importance(models, encoded, rows, plan, masker)
    return FoldResult(rows, predictions, importance, _model_to_keep(models, data))


def _model_to_keep(models: dict[Task, FoldModel], data: FoldData) -> Trees | None:
    """A fold's model is kept only where its hosts can be recognised in a request."""
    model = models["price"].fitted.model if "price" in models else None
    if isinstance(model, Trees) and len(model.folds) and len(data.encoder.hosts.keys):
        return model
    return None


def permutation_importance(
    models: dict[Task, FoldModel], encoded: Array, rows: Array, plan: CrossValidationPlan, masker: FeatureMasker
) -> dict[Task, dict[str, float]]:
    """Permutation importance (Breiman, 2001) on one fold's held-out rows.

    By task and group: how much the error rises when the group's values are shuffled among the rows.

    `encoded` holds these `rows` of the plan.
    """
    sample = np.random.default_rng(plan.seed).permutation(len(rows))[:_MAX_PERMUTED_ROWS]
    encoded = encoded[sample]
    rows = rows[sample]
    shuffled = encoded[np.random.default_rng(plan.seed).permutation(len(rows))]

    before = _errors(models, encoded, rows, plan)
    importances: dict[Task, dict[str, float]] = {task: {} for task in before}
    for index, group in enumerate(masker.groups):
        with_group_shuffled = np.where(masker.owner == index, shuffled, encoded)
        for task, after in _errors(models, with_group_shuffled, rows, plan).items():
            importances[task][group] = after - before[task]
    return importances


def _errors(models: dict[Task, FoldModel], encoded: Array, rows: Array, plan: CrossValidationPlan) -> dict[Task, float]:
    """The price's mean absolute error on the model's scale, and the share of wrong categories."""
    errors: dict[Task, float] = {}
    if "price" in models:
        estimates = models["price"].predict(encoded)[:, 0]
        errors["price"] = np.abs(estimates - plan.scaled[rows]).mean()
    if "category" in models:
        labels = models["category"].predict(encoded).argmax(axis=1)
    else:  # Then there is a price model, and the category is its estimate's band.
        labels = plan.target.classes(plan.target.from_scale(estimates))
    errors["category"] = (labels != plan.classes[rows]).mean()
    return errors
