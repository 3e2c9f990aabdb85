"""Every algorithm on the same folds."""

import time

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.metrics import category_metrics, price_metrics
from pricetree_models.fit.algorithms.table import ALGORITHMS, AUTO, Recipe
from pricetree_models.fit.calibrate import fit_ranges
from pricetree_models.fit.folds import Stage, calm, side_by_side
from pricetree_models.fit.study import Study, split
from pricetree_models.read.dataset import Progress
from pricetree_models.record import Record
from pricetree_models.store.card import Side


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


def leaderboard(study: Study, progress: Progress, jobs: int = -1) -> Leaderboard:
    folds, target = range(study.folds.max() + 1), study.target
    tested = [np.flatnonzero(study.folds == fold) for fold in folds]
    with calm():
        stages = side_by_side(
            Stage.build, [(study, fold, False) for fold in folds], jobs, "Encoding the folds", progress, "threads"
        )
    encoded = [stage.encoder.encode(study.dataset.batch.take(rows)) for stage, rows in zip(stages, tested, strict=True)]
    unfit = ("category", AUTO) if target.numeric else None
    entries = [(side, name) for name, algorithm in ALGORITHMS.items() for side in algorithm.sides]
    entries = [entry for entry in entries if entry != unfit and (target.numeric or entry[0] == "category")]
    tasks = [(stages[fold], encoded[fold], *entry) for entry in entries for fold in folds]
    results = iter(side_by_side(_try, tasks, jobs, "Fitting every algorithm", progress, "processes"))
    rows, prices, categories = np.concatenate(tested), [], []
    for side, name in entries:
        predictions, fitting, scoring = zip(*(next(results) for _ in folds), strict=True)
        timed = {"algorithm": name, "fit_seconds": np.mean(fitting), "score_microseconds": 1e6 * np.mean(scoring)}
        predicted = np.vstack(predictions)
        if side == "price":
            metrics = price_metrics(study.values[rows], target.from_scale(predicted[:, 0]), target.log)
            prices.append(PriceEntry(**timed, **metrics.model_dump()))
        labels = predicted.argmax(axis=1)
        if side == "price" and name == AUTO:
            labels, predicted = _bands_of(study, rows, predicted)
        if side == "category" or name == AUTO:
            categories.append(
                CategoryEntry(**timed, **category_metrics(study.classes[rows], labels, predicted).model_dump())
            )
    return Leaderboard(
        method=study.method,
        optimistic=study.optimistic,
        rows=len(rows),
        price=sorted(prices, key=lambda entry: entry.mae if entry.log_error is None else entry.log_error),
        category=sorted(categories, key=lambda entry: -entry.accuracy),
    )


def _try(stage: Stage, rows: Array, side: Side, name: str) -> tuple[Array, float, float]:
    with calm():
        started = time.thread_time()
        model = stage.fit(side, Recipe.default(name))
        fitted = time.thread_time()
        model.predict(rows[:1])  # Loads the kernels.
        warm = time.thread_time()
        return model.predict(rows), fitted - started, (time.thread_time() - warm) / len(rows)


def _bands_of(study: Study, rows: Array, centres: Array) -> tuple[Array, Array]:
    """The default category: the estimate's band, with probabilities from the errors on other hosts."""
    nothing, classes = np.empty((len(rows), 0), np.float32), len(study.target.labels)
    folds = split(study.hosts[rows], None, 5, study.seed)
    _, ranges = fit_ranges([nothing], centres[None], study.scaled[rows], study.hosts[rows], folds, (), study.seed)
    table = np.empty((len(rows), classes + 1))
    for fold, theirs in ranges.items():
        ours = folds == fold
        table[ours] = theirs.table(centres[ours], theirs.log_spread(nothing[ours], centres[ours]), study.target)[
            :, -classes - 1 :
        ]
    return table[:, 0].astype(int), table[:, 1:]
