"""Scores for parts of a market: each room type, band or neighbourhood."""

from collections.abc import Mapping

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.read.dataset import Dataset
from pricetree_models.store.evaluation import Scores

_LEAST_ROWS = 20  # A smaller segment's scores are mostly noise.
_MOST_SEGMENTS = 60  # For each field. All are stored in the card.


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
    large = [distinct[index] for index in largest_first if counts[index] >= _LEAST_ROWS and distinct[index] in labels]
    return {labels[code]: outcomes.take(codes == code).scores() for code in large[:_MOST_SEGMENTS]}
