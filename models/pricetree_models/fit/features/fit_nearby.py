"""Fits what a position says about other hosts nearby."""

import numpy as np
from scipy.spatial import KDTree

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoder
from pricetree_models.encode.nearby import Nearby
from pricetree_models.fit.weights import host_weights
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import LOCATION

POOLED = 64
_LISTED = POOLED + 16  # Leaves room for skipping the listing's own host.
_CLOSE_DECAY = 6  # In ranks: the weight of a neighbour falls by a factor of e.
_WIDE_DECAY = 40
_SHRINKAGE = 2.0
_MARGIN_KM = 1.0
_REMOTENESS_KM = 2.0
_LARGEST_RESIDUAL = 0.6  # One odd price must not lift a whole street.
_LISTINGS_PER_ANCHOR = 2
_MOST_ANCHORS = 12_000

_PLACES = (LOCATION, "neighbourhood", "neighbourhood_group", "city")
_TRAITS = (
    "accommodates",
    "availability_365",
    "review_scores_location",
    "calculated_host_listings_count",
    "reviews_per_month",
)


def fit_nearby(
    dataset: Dataset, encoder: Encoder, rows: Array, target: Array, hosts: Array
) -> tuple[Nearby, list[Column]]:
    """`rows` are the dataset as the encoder has it so far."""
    effects = {
        column.group: np.nan_to_num(rows[:, index])
        for index, column in enumerate(encoder.columns)
        if column.kind == "effect"
    }
    traits = [name for name in _TRAITS if name in effects]
    pooled = np.column_stack([host_weights(hosts), _price_levels(target, effects), *(effects[name] for name in traits)])
    located = np.isfinite(dataset.values("latitude"))
    points = encoder.grids.project(dataset.positions()[located])
    anchors, neighbours = _anchors(points)
    nearby = Nearby(
        points=np.hstack([points, pooled[located]]).astype(np.float32),
        hosts=hosts[located].astype(np.int32),
        anchors=anchors.astype(np.float32, order="C"),
        neighbours=neighbours.astype(np.int32),
        close_weights=np.exp(-np.arange(POOLED) / _CLOSE_DECAY),
        wide_weights=np.exp(-np.arange(POOLED) / _WIDE_DECAY),
        shrinkage=_SHRINKAGE,
        margin_km=_MARGIN_KM,
        remoteness_km=_REMOTENESS_KM,
    )
    return nearby, _columns(traits)


def _price_levels(target: Array, effects: dict[str, Array]) -> Array:
    """Each listing's price less what its own traits explain: the worth of its place."""
    residuals = target - sum(effects.values())
    residuals = np.clip(residuals - np.median(residuals), -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
    return np.asarray(residuals + sum(effects.get(place, 0) for place in _PLACES))


def _anchors(points: Array) -> tuple[Array, Array]:
    """(anchors, x y reach) from south to north, and (anchors, neighbours)."""
    tree = KDTree(points, leafsize=_LISTINGS_PER_ANCHOR)
    # The tree's order keeps close points together, so every few of them cover the market evenly.
    stride = max(_LISTINGS_PER_ANCHOR, len(points) // _MOST_ANCHORS)
    north_first = points[tree.indices[::stride]][:, ::-1]
    anchors = np.unique(north_first, axis=0)[:, ::-1]
    distances, neighbours = tree.query(anchors, range(1, min(_LISTED, len(points)) + 1))
    reach = distances[:, :POOLED].max(axis=1)
    return np.column_stack([anchors, reach]), neighbours


def _columns(traits: list[str]) -> list[Column]:
    """In the order that `Nearby.write` fills them."""
    return [
        Column(LOCATION, LOCATION, "derived", "the position to the north-east"),
        Column(LOCATION, LOCATION, "derived", "the position to the south-east"),
        Column(LOCATION, LOCATION, "derived", "the distance in km to the market's middle"),
        Column(LOCATION, LOCATION, "derived", f"the distance in km that holds {POOLED} listings", thinness=True),
        Column(LOCATION, LOCATION, "derived", "the remoteness from the market", remoteness=True, redundant=True),
        Column(LOCATION, LOCATION, "derived", "the price level next door"),
        Column(LOCATION, LOCATION, "derived", "the price level nearby"),
        *(Column(LOCATION, LOCATION, "derived", f"the effect of {name} nearby") for name in traits),
    ]
