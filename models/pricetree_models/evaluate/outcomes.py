"""Predictions beside what they should have been, and their scores: overall, and for each part of the market."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.scored import Scored
from pricetree_models.evaluate.baselines import Baselines
from pricetree_models.evaluate.metrics import category_metrics, price_errors, price_metrics
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.target import Target
from pricetree_models.store.evaluation import Baseline, PriceMetrics, Scores

_MIN_ROWS = 20  # A smaller segment's scores are mostly noise.
_MAX_SEGMENTS = 60  # For each field. All are stored in the card.


@dataclass(frozen=True)
class Outcomes:
    target: Target
    actual: Array
    """(rows,): in the user's units, or the index of each row's label."""
    scored: Scored
    baselines: Baselines

    @cached_property
    def classes(self) -> Array:
        """(rows,): the actual band or class."""
        return self.target.classes(self.actual)

    def take(self, rows: Array) -> "Outcomes":
        return Outcomes(self.target, self.actual[rows], self.scored.take(rows), self.baselines.take(rows))

    def errors(self) -> Array:
        """(rows,): how far each estimate is off, on the price model's scale."""
        return np.asarray(np.abs(self.target.to_scale(self.scored.estimates) - self.target.to_scale(self.actual)))

    def coverage(self) -> float:
        """The share of actual prices inside their range, ends included."""
        is_inside = (self.scored.lows <= self.actual) & (self.actual <= self.scored.highs)
        return float(is_inside.mean())

    def contradictions(self) -> float | None:
        """The share of rows whose category is not their estimate's band."""
        if not self.target.numeric:
            return None
        bands = self.target.classes(self.scored.estimates)
        return float((bands != self.scored.labels).mean())

    def scores(self) -> Scores:
        baselines = {"commonest": Baseline(accuracy=self._accuracy(self.baselines.commonest_class))}
        price = None
        if self.target.numeric:
            price = self._price_metrics()
            baselines["mean"] = self._price_baseline(self.baselines.mean)
            baselines["median"] = self._price_baseline(self.baselines.median)
        category = category_metrics(self.classes, self.scored.labels, self.scored.probabilities)
        return Scores(rows=len(self.actual), price=price, category=category, baselines=baselines)

    def _price_metrics(self) -> PriceMetrics:
        metrics = price_metrics(self.actual, self.scored.estimates, self.target.log)
        width = float(np.median(self.scored.highs - self.scored.lows))
        return metrics.model_copy(update={"coverage": self.coverage(), "width": width})

    def _price_baseline(self, answers: Array) -> Baseline:
        errors = price_errors(self.actual, answers, self.target.log)
        accuracy = self._accuracy(self.target.classes(answers))
        return Baseline(mae=errors.mae, rmse=errors.rmse, log_error=errors.log_error, accuracy=accuracy)

    def _accuracy(self, labels: Array) -> float:
        return float((labels == self.classes).mean())


def segment_scores(dataset: Dataset, outcomes: Outcomes) -> dict[str, dict[str, Scores]]:
    """By field and label, the largest segment first. Bands go by the actual price."""
    by_field = {}
    for name in dataset.schema.policy.segments:
        labels = dataset.labels(dataset.schema.by_name[name])
        by_field[name] = _scores_by_label(outcomes, dataset.values(name), labels)
    by_field["band"] = _scores_by_label(outcomes, outcomes.classes, dict(enumerate(outcomes.target.labels)))
    return {name: scores for name, scores in by_field.items() if scores}


def _scores_by_label(outcomes: Outcomes, codes: Array, labels: Mapping[float, str]) -> dict[str, Scores]:
    """`codes` is `(rows,)`: each row's key in `labels`, or NaN."""
    distinct, counts = np.unique(codes, return_counts=True)
    largest_first = np.argsort(-counts, kind="stable")
    large = [distinct[index] for index in largest_first if counts[index] >= _MIN_ROWS and distinct[index] in labels]
    return {labels[code]: outcomes.take(codes == code).scores() for code in large[:_MAX_SEGMENTS]}
