"""What training works out once, for the importances route, the report and drift."""

from typing import Literal

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.record import Record
from pricetree_models.schema.fields import Task

Method = Literal["shap", "gain", "permutation"]
MIN_AMENITY_SHARE = 0.01  # A rarer one rests on a few hosts.


class Importance(Record):
    field: str
    """A field of the request. `location` stands for both coordinates."""
    importance: float
    """On the method's own scale, so comparable only within one list."""
    share: float
    """Of all positive importances."""
    spread: float | None = None
    """For permutation: the standard deviation over folds."""


class Effect(Record):
    """A field's mean SHAP value for each of its values, on the price model's scale."""

    field: str
    values: list[str]
    effects: list[float]


class Cell(Record):
    """A square of the map, with enough listings that it tells no single one's price."""

    latitude: float
    """Of its middle."""
    longitude: float
    """Of its middle."""
    listings: int
    """How many training listings lie in it."""
    price: float
    """Their median."""
    bias: float
    """The median of estimate over actual, less 1, on held-out hosts."""


class Place(Record):
    """The middle of a neighbourhood, to name it on a map."""

    name: str
    """As the field `neighbourhood` takes it."""
    latitude: float
    """The median of its listings', to about 100 metres."""
    longitude: float
    """The median of its listings', to about 100 metres."""


class Profile(Record):
    """How a field was spread in training."""

    edges: list[float]
    """For a number, the tops of its bins. For a label, the codes of the commonest ones."""
    shares: list[float]
    """Of each bin or label, then of the rest, then of missing values."""
    low: float
    high: float


def just_below(edges: Array) -> Array:
    """The edges that leave each of these alone in its bin."""
    return np.asarray(np.nextafter(edges, -np.inf))


class Insights(Record):
    importances: dict[Task, dict[Method, list[Importance]]]
    effects: list[Effect]
    baselines: tuple[float, float, float]
    """The target's mean, its median and its commonest class."""
    profiles: dict[str, Profile]
    cells: list[Cell]
    cell_degrees: tuple[float, float]
    """A cell's height and width."""
    fit_edges: list[float]
    fit_counts: list[list[int]]
    """Listings by actual price (rows) and estimate (columns), between `fit_edges`."""
    places: list[Place]
    """The largest first."""
    steps: dict[str, float | None]
    """By field that takes fractions: what all its training values are multiples of, such as 0.5."""
    typical: dict[str, float] = {}
    """By number field: what an explanation compares a value with."""
    max_usual_estimate: float | None = None
    """Few training rows have a higher one. None for a label target, and where too few rows are on record to tell."""
    amenity_shares: dict[str, float] = {}
    """Of the training listings with a list, for each amenity that is not rare among them."""
