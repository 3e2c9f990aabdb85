"""The distillation set: the real rows with their prices, and made-up rows with the teacher's estimates.

Every encoded column comes from one field, so a made-up row is put together without encoding anything again.
"""

from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms.teacher import HOST_WEIGHT_POWER, Teacher
from pricetree_models.fit.algorithms.training_data import TrainingData
from pricetree_models.fit.weights import host_weights, with_mean_one

_MOST_SOURCE_ROWS = 30_000
_BLENDS = 10_000
_MOST_BLENDS_PER_ROW = 10
_SHARE_FROM_SECOND = 0.35  # Of a blend's fields.
_FIELDS_DROPPED = 3  # From a nearly full request, on average.
_MOST_DROPOUT = 0.3

# What each kind of row weighs in all, over the number of real rows.
_REAL_WEIGHT = 0.15  # More gains no accuracy, and brings the training listings' own prices back.
_BLEND_WEIGHT = 1.0
_NEARLY_FULL_WEIGHT = 0.7
_PARTIAL_WEIGHT = 0.3
_SHORT_WEIGHT = 0.6
_MASKED_HOST_WEIGHT_POWER = 0.25


class DistillationSet(NamedTuple):
    rows: Array
    """(rows, columns)."""
    target: Array
    weights: Array


def distillation_set(training: TrainingData, teacher: Teacher, rng: np.random.Generator) -> DistillationSet:
    masker = training.masker
    real_weights = _REAL_WEIGHT * with_mean_one(host_weights(training.hosts, HOST_WEIGHT_POWER))
    parts = [DistillationSet(training.rows, training.target, real_weights)]

    # Blends of two listings fill the space between the real ones.
    sources = training.sample(_MOST_SOURCE_ROWS)
    blends = _blends(sources, rng)
    blend_weights = np.full(len(blends), _BLEND_WEIGHT * len(sources) / len(blends))
    parts.append(DistillationSet(blends, teacher(blends), blend_weights))

    # Feature masking: a row with fields hidden has the estimate of the whole, so the trees learn its mean.
    estimates = teacher(sources.rows)
    weights = with_mean_one(host_weights(sources.hosts, _MASKED_HOST_WEIGHT_POWER))
    masks = [
        (_nearly_full(sources, rng), np.full(len(sources), _NEARLY_FULL_WEIGHT)),
        (masker.at_random(len(sources), rng, short_share=0), _PARTIAL_WEIGHT * weights),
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


def _nearly_full(training: TrainingData, rng: np.random.Generator) -> Array:
    """(rows, groups): masks that hide a few fields. The more a field matters, the more the others must make up."""
    importance = training.effect_spreads()
    dropout = (_FIELDS_DROPPED * importance / (importance.sum() or 1)).clip(max=_MOST_DROPOUT)
    return np.asarray(rng.random((len(training), len(dropout))) > dropout)


def _blends(training: TrainingData, rng: np.random.Generator) -> Array:
    """(blends, columns): each has most of its fields from one row, and the rest from another."""
    count = min(_BLENDS, _MOST_BLENDS_PER_ROW * len(training))
    weights = host_weights(training.hosts, HOST_WEIGHT_POWER)
    first, second = rng.choice(len(training), (2, count), p=weights / weights.sum())
    from_second = rng.random((count, len(training.masker.groups))) < _SHARE_FROM_SECOND
    return np.asarray(np.where(from_second[:, training.masker.owner], training.rows[second], training.rows[first]))
