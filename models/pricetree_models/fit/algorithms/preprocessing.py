"""The imputation, scaling and one-hot coding that dense layers and stored points need."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.inputs import ABSENT, BETWEEN, LOGGED, SCALED, Inputs
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.binning import bin_tops

_MAX_LABELS = 40  # Beyond this, labels of like rank share an input.
_NUMBER_BINS = 8
_CLIP_QUANTILES = (0.002, 0.998)  # Listings hold values such as two billion nights, which would flatten the others.
_SKEW_RATIO = 10  # A number that reaches this many times its median is taken as a logarithm.
_LONG_TAIL_DEVIATIONS = 8  # Mean absolute deviations from the median. A normal sample stays within six.
# How far a table's number is followed beyond what training saw, in spans of that. A line in the logarithm of the
# target grows exponentially, so it is followed less far.
_EXTRAPOLATED_SPANS = 10
_EXTRAPOLATED_SPANS_OF_LOG = 1
_OPEN_EDGE = 1e38  # Stored settings must be finite, so this stands for infinity.
_ROWS_FOR_MEANS = 20_000

_MIN_RELEVANCE = 0.02  # Added to every correlation, so that no input is ignored altogether.
_MIN_SPREAD = 0.3  # Standardising a rare flag would make it outweigh all else where it is set.
_EPSILON = 1e-12


class _Settings(NamedTuple):
    """One row of `Inputs.settings`, in its order."""

    low: float = 0
    high: float = 0
    centre: float = 0
    scale: float = 1


class _Input(NamedTuple):
    column: int
    op: int
    settings: _Settings


@dataclass(frozen=True)
class TargetScaler:
    """Standardises a numeric target, as the libraries' default settings expect. Class numbers stay as they are."""

    centre: float
    unit: float

    @staticmethod
    def fit(training: TrainingData) -> "TargetScaler":
        if training.classes:
            return TargetScaler(centre=0, unit=1)
        return TargetScaler(centre=training.target.mean(), unit=training.target.std() or 1)

    def transform(self, training: TrainingData) -> Array:
        if training.classes:
            return training.target.astype(int)
        return (training.target - self.centre) / self.unit


def scaled_inputs(training: TrainingData) -> Inputs:
    """Numbers standardised, labels one-hot, and a missing indicator for each field that has gaps."""
    inputs: list[_Input] = []
    for column, values in _varying_columns(training).items():
        if training.columns[column].kind == "label":
            inputs += _one_hot_bins(column, values, _MAX_LABELS)
        elif (effect := _effect_in_place_of(training, column, values)) is not None:
            inputs.append(_standardised(training, effect, _given(training, effect)))
        else:
            inputs.append(_standardised(training, column, values))
    for column in training.masker.firsts:
        if np.isnan(training.rows[:, column]).any():
            inputs.append(_Input(column, ABSENT, _Settings()))
    return _assemble(training, inputs)


def binned_inputs(training: TrainingData) -> Inputs:
    """One flag for each label, and for each of a number's bins."""
    inputs: list[_Input] = []
    for column, values in _varying_columns(training).items():
        bins = _MAX_LABELS if training.columns[column].kind == "label" else _NUMBER_BINS
        inputs += _one_hot_bins(column, values, bins)
    return _assemble(training, inputs)


def no_inputs(training: TrainingData) -> Inputs:
    """For a model that answers a constant."""
    return _stored(training, [])


def by_relevance(inputs: Inputs, training: TrainingData) -> Inputs:
    """Each input rescaled by its correlation with the target, so that noise does not rule the distances."""
    values = inputs.of(training.rows)  # (rows, inputs)
    targets = training.target_matrix()  # (rows, outputs)
    targets = targets - targets.mean(axis=0)
    spreads = values.std(axis=0) + _EPSILON
    covariances = (values - inputs.means).T @ targets / len(values)  # (inputs, outputs)
    correlations = np.abs(covariances / (targets.std(axis=0) + _EPSILON)).max(axis=1) / spreads

    weights = (correlations + _MIN_RELEVANCE) / np.maximum(spreads, _MIN_SPREAD)
    # The variances then add up to 1, so one RBF gamma suits any number of inputs.
    total_spread = np.sqrt(((weights * spreads) ** 2).sum())
    weights /= total_spread or 1

    settings = inputs.settings.copy()
    settings[:, _Settings._fields.index("scale")] *= weights
    return replace(inputs, settings=settings, means=inputs.means * weights)


def _varying_columns(training: TrainingData) -> dict[int, Array]:
    """By index, the values that are not missing of each model input that is not constant."""
    varying = {}
    for column in training.model_inputs().tolist():
        given = _given(training, column)
        if len(given) and np.ptp(given) > 0:
            varying[column] = given
    return varying


def _given(training: TrainingData, column: int) -> Array:
    values = training.rows[:, column].astype(float)
    return np.asarray(values[~np.isnan(values)])


def _effect_in_place_of(training: TrainingData, column: int, values: Array) -> int | None:
    """The column of a long-tailed number's effect, which is a bounded curve, where the target is a logarithm.

    The slope that suits most rows would give those in the tail an estimate of millions.
    """
    if not training.log or training.policy.heavy_tails or training.columns[column].kind == "flag":
        return None
    deviations = np.abs(values - np.median(values))
    if deviations.max() <= _LONG_TAIL_DEVIATIONS * deviations.mean():
        return None
    term = training.columns[column].term
    effects = training.where(lambda other: other.kind == "effect" and other.term == term)
    return next((effect for effect in effects.tolist() if np.ptp(_given(training, effect)) > 0), None)


def _standardised(training: TrainingData, column: int, values: Array) -> _Input:
    op = SCALED
    if training.policy.heavy_tails:
        low, high = _clip_range(values)
        values = values.clip(low, high)
        if low >= 0 and high > _SKEW_RATIO * (np.median(values) + 1):
            op = LOGGED
            values = np.log1p(values)
    else:
        margin = np.ptp(values) * (_EXTRAPOLATED_SPANS_OF_LOG if training.log else _EXTRAPOLATED_SPANS)
        low = values.min() - margin
        high = values.max() + margin
    is_binary = training.columns[column].kind in ("flag", "tag")
    scale = 1 if is_binary else 1 / values.std()
    return _Input(column, op, _Settings(low, high, centre=values.mean(), scale=scale))


def _clip_range(values: Array) -> tuple[float, float]:
    """All but the extremes, unless that would leave only one value."""
    low, high = np.quantile(values, _CLIP_QUANTILES)
    if low == high:
        return values.min(), values.max()
    return low, high


def _one_hot_bins(column: int, values: Array, bins: int) -> list[_Input]:
    edges = [-_OPEN_EDGE, *bin_tops(values, bins)[:-1], _OPEN_EDGE]
    return [_Input(column, BETWEEN, _Settings(low, high)) for low, high in pairwise(edges)]


def _assemble(training: TrainingData, inputs: list[_Input]) -> Inputs:
    """With their training means. The libraries refuse a table of no columns, which gets one that is always 0."""
    always_zero = _Input(0, ABSENT, _Settings(scale=0))
    stored = _stored(training, inputs or [always_zero])
    values = stored.of(training.sample(_ROWS_FOR_MEANS).rows)
    return replace(stored, means=values.mean(axis=0))


def _stored(training: TrainingData, inputs: list[_Input]) -> Inputs:
    columns = np.array([one.column for one in inputs], np.int32)
    ops = np.array([one.op for one in inputs], np.int32)
    settings = np.array([one.settings for one in inputs], float).reshape(len(inputs), len(_Settings._fields))
    return Inputs(len(training.columns), columns, ops, settings, means=np.zeros(len(inputs)))
