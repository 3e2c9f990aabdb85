"""Metrics, from a table that `Predictor.score` made and the actual values."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from pricetree_models.arrays import Array
from pricetree_models.forms.scored import Scored
from pricetree_models.schema.target import Target
from pricetree_models.store.evaluation import Baseline, CategoryMetrics, PriceMetrics, Scores


@dataclass(frozen=True)
class Outcomes:
    """Predictions beside what they should have been."""

    target: Target
    actual: Array
    scored: Scored
    constants: Array
    """For each row, what the baselines answer: its training rows' mean, median and commonest class."""

    def take(self, rows: Array) -> "Outcomes":
        return Outcomes(self.target, self.actual[rows], self.scored.take(rows), self.constants[rows])

    @property
    def classes(self) -> Array:
        return self.target.classes(self.actual)

    @property
    def labels(self) -> Array:
        return self.scored.labels

    @property
    def probabilities(self) -> Array:
        return self.scored.probabilities

    @property
    def covered(self) -> float:
        return float(((self.scored.lows <= self.actual) & (self.actual <= self.scored.highs)).mean())

    def scores(self) -> Scores:
        baselines = {"commonest": Baseline(accuracy=(self.constants[:, 2] == self.classes).mean())}
        price = None
        if self.target.numeric:
            ranged = {"coverage": self.covered, "width": float(np.median(self.scored.highs - self.scored.lows))}
            price = price_metrics(self.actual, self.scored.estimates, self.target.log).model_copy(update=ranged)
            for name, answers in zip(("mean", "median"), self.constants.T, strict=False):
                metrics = price_metrics(self.actual, answers, self.target.log)
                accuracy = (self.target.classes(answers) == self.classes).mean()
                baselines[name] = Baseline(
                    mae=metrics.mae, rmse=metrics.rmse, log_error=metrics.log_error, accuracy=accuracy
                )
        category = category_metrics(self.classes, self.labels, self.probabilities)
        return Scores(rows=len(self.actual), price=price, category=category, baselines=baselines)


def constants(target: Target, values: Array) -> Array:
    """What the baselines answer, having been trained on `values`."""
    return np.array([values.mean(), np.median(values), np.bincount(target.classes(values)).argmax()])


def price_metrics(actual: Array, estimates: Array, log: bool) -> PriceMetrics:
    misses = estimates - actual
    relative = log and actual.min() > 0
    shares = misses / actual if relative else misses
    return PriceMetrics(
        mae=np.abs(misses).mean(),
        rmse=np.sqrt((misses**2).mean()),
        r2=1 - (misses**2).mean() / actual.var() if np.ptp(actual) else None,
        log_error=np.abs(np.log(estimates / actual)).mean() if relative else None,
        median_percentage_error=np.median(np.abs(shares)) if relative else None,
        bias=np.median(shares) if relative else None,
        within_10=(np.abs(shares) <= 0.1).mean() if relative else None,
        within_20=(np.abs(shares) <= 0.2).mean() if relative else None,
    )


def category_metrics(classes: Array, labels: Array, probabilities: Array) -> CategoryMetrics:
    count = probabilities.shape[1]
    confusion = np.bincount(classes * count + labels, minlength=count**2).reshape(count, count)
    right, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    counted = [1] if count == 2 else np.flatnonzero(actual + predicted).tolist()
    own = probabilities[np.arange(len(classes)), classes]
    places = np.argsort(np.argsort(-probabilities, axis=1, kind="stable"), axis=1)[np.arange(len(classes)), classes]
    areas = [_auc(classes == label, probabilities[:, label]) for label in counted if 0 < actual[label] < len(classes)]
    return CategoryMetrics(
        accuracy=right.sum() / len(classes),
        precision=(right / np.maximum(predicted, 1))[counted].mean(),
        recall=(right / np.maximum(actual, 1))[counted].mean(),
        f1=(2 * right / np.maximum(actual + predicted, 1))[counted].mean(),
        log_loss=-np.log(own.clip(min=1e-7)).mean(),
        auc=float(np.mean(areas)) if areas else None,
        top_k_accuracy={str(k): (places < k).mean() for k in (2, 3, 5) if k < count},
        confusion=confusion.tolist(),
    )


def _auc(positive: Array, scores: Array) -> float:
    count = int(positive.sum())
    return float((rankdata(scores)[positive].sum() - count * (count + 1) / 2) / (count * (len(scores) - count)))
