"""The training listings that are most like a given one, and near it."""

from functools import cached_property

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import key_code, spelt
from pricetree_models.encode.earth import RADIUS_KM, in_space, kilometres
from pricetree_models.errors import BadListing, Fault, listed
from pricetree_models.kernels import kernel
from pricetree_models.schema.fields import Listing, Schema
from pricetree_models.score.answers import answer
from pricetree_models.store.comparables import Comparables

PER_KM = 0.6
"""What a kilometre costs in likeness, where one bedroom more or less costs 1."""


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


class ComparableFinder:
    def __init__(self, stored: Comparables) -> None:
        self._stored = stored
        self._traits = stored.traits
        self._amenities = stored.amenities

    def find(self, schema: Schema, listing: Listing, values: Array, count: int, labels: list[str]) -> list[Comparable]:
        """`values` is the listing's row of a batch. `labels` are those of a label target."""
        ours = values[[schema.slots[trait.field] for trait in self._traits]]
        located = "latitude" in schema.roles and "latitude" in listing and self._located > 0
        if not located and np.isnan(ours).all():
            wanted = listed([*["a position"] * (self._located > 0), *(trait.field for trait in self._traits)])
            raise BadListing(Fault(None, "no_usable_field", f"There is nothing to compare by. Give one of: {wanted}."))
        position = np.array([[listing["latitude"], listing["longitude"]] if located else [np.nan, np.nan]])
        here, own_id = in_space(position)[0], values[schema.slot_of("id")] if "id" in schema.roles else np.nan
        among = self._located if located else len(self._stored.prices)
        start = int(np.searchsorted(self._north[:among], RADIUS_KM * np.radians(position[0, 0]))) if located else 0
        found = _most_alike(ours, here, own_id, start, among, count, self._stored.values, *self._table)
        distances = kilometres(self._table[0][found], here).round(2).tolist()
        key = spelt(schema.by_name["amenities"]) if self._amenities else str
        offered = set(map(key, listing.get("amenities", ()))) if self._amenities else set()
        common = [(at, name) for at, name in enumerate(self._amenities) if key(name) in offered] if offered else []
        comparables: list[Comparable] = []
        for row, distance in zip(found.tolist(), distances, strict=True):
            theirs, (latitude, longitude) = self._stored.values[row].tolist(), self._stored.positions[row].tolist()
            known = [(t, v, mine) for t, v, mine in zip(self._traits, theirs, ours.tolist(), strict=True) if v == v]
            has, price = self._stored.has_amenity[row].tolist(), float(self._stored.prices[row])
            comparables.append(
                {
                    "id": self._stored.ids[row],
                    "price": labels[int(price)] if labels else price,
                    "distance_km": _known(distance),
                    "latitude": _known(latitude),
                    "longitude": _known(longitude),
                    "traits": {trait.field: trait.labels.get(value, value) for trait, value, _ in known},
                    "shared": [trait.field for trait, value, mine in known if value == mine],
                    "shared_amenities": [name for at, name in common if has[at]],
                }
            )
        return comparables

    @cached_property
    def _located(self) -> int:
        return int(np.isfinite(self._stored.positions[:, 0]).sum())

    @cached_property
    def _north(self) -> Array:
        return np.asarray(RADIUS_KM * np.radians(self._stored.positions[:, 0]))

    @cached_property
    def _table(self) -> tuple[Array, ...]:
        codes = np.array([np.nan if id_ is None else key_code(id_) for id_ in self._stored.ids])
        costs, are_labels = (
            np.array([t.cost for t in self._traits]),
            np.array([bool(t.labels) for t in self._traits], bool),
        )
        return in_space(self._stored.positions), self._north, codes, self._stored.hosts, costs, are_labels


def _known(value: float) -> float | None:
    return None if np.isnan(value) else value


@kernel
def _most_alike(
    ours: Array,
    here: Array,
    own_id: float,
    start: int,
    among: int,
    count: int,
    values: Array,
    space: Array,
    north: Array,
    codes: Array,
    hosts: Array,
    costs: Array,
    are_labels: Array,
) -> Array:
    """Sweeps north and south from `start`, until the latitude alone rules out the rest. One listing a host."""
    best, rows = np.full(count, np.inf), np.full(count, -1)
    located = not np.isnan(here[0])
    our_north = RADIUS_KM * np.arcsin(here[2] / RADIUS_KM)
    for first, stop, step in ((start, among, 1), (start - 1, -1, -1)):
        for row in range(first, stop, step):
            if located and PER_KM * abs(north[row] - our_north) > best[-1]:
                break
            cost = 0.0
            if located:
                x, y, z = space[row, 0] - here[0], space[row, 1] - here[1], space[row, 2] - here[2]
                cost = PER_KM * np.sqrt(x * x + y * y + z * z)
            for trait in range(len(ours) if cost < best[-1] else 0):
                if not np.isnan(ours[trait]):
                    gap = abs(values[row, trait] - ours[trait])
                    cost += costs[trait] * (1.0 if np.isnan(gap) else min(gap, 1.0) if are_labels[trait] else gap)
            if cost < best[-1] and codes[row] != own_id:
                at = count - 1
                for held in range(count):
                    if rows[held] >= 0 and hosts[rows[held]] == hosts[row]:
                        at = held
                if cost < best[at]:
                    while at > 0 and cost < best[at - 1]:
                        best[at], rows[at] = best[at - 1], rows[at - 1]
                        at -= 1
                    best[at], rows[at] = cost, row
    return rows[: np.sum(rows >= 0)]
