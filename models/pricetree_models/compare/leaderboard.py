"""Every algorithm on the same folds."""

import time

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.metrics import category_metrics, price_metrics
from pricetree_models.fit.algorithms.specs import ALGORITHMS, AUTO, EstimatorSpec
from pricetree_models.fit.validation.calibrate import fit_ranges
from pricetree_models.fit.validation.folds import FoldData, parallel_map, single_threaded
from pricetree_models.fit.validation.plan import CrossValidationPlan, split
from pricetree_models.progress import Progress
from pricetree_models.record import Record
from pricetree_models.schema.task import Task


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


def leaderboard(plan: CrossValidationPlan, progress: Progress, jobs: int = -1) -> Leaderboard:
    folds, target = range(plan.folds.max() + 1), plan.target
    tested = [np.flatnonzero(plan.folds == fold) for fold in folds]
    with single_threaded():
        fold_datas = parallel_map(
            FoldData.build, [(plan, fold, False) for fold in folds], jobs, "Encoding the folds", progress, "threads"
        )
    encoded = [
        fold_data.encoder.encode(plan.dataset.batch.take(rows))
        for fold_data, rows in zip(fold_datas, tested, strict=True)
    ]
    unfit = ("category", AUTO) if target.numeric else None
    entries = [(task, name) for name, algorithm in ALGORITHMS.items() for task in algorithm.sides]
    entries = [entry for entry in entries if entry != unfit and (target.numeric or entry[0] == "category")]
    tasks = [(fold_datas[fold], encoded[fold], *entry) for entry in entries for fold in folds]
    results = iter(parallel_map(_try, tasks, jobs, "Fitting every algorithm", progress, "processes"))
    rows, prices, categories = np.concatenate(tested), [], []
    for task, name in entries:
        predictions, fitting, scoring = zip(*(next(results) for _ in folds), strict=True)
        timed = {"algorithm": name, "fit_seconds": np.mean(fitting), "score_microseconds": 1e6 * np.mean(scoring)}
        predicted = np.vstack(predictions)
        if task == "price":
            metrics = price_metrics(plan.values[rows], target.from_scale(predicted[:, 0]), target.log)
            prices.append(PriceEntry(**timed, **metrics.model_dump()))
        labels = predicted.argmax(axis=1)
        if task == "price" and name == AUTO:
            labels, predicted = _bands_of(plan, rows, predicted)
        if task == "category" or name == AUTO:
            categories.append(
                CategoryEntry(**timed, **category_metrics(plan.classes[rows], labels, predicted).model_dump())
            )
    return Leaderboard(
        method=plan.method,
        optimistic=plan.optimistic,
        rows=len(rows),
        price=sorted(prices, key=lambda entry: entry.mae if entry.log_error is None else entry.log_error),
        category=sorted(categories, key=lambda entry: -entry.accuracy),
    )


def _try(fold_data: FoldData, rows: Array, task: Task, name: str) -> tuple[Array, float, float]:
    with single_threaded():
        started = time.thread_time()
        model = fold_data.fit(task, EstimatorSpec.default(name))
        fitted = time.thread_time()
        model.predict(rows[:1])  # Loads the kernels.
        warm = time.thread_time()
        return model.predict(rows), fitted - started, (time.thread_time() - warm) / len(rows)


def _bands_of(plan: CrossValidationPlan, rows: Array, centres: Array) -> tuple[Array, Array]:
    """The default category: the estimate's band, with probabilities from the errors on other hosts."""
    nothing, classes = np.empty((len(rows), 0), np.float32), len(plan.target.labels)
    folds = split(plan.hosts[rows], None, 5, plan.seed)
    _, ranges = fit_ranges([nothing], centres[None], plan.scaled[rows], plan.hosts[rows], folds, (), plan.seed)
    labels = np.empty(len(rows), int)
    probabilities = np.empty((len(rows), classes))
    for fold, theirs in ranges.items():
        ours = folds == fold
        scored = theirs.score(centres[ours], theirs.log_spread(nothing[ours], centres[ours]), plan.target)
        labels[ours] = scored.labels
        probabilities[ours] = scored.probabilities
    return labels, probabilities
