"""Chooses the typical homes that a listing is compared with, and the fields that it is compared on."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from pricetree_models.arrays import Array
from pricetree_models.estimators.landmarks import OTHER_LABEL, Landmarks
from pricetree_models.fit.seasons.panel import Panel
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

_LANDMARKS = 300
_KNOTS = 17
_KNOT_DECIMALS = 2  # So that no home's position is stored. For a coordinate it is about a kilometre.
_SAMPLED_ROWS = 2_000  # For the mean similarity.

_COST = 0.4
_COORDINATE_COST = 0.6
# What a home is, where it is, and how it is let. Amenities, ratings and superhost are not here:
# more of them must never lower a night's price.
_COSTS = dict.fromkeys(["latitude", "longitude"], _COORDINATE_COST) | dict.fromkeys(
    [
        *("room_type", "property_type", "accommodates", "bedrooms", "bathrooms"),
        *("minimum_nights", "instant_bookable", "cancellation_policy", "host_response_time"),
        *("calculated_host_listings_count", "host_total_listings_count"),
        *("number_of_reviews", "number_of_reviews_ltm", "reviews_per_month"),
        *("availability_30", "availability_90", "availability_365"),
    ],
    _COST,
)
_PLACE_WITHOUT_POSITIONS = "neighbourhood"


class _Scale(NamedTuple):
    knots: Array
    ranks: Array


def choose_landmarks(dataset: Dataset, panel: Panel, seed: int) -> Landmarks:
    """They are chosen without prices, so every fold can share them."""
    random = np.random.default_rng(seed)
    weights = panel.weights.sum(axis=1, dtype=float) + np.finfo(float).eps
    count = min(_LANDMARKS, len(weights))
    chosen = random.choice(len(weights), count, replace=False, p=weights / weights.sum())
    sampled = random.permutation(len(weights))[:_SAMPLED_ROWS]

    fields = _compared_fields(dataset, panel.rows)
    costs = np.array([_COSTS.get(field.name, _COST) for field in fields])
    knots = np.zeros((len(fields), _KNOTS))
    ranks = np.zeros((len(fields), _KNOTS))
    values = np.zeros((len(fields), count))
    missing_costs = np.zeros((len(fields), count))
    for index, field in enumerate(fields):
        column = dataset.values(field.name)[panel.rows]
        given = ~np.isnan(column)
        if field.kind == "number":
            knots[index], ranks[index] = _scale(column[given])
            column = np.interp(column, knots[index], ranks[index])
        values[index] = _landmark_values(column[chosen], field, ranks[index])
        known = column[given][sampled % np.count_nonzero(given)]
        distances = _distances(known, values[index], field.kind == "number")
        missing_costs[index] = -np.log(np.exp(-costs[index] * distances).mean(axis=0))

    slots = np.array([dataset.schema.slots[field.name] for field in fields], np.int32)
    is_number = np.array([field.kind == "number" for field in fields], bool)
    return Landmarks(slots, is_number, costs, knots, ranks, values, missing_costs)


def kernel_among(landmarks: Landmarks) -> Array:
    """(landmarks, landmarks): their similarities to each other."""
    total = np.zeros((len(landmarks), len(landmarks)))
    for values, cost, is_number in zip(landmarks.values, landmarks.costs, landmarks.is_number, strict=True):
        total += cost * _distances(values, values, is_number)
    return np.asarray(np.exp(-total))


def _distances(rows: Array, columns: Array, is_number: bool) -> Array:
    """Between two lists of one field's ranks or labels."""
    differences = np.abs(rows[:, None] - columns)
    return np.asarray(differences if is_number else np.minimum(differences, OTHER_LABEL))


def _compared_fields(dataset: Dataset, rows: Array) -> list[Field]:
    def varies(name: str) -> bool:
        values = dataset.values(name)[rows]
        return len(np.unique(values[~np.isnan(values)])) > 1

    names = [*_COSTS] if varies("latitude") else [*_COSTS, _PLACE_WITHOUT_POSITIONS]
    fields = [dataset.schema.by_name[name] for name in names if varies(name)]
    # A curve has no direction to keep. Only a home's size shapes it all the same, as seasons depend so much on that.
    return [field for field in fields if field.short or not field.direction]


def _scale(values: Array) -> _Scale:
    """Values that are tied share their middle rank."""
    levels = (np.arange(_KNOTS) + 0.5) / _KNOTS
    knots = np.quantile(values, levels, method="nearest").round(_KNOT_DECIMALS)
    distinct, first = np.unique(values, return_index=True)
    ranks = np.interp(knots, distinct, rankdata(values)[first] / len(values))
    return _Scale(knots, ranks)


def _landmark_values(values: Array, field: Field, knot_ranks: Array) -> Array:
    """A number is moved to its nearest knot, as a landmark must not give a home away. A gap gets a neutral value."""
    if field.kind != "number":
        return np.asarray(np.nan_to_num(values, nan=-1))  # No label or flag is -1.
    middle_rank = 0.5
    gaps = np.abs(np.nan_to_num(values, nan=middle_rank)[:, None] - knot_ranks)
    return np.asarray(knot_ranks[gaps.argmin(axis=1)])
