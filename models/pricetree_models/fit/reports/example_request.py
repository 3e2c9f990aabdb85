"""A typical listing of the market, which the docs, the form and warming up use as a request."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.earth import in_space, kilometres
from pricetree_models.encode.meridian import on_earth
from pricetree_models.fit.reports.known_labels import has_tags
from pricetree_models.fit.reports.price_map import coarse_positions
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field
from pricetree_models.schema.listing import ROOM_TYPES
from pricetree_models.schema.units import day_of

_NEARBY_KILOMETRES = 2
_OFFSET_DEGREES = 0.0012  # Moves the example off the rounded position, by about a street or two.
_POSITION_DECIMALS = 4
_MAX_EXACT_INTEGER = 2**53


def example_request(dataset: Dataset, features: list[str], labels: dict[str, list[str]]) -> dict[str, Any]:
    """Medians and commonest labels. For listings, those of the commonest room type around the densest spot."""
    schema = dataset.schema
    example: dict[str, Any] = {}
    is_typical = np.ones(len(dataset), bool)
    if "latitude" in features and "latitude" in schema.roles:
        spot = _commonest(coarse_positions(dataset))
        example |= _position_beside(spot)
        is_typical = kilometres(in_space(dataset.positions()), in_space(spot[None])) < _NEARBY_KILOMETRES
    if schema.policy.typical_by:
        is_typical = _with_commonest(dataset.values(schema.policy.typical_by), is_typical)

    for name in features:
        if name in example or (name in schema.implied and name not in schema.policy.implied):  # A date has its month.
            continue
        value = _typical_value(dataset, schema.by_name[name], is_typical, labels)
        if value is not None:
            example[name] = value
    if example:
        return example
    if not features:  # A calendar alone takes any listing, but the page asks nothing about an empty one.
        return {"room_type": ROOM_TYPES[0]}
    # A model that reads only free text has no typical value to offer.
    known = labels.get(features[0])
    return {features[0]: known[0] if known else "text"}


def _position_beside(spot: Array) -> dict[str, float]:
    [(latitude, longitude)] = on_earth(spot[None] + _OFFSET_DEGREES).round(_POSITION_DECIMALS).tolist()
    return {"latitude": latitude, "longitude": longitude}


def _with_commonest(values: Array, among: Array) -> Array:
    """(rows,): those `among` that have their commonest value; or all of them, if none has a value."""
    given = values[among & np.isfinite(values)]
    if not len(given):
        return among
    return np.asarray(among & (values == _commonest(given)))


def _typical_value(dataset: Dataset, field: Field, is_typical: Array, labels: dict[str, list[str]]) -> object:
    """None for a field that the example leaves out."""
    values = dataset.values(field.name)
    is_given = ~np.isnan(values)
    given = values[is_given & is_typical]
    if not len(given):
        given = values[is_given]

    if field.kind == "number":
        median = np.quantile(given, 0.5, method="lower")
        if field.spelling == "date":
            return day_of(median).isoformat()
        is_whole = median.is_integer() and abs(median) < _MAX_EXACT_INTEGER
        return int(median) if is_whole else float(median)
    if field.kind == "flag":
        return bool(_commonest(given))
    if field.kind == "label" and field.spelling != "bath":  # The bathrooms' text could contradict their number.
        return dataset.labels(field)[_commonest(given)]
    if field.kind == "tags" and labels[field.name]:
        tags = labels[field.name]
        shares = has_tags(dataset, field, tags)[is_typical].mean(axis=0)
        usual = [tag for tag, share in zip(tags, shares, strict=True) if share >= 0.5]
        return usual or tags[:1]
    return None


def _commonest(values: Array) -> Any:
    """The commonest value, or for a 2-D array the commonest row."""
    distinct, counts = np.unique(values, axis=0, return_counts=True)
    return distinct[counts.argmax()]
