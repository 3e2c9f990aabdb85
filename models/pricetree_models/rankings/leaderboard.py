"""Every algorithm on the same folds."""

import time
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.metrics import category_metrics, price_metrics
from pricetree_models.fit.algorithms.specs import ALGORITHMS, AUTO, EstimatorSpec
from pricetree_models.fit.parallel import run_in_parallel, single_threaded
from pricetree_models.fit.validation.conformal import CalibrationSet, fit_ranges
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.validation.splitting import assign_folds
from pricetree_models.progress import Progress
from pricetree_models.record import Record
from pricetree_models.schema.fields import Task

_CALIBRATION_FOLDS = 5  # Its own, since the plan may be a single split.


class Timed(Record):
    algorithm: str
    fit_seconds: float
    """For one fold, on one core, without the encoder that all share."""
    score_microseconds: float
    """For one encoded row in a batch."""


class PriceEntry(Timed):
    log_error: float | None
    mae: float
    rmse: float
    r2: float | None


class CategoryEntry(Timed):
    accuracy: float
    f1: float
    auc: float | None
    log_loss: float


class Leaderboard(Record):
    method: str
    optimistic: bool
    rows: int
    price: list[PriceEntry]
    category: list[CategoryEntry]


class _Contender(NamedTuple):
    task: Task
    algorithm: str


class _Trial(NamedTuple):
    """One contender on one fold."""

    predictions: Array
    """(held-out rows, outputs)."""
    fit_seconds: float
    seconds_per_row: float


def leaderboard(plan: CrossValidationPlan, progress: Progress, jobs: int = -1) -> Leaderboard:
    rows = np.concatenate([plan.held_out_rows(fold) for fold in plan.fold_numbers])
    prices = []
    categories = []
    for contender, trials in _run_trials(plan, progress, jobs).items():
        timing = _timing(contender.algorithm, trials)
        predictions = np.vstack([trial.predictions for trial in trials])  # (rows, outputs)
        if contender.task == "category":
            categories.append(_category_entry(timing, plan.classes[rows], predictions.argmax(axis=1), predictions))
            continue
        if plan.censoring and not ALGORITHMS[contender.algorithm].is_baseline:
            folds = plan.folds[rows]
            for fold, line in plan.censoring.lines_by_fold(predictions[:, 0], plan.scaled[rows], folds).items():
                predictions[folds == fold] = line.of(predictions[folds == fold])
        metrics = price_metrics(plan.values[rows], plan.target.estimates(predictions[:, 0]), plan.target.log)
        prices.append(PriceEntry(**timing.model_dump(), **metrics.model_dump()))
        if contender.algorithm == AUTO:
            labels, probabilities = _bands_from_estimates(plan, rows, predictions)
            categories.append(_category_entry(timing, plan.classes[rows], labels, probabilities))
    return Leaderboard(
        method=plan.method,
        optimistic=plan.optimistic,
        rows=len(rows),
        price=sorted(prices, key=lambda entry: entry.mae if entry.log_error is None else entry.log_error),
        category=sorted(categories, key=lambda entry: -entry.accuracy),
    )


def _contenders(numeric: bool) -> list[_Contender]:
    every = [_Contender(task, name) for name, algorithm in ALGORITHMS.items() for task in algorithm.tasks]
    if numeric:  # The default category then has no model of its own: it comes from the estimate.
        return [contender for contender in every if contender != _Contender("category", AUTO)]
    return [contender for contender in every if contender.task == "category"]


def _run_trials(plan: CrossValidationPlan, progress: Progress, jobs: int) -> dict[_Contender, list[_Trial]]:
    """Each contender's trials, fold by fold. Only the default price model starts from the prior."""
    folds = _encode_folds(replace(plan, prior=None), progress, jobs)
    folds_with_prior = _encode_folds(plan, progress, jobs) if plan.prior else folds
    contenders = _contenders(plan.target.numeric)
    calls = [
        partial(_run_trial, contender, data)
        for contender in contenders
        for data in (folds_with_prior if contender.algorithm == AUTO else folds)
    ]
    trials = iter(run_in_parallel(calls, jobs, "Fitting every algorithm", progress, prefer="processes"))
    return {contender: list(islice(trials, len(folds))) for contender in contenders}


def _encode_folds(plan: CrossValidationPlan, progress: Progress, jobs: int) -> list[FoldData]:
    builds = [partial(FoldData.build, plan, fold, private=False) for fold in plan.fold_numbers]
    with single_threaded():
        return run_in_parallel(builds, jobs, "Encoding the folds", progress)


def _run_trial(contender: _Contender, data: FoldData) -> _Trial:
    held_out = data.held_out
    with single_threaded():
        started = time.thread_time()
        model = data.fit(contender.task, EstimatorSpec.default(contender.algorithm))
        fit_seconds = time.thread_time() - started

        model.predict(held_out[:1])  # Loads the kernels, which is no part of the time to score.
        started = time.thread_time()
        predictions = model.predict(held_out)
        score_seconds = time.thread_time() - started
    return _Trial(predictions, fit_seconds, score_seconds / len(held_out))


def _timing(algorithm: str, trials: list[_Trial]) -> Timed:
    return Timed(
        algorithm=algorithm,
        fit_seconds=fmean(trial.fit_seconds for trial in trials),
        score_microseconds=1e6 * fmean(trial.seconds_per_row for trial in trials),
    )


def _category_entry(timing: Timed, classes: Array, labels: Array, probabilities: Array) -> CategoryEntry:
    metrics = category_metrics(classes, labels, probabilities)
    return CategoryEntry(**timing.model_dump(), **metrics.model_dump())


def _bands_from_estimates(plan: CrossValidationPlan, rows: Array, estimates: Array) -> tuple[Array, Array]:
    """The default category's labels and probabilities: the estimate's band, and the errors on other hosts.

    To save time, the spread here is learnt from the estimate alone.
    """
    no_columns = np.empty((len(rows), 0), np.float32)
    folds = assign_folds(plan.hosts[rows], _CALIBRATION_FOLDS, plan.seed)
    calibration_set = CalibrationSet(
        requests=[no_columns],
        estimates=[estimates],
        actual=plan.scaled[rows],
        hosts=plan.hosts[rows],
        folds=folds,
        columns=(),
        censoring=plan.censoring,
    )
    labels = np.empty(len(rows), int)
    probabilities = np.empty((len(rows), len(plan.target.labels)))
    for fold, ranges in fit_ranges(calibration_set, plan.seed).by_fold.items():
        held_out = folds == fold
        log_spreads = ranges.log_spread(no_columns[held_out], estimates[held_out])
        scored = ranges.score(estimates[held_out], log_spreads, plan.target)
        labels[held_out] = scored.labels
        probabilities[held_out] = scored.probabilities
    return labels, probabilities
