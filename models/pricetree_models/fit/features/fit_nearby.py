"""Fits what a position says about other hosts nearby."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.nearby import POOLED, Nearby
from pricetree_models.encode.surface import map_all
from pricetree_models.fit.weights import host_weights
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import LOCATION

_PLACES = (LOCATION, "neighbourhood", "neighbourhood_group", "city")
_TRAITS = (
    "accommodates",
    "availability_365",
    "review_scores_location",
    "calculated_host_listings_count",
    "reviews_per_month",
)
_LISTED = POOLED + 16  # Leaves room for skipping the listing's own host.
_REACH = f"the distance in km that holds {POOLED} listings"
_REMOTENESS = "the remoteness from the market"
_PER_ANCHOR = 2
_MOST_ANCHORS = 12_000


def fit_nearby(
    dataset: Dataset, encoder: Encoder, rows: Array, target: Array, hosts: Array
) -> tuple[Nearby, list[Column]]:
    """A listing's level is its price less what its own traits explain: the worth of its place."""
    effects = {
        column.group: np.nan_to_num(rows[:, at]) for at, column in enumerate(encoder.columns) if column.kind == "effect"
    }
    residuals = target - sum(effects.values())
    level = np.clip(residuals - np.median(residuals), -0.6, 0.6) + sum(effects.get(place, 0) for place in _PLACES)
    traits = [name for name in _TRAITS if name in effects]
    located = np.isfinite(dataset.values("latitude"))
    xy = map_all(dataset.positions()[located], encoder.origin)[0]
    points = np.column_stack(
        [xy, *(values[located] for values in (host_weights(hosts), level, *(effects[name] for name in traits)))]
    )
    tree = KDTree(xy, leafsize=_PER_ANCHOR)
    # The tree's order keeps close points together, so every few of them covers the market evenly.
    anchors = np.unique(xy[tree.indices[:: max(_PER_ANCHOR, len(xy) // _MOST_ANCHORS)]][:, ::-1], axis=0)[:, ::-1]
    distances, neighbours = tree.query(anchors, range(1, min(_LISTED, len(xy)) + 1))
    reach = distances[:, :POOLED].max(axis=1)
    nearby = Nearby(
        points.astype(np.float32),
        hosts[located].astype(np.int32),
        np.column_stack([anchors, reach]).astype(np.float32, order="C"),
        neighbours.astype(np.int32),
    )
    subjects = [
        "the position to the north-east",
        "the position to the south-east",
        "the distance in km to the market's middle",
        _REACH,
        _REMOTENESS,
        "the price level next door",
        "the price level nearby",
        *(f"the effect of {name} nearby" for name in traits),
    ]
    marks: dict[str, dict[str, Any]] = {
        _REACH: {"thinness": True},
        _REMOTENESS: {"remoteness": True, "redundant": True},
    }
    return nearby, [Column(LOCATION, LOCATION, "derived", subject, **marks.get(subject, {})) for subject in subjects]
