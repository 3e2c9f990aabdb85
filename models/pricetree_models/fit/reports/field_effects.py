"""How the estimate depends on each main field: its mean SHAP value, for each of its values or bins."""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.binning import bin_tops
from pricetree_models.fit.reports.importances import ShapSample
from pricetree_models.store.insights import Effect

# The report draws a chart for each field, with a bar for each value.
_MOST_FIELDS = 8
_MOST_VALUES = 10
_NUMBER_BINS = 8  # For a number with more values than that.

# A mean needs so many rows; or in a small sample, one in so many of them.
_LEAST_ROWS = 5
_SMALL_SAMPLE_DIVISOR = 10


class _Level(NamedTuple):
    """One value of a field, or one bin of values."""

    name: str
    rows: Array
    """(rows,): whether each row has it."""


def field_effects(training: TrainingData, shap: ShapSample) -> list[Effect]:
    """For the most important numbers, labels and flags."""
    least_rows = min(_LEAST_ROWS, len(shap.rows) // _SMALL_SAMPLE_DIVISOR)
    effects = []
    for group in np.argsort(-shap.mean_sizes, kind="stable"):
        first_column = int(training.masker.firsts[group])
        column = training.columns[first_column]
        levels = _levels(column, shap.rows[:, first_column])
        levels = [level for level in levels if np.count_nonzero(level.rows) >= least_rows]
        if len(levels) > 1:
            means = [shap.values[level.rows, group].mean() for level in levels]
            effects.append(Effect(field=column.field, values=[level.name for level in levels], effects=means))
    return effects[:_MOST_FIELDS]


def _levels(column: Column, values: Array) -> list[_Level]:
    """Empty for a field that no chart of one axis can show, such as a text or the position."""
    given = values[~np.isnan(values)]
    if column.kind not in ("number", "label", "flag") or column.field != column.group or not len(given):
        return []
    if column.kind == "number":
        tops = bin_tops(given, _NUMBER_BINS, most_distinct=_MOST_VALUES)
        bins = np.searchsorted(tops, values)  # A missing value lands beyond the last bin.
        members = [bins == index for index in range(len(tops))]
        return [_Level(_range_name(values[rows], column.offset), rows) for rows in members]
    distinct, counts = np.unique(given, return_counts=True)
    commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_VALUES]]
    return [_Level(_label_name(column, value), values == value) for value in np.sort(commonest)]


def _range_name(values: Array, offset: float) -> str:
    low = _number_name(values.min(), offset)
    high = _number_name(values.max(), offset)
    return low if low == high else f"{low} to {high}"


def _number_name(value: float, offset: float) -> str:
    """To four digits, before the column's offset is added back."""
    rounded = float(f"{value:.4g}")
    return f"{rounded + offset:.15g}"


def _label_name(column: Column, value: float) -> str:
    labels = [label for label, rank in column.ranks.items() if rank == value]
    if not labels:  # A flag.
        return "true" if value else "false"
    return labels[0] if len(labels) == 1 else "rarer ones"
