"""How much each field matters, by SHAP value, split gain and permutation, and how the estimate moves with it."""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.estimators.model import Model, outputs
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.trees import LEAF, Trees
from pricetree_models.explain.shap.attribution import Attributor
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.binning import bin_tops
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.validation.cross_validation import Fits
from pricetree_models.schema.fields import Task
from pricetree_models.store.insights import Effect, Importance, Method

_BACKGROUND_ROWS = 24  # Sampled SHAP's cost for each request grows with them.
_EXPLAINED_ROWS = {"exact_shap": 800, "sampled_shap": 40}  # For a model of one output. Sampling is far slower.

# The report draws a chart for each field, with a bar for each value.
_MAX_FIELDS = 8
_MAX_VALUES = 10
_NUMBER_BINS = 8  # For a number with more values than that.

# A mean needs this many rows, or in a small sample a tenth of them.
_MIN_ROWS = 5
_SMALL_SAMPLE_DIVISOR = 10


class ShapSample(NamedTuple):
    rows: Array
    """(rows, columns): some encoded training rows."""
    values: Array
    """(rows, groups): their SHAP values."""

    @property
    def mean_sizes(self) -> Array:
        """(groups,)."""
        return np.asarray(np.abs(self.values).mean(axis=0))


def shap_background(training: TrainingData) -> Array:
    """(rows, columns): the rows that SHAP values are estimated against, where they cannot be exact."""
    shuffled = np.random.default_rng(training.seed).permutation(len(training))
    return training.rows[shuffled[:_BACKGROUND_ROWS]]


def shap_samples(predictor: Predictor, training: TrainingData, background: Array) -> dict[Task, ShapSample]:
    """For the price, of the estimate. For the category, of the probability of each row's likeliest class."""
    samples: dict[Task, ShapSample] = {}
    if predictor.price:
        samples["price"] = _shap_sample(predictor.price, training, background)
    if predictor.category:
        samples["category"] = _shap_sample(predictor.category, training, background)
    else:
        samples["category"] = _as_band_probabilities(samples["price"], predictor)
    return samples


def rank_fields(
    task: Task, model: Model, surrogate: Trees, shap: ShapSample, fits: Fits
) -> dict[Method, list[Importance]]:
    """By each method, the most important first. A model without splits has the gains of its surrogate tree."""
    masker = fits.final_data.training.masker
    trees = model if isinstance(model, Trees) else surrogate
    columns = fits.final_data.training.columns
    is_local = np.array([columns[first].local for first in masker.firsts])  # No row tells how much the others matter.
    groups = np.array(masker.groups)[is_local].tolist()
    by_fold = [fold.permutation_importance[task] for fold in fits.folds]
    permutation = np.array([[importance[group] for group in groups] for importance in by_fold])  # (folds, groups)
    return {
        "shap": _ranked(groups, shap.mean_sizes[is_local]),
        "gain": _ranked(groups, split_gains(trees, masker, shap.rows)[is_local]),
        "permutation": _ranked(groups, permutation.mean(axis=0), spreads=permutation.std(axis=0)),
    }


def split_gains(trees: Trees, masker: FeatureMasker, rows: Array) -> Array:
    """(groups,): the variance of the trees' outputs that each group's splits and additive terms account for."""
    means = trees.value.astype(float)  # (nodes, outputs). Those of splits are filled in, from the leaves up.
    cover = trees.cover.astype(float)
    additive = np.nan_to_num(rows).var(axis=0) * (trees.weights**2).sum(axis=1)  # (columns,)
    totals = np.bincount(masker.owner, additive, len(masker.groups))
    is_counted = np.isin(np.arange(len(trees.roots)), trees.of_fold()).repeat(np.diff(trees.ends))
    for depth in reversed(range(trees.depth.max())):
        splits = np.flatnonzero((trees.depth == depth) & (trees.column != LEAF) & is_counted)
        left = trees.left[splits]
        right = left + 1
        left_share = cover[left] / (cover[left] + cover[right])
        difference = means[left] - means[right]
        means[splits] = means[right] + left_share[:, None] * difference

        roots = trees.roots[np.searchsorted(trees.roots, splits, "right") - 1]
        share_of_rows = cover[splits] / cover[roots]
        gains = share_of_rows * left_share * (1 - left_share) * (difference**2).sum(axis=1)
        totals += np.bincount(masker.owner[trees.column[splits]], gains, len(totals))
    return totals


def _shap_sample(model: Model, training: TrainingData, background: Array) -> ShapSample:
    attributor = Attributor(model, training.columns, background)
    # More outputs cost more for each row, so they get fewer rows.
    row_count = 2 * (_EXPLAINED_ROWS[attributor.method] // (model.outputs + 1))
    rows = training.sample(row_count).rows
    likeliest = outputs(model, rows).argmax(axis=1)
    by_column = [one.parts for one in attributor.attribute(rows, likeliest.tolist(), [None] * len(rows))]
    column_in_group = np.eye(len(training.masker.groups))[training.masker.owner]  # (columns, groups)
    return ShapSample(rows, np.array(by_column) @ column_in_group)


def _as_band_probabilities(price: ShapSample, predictor: Predictor) -> ShapSample:
    """The price's SHAP values, rescaled to parts of the probability of each row's band."""
    assert predictor.price is not None
    assert predictor.ranges is not None
    estimates = predictor.price.raw(price.rows)
    bands = predictor.score(price.rows).labels
    _, slopes = predictor.ranges.secant(price.rows, estimates, price.values.sum(axis=1), bands, predictor.target)
    return ShapSample(price.rows, price.values * slopes[:, None])


def _ranked(groups: list[str], importances: Array, spreads: Array | None = None) -> list[Importance]:
    total = importances.clip(min=0).sum() or 1
    return [
        Importance(
            field=groups[index],
            importance=importances[index],
            share=max(importances[index], 0) / total,
            spread=None if spreads is None else spreads[index],
        )
        for index in np.argsort(-importances, kind="stable")
    ]


class _Level(NamedTuple):
    """One value of a field, or one bin of values."""

    name: str
    rows: Array
    """(rows,): whether each row has it."""


def field_effects(training: TrainingData, shap: ShapSample) -> list[Effect]:
    """A field's mean SHAP value for each of its values or bins.

    For the most important numbers, labels and flags.
    """
    least_rows = min(_MIN_ROWS, len(shap.rows) // _SMALL_SAMPLE_DIVISOR)
    effects = []
    for group in np.argsort(-shap.mean_sizes, kind="stable"):
        first_column = int(training.masker.firsts[group])
        column = training.columns[first_column]
        levels = _levels(column, shap.rows[:, first_column])
        levels = [level for level in levels if np.count_nonzero(level.rows) >= least_rows]
        if len(levels) > 1:
            means = [shap.values[level.rows, group].mean() for level in levels]
            effects.append(Effect(field=column.field, values=[level.name for level in levels], effects=means))
    return effects[:_MAX_FIELDS]


def _levels(column: Column, values: Array) -> list[_Level]:
    """Empty for a field that no chart of one axis can show, such as a text or the position."""
    given = values[~np.isnan(values)]
    if column.kind not in ("number", "label", "flag") or column.field != column.group or not len(given):
        return []
    if column.kind == "number":
        tops = bin_tops(given, _NUMBER_BINS, max_distinct=_MAX_VALUES)
        bins = np.searchsorted(tops, values)  # A missing value lands beyond the last bin.
        members = [bins == index for index in range(len(tops))]
        return [_Level(_range_name(values[rows], column.offset), rows) for rows in members]
    distinct, counts = np.unique(given, return_counts=True)
    commonest = distinct[np.argsort(-counts, kind="stable")[:_MAX_VALUES]]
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
