"""The distillation set: the real rows with their prices, and made-up rows with the teacher's estimates.

A made-up row is described by its `sources`: for each field, the training row that gives it. Every encoded column
comes from one field, so such a row can be put together without encoding anything again.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.teacher import Teacher, own_sources
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.weights import host_weights, with_mean_one
from pricetree_models.schema.fields import LOCATION

MOST_TEACHER_ROWS = 40_000
_BLENDS = 10_000
_MOST_BLENDS_PER_ROW = 10
_ROWS_PER_FURTHER_BLEND = 4
_SHARE_FROM_SECOND = 0.35  # Of a blend's fields.
_SEARCHED_NEIGHBOURS = 80
_CHOSEN_AMONG = 8  # The nearest listings of other hosts.

# What each kind of made-up row weighs, where the real rows weigh 1.
_BLEND_WEIGHT = 1.5
_PARTIAL_WEIGHT = 0.4
_SHORT_WEIGHT = 0.6
_MASKED_HOST_WEIGHT_POWER = 0.25


@dataclass(frozen=True)
class DistillationSet:
    rows: Array
    """(rows, the trees' columns)."""
    effect_sums: Array
    """(rows,): the sum of the effects of the fields that are shown."""
    target: Array
    weights: Array

    @staticmethod
    def concatenate(parts: list["DistillationSet"]) -> "DistillationSet":
        return DistillationSet(
            rows=np.concatenate([part.rows for part in parts], dtype=np.float32),
            effect_sums=np.concatenate([part.effect_sums for part in parts], dtype=np.float32),
            target=np.concatenate([part.target for part in parts], dtype=np.float32),
            weights=np.concatenate([part.weights for part in parts], dtype=np.float32),
        )


def distillation_set(
    training: TrainingData, effect_columns: Array, tree_columns: Array, unit: float
) -> DistillationSet:
    """The target is centred and in `unit`s, and so are the effects that are returned."""
    rng = np.random.default_rng(training.seed)
    masker = training.masker
    sample = training.sample(MOST_TEACHER_ROWS)
    effects = np.nan_to_num(sample.rows[:, effect_columns]) / unit  # (rows, fields)
    inputs = sample.rows[:, tree_columns]
    field_of_column = masker.owner[tree_columns]
    teacher = Teacher(sample, effects, rng)

    def made_up(sources: Array, shown: Array, estimates: Array, weights: Array) -> DistillationSet:
        """`shown` is (fields,) or (rows, fields); the other fields are masked."""
        mixed = np.take_along_axis(inputs, sources[:, field_of_column], axis=0)
        masked = np.where(shown[..., field_of_column], mixed, np.float32(np.nan))
        shown_effects = np.where(shown, np.take_along_axis(effects, sources, axis=0), 0)
        return DistillationSet(masked, shown_effects.sum(axis=1), estimates, weights)

    real = DistillationSet(
        rows=training.rows[:, tree_columns],
        effect_sums=np.nansum(training.rows[:, effect_columns], axis=1) / unit,
        target=training.target,
        weights=with_mean_one(host_weights(training.hosts)),
    )

    # Blends of two listings fill the space between the real ones.
    blends = _blend_sources(sample, rng)
    blend_weights = np.full(len(blends), _BLEND_WEIGHT * len(sample) / len(blends))
    parts = [real, made_up(blends, np.ones(len(masker.groups), bool), teacher(blends), blend_weights)]

    # Feature masking: a listing with fields hidden has the estimate of the whole, so the trees learn its mean.
    copies = own_sources(len(sample), len(masker.groups))
    if training.policy.partial_requests and LOCATION in masker.groups:
        # With few fields shown, trees would learn each host's prices by its position. So copies take a neighbour's.
        copies[:, masker.groups.index(LOCATION)] = _neighbours_of_other_hosts(sample, rng)
    estimates = teacher(copies)
    weights = with_mean_one(host_weights(sample.hosts, _MASKED_HOST_WEIGHT_POWER))
    half = rng.permutation(len(sample))[: len(sample) // 2]
    shown = masker.at_random(len(half), rng, short_share=0)
    parts.append(made_up(copies[half], shown, estimates[half], _PARTIAL_WEIGHT * weights[half]))
    if masker.short.any():
        parts.append(made_up(copies, masker.short, estimates, _SHORT_WEIGHT * weights))
    return DistillationSet.concatenate(parts)


def _blend_sources(training: TrainingData, rng: np.random.Generator) -> Array:
    """(blends, fields)."""
    count = min(_BLENDS, _MOST_BLENDS_PER_ROW * len(training)) + len(training) // _ROWS_PER_FURTHER_BLEND
    weights = with_mean_one(host_weights(training.hosts))
    first, second = rng.choice(len(training), (2, count, 1), p=weights / weights.sum())
    from_second = rng.random((count, len(training.masker.groups))) < _SHARE_FROM_SECOND
    return np.asarray(np.where(from_second, second, first))


def _neighbours_of_other_hosts(training: TrainingData, rng: np.random.Generator) -> Array:
    """(rows,): one of the closest rows of other hosts; or the row itself, if it has no position."""
    positions = training.rows[:, training.where(lambda column: column.field in ("latitude", "longitude"))]
    located = np.flatnonzero(~np.isnan(positions[:, 0]))
    ranks = range(1, min(_SEARCHED_NEIGHBOURS, len(located)) + 1)
    _, nearest = KDTree(positions[located]).query(positions[located], ranks)
    nearest = located[nearest]  # (located rows, ranks)

    of_other_host = training.hosts[nearest] != training.hosts[located, None]
    wanted = np.minimum(rng.integers(1, _CHOSEN_AMONG + 1, len(located)), of_other_host.sum(axis=1))
    rank = (of_other_host.cumsum(axis=1) >= wanted[:, None]).argmax(axis=1)
    chosen = np.arange(len(training))
    chosen[located] = nearest[np.arange(len(nearest)), rank]
    return chosen
