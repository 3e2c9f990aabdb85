"""The default model: `intercept + 0.6 * the ridge's effects + boosted trees`.

A few thousand prices are too few for trees to find smooth patterns in. So beside the real prices they learn a
teacher's estimates for many more rows: blends of two listings, and listings with fields hidden.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.boosting import boost, fit_xgboost, monotone_constraints
from pricetree_models.fit.algorithms.teacher import Teacher
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import widen
from pricetree_models.fit.weights import host_weights, huber_weights, unit_of
from pricetree_models.schema.fields import LOCATION

ROUNDS = 1_000
ADDITIVE_SHARE = 0.6
BLENDS = 10_000
MOST_TAUGHT_ROWS = 40_000
_DOORS = 8
_SETTINGS: Params = {"lambda": 10, "colsample_bynode": 0.3, "max_bin": 48, "base_score": 0}


@dataclass(frozen=True)
class _Lessons:
    rows: Array
    margins: Array
    target: Array
    weights: Array


def fit_auto(training: TrainingData, params: Params) -> Fitted:
    if training.classes:
        return fit_xgboost(training, params)
    unit, places = (unit_of(training.target, training.policy), training.where(lambda column: column.kind == "effect"))
    intercept = np.median(training.target - np.nansum(training.rows[:, places], axis=1))
    used = training.where(lambda column: not column.redundant)
    lessons = _lessons(replace(training, target=(training.target - intercept) / unit), places, used, unit)

    def loss(estimates: Array, _: object) -> tuple[Array, Array]:
        errors = estimates - lessons.target
        return lessons.weights * errors * huber_weights(
            errors
        ), lessons.weights  # A constant curvature keeps steps small.

    settings: Params = (
        _SETTINGS | params | {"seed": training.seed, "monotone_constraints": monotone_constraints(training, used)}
    )
    settings["colsample_bynode"] = max(settings["colsample_bynode"], min(1, 4 / len(used)))
    if settings["min_child_weight"] == "auto":
        settings["min_child_weight"] = min(5, len(training) / 20)
    rounds = settings.pop("n_estimators")
    if rounds == "auto":
        rounds = min(ROUNDS, 200 + len(training) // 2)
    trees = widen(boost(lessons.rows, rounds, settings, loss, base_margin=lessons.margins), used, len(training.columns))
    trees.weights[places] = ADDITIVE_SHARE
    return Fitted(replace(trees, value=(trees.value * unit).astype(np.float32), intercept=np.array([intercept], float)))


def _lessons(training: TrainingData, places: Array, used: Array, unit: float) -> _Lessons:
    rng, masker = np.random.default_rng(training.seed), training.masker
    some = training.sample(MOST_TAUGHT_ROWS)
    effects, rows, owner = np.nan_to_num(some.rows[:, places]) / unit, some.rows[:, used], masker.owner[used]
    teacher, count = Teacher(some, effects, some.target, rng), len(some)

    def taught(sources: Array, shown: Array, estimates: Array, weights: Array) -> _Lessons:
        """Rows whose fields come from `sources`, and are seen where `shown`."""
        mixed = np.where(shown[..., owner], np.take_along_axis(rows, sources[:, owner], 0), np.float32(np.nan))
        return _Lessons(mixed, (np.take_along_axis(effects, sources, 0) * shown).sum(axis=1), estimates, weights)

    weights, mild = _mean_one(host_weights(some.hosts)), _mean_one(host_weights(some.hosts, 0.25))
    same = np.tile(np.arange(count)[:, None], len(masker.groups))
    first, second = rng.choice(count, (2, min(BLENDS, 10 * count) + count // 4, 1), p=weights / weights.sum())
    blends = np.where(rng.random((len(first), len(masker.groups))) < 0.35, second, first)
    if training.policy.partial_requests and LOCATION in masker.groups:
        # With few fields shown, trees would learn each host's prices by its position. So these rows move next door.
        same[:, masker.groups.index(LOCATION)] = _next_door(some, rng)
    estimates, half = teacher(same), rng.permutation(count)[: count // 2]
    margins = np.nansum(training.rows[:, places], axis=1) / unit
    parts = [
        _Lessons(training.rows[:, used], margins, training.target, _mean_one(host_weights(training.hosts))),
        taught(
            blends, np.ones(len(masker.groups), bool), teacher(blends), np.full(len(blends), 1.5 * count / len(blends))
        ),
        taught(same[half], masker.at_random(len(half), rng, short_share=0), estimates[half], 0.4 * mild[half]),
    ]
    if masker.short.any():
        parts.append(taught(same, masker.short, estimates, 0.6 * mild))
    joined = _Lessons(
        *(
            np.concatenate(arrays, dtype=np.float32)
            for arrays in zip(*(vars(part).values() for part in parts), strict=True)
        )
    )
    return replace(joined, margins=ADDITIVE_SHARE * joined.margins)


def _next_door(training: TrainingData, rng: np.random.Generator) -> Array:
    """For each row, one of the closest rows of other hosts; or itself, if it has no position."""
    positions = training.rows[:, training.where(lambda column: column.field in ("latitude", "longitude"))]
    chosen, located = np.arange(len(training)), np.flatnonzero(~np.isnan(positions[:, 0]))
    near = located[KDTree(positions[located]).query(positions[located], range(1, min(80, len(located)) + 1))[1]]
    others = training.hosts[near] != training.hosts[located, None]
    wanted = np.minimum(rng.integers(1, _DOORS + 1, len(located)), others.sum(axis=1))
    chosen[located] = near[np.arange(len(near)), (others.cumsum(axis=1) >= wanted[:, None]).argmax(axis=1)]
    return chosen


def _mean_one(weights: Array) -> Array:
    return np.asarray(weights / weights.mean())
