"""Holds a valid listing against what one version saw in training."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from pricetree_models.encode.batch import spelt
from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.errors import BadListing, Fault, listed, nearest, shown
from pricetree_models.schema.fields import LOCATION, Field, Listing
from pricetree_models.score.answers import Caution
from pricetree_models.store.version import Version

REFUSED_KM = 50
FAR_KM = 5
_MARGIN = 0.1  # Of a field's span in training.


class DomainCheck:
    def __init__(self, version: Version) -> None:
        card = version.card
        self._schema, self._features = card.fields, card.features
        used = [card.fields.by_name[name] for name in card.features]
        self._spans = {name: (p.low, p.high) for name, p in version.insights.profiles.items()}
        self._limits = {f.name: self._limits_of(f) for f in used if f.kind == "number"}
        self._keys = {name: set(map(card.fields.by_name[name].key, labels)) for name, labels in card.labels.items()}
        self._labels = {f.name: (spelt(f), self._keys[f.name]) for f in used if f.kind == "label"}
        self._tags = {f.name: (spelt(f), self._keys[f.name]) for f in used if f.kind == "tags" and self._keys[f.name]}
        self._known = card.labels
        implying = [source for name, (source, _) in card.fields.policy.implied.items() if name in card.features]
        self._unused = {
            field.name: _unused(field) if field.kind != "key" and field.name not in implying else None
            for field in card.fields.fields
            if field.name not in card.features
        }
        self._market, self._space = version.market, in_space(version.market)
        # A position in or beside a hundredth of a degree that has listings is near them, without any search.
        cells = np.rint(100 * version.market).astype(int).tolist()
        self._cells = {(north + up, east + right) for north, east in cells for up in (-1, 0, 1) for right in (-1, 0, 1)}

    def review(self, listing: Listing) -> list[Caution]:
        """The warnings. Refuses a listing that is far from the market, or that gives the model nothing."""
        cautions: list[Caution] = []
        usable = False
        for name, value in listing.items():
            if limits := self._limits.get(name):
                usable = True
                if not limits[0] <= value <= limits[1]:
                    cautions.append(self._outside(name, value))
            elif name in self._unused:
                if caution := self._unused[name]:
                    cautions.append(caution)
            elif (labels := self._labels.get(name)) and labels[0](value) not in labels[1]:
                cautions.append(self.unseen(name, value))
            elif (tags := self._tags.get(name)) and tags[1].isdisjoint(map(tags[0], value)):
                usable = True
                cautions.append(self.unseen(name, value[0], "it and the others only count by their number"))
            else:
                usable = True
        if self._cells and "latitude" in listing:
            latitude, longitude = listing["latitude"], listing["longitude"]
            if (round(100 * latitude), round(100 * longitude)) not in self._cells:
                cautions += self._far(latitude, longitude)
        if not usable:
            why = "".join(f" {caution['message']}" for caution in cautions[:3])
            message = f"The listing has no usable field.{why} Give at least one of {listed(self._features, 12)}."
            raise BadListing(Fault(None, "no_usable_field", message))
        return cautions

    def known_keys(self, name: str) -> set[str]:
        return self._keys.get(name, set())

    def unseen(self, name: str, value: str, so: str = "it is treated as missing") -> Caution:
        known = self._known.get(name, [])
        # Searching is slow, and a batch may hold thousands of unseen labels.
        guess = _guess(value.strip().lower(), tuple(known[:300]))
        hint = f" Did you mean {shown(guess)}?" if guess else ""
        message = f"The model does not know {name} {shown(value)}, so {so}.{hint}"
        return {"field": name, "code": "unseen_value", "message": message}

    def _limits_of(self, field: Field) -> tuple[float, float]:
        if field.group == LOCATION:
            return -math.inf, math.inf
        low, high = self._spans[field.name]
        margin = _MARGIN * (high - low)
        return low - margin, high + margin

    def _outside(self, name: str, value: Any) -> Caution:
        low, high = self._spans[name]
        message = f"{name} is {value:g}, and training saw only {low:g} to {high:g}. The estimate is less sure."
        return {"field": name, "code": "outside_training", "message": message}

    def _far(self, latitude: float, longitude: float) -> list[Caution]:
        distances = kilometres(self._space, in_space(np.array([[latitude, longitude]])))
        distance, (north, east) = distances.min(), self._market[distances.argmin()]
        where = f"The position {latitude:g}, {longitude:g} is {distance:,.0f} km from the nearest training listing"
        if distance > REFUSED_KM:
            message = (
                f"{where}: this model's market is around latitude {north:.2f}, longitude {east:.2f}. "
                "Check the model's name, the minus signs, and that the two are not swapped."
            )
            raise BadListing(Fault("latitude", "outside_market", message, latitude))
        far: Caution = {"field": LOCATION, "code": "far_from_listings", "message": f"{where}."}
        return [far] if distance > FAR_KM else []


@lru_cache(1024)
def _guess(value: str, known: tuple[str, ...]) -> str | None:
    by_key = {label.lower(): label for label in known}
    return by_key.get(nearest(value, by_key, 0.8) or "")


def _unused(field: Field) -> Caution:
    message = f"This model does not use {field.name}: its training data had none, or left it out."
    return {"field": field.name, "code": "unused_field", "message": message}
