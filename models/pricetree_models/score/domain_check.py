"""The domain check: whether a valid listing lies within what one version saw in training."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import product
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import cached_key
from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.errors import BadListing, Fault, listed, nearest, shown
from pricetree_models.schema.column_validator import Listings
from pricetree_models.schema.columns import Coded, Column, as_coded, is_given, take
from pricetree_models.schema.fields import LOCATION, Field, Listing
from pricetree_models.schema.spelling import market_key
from pricetree_models.schema.units import day_of
from pricetree_models.score.answers import AnswerWarning
from pricetree_models.store.legacy.amenity_lists import TwoReadings
from pricetree_models.store.version import Version
from pricetree_models.wording import in_full

FAR_KM = 5
"""From the nearest training listing. Beyond it, no listing nearby informs the estimate, so the answer warns."""
REFUSED_KM = 50
"""Beyond this it is another market, or a mistake in the coordinates."""

_SPAN_MARGIN = 0.1  # A number may leave its span in training by this share of it, which a sample easily misses.
_CELLS_PER_DEGREE = 100  # The grid of `Version.market`. A cell is about a kilometre, so well within FAR_KM.
_CELLS_PER_ROW = 360 * _CELLS_PER_DEGREE + 3  # With a margin, so that no neighbour is in another row.
_NEIGHBOURS = [_CELLS_PER_ROW * up + right for up, right in product((-1, 0, 1), repeat=2)]
_MAX_GUESSED_LABELS = 300  # Searching for a near spelling is slow, and a batch may hold thousands of unseen labels.
_CACHED_GUESSES = 1024  # For the same reason.
_GUESS_SIMILARITY = 0.8  # Stricter than for field names, as different labels often share words.
_MAX_QUOTED_WARNINGS = 3  # These two keep an error's message short enough to read.
_MAX_SUGGESTED_FIELDS = 12

_DATES_ONLY = (
    "This version learnt prices by date, but nothing of what sets one home apart, so its estimate is only the usual "
    "level of the homes that it saw. Ask for a calendar, with the listing's own base_price."
)


@dataclass(frozen=True, slots=True)
class _Limits:
    """The numbers that pass without a warning."""

    low: float
    high: float


_NO_LIMITS = _Limits(-math.inf, math.inf)


@dataclass(frozen=True, slots=True)
class _Vocabulary:
    """The labels or tags that training saw."""

    key: Callable[[str], str]
    """Gives all spellings of one value the same key."""
    keys: set[str]


class DomainCheck:
    def __init__(self, version: Version) -> None:
        card = version.card
        self._features = card.features
        self._title = card.fields.title  # Hosts are shown these warnings, and a program has their `field`.
        self._profiles = version.insights.profiles
        self._known_labels = card.labels
        self._known_keys = {
            name: set(map(card.fields.by_name[name].key, labels)) for name, labels in card.labels.items()
        }

        # By field name, so that checking a listing takes only look-ups.
        self._numbers: dict[str, _Limits] = {}
        self._labels: dict[str, _Vocabulary] = {}
        self._tags: dict[str, _Vocabulary] = {}
        for name in card.features:
            field = card.fields.by_name[name]
            if field.kind == "number":
                self._numbers[name] = self._limits(field)
            elif field.kind == "label":
                self._labels[name] = _Vocabulary(cached_key(field), self._known_keys[name])
            elif field.kind == "tags" and self._known_keys[name]:
                self._tags[name] = _Vocabulary(cached_key(field), self._known_keys[name])
        for name in card.market_fields:
            key = partial(_market_key, cached_key(card.fields.by_name[name]))
            self._labels[name] = _Vocabulary(key, set(map(key, card.labels[name])))
        self._dates = {field.name for field in card.fields.fields if field.spelling == "date"}
        self._unused = _unused_fields(version)
        self._from_prior = frozenset(card.provenance.prior.fields if card.provenance.prior else ())
        self._dates_only = card.dates_only
        self._two_readings = TwoReadings.of(card.fields, version.encoder.whole_from)

        self._one_market = card.fields.policy.one_market
        self._market = version.market
        self._market_points = in_space(version.market)
        self._cells = {_cell(*position) for position in version.market.tolist()}

    def warnings(self, listing: Listing) -> list[AnswerWarning]:
        """New ones, which the caller may keep. Refuses a listing that is far from the market, or has nothing to use."""
        warnings: list[AnswerWarning] = []
        usable = self._dates_only
        if self._dates_only:
            warnings.append({"field": "base_price", "code": "dates_only", "message": _DATES_ONLY})
        numbers = self._numbers
        unused = self._unused
        for name, value in listing.items():
            if name in numbers:
                usable = True
                limits = numbers[name]
                if not limits.low <= value <= limits.high:
                    warnings.append(self._outside_span(name, value))
            elif name in unused:
                if unused[name]:
                    warnings.append(_not_used(name))
            elif labels := self._labels.get(name):
                if labels.key(value) in labels.keys:
                    usable = True
                else:
                    warnings.append(self.unseen(name, value))
            else:
                usable = True
                tags = self._tags.get(name)
                if tags and self._two_readings and self._two_readings.is_short_list(name, value):
                    message = self._two_readings.about_short_list(name)
                    warnings.append({"field": name, "code": "partial_list", "message": message})
                if tags and tags.keys.isdisjoint(map(tags.key, value)):
                    warnings.append(self.unseen(name, next(iter(value)), "neither it nor the others add anything"))
        if not listing.keys().isdisjoint(self._from_prior):
            warnings += [_from_prior(name) for name in listing if name in self._from_prior]

        if self._cells and "latitude" in listing:
            latitude = listing["latitude"]
            longitude = listing["longitude"]
            cell = _cell(latitude, longitude)
            # Most positions are in or beside a cell of the market, and need no search.
            if cell not in self._cells and self._cells.isdisjoint(cell + step for step in _NEIGHBOURS):
                warnings += self._check_distance(latitude, longitude)
        if not usable:
            raise self._no_usable_field(warnings)
        return warnings

    def group_keys(self, listings: Listings) -> Iterator[Array]:
        """All that `warnings` goes by, as (rows,) each. Listings that agree in every key get the same from it."""
        is_usable = np.zeros(listings.rows, bool)
        for name, column in (*listings.given.items(), *listings.implied.items()):
            has_value = is_given(column)
            if self._unused.get(name) or name in self._from_prior:
                yield has_value
            if name in self._unused:
                continue
            is_unseen = self._is_unseen(name, column)
            if is_unseen.any():  # Its warning quotes the value.
                key = np.zeros(listings.rows, np.int64)
                key[is_unseen] = 1 + as_coded(take(column, np.flatnonzero(is_unseen))).codes
                yield key
            if self._two_readings and name in self._tags and isinstance(column, Coded):
                yield column.spread(map(partial(self._two_readings.is_short_list, name), column.values), False, bool)
            is_usable |= has_value & ~is_unseen
        yield is_usable
        is_off_the_grid = self._is_off_the_grid(listings)
        yield own_groups(is_off_the_grid)  # Its warning quotes the distance.

    def _is_unseen(self, name: str, column: Column) -> Array:
        """(rows,): whether the value is outside what training saw."""
        if isinstance(column, np.ndarray):
            limits = self._numbers.get(name, _NO_LIMITS)
            return (column < limits.low) | (column > limits.high)
        if labels := self._labels.get(name):
            return column.spread((labels.key(label) not in labels.keys for label in column.values), False, bool)
        if tags := self._tags.get(name):
            return column.spread((tags.keys.isdisjoint(map(tags.key, value)) for value in column.values), False, bool)
        return np.zeros(len(column), bool)

    def _is_off_the_grid(self, listings: Listings) -> Array:
        """(rows,): whether a position is neither in nor beside a cell of the market."""
        latitudes = listings.given.get("latitude")
        longitudes = listings.given.get("longitude")
        if not self._cells or latitudes is None or longitudes is None:
            return np.zeros(listings.rows, bool)
        cells = _cell(latitudes, longitudes, np.rint)
        places = np.searchsorted(self._near_cells, cells)
        return np.asarray((self._near_cells.take(places, mode="clip") != cells) & ~np.isnan(cells))

    @cached_property
    def _near_cells(self) -> Array:
        return np.unique(np.add.outer(list(self._cells), _NEIGHBOURS)).astype(np.float64)

    def known_keys(self, name: str) -> set[str]:
        return self._known_keys.get(name, set())

    def unseen(self, name: str, value: str, consequence: str = "it is treated as missing") -> AnswerWarning:
        """The warning for a label or tag that training did not see."""
        candidates = self._known_labels.get(name, [])[:_MAX_GUESSED_LABELS]
        guess = _guess(value.strip().lower(), tuple(candidates))
        message = f"{self._title(name)}: this version does not know {shown(value)}, so {consequence}."
        if guess:
            message += f" Did you mean {shown(guess)}?"
        return {"field": name, "code": "unseen_value", "message": message}

    def _limits(self, field: Field) -> _Limits:
        if field.group == LOCATION:  # A position is checked as a whole, by its distance.
            return _NO_LIMITS
        profile = self._profiles.get(field.name)
        if profile is None:  # Only the prior knows the field.
            return _NO_LIMITS
        margin = _SPAN_MARGIN * (profile.high - profile.low)
        return _Limits(profile.low - margin, profile.high + margin)

    def _outside_span(self, name: str, value: float) -> AnswerWarning:
        profile = self._profiles[name]
        written = day_of if name in self._dates else in_full
        seen = f"{written(profile.low)} to {written(profile.high)}"
        message = f"{self._title(name)}: {written(value)} is beyond the {seen} seen here, so the estimate is less sure."
        return {"field": name, "code": "outside_training", "message": message}

    def _check_distance(self, latitude: float, longitude: float) -> list[AnswerWarning]:
        point = in_space(np.array([[latitude, longitude]]))
        distances = kilometres(self._market_points, point)
        distance = distances.min()
        if distance <= FAR_KM:
            return []
        where = f"The position {latitude:g}, {longitude:g} is {distance:,.0f} km from the nearest listing here"
        if distance <= REFUSED_KM or not self._one_market:
            return [{"field": LOCATION, "code": "far_from_listings", "message": f"{where}."}]
        north, east = self._market[distances.argmin()]
        message = (
            f"{where}: this model's market is around latitude {north:.2f}, longitude {east:.2f}. "
            "Check the model's name, the minus signs, and that the two are not swapped."
        )
        raise BadListing(Fault("latitude", "outside_market", message, latitude))

    def _no_usable_field(self, warnings: list[AnswerWarning]) -> BadListing:
        sentences = ["The listing has no usable field."]
        sentences += [warning["message"] for warning in warnings[:_MAX_QUOTED_WARNINGS]]
        sentences.append(f"Give at least one of {listed(self._features, _MAX_SUGGESTED_FIELDS)}.")
        return BadListing(Fault(None, "no_usable_field", " ".join(sentences)))


def own_groups(is_special: Array) -> Array:
    """A group key that gives each of these rows a group of its own."""
    return np.where(is_special, np.arange(1, len(is_special) + 1), 0)


def _from_prior(name: str) -> AnswerWarning:
    message = f"This market's training data had no {name}, so it counts as it does in other markets."
    return {"field": name, "code": "from_prior", "message": message}


def _not_used(name: str) -> AnswerWarning:
    message = f"This model does not use {name}: its training data had none, or left it out."
    return {"field": name, "code": "unused_field", "message": message}


def _unused_fields(version: Version) -> dict[str, bool]:
    """Each field that is no feature, and whether giving it draws a warning.

    An id draws none, nor does an activity field that was left out on purpose, or one that implies a feature.
    """
    card = version.card
    implied = card.fields.implied
    sources = [implication.source for name, implication in implied.items() if name in card.features]
    silent = card.excluded_activity.union(sources)
    checked = {*card.features, *card.market_fields}
    unused = [field for field in card.fields.fields if field.name not in checked]
    return {field.name: field.kind != "key" and field.name not in silent for field in unused}


def _market_key(key: Callable[[str], str], label: str) -> str:
    return market_key(key(label))


def _cell(latitude: Any, longitude: Any, rounded: Callable[[Any], Any] = round) -> Any:
    """As one number, which takes a third of a pair's memory. A country has thousands. Arrays need `np.rint`."""
    return _CELLS_PER_ROW * rounded(_CELLS_PER_DEGREE * latitude) + rounded(_CELLS_PER_DEGREE * longitude)


@lru_cache(_CACHED_GUESSES)
def _guess(value: str, labels: tuple[str, ...]) -> str | None:
    """The label that a lower-case `value` is probably a misspelling of."""
    by_lower_case = {label.lower(): label for label in labels}
    match = nearest(value, by_lower_case, _GUESS_SIMILARITY)
    return by_lower_case[match] if match else None
