"""Blanks the fields that a model must not learn from: leaks, ignored fields, and those that `--feature` leaves out.

This comes after reading, because a field that is not wanted may imply one that is, and the other way round.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pricetree_models.errors import Message, Option, listed
from pricetree_models.read.checks.leaks import find_leaks
from pricetree_models.read.choose_schema import expand_location
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Schema


def select_features(dataset: Dataset, features: Sequence[str], per: str | None, added: set[str]) -> Dataset:
    """`added` holds the fields that are in the schema only because `features` names them."""
    schema = dataset.schema
    features = expand_location(schema, features)
    named = _fields_named(schema, features)
    kept = named | _fields_named(schema, [per]) if per else named

    leaks = find_leaks(dataset)
    unused = [name for name in leaks if name not in kept]
    if unused:
        note = Message(
            "Left out, as it gives the target away, unless ", Option("feature"), f" asks for it: {listed(unused)}."
        )
        dataset = dataset.noting(note)

    # To name a field that would be left out adds it. To name one that is used anyway means "only these".
    used_anyway = named - added - set(leaks)
    if used_anyway:
        unused += [field.name for field in schema.fields if field.name not in kept and field.kind != "key"]
        dataset = dataset.noting(f"Using only: {listed(name for name in schema.by_name if name in named)}.")

    ignored = [name for name in schema.ignored if name in schema.by_name]
    for name in (*unused, *ignored):
        dataset.values(name)[:] = np.nan
    dataset = replace(dataset, excluded=frozenset((*unused, *ignored)))

    if schema.policy.implied:  # Later files must still be read whole, as an unused field may imply a used one.
        return dataset
    return replace(dataset, schema=replace(schema, ignored=(*schema.ignored, *unused)))


def _fields_named(schema: Schema, names: Sequence[str]) -> set[str]:
    return {match.field.name for match in map(schema.find, names) if match}
