"""The training listings that are most like a given one, and near it.

A candidate's cost is its distance, plus a cost for each trait in which it differs. The cheapest are shown.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import key_code, spelt
from pricetree_models.encode.earth import RADIUS_KM, in_space, kilometres
from pricetree_models.errors import BadListing, Fault, listed
from pricetree_models.kernels import inline, kernel
from pricetree_models.schema.fields import Listing, Schema
from pricetree_models.score.answers import answer
from pricetree_models.store.comparables import Comparables

PER_KM = 0.6
"""What a kilometre costs in likeness, where one bedroom more or less costs 1."""
_DISTANCE_DECIMALS = 2  # Ten metres, which is already finer than the coarsened positions.
_NO_ROW = -1


@answer
class Comparable(TypedDict):
    id: str | None
    price: float | str
    """Its asking price in the training file, or its label where that is the target."""
    distance_km: float | None
    """To its coarsened position. Null where either position is unknown."""
    latitude: float | None
    """Coarsened to about 200 metres."""
    longitude: float | None
    traits: dict[str, str | float | bool]
    shared: list[str]
    """The traits that equal the request's."""
    shared_amenities: list[str]


class _Index(NamedTuple):
    """What the search reads besides the stored arrays. Rows run from south to north, then those without a position."""

    located: int
    """How many rows have a position."""
    points: Array
    """(rows, 3): positions in space, in kilometres."""
    northings: Array
    """(rows,): kilometres north of the equator."""
    id_codes: Array
    """(rows,): ids as a batch holds them, or NaN."""
    trait_costs: Array
    """(traits,)."""
    trait_is_label: Array
    """(traits,)."""


class ComparableFinder:
    def __init__(self, stored: Comparables) -> None:
        self._stored = stored

    def find(self, schema: Schema, listing: Listing, values: Array, count: int, labels: list[str]) -> list[Comparable]:
        """`values` is the listing's row of a batch. `labels` are those of a label target."""
        traits = values[[schema.slots[trait.field] for trait in self._stored.traits]]
        located = "latitude" in schema.roles and "latitude" in listing and self._index.located > 0
        if not located and np.isnan(traits).all():
            raise self._nothing_to_compare_by()
        position = [listing["latitude"], listing["longitude"]] if located else [np.nan, np.nan]
        point = in_space(np.array([position]))[0]
        own_id = values[schema.slot_of("id")] if "id" in schema.roles else np.nan

        rows = self._search(traits, position[0], point, own_id, count)
        distances = kilometres(self._index.points[rows], point).round(_DISTANCE_DECIMALS)
        own_traits = traits.tolist()
        own_amenities = self._amenities_of(schema, listing)
        return [
            self._describe(row, distance, own_traits, own_amenities, labels)
            for row, distance in zip(rows.tolist(), distances.tolist(), strict=True)
        ]

    def _nothing_to_compare_by(self) -> BadListing:
        usable = [trait.field for trait in self._stored.traits]
        if self._index.located > 0:
            usable.insert(0, "a position")
        message = f"There is nothing to compare by. Give one of: {listed(usable)}."
        return BadListing(Fault(None, "no_usable_field", message))

    def _search(self, traits: Array, latitude: float, point: Array, own_id: float, count: int) -> Array:
        index = self._index
        if math.isnan(latitude):
            candidates = len(self._stored.prices)
            start = 0
        else:
            candidates = index.located
            northing = RADIUS_KM * math.radians(latitude)
            start = int(index.northings[:candidates].searchsorted(northing))
        return _cheapest_rows(
            traits,
            point,
            own_id,
            start,
            candidates,
            count,
            self._stored.values,
            self._stored.hosts,
            index.points,
            index.northings,
            index.id_codes,
            index.trait_costs,
            index.trait_is_label,
        )

    def _amenities_of(self, schema: Schema, listing: Listing) -> dict[int, str]:
        """The stored amenities that the listing has, by their column in `has_amenity`."""
        if not self._stored.amenities or "amenities" not in listing:
            return {}
        key = spelt(schema.by_name["amenities"])
        offered = set(map(key, listing["amenities"]))
        return {column: name for column, name in enumerate(self._stored.amenities) if key(name) in offered}

    def _describe(
        self, row: int, distance: float, own_traits: list[float], own_amenities: dict[int, str], labels: list[str]
    ) -> Comparable:
        stored = self._stored
        traits: dict[str, str | float | bool] = {}
        shared = []
        for trait, value, own_value in zip(stored.traits, stored.values[row].tolist(), own_traits, strict=True):
            if not math.isnan(value):
                traits[trait.field] = trait.labels.get(value, value)
            if value == own_value:
                shared.append(trait.field)
        latitude, longitude = stored.positions[row].tolist()
        price = float(stored.prices[row])
        has_amenity = stored.has_amenity[row].tolist()
        return {
            "id": stored.ids[row],
            "price": labels[int(price)] if labels else price,
            "distance_km": _none_if_nan(distance),
            "latitude": _none_if_nan(latitude),
            "longitude": _none_if_nan(longitude),
            "traits": traits,
            "shared": shared,
            "shared_amenities": [name for column, name in own_amenities.items() if has_amenity[column]],
        }

    @cached_property
    def _index(self) -> _Index:
        stored = self._stored
        latitudes = stored.positions[:, 0]
        return _Index(
            located=int(np.count_nonzero(np.isfinite(latitudes))),
            points=in_space(stored.positions),
            northings=RADIUS_KM * np.radians(latitudes),
            id_codes=np.array([np.nan if id_ is None else key_code(id_) for id_ in stored.ids]),
            trait_costs=np.array([trait.cost for trait in stored.traits]),
            trait_is_label=np.array([bool(trait.labels) for trait in stored.traits], bool),
        )


def _none_if_nan(value: float) -> float | None:
    return None if math.isnan(value) else value


@kernel
def _cheapest_rows(
    own_traits: Array,
    own_point: Array,
    own_id: float,
    start: int,
    candidates: int,
    count: int,
    traits: Array,
    hosts: Array,
    points: Array,
    northings: Array,
    id_codes: Array,
    trait_costs: Array,
    trait_is_label: Array,
) -> Array:
    """Up to `count` of the first `candidates` rows, cheapest first: one for each host, and never the listing itself.

    It sweeps north and then south from `start`, each time until the latitude alone costs too much.
    """
    best_costs = np.full(count, np.inf)
    best_rows = np.full(count, _NO_ROW)
    located = not np.isnan(own_point[0])
    own_northing = RADIUS_KM * np.arcsin(own_point[2] / RADIUS_KM)
    northwards = (start, candidates, 1)
    southwards = (start - 1, -1, -1)
    for first, stop, step in (northwards, southwards):
        for row in range(first, stop, step):
            cost_to_beat = best_costs[-1]
            cost = 0.0
            if located:
                if PER_KM * abs(northings[row] - own_northing) > cost_to_beat:
                    break
                x = points[row, 0] - own_point[0]
                y = points[row, 1] - own_point[1]
                z = points[row, 2] - own_point[2]
                cost = PER_KM * np.sqrt(x * x + y * y + z * z)
            if cost >= cost_to_beat:
                continue
            for trait in range(len(own_traits)):
                if not np.isnan(own_traits[trait]):
                    difference = _difference(own_traits[trait], traits[row, trait], trait_is_label[trait])
                    cost += trait_costs[trait] * difference
            if cost < cost_to_beat and id_codes[row] != own_id:
                _insert(row, cost, hosts, best_rows, best_costs)
    return best_rows[: np.count_nonzero(best_rows != _NO_ROW)]


@inline
def _difference(own: float, other: float, is_label: bool) -> float:
    """Another label counts as a difference of 1, and so does a value that the candidate lacks."""
    difference = abs(other - own)
    if np.isnan(difference):
        return 1.0
    return min(difference, 1.0) if is_label else difference


@kernel
def _insert(row: int, cost: float, hosts: Array, best_rows: Array, best_costs: Array) -> None:
    """Puts a row into the sorted best. It displaces the same host's row if there is one, and otherwise the last."""
    rank = len(best_rows) - 1
    for held in range(len(best_rows)):
        if best_rows[held] != _NO_ROW and hosts[best_rows[held]] == hosts[row]:
            rank = held
    if cost >= best_costs[rank]:
        return
    while rank > 0 and cost < best_costs[rank - 1]:
        best_costs[rank] = best_costs[rank - 1]
        best_rows[rank] = best_rows[rank - 1]
        rank -= 1
    best_costs[rank] = cost
    best_rows[rank] = row
