"""The training listings that are most like a given one, and near it.

A candidate's cost is its distance, plus a cost for each trait in which it differs. The cheapest are shown. The host's
own listings are no candidates, and nor are long stays for a nightly rental, or the other way round.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import cached_key, key_code
from pricetree_models.encode.earth import RADIUS_KM, in_space, kilometres
from pricetree_models.errors import BadListing, Fault, listed
from pricetree_models.kernels import inline, kernel
from pricetree_models.schema.amenities import AMENITIES
from pricetree_models.schema.fields import LOCATION, Listing, Schema
from pricetree_models.schema.policy import LongStay
from pricetree_models.score.answers import AnswerWarning, answer
from pricetree_models.score.domain_check import FAR_KM
from pricetree_models.store.comparables import Comparables
from pricetree_models.wording import in_full, percent

PER_KM = 0.6
"""What a kilometre costs in likeness, where one bedroom more or less costs 1."""
_DISTANCE_DECIMALS = 2  # Ten metres, which is already finer than the coarsened positions.
_NO_ROW = -1
_MERIDIAN = 180.0

# A number is far from the listing's where both are reached: at 2 bedrooms or 5 guests, but not at 8 bedrooms for 10.
_UNLIKE_COST = 1.5
_UNLIKE_SHARE = 0.3

_MOSTLY = 0.5  # Where over this share are long stays, a caller who gives no minimum stay may well mean one.


@answer
class Comparable(TypedDict):
    id: str | None
    """As the training file gives it. Null if that had none."""
    price: float | str
    """Its asking price in the training file, or its label where that is the target."""
    distance_km: float | None
    """To its coarsened position. Null where either position is unknown."""
    latitude: float | None
    """Coarsened to about 200 metres."""
    longitude: float | None
    """Coarsened to about 200 metres."""
    traits: dict[str, str | float | bool]
    """What it was compared on, and its `minimum_nights`."""
    shared: list[str]
    """The traits that equal the request's."""
    shared_amenities: list[str]
    """Those of the request's that it has too."""


class Found(NamedTuple):
    comparables: list[Comparable]
    warnings: list[AnswerWarning]


class _Own(NamedTuple):
    """What marks the listings of the host who asks. Each is as a batch holds it, or NaN."""

    listing_id: float
    host_id: float
    host_of_listing: float
    """The host that the training file gives for that listing."""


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
    host_codes: Array
    """(rows,): the same for their hosts' ids."""
    trait_costs: Array
    """(traits,)."""
    trait_is_label: Array
    """(traits,)."""
    missing_costs: Array
    """(traits,): the least that a candidate which lacks the trait costs."""
    trait_means: Array
    """(traits,): such a candidate is no nearer than an average one."""


class ComparableFinder:
    def __init__(self, stored: Comparables, schema: Schema) -> None:
        self._stored = stored
        self._schema = schema
        self._stay_lengths = _StayLengths(stored, schema.policy.long_stay)
        # What a batch's codes stand for, by trait. A number stands for itself.
        self._shown: list[tuple[str, Mapping[Any, str | bool]]] = [
            (trait.field, {0: False, 1: True} if schema.by_name[trait.field].kind == "flag" else trait.labels)
            for trait in stored.traits
        ]
        self._slots = np.array([schema.slots[trait.field] for trait in stored.traits], int)
        self._numbers = [
            (index, trait.field, _UNLIKE_COST / trait.cost)
            for index, trait in enumerate(stored.traits)
            if schema.by_name[trait.field].kind == "number" and trait.cost > 0
        ]
        self._amenity_keys = [schema.by_name[AMENITIES].key(name) for name in stored.amenities]

    def find(self, listing: Listing, values: Array, count: int, labels: list[str]) -> Found:
        """`values` is the listing's row of a batch. `labels` are those of a label target."""
        schema = self._schema
        traits = values[self._slots]
        located = "latitude" in schema.roles and "latitude" in listing and self._index.located > 0
        if not located and np.isnan(traits[self._index.trait_costs > 0]).all():
            raise self._nothing_to_compare_by()
        position = [listing["latitude"], listing["longitude"]] if located else [np.nan, np.nan]
        if position[1] == _MERIDIAN:  # The same place as its negative, but rounding would break ties another way.
            position[1] = -_MERIDIAN
        point = in_space(np.array([position]))[0]
        side = self._stay_lengths.side_for(listing)

        rows = self._search(traits, position[0], point, self._own(values), side.is_long, count)
        distances = kilometres(self._index.points[rows], point).round(_DISTANCE_DECIMALS).tolist()
        own_traits = traits.tolist()
        own_amenities = self._amenities_of(listing)
        trait_values = self._stored.values.take(rows, axis=0).tolist()
        comparables = [
            self._describe(row, values, distance, own_traits, own_amenities, labels)
            for row, values, distance in zip(rows.tolist(), trait_values, distances, strict=True)
        ]
        shortage = self._stay_lengths.shortage(side, len(rows)) if len(rows) < count else []
        return Found(comparables, side.warnings + shortage + _far(distances) + self._unlike(trait_values, own_traits))

    def _unlike(self, trait_values: list[list[float]], own_traits: list[float]) -> list[AnswerWarning]:
        """A warning for the number, such as the bedrooms, in which most are far from the listing."""
        found = []
        for index, name, min_gap in self._numbers:
            own = own_traits[index]
            apart = [values[index] for values in trait_values if abs(values[index] - own) >= min_gap]
            unlike = apart and [one for one in apart if abs(one - own) >= _UNLIKE_SHARE * max(abs(one), abs(own))]
            if unlike:
                found.append((name, own, unlike))
        if not found:
            return []
        name, own, unlike = max(found, key=lambda one: len(one[2]))
        side = "smaller" if max(unlike) < own else "larger" if min(unlike) > own else "smaller or larger"
        message = (
            f"In {len(unlike)} of these {len(trait_values)}, {self._schema.policy.phrase(name)} is far {side}: "
            f"{_span(unlike)}, against {in_full(own)}."
        )
        return [{"field": name, "code": "unlike_comparables", "message": message}]

    def _own(self, values: Array) -> _Own:
        schema = self._schema
        listing_id = values.item(schema.slot_of("id")) if "id" in schema.roles else math.nan
        host_id = values.item(schema.slot_of("host")) if "host" in schema.roles else math.nan
        return _Own(listing_id, host_id, self._stored.owners.host_of(listing_id))

    def _nothing_to_compare_by(self) -> BadListing:
        usable = [trait.field for trait in self._stored.traits if trait.cost > 0]
        if self._index.located > 0:
            usable.insert(0, "a position")
        message = "There is nothing to compare by. " + (
            f"Give one of: {listed(usable)}." if usable else "Training described no home."
        )
        return BadListing(Fault(None, "no_usable_field", message))

    def _search(self, traits: Array, latitude: float, point: Array, own: _Own, is_long: bool, count: int) -> Array:
        index = self._index
        if math.isnan(latitude):
            candidates = len(self._stored.prices)
            start = 0
        else:
            candidates = index.located
            northing = RADIUS_KM * math.radians(latitude)
            start = int(index.northings[:candidates].searchsorted(northing))
        best_rows = np.empty(count, np.int64)
        found = _find_cheapest(
            best_rows,
            np.empty(count),
            traits,
            point,
            *own,
            is_long,
            start,
            candidates,
            self._stored.values,
            self._stored.hosts,
            index.points,
            index.northings,
            index.id_codes,
            index.host_codes,
            self._stay_lengths.is_long,
            index.trait_costs,
            index.trait_is_label,
            index.missing_costs,
            index.trait_means,
        )
        return best_rows[:found]

    def _amenities_of(self, listing: Listing) -> dict[int, str]:
        """The stored amenities that the listing has, by their column in `has_amenity`."""
        if not self._amenity_keys or AMENITIES not in listing:
            return {}
        key = cached_key(self._schema.by_name[AMENITIES])
        stated = listing[AMENITIES]
        has = set(map(key, stated if isinstance(stated, list) else filter(stated.get, stated)))
        return {column: self._stored.amenities[column] for column, own in enumerate(self._amenity_keys) if own in has}

    def _describe(
        self,
        row: int,
        values: list[float],
        distance: float,
        own_traits: list[float],
        own_amenities: dict[int, str],
        labels: list[str],
    ) -> Comparable:
        stored = self._stored
        traits: dict[str, str | float | bool] = {}
        shared = []
        for (name, shown), value, own_value in zip(self._shown, values, own_traits, strict=True):
            if not math.isnan(value):
                traits[name] = shown.get(value, value)
            if value == own_value:
                shared.append(name)
        price = stored.prices.item(row)
        has_amenity = stored.has_amenity[row].tolist() if own_amenities else []
        return {
            "id": stored.ids[row],
            "price": labels[int(price)] if labels else price,
            "distance_km": _none_if_nan(distance),
            "latitude": _none_if_nan(stored.positions.item(row, 0)),
            "longitude": _none_if_nan(stored.positions.item(row, 1)),
            "traits": traits,
            "shared": shared,
            "shared_amenities": [name for column, name in own_amenities.items() if has_amenity[column]],
        }

    @cached_property
    def _index(self) -> _Index:
        stored = self._stored
        latitudes = stored.positions[:, 0]
        fixed_costs = self._schema.policy.comparable_costs
        return _Index(
            located=int(np.count_nonzero(np.isfinite(latitudes))),
            points=in_space(stored.positions),
            northings=RADIUS_KM * np.radians(latitudes),
            id_codes=np.array([np.nan if id_ is None else key_code(id_) for id_ in stored.ids]),
            host_codes=stored.owners.of_comparables,
            trait_costs=np.array([trait.cost for trait in stored.traits]),
            trait_is_label=np.array([bool(trait.labels) for trait in stored.traits], bool),
            # Any other trait's cost is per unit, and lacking a floor area is worse than being a square metre off.
            missing_costs=np.array([fixed_costs.get(trait.field, float(trait.cost > 0)) for trait in stored.traits]),
            trait_means=np.ma.masked_invalid(stored.values).mean(axis=0).filled(0),
        )


class _Side(NamedTuple):
    is_long: bool
    warnings: list[AnswerWarning]


class _StayLengths:
    """Which side of the market a listing's comparables come from: nightly rentals, or long stays.

    A listing without a minimum stay is a nightly one. So are all, in a version that keeps no minimum stays.
    """

    def __init__(self, stored: Comparables, long_stay: LongStay | None) -> None:
        fields = [trait.field for trait in stored.traits]
        self._long_stay = None
        self.is_long: Array = np.zeros(len(stored.prices), bool)
        """(listings,)."""
        if long_stay and long_stay.field in fields:
            self._long_stay = long_stay
            self.is_long = stored.values[:, fields.index(long_stay.field)] >= long_stay.nights
        self._long_count = int(np.count_nonzero(self.is_long))

    def side_for(self, listing: Listing) -> _Side:
        if not self._long_stay:
            return _Side(is_long=False, warnings=[])
        field, nights = self._long_stay
        if field in listing:
            return _Side(is_long=listing[field] >= nights, warnings=[])

        long_share = self._long_count / len(self.is_long)
        if long_share == 1:
            message = f"Every listing in this market is let for {nights} nights or more, and so are these."
            return _Side(is_long=True, warnings=[{"field": field, "code": "long_stay_market", "message": message}])
        if long_share > _MOSTLY:
            message = (
                f"These are nightly rentals, but {percent(long_share)} of this market's listings are let for {nights} "
                f"nights or more. Give such a minimum stay to be compared with those."
            )
            return _Side(is_long=False, warnings=[{"field": field, "code": "long_stay_market", "message": message}])
        return _Side(is_long=False, warnings=[])

    def shortage(self, side: _Side, found: int) -> list[AnswerWarning]:
        """For a search that found fewer than were asked for: a warning, if the other side's listings are why."""
        on_other_side = len(self.is_long) - self._long_count if side.is_long else self._long_count
        if not self._long_stay or not on_other_side:
            return []
        field, nights = self._long_stay
        stay = f"{nights} nights or more" if side.is_long else f"under {nights} nights"
        message = (
            f"Of the other hosts in this market, {found} let with a minimum stay of {stay}. "
            "Nightly rentals and long stays are priced differently, so they are never mixed."
        )
        return [{"field": field, "code": "few_comparables", "message": message}]


def _far(distances: list[float]) -> list[AnswerWarning]:
    far = [round(distance) for distance in distances if distance > FAR_KM]
    if not far:
        return []
    message = f"The distance to {len(far)} of these {len(distances)} is {_span(far)} km, as few nearer ones are alike."
    return [{"field": LOCATION, "code": "far_comparables", "message": message}]


def _span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys([in_full(min(values)), in_full(max(values))]))


def _none_if_nan(value: float) -> float | None:
    return None if math.isnan(value) else value


@kernel
def _find_cheapest(
    best_rows: Array,
    best_costs: Array,
    own_traits: Array,
    own_point: Array,
    own_id: float,
    own_host: float,
    host_of_own_id: float,
    wants_long_stay: bool,
    start: int,
    candidates: int,
    traits: Array,
    hosts: Array,
    points: Array,
    northings: Array,
    id_codes: Array,
    host_codes: Array,
    is_long_stay: Array,
    trait_costs: Array,
    trait_is_label: Array,
    missing_costs: Array,
    trait_means: Array,
) -> int:
    """Writes the cheapest of the first `candidates` rows to `best_rows`, in order, and counts them.

    There is one for each host, and none of the listing's own.
    It sweeps north and then south from `start`, each time until the latitude alone costs too much.
    """
    for rank in range(len(best_rows)):
        best_rows[rank] = _NO_ROW
        best_costs[rank] = np.inf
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
            if cost >= cost_to_beat or is_long_stay[row] != wants_long_stay:
                continue
            for trait in range(len(own_traits)):
                if not np.isnan(own_traits[trait]):
                    other = traits[row, trait]
                    difference = abs((trait_means[trait] if np.isnan(other) else other) - own_traits[trait])
                    if trait_is_label[trait]:  # Another label counts as a difference of 1.
                        difference = min(difference, 1.0)
                    cost += max(trait_costs[trait] * difference, missing_costs[trait] if np.isnan(other) else 0.0)
            if cost >= cost_to_beat or id_codes[row] == own_id:
                continue
            if host_codes[row] != own_host and host_codes[row] != host_of_own_id:
                _insert(row, cost, hosts, best_rows, best_costs)
    found = 0
    while found < len(best_rows) and best_rows[found] != _NO_ROW:
        found += 1
    return found


@inline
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
