"""The metrics of a price and of a category, from scikit-learn wherever it has them."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
from sklearn import config_context, metrics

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
    with _unchecked():
        log_error = None
        if log and actual.min() > 0:
            log_error = metrics.mean_absolute_error(np.log(actual), np.log(estimates))
        mae = metrics.mean_absolute_error(actual, estimates)
        rmse = metrics.root_mean_squared_error(actual, estimates)
    return PriceErrors(mae, rmse, log_error)


def price_metrics(actual: Array, estimates: Array, log: bool) -> PriceMetrics:
    errors = price_errors(actual, estimates, log)
    with _unchecked():
        r2 = metrics.r2_score(actual, estimates) if np.ptp(actual) > 0 else None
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
    with _unchecked():
        confusion = metrics.confusion_matrix(classes, labels, labels=np.arange(class_count))
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            classes, labels, labels=averaged, average="macro", zero_division=0
        )
        return CategoryMetrics(
            accuracy=confusion.trace() / len(classes),
            precision=precision,
            recall=recall,
            f1=f1,
            log_loss=_log_loss(classes, probabilities),
            auc=_mean_auc(classes, probabilities, averaged),
            top_k_accuracy={str(k): _top_k_accuracy(classes, probabilities, k) for k in _TOP_K if k < class_count},
            confusion=confusion.tolist(),
        )


def _unchecked() -> AbstractContextManager[None]:
    """Without scikit-learn's optional checks: they cost time for each segment, and an overflow is a result too."""
    context: AbstractContextManager[None] = config_context(assume_finite=True, skip_parameter_validation=True)
    return context


def _log_loss(classes: Array, probabilities: Array) -> float:
    """As a loss of "the actual class or not", since scikit-learn warns of rounded rows that miss a sum of 1."""
    of_actual_class = probabilities[np.arange(len(classes)), classes].clip(_MIN_PROBABILITY, 1)
    return float(metrics.log_loss(np.ones(len(classes), int), of_actual_class, labels=[0, 1]))


def _mean_auc(classes: Array, probabilities: Array, averaged: list[int]) -> float | None:
    """Each class against the rest, where both sides have rows."""
    areas = []
    for label in averaged:
        is_label = classes == label
        if is_label.any() and not is_label.all():
            areas.append(metrics.roc_auc_score(is_label, probabilities[:, label]))
    return float(np.mean(areas)) if areas else None


def _top_k_accuracy(classes: Array, probabilities: Array, k: int) -> float:
    """A tie goes to the earlier class, as the label does. scikit-learn prefers the later, so it gets them reversed."""
    class_count = probabilities.shape[1]
    reversed_classes = class_count - 1 - classes
    accuracy = metrics.top_k_accuracy_score(reversed_classes, probabilities[:, ::-1], k=k, labels=range(class_count))
    return float(accuracy)
