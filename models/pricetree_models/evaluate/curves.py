"""The category's ROC and calibration curves, small enough to store."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_curve

from pricetree_models.arrays import Array
from pricetree_models.evaluate.outcomes import Outcomes
from pricetree_models.store.evaluation import Curve

_ROC_POINTS = 61
_CALIBRATION_BINS = 10
_MIN_ROWS_IN_BIN = 10  # Or in a small table, more than an even share of its rows.
_DECIMALS = 4


class _OneAgainstRest(NamedTuple):
    label: str
    is_actual: Array
    """(rows,), as is `probabilities`."""
    probabilities: Array


def roc_curves(outcomes: Outcomes) -> list[Curve]:
    curves = []
    for one in _each_against_rest(outcomes):
        false_positive_rates, true_positive_rates, _ = roc_curve(one.is_actual, one.probabilities)
        # The two rates add up to the distance along the curve, so these points are evenly spaced on it.
        distances = false_positive_rates + true_positive_rates
        points = np.searchsorted(distances, np.linspace(0, 2, _ROC_POINTS))
        points = np.unique(points.clip(max=len(distances) - 1))
        curves.append(rounded_curve(one.label, false_positive_rates[points], true_positive_rates[points]))
    return curves


def calibration_curves(outcomes: Outcomes) -> list[Curve]:
    """For each tenth of probability that has enough rows: its mean, against how often the class came true."""
    min_rows = min(_MIN_ROWS_IN_BIN, len(outcomes.actual) // _CALIBRATION_BINS + 1)
    curves = []
    for one in _each_against_rest(outcomes):
        bins = np.minimum(one.probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        kept = np.flatnonzero(np.bincount(bins) >= min_rows)
        predicted = [one.probabilities[bins == index].mean() for index in kept]
        observed = [one.is_actual[bins == index].mean() for index in kept]
        curves.append(rounded_curve(one.label, predicted, observed))
    return curves


def rounded_curve(label: str, x: Array | list[float], y: Array | list[float]) -> Curve:
    return Curve(label=label, x=np.round(x, _DECIMALS).tolist(), y=np.round(y, _DECIMALS).tolist())


def _each_against_rest(outcomes: Outcomes) -> list[_OneAgainstRest]:
    """Of two classes only the second, since the first's curves mirror it."""
    labels = outcomes.target.labels
    indices = [1] if len(labels) == 2 else range(len(labels))
    return [
        _OneAgainstRest(labels[index], outcomes.classes == index, outcomes.scored.probabilities[:, index])
        for index in indices
    ]
