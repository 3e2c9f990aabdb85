"""Distillation: a teacher, and the set of real rows with their prices and made-up rows with its estimates.

The teacher is the effects and the prior's trees, plus a kernel ridge on what those miss. It is not stored. Its RBF
kernel is approximated on landmark rows (Nyström's method; Williams and Seeger, 2001).

Every encoded column comes from one field, so a made-up row is put together without encoding anything again.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column, effect_columns
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.randomness import uniform
from pricetree_models.fit.weights import huber_weights, with_mean_one

_MAX_SOURCE_ROWS = 30_000
_BLENDS = 10_000
_MAX_BLENDS_PER_ROW = 10
_SHARE_FROM_SECOND = 0.35  # Of a blend's fields.
_FIELDS_DROPPED = 3  # From a nearly full request, on average.
_MAX_DROPOUT = 0.3

# What each kind of row weighs in all, over the number of real rows.
_REAL_WEIGHT = 0.15  # More gains no accuracy, and memorises the training listings' own prices.
_BLEND_WEIGHT = 1.0
_NEARLY_FULL_WEIGHT = 0.7
_PARTIAL_WEIGHT = 0.3
_SHORT_WEIGHT = 0.6
_MASKED_HOST_WEIGHT_POWER = 0.25

# The teacher's ridge.
_MAX_TEACHER_ROWS = 30_000
_LANDMARKS = 1_000
HOST_WEIGHT_POWER = 0.7  # Above the usual, or a large host's prices would be learnt from its listings' traits.
_MIN_PENALTY = 1.8
_PENALTY_ROWS = 250  # A small market's penalty is larger, by this over its rows.
_JITTER = 1e-3  # Keeps the landmarks' kernel matrix invertible.
_REWEIGHTINGS = 2
_BLOCK_ROWS = 4_000  # Bounds the memory of one kernel matrix.

# The space in which the kernel measures distance.
_MAX_Z_SCORE = 3
_MIN_RELEVANCE = 0.01
_INPUTS_VARIANCE = 0.75  # Shared among the inputs by their terms' relevance.
_BASE_SCALE = 0.37  # The standard deviation of one more input: the estimate before the kernel.
_TINY = 1e-12


class Teacher:
    def __init__(self, training: TrainingData, unit: float) -> None:
        """`unit` is that of the target; the settings are for a log price."""
        training = training.sample(_MAX_TEACHER_ROWS)
        self._unit = unit
        self._prior_trees = training.prior_trees
        self._effect_columns = effect_columns(training.columns)
        base = self._base(training.rows)
        self.intercept = float(np.median(training.target - base))
        self._space = _KernelSpace(training, base, unit)

        points = self._space.embed(training.rows, base)
        self._landmarks = points[np.argsort(training.keys)[:_LANDMARKS]]
        residuals = (training.target - self.intercept - base) / unit
        row_weights = training.weights(HOST_WEIGHT_POWER)
        self._weights = self._fit(points, residuals.astype(np.float32), row_weights, training.trust)

    def __call__(self, rows: Array) -> Array:
        """(rows,): the estimates for encoded rows. A missing field counts as an average one."""
        base = self._base(rows)
        points = self._space.embed(rows, base)
        corrections = [self._kernel(points[block]) @ self._weights for block in _blocks(len(points))]
        return np.asarray(self.intercept + base + self._unit * np.concatenate(corrections))

    def _base(self, rows: Array) -> Array:
        base: Array = np.nansum(rows[:, self._effect_columns], axis=1, dtype=float)
        if self._prior_trees:
            base += self._prior_trees.raw(rows)[:, 0]
        return base

    def _fit(self, points: Array, target: Array, weights: Array, trust: float) -> Array:
        """(landmarks,): a robust ridge on the whitened kernel features, by iteratively reweighted least squares."""
        identity = np.eye(len(self._landmarks), dtype=np.float32)
        factor = cholesky(self._kernel(self._landmarks).astype(float) + _JITTER * identity)
        whitening = solve_triangular(factor, identity).astype(np.float32)
        features = np.empty((len(points), len(identity)), np.float32)
        for block in _blocks(len(points)):
            features[block] = self._kernel(points[block]) @ whitening

        penalty = (_MIN_PENALTY + _PENALTY_ROWS / len(points)) / trust
        residuals = target
        applied = np.ones(len(points), np.float32)
        for _ in range(_REWEIGHTINGS):
            root_weights = np.sqrt(weights * huber_weights(residuals)).astype(np.float32)
            features *= (root_weights / applied)[:, None]  # In place: this is the largest array of the fit.
            applied = root_weights
            gram = features.T @ features + penalty * identity
            coefficients = solve(gram, features.T @ (root_weights * target), assume_a="pos")
            residuals = target - features @ coefficients / root_weights
        return np.asarray(whitening @ coefficients)

    def _kernel(self, points: Array) -> Array:
        """(points, landmarks): exp(-squared distance)."""
        exponents = points @ (2 * self._landmarks.T)
        exponents -= (points**2).sum(axis=1, keepdims=True)
        exponents -= (self._landmarks**2).sum(axis=1)
        return np.asarray(np.exp(exponents, out=exponents))


class _KernelSpace:
    """Rows as points. An input counts in the distance by how much its field's effect varies."""

    def __init__(self, training: TrainingData, base: Array, unit: float) -> None:
        columns = training.columns
        self._inputs = training.where(_is_kernel_input)
        # Ranks tame long tails. Effects and coordinates are already on a scale that means something.
        self._sorted = {
            place: _sorted_values(training.rows[:, index])
            for place, index in enumerate(self._inputs)
            if columns[index].term and columns[index].kind != "effect"
        }
        values = self._values(training.rows)
        self._means = np.nanmean(values, axis=0)
        self._deviations = np.nanstd(values, axis=0) + _TINY * unit

        spreads = training.effect_spreads() / unit
        group_of_input = training.masker.owner[self._inputs]
        relevance = (spreads + _MIN_RELEVANCE)[group_of_input] / np.bincount(group_of_input)[group_of_input]
        self._scales = np.sqrt(_INPUTS_VARIANCE * relevance / relevance.sum())
        self._base_scale = _BASE_SCALE / (base.std() + _TINY * unit)
        self._base_mean = base.mean()

    def embed(self, rows: Array, base: Array) -> Array:
        """(rows, inputs + 1)."""
        z_scores = np.nan_to_num((self._values(rows) - self._means) / self._deviations)
        z_scores = z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        scaled_base = (base - self._base_mean) * self._base_scale
        return np.column_stack([z_scores * self._scales, scaled_base]).astype(np.float32)

    def _values(self, rows: Array) -> Array:
        values = rows[:, self._inputs].astype(float)
        for place, known in self._sorted.items():
            column = values[:, place]
            midranks = np.searchsorted(known, column, "left") + np.searchsorted(known, column, "right")
            values[:, place] = np.where(np.isnan(column), np.nan, midranks)
        return values


def _is_kernel_input(column: Column) -> bool:
    """A label counts by its effect, since distances between ranks mean nothing."""
    if not column.local or column.additive or column.kind in ("tag", "count", "label"):
        return False
    return not column.redundant or column.is_label_effect


def _sorted_values(values: Array) -> Array:
    return np.sort(values[~np.isnan(values)]).astype(float)


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS)]


class DistillationSet(NamedTuple):
    rows: Array
    """(rows, columns)."""
    target: Array
    weights: Array


def distillation_set(training: TrainingData, teacher: Teacher) -> DistillationSet:
    masker = training.masker
    real_weights = _REAL_WEIGHT * with_mean_one(training.weights(HOST_WEIGHT_POWER))
    parts = [DistillationSet(training.rows, training.target, real_weights)]

    # Blends of two listings fill the space between the real ones.
    sources = training.sample(_MAX_SOURCE_ROWS)
    blends = _blends(sources)
    blend_weights = np.full(len(blends), _BLEND_WEIGHT * len(sources) / len(blends))
    parts.append(DistillationSet(blends, teacher(blends), blend_weights))

    # Feature masking: a row with fields hidden has the estimate of the whole, so the trees learn its mean.
    estimates = teacher(sources.rows)
    weights = with_mean_one(sources.weights(_MASKED_HOST_WEIGHT_POWER))
    masks = [
        (_nearly_full(sources), _NEARLY_FULL_WEIGHT * with_mean_one(sources.recency)),
        (masker.at_random(sources.keys, short_share=0), _PARTIAL_WEIGHT * weights),
    ]
    if masker.short.any():
        masks.append((masker.short, _SHORT_WEIGHT * weights))
    for shown, mask_weights in masks:
        parts.append(DistillationSet(masker.hide(sources.rows, shown), estimates, mask_weights))

    return DistillationSet(
        rows=np.concatenate([part.rows for part in parts]),
        target=np.concatenate([part.target for part in parts]),
        weights=np.concatenate([part.weights for part in parts], dtype=np.float32),
    )


def _nearly_full(training: TrainingData) -> Array:
    """(rows, groups): masks that hide a few fields. The more a field matters, the more the others must make up."""
    importance = training.effect_spreads()
    importance[training.masker.owner[training.where(_is_unnoticed)]] = 0
    dropout = (_FIELDS_DROPPED * importance / (importance.sum() or 1)).clip(max=_MAX_DROPOUT)
    return np.asarray(uniform(training.keys, "nearly full", len(dropout)) > dropout)


def _is_unnoticed(column: Column) -> bool:
    """Whether no tree can tell that it is missing."""
    return column.additive or column.missing_as is not None


def _blends(training: TrainingData) -> Array:
    """(blends, columns): each has most of its fields from one row, and the rest from another.

    Rows are drawn in several rounds, and each is paired with the next. So a row that goes changes only its own blends.
    """
    weights = training.weights(HOST_WEIGHT_POWER)
    blends_per_round = _BLENDS / _MAX_BLENDS_PER_ROW
    chances = weights * min(blends_per_round / weights.sum(), 1 / weights.max())
    parts = []
    for number, draws in enumerate(uniform(training.keys, "blends", _MAX_BLENDS_PER_ROW).T):
        drawn = np.flatnonzero(draws < chances)
        keys = training.keys[drawn]
        first = drawn[np.argsort(uniform(keys, f"partners {number}")[:, 0])]
        second = np.roll(first, 1)
        field_draws = uniform(training.keys[first], f"fields {number}", len(training.masker.groups))
        from_second = field_draws < _SHARE_FROM_SECOND
        parts.append(np.where(from_second[:, training.masker.owner], training.rows[second], training.rows[first]))
    return np.concatenate(parts)
