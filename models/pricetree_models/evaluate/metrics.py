"""The metrics of a price and of a category, as scikit-learn defines them.

Its functions check their inputs at length, which would be a fifth of a small training. Tests hold these to them.
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from pricetree_models.arrays import Array
from pricetree_models.store.evaluation import CategoryMetrics, PriceMetrics

_TOP_K = (2, 3, 5)
_MIN_PROBABILITY = 1e-7  # Probabilities are rounded to seven decimals, and a 0 would make the log loss infinite.


class PriceErrors(NamedTuple):
    mae: float
    rmse: float
    log_error: float | None
    """None for a target that can be zero or negative."""


def price_errors(actual: Array, estimates: Array, log: bool) -> PriceErrors:
    """Both arrays are `(rows,)`, in the user's units. `log` says whether the target was positive in training."""
    errors = estimates - actual
    log_error = float(np.abs(np.log(estimates / actual)).mean()) if log and actual.min() > 0 else None
    return PriceErrors(float(np.abs(errors).mean()), float(np.sqrt((errors**2).mean())), log_error)


def price_metrics(actual: Array, estimates: Array, log: bool) -> PriceMetrics:
    errors = price_errors(actual, estimates, log)
    r2 = 1 - ((estimates - actual) ** 2).mean() / actual.var() if np.ptp(actual) > 0 else None
    if errors.log_error is None:
        return PriceMetrics(
            **errors._asdict(), r2=r2, median_percentage_error=None, bias=None, within_10=None, within_20=None
        )
    relative_errors = (estimates - actual) / actual
    sizes = np.abs(relative_errors)
    return PriceMetrics(
        **errors._asdict(),
        r2=r2,
        median_percentage_error=np.median(sizes),
        bias=np.median(relative_errors),
        within_10=(sizes <= 0.1).mean(),
        within_20=(sizes <= 0.2).mean(),
    )


def category_metrics(classes: Array, labels: Array, probabilities: Array) -> CategoryMetrics:
    """The actual `classes` and the predicted `labels` are `(rows,)`, and `probabilities` is `(rows, classes)`."""
    class_count = probabilities.shape[1]
    # Of two classes, the second is the positive one. Of more, each that occurs or is predicted counts alike.
    averaged = [1] if class_count == 2 else np.union1d(classes, labels).tolist()
    confusion = np.zeros((class_count, class_count), int)
    np.add.at(confusion, (classes, labels), 1)
    hits = confusion.diagonal()[averaged]
    predicted = confusion.sum(axis=0)[averaged]
    actual = confusion.sum(axis=1)[averaged]
    of_actual_class = probabilities[np.arange(len(classes)), classes].astype(float)
    return CategoryMetrics(
        accuracy=confusion.trace() / len(classes),
        precision=_mean_share(hits, predicted),
        recall=_mean_share(hits, actual),
        f1=_mean_share(2 * hits, predicted + actual),
        log_loss=np.abs(np.log(of_actual_class.clip(_MIN_PROBABILITY, 1))).mean(),
        auc=_mean_auc(classes, probabilities, averaged),
        top_k_accuracy={str(k): _top_k_accuracy(classes, probabilities, k) for k in _TOP_K if k < class_count},
        confusion=confusion.tolist(),
    )


def _mean_share(parts: Array, wholes: Array) -> float:
    """A share of nothing counts as 0."""
    return float((parts / np.maximum(wholes, 1)).mean())


def _mean_auc(classes: Array, probabilities: Array, averaged: list[int]) -> float | None:
    """Each class against the rest, where both sides have rows, by the Mann-Whitney statistic."""
    areas = []
    for label in averaged:
        is_label = classes == label
        count = np.count_nonzero(is_label)
        if 0 < count < len(classes):
            mean_rank = rankdata(probabilities[:, label])[is_label].mean()
            areas.append((mean_rank - (count + 1) / 2) / (len(classes) - count))
    return float(np.mean(areas)) if areas else None


def _top_k_accuracy(classes: Array, probabilities: Array, k: int) -> float:
    """A tie goes to the earlier class, as the label does."""
    likeliest = np.argsort(-probabilities, axis=1, kind="stable")[:, :k]
    return float((likeliest == classes[:, None]).any(axis=1).mean())
