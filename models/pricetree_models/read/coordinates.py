"""Finds the position among a table's inferred fields, so that it gets the location features that listings have."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any

from pricetree_models.read.cells import CellParser, is_missing
from pricetree_models.read.numbers import MARKS
from pricetree_models.schema.columns import as_list
from pricetree_models.schema.fields import LOCATION, Field
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key

_JUDGED_CELLS = 2_000
_LEAST_DEGREES_SHARE = 0.95  # Otherwise they are something else, such as metres on a national grid.


def with_position(fields: list[Field], target: Field, sample: dict[str, Sequence[Any]]) -> list[Field]:
    """The fields, with a pair of coordinates under their usual names. `sample` is by field, for the candidates."""
    changed = {}
    for usual in (LISTING.roles["latitude"], LISTING.roles["longitude"]):
        field = _named_like(usual, [*fields, target])
        if field is None or field is target or not _holds_degrees(usual, sample.get(field.name, ())):
            return fields
        aliases = () if field.name == usual.name else (field.name,)
        changed[field.name] = replace(usual, aliases=aliases, short=False)
    # Explanations call the position "location", so a column of that name needs another.
    for field in fields:
        if field.name == LOCATION:
            changed[field.name] = replace(field, name=f"{LOCATION} (column)", aliases=(LOCATION,))
    return [changed.get(field.name, field) for field in fields]


def _named_like(usual: Field, fields: list[Field]) -> Field | None:
    """The field's own name wins over its aliases."""
    by_key = {name_key(field.name): field for field in fields}
    return next((by_key[name] for name in (usual.name, *usual.aliases) if name in by_key), None)


def _holds_degrees(usual: Field, cells: Sequence[Any]) -> bool:
    given = list(islice(filterfalse(is_missing, cells), _JUDGED_CELLS))
    for mark in MARKS:
        values = as_list(CellParser(usual, mark).parse(given))
        degrees = [value for value in values if isinstance(value, float) and usual.minimum <= value <= usual.maximum]
        has_fractions = not all(value.is_integer() for value in degrees)
        if has_fractions and len(degrees) >= _LEAST_DEGREES_SHARE * len(values):
            return True
    return False
