"""A kernel ridge that learns what the sum of effects misses. It teaches the trees, and is not stored."""

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular
from scipy.stats import rankdata

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.weights import host_weights, huber_weights

LANDMARKS = 1_200
_ADDITIVE = 0.9
_BLOCK = 4_000
_PENALTY, _GAP_PENALTY = 0.6, 30


class Teacher:
    """Nyström's approximation to an RBF kernel. `effects` is rows by fields."""

    def __init__(self, training: TrainingData, effects: Array, target: Array, rng: np.random.Generator) -> None:
        columns, masker = training.columns, training.masker
        labelled = {column.field for column in columns if column.kind == "label"}
        # A label counts by its effect, and a number by its rank.
        used = training.where(lambda c: c.kind not in ("tag", "label") and (not c.redundant or c.field in labelled))
        missing = np.isnan(training.rows[:, masker.firsts])
        gaps = np.flatnonzero(missing.any(axis=0))
        self._effects = effects = effects + _worth_of_gaps(missing, target - effects.sum(axis=1), training.hosts)
        self._owner = np.append(masker.owner[used], gaps)
        values = np.hstack([training.rows[:, used], missing[:, gaps]]).astype(float)
        for place, at in enumerate(used):
            if columns[at].kind in ("number", "flag") and columns[at].field == columns[at].group:
                values[:, place] = rankdata(values[:, place], nan_policy="omit")
        values = np.nan_to_num((values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-12)).clip(-3, 3)
        relevance = ((effects.std(axis=0) + 0.01) / np.bincount(self._owner))[self._owner]
        self._values = (values * np.sqrt(0.75 * relevance / relevance.sum())).astype(np.float32)
        self._spread = effects.sum(axis=1).std() + 1e-9

        points, totals = self._embed(np.tile(np.arange(len(target))[:, None], effects.shape[1]))
        self._marks = points[rng.permutation(len(points))[:LANDMARKS]]
        eye = np.eye(len(self._marks), dtype=np.float32)
        whiten = solve_triangular(cholesky(self._kernel(self._marks).astype(float) + 1e-3 * eye), eye).astype(
            np.float32
        )
        features = np.empty((len(points), len(eye)), np.float32)
        for start in range(0, len(points), _BLOCK):
            features[start : start + _BLOCK] = self._kernel(points[start : start + _BLOCK]) @ whiten
        rest, errors, before = ((target - _ADDITIVE * totals).astype(np.float32), target - totals, np.float32(1))
        for _ in range(2):
            root = np.sqrt(host_weights(training.hosts) * huber_weights(errors)).astype(np.float32)
            features *= (root / before)[:, None]  # In place: this is the largest array of the fit.
            coefficients = solve(features.T @ features + _PENALTY * eye, features.T @ (root * rest), assume_a="pos")
            errors, before = rest - features @ coefficients / root, root
        self._weights = whiten @ coefficients

    def __call__(self, sources: Array) -> Array:
        """The estimates for made-up rows. `sources` names, for each field, the training row that gives it."""
        points, totals = self._embed(sources)
        blocks = [
            self._kernel(points[start : start + _BLOCK]) @ self._weights for start in range(0, len(points), _BLOCK)
        ]
        return np.asarray(_ADDITIVE * totals + np.concatenate(blocks))

    def _embed(self, sources: Array) -> tuple[Array, Array]:
        totals = np.take_along_axis(self._effects, sources, 0).sum(axis=1)
        values = np.take_along_axis(self._values, sources[:, self._owner], 0)
        return np.column_stack([values, 0.37 * totals / self._spread]).astype(np.float32), totals

    def _kernel(self, points: Array) -> Array:
        exponents = points @ (2 * self._marks.T)
        exponents -= (points**2).sum(axis=1, keepdims=True)
        exponents -= (self._marks**2).sum(axis=1)
        return np.asarray(np.exp(exponents, out=exponents))


def _worth_of_gaps(missing: Array, errors: Array, hosts: Array) -> Array:
    """Rows by fields. In a file, a gap says something: no reviews yet, or a host who never answers."""
    gaps = missing - missing.mean(axis=0)
    weighted = gaps * (host_weights(hosts) * huber_weights(errors))[:, None]
    return np.asarray(
        gaps * solve(weighted.T @ gaps + _GAP_PENALTY * np.eye(gaps.shape[1]), weighted.T @ errors, assume_a="pos")
    )
