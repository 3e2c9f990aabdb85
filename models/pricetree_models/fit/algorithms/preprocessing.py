"""The imputation, scaling and one-hot coding that dense layers and stored points need."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.forms.inputs import ABSENT, BETWEEN, LOGGED, SCALED, Inputs

MOST_LABELS = 40
BINS = 8
_Input = tuple[int, int, float, float, float, float]  # Column, way, low, high, centre, scale.


def scaled_inputs(training: TrainingData) -> Inputs:
    """Numbers standardised, labels one-hot, and a flag for each field that can be missing."""
    inputs: list[_Input] = []
    for at, values in _given(training):
        if training.columns[at].kind == "label":
            inputs += _bins(at, values, MOST_LABELS)
            continue
        # Listings hold values such as two billion nights, which would flatten all the others.
        low, high = np.quantile(values, [0.002, 0.998]) if training.policy.heavy_tails else (values.min(), values.max())
        low, high = (values.min(), values.max()) if low == high else (low, high)
        values = values.clip(low, high)
        skewed = training.policy.heavy_tails and low >= 0 and high > 10 * (np.median(values) + 1)
        values = np.log1p(values) if skewed else values
        scale = 1 if training.columns[at].kind in ("flag", "tag") else 1 / values.std()
        if not training.policy.heavy_tails:  # Other tables' numbers may go on beyond what training saw.
            low, high = -1e30, 1e30
        inputs.append((at, LOGGED if skewed else SCALED, low, high, values.mean(), scale))
    inputs += [(at, ABSENT, 0, 0, 0, 1) for at in training.masker.firsts if np.isnan(training.rows[:, at]).any()]
    return _build(training, inputs)


def binned_inputs(training: TrainingData) -> Inputs:
    """One flag for each label, and for each of a number's bins."""
    columns = training.columns
    return _build(
        training,
        [
            one
            for at, values in _given(training)
            for one in _bins(at, values, MOST_LABELS if columns[at].kind == "label" else BINS)
        ],
    )


def by_relevance(inputs: Inputs, training: TrainingData) -> Inputs:
    """Each input counts by its correlation with the target, so that noise does not rule the distances."""
    values = inputs.of(training.rows)
    targets = np.eye(training.classes)[training.target.astype(int)] if training.classes else training.target[:, None]
    targets = targets - targets.mean(axis=0)
    spread = values.std(axis=0) + 1e-12
    links = (
        np.abs((values - inputs.means).T @ targets / len(values) / (targets.std(axis=0) + 1e-12)).max(axis=1) / spread
    )
    weights = (links + 0.02) / np.maximum(spread, 0.3)
    weights /= np.sqrt(((weights * spread) ** 2).sum()) or 1
    return replace(
        inputs,
        settings=inputs.settings * np.column_stack([np.ones((len(weights), 3)), weights]),
        means=inputs.means * weights,
    )


def _given(training: TrainingData) -> list[tuple[int, Array]]:
    columns = [(at, training.rows[:, at].astype(float)) for at in training.where(lambda column: not column.redundant)]
    given = [(int(at), values[~np.isnan(values)]) for at, values in columns]
    return [(at, values) for at, values in given if len(values) and np.ptp(values) > 0]


def _bins(at: int, values: Array, most: int) -> list[_Input]:
    tops = np.unique(values)
    if len(tops) > most:
        tops = np.unique(np.quantile(values, np.linspace(0, 1, most + 1)[1:], method="lower"))
    edges = [-1e38, *tops[:-1], 1e38]
    return [(at, BETWEEN, low, high, 0, 1) for low, high in pairwise(edges)]


def _build(training: TrainingData, inputs: list[_Input]) -> Inputs:
    table = np.array(inputs or [(0, ABSENT, 0, 0, 0, 0)], float)
    column, way = table[:, :2].T.astype(np.int32, order="C")
    built = Inputs(len(training.columns), column, way, table[:, 2:].copy(), np.zeros(len(table)))
    return replace(built, means=built.of(training.sample(20_000).rows).mean(axis=0))
