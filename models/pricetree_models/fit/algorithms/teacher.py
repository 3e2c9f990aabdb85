"""The teacher for distillation: a kernel ridge regression on what the sum of effects misses. It is not stored.

Its RBF kernel is approximated on a sample of landmark rows (Nyström's method; Williams and Seeger, 2001).
"""

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular
from scipy.stats import rankdata

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.weights import host_weights, huber_weights

LANDMARKS = 1_200
_ADDITIVE_SHARE = 0.9  # Of the sum of effects, taken as it is.
_PENALTY = 0.6
_GAP_PENALTY = 30
_JITTER = 1e-3  # Keeps the landmarks' kernel matrix invertible.
_REWEIGHTINGS = 2
_BLOCK_ROWS = 4_000  # Bounds the memory of one kernel matrix.

# The space in which the kernel measures distance.
_LARGEST_Z_SCORE = 3
_LEAST_RELEVANCE = 0.01
_INPUTS_VARIANCE = 0.75  # Shared among the inputs by their fields' relevance.
_EFFECT_SUM_SCALE = 0.37  # The standard deviation of one more input: the sum of effects.


def own_sources(rows: int, fields: int) -> Array:
    """(rows, fields): the training rows as they are, each giving all its own fields."""
    return np.tile(np.arange(rows)[:, None], fields)


class Teacher:
    def __init__(self, training: TrainingData, effects: Array, rng: np.random.Generator) -> None:
        """`effects` is (rows, fields), with 0 for a missing value."""
        missing = np.isnan(training.rows[:, training.masker.firsts])
        residuals = training.target - effects.sum(axis=1)
        self._effects = effects + _effects_of_gaps(missing, residuals, training.hosts)
        self._effect_sum_spread = self._effects.sum(axis=1).std() + 1e-9
        self._inputs, self._field_of_input = _kernel_inputs(training, missing, self._effects)

        points, effect_sums = self._embed(own_sources(*effects.shape))
        self._landmarks = points[rng.permutation(len(points))[:LANDMARKS]]
        self._weights = self._fit(points, effect_sums, training)

    def __call__(self, sources: Array) -> Array:
        """The estimates for made-up rows. `sources` is (rows, fields): the training row that gives each field."""
        points, effect_sums = self._embed(sources)
        corrections = [self._kernel(points[block]) @ self._weights for block in _blocks(len(points))]
        return np.asarray(_ADDITIVE_SHARE * effect_sums + np.concatenate(corrections))

    def _fit(self, points: Array, effect_sums: Array, training: TrainingData) -> Array:
        """(landmarks,): a robust ridge on the whitened kernel features, by iteratively reweighted least squares."""
        identity = np.eye(len(self._landmarks), dtype=np.float32)
        factor = cholesky(self._kernel(self._landmarks).astype(float) + _JITTER * identity)
        whitening = solve_triangular(factor, identity).astype(np.float32)
        features = np.empty((len(points), len(identity)), np.float32)
        for block in _blocks(len(points)):
            features[block] = self._kernel(points[block]) @ whitening

        target = (training.target - _ADDITIVE_SHARE * effect_sums).astype(np.float32)
        residuals = training.target - effect_sums
        applied = np.ones(len(points), np.float32)
        for _ in range(_REWEIGHTINGS):
            root_weights = np.sqrt(host_weights(training.hosts) * huber_weights(residuals)).astype(np.float32)
            features *= (root_weights / applied)[:, None]  # In place: this is the largest array of the fit.
            applied = root_weights
            gram = features.T @ features + _PENALTY * identity
            coefficients = solve(gram, features.T @ (root_weights * target), assume_a="pos")
            residuals = target - features @ coefficients / root_weights
        return np.asarray(whitening @ coefficients)

    def _embed(self, sources: Array) -> tuple[Array, Array]:
        """The rows as points in the kernel's space, and their sums of effects."""
        effect_sums = np.take_along_axis(self._effects, sources, axis=0).sum(axis=1)
        inputs = np.take_along_axis(self._inputs, sources[:, self._field_of_input], axis=0)
        points = np.column_stack([inputs, _EFFECT_SUM_SCALE * effect_sums / self._effect_sum_spread])
        return points.astype(np.float32), effect_sums

    def _kernel(self, points: Array) -> Array:
        """(points, landmarks): exp(-squared distance)."""
        exponents = points @ (2 * self._landmarks.T)
        exponents -= (points**2).sum(axis=1, keepdims=True)
        exponents -= (self._landmarks**2).sum(axis=1)
        return np.asarray(np.exp(exponents, out=exponents))


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS)]


def _kernel_inputs(training: TrainingData, missing: Array, effects: Array) -> tuple[Array, Array]:
    """(rows, inputs), and each input's field. A field counts in the distance by how much its effect varies."""
    label_fields = {column.field for column in training.columns if column.kind == "label"}

    def is_input(column: Column) -> bool:
        if column.field in label_fields:  # Distances between ranks mean nothing.
            return column.kind == "effect"
        return column.kind != "tag" and not column.redundant

    used = training.where(is_input)
    fields_with_gaps = np.flatnonzero(missing.any(axis=0))
    field_of_input = np.append(training.masker.owner[used], fields_with_gaps)
    values = np.hstack([training.rows[:, used], missing[:, fields_with_gaps]]).astype(float)
    for place, index in enumerate(used):
        column = training.columns[index]
        is_coordinate = column.field != column.group
        if column.kind in ("number", "flag") and not is_coordinate:  # Ranks tame long tails.
            values[:, place] = rankdata(values[:, place], nan_policy="omit")

    z_scores = (values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-12)
    z_scores = np.nan_to_num(z_scores).clip(-_LARGEST_Z_SCORE, _LARGEST_Z_SCORE)
    field_relevance = effects.std(axis=0) + _LEAST_RELEVANCE
    relevance = (field_relevance / np.bincount(field_of_input))[field_of_input]
    scales = np.sqrt(_INPUTS_VARIANCE * relevance / relevance.sum())
    return (z_scores * scales).astype(np.float32), field_of_input


def _effects_of_gaps(missing: Array, residuals: Array, hosts: Array) -> Array:
    """(rows, fields). In a file, a gap says something: no reviews yet, or a host who never answers."""
    gaps = missing - missing.mean(axis=0)
    weighted = gaps * (host_weights(hosts) * huber_weights(residuals))[:, None]
    gram = weighted.T @ gaps + _GAP_PENALTY * np.eye(gaps.shape[1])
    return np.asarray(gaps * solve(gram, weighted.T @ residuals, assume_a="pos"))
