"""Blanks the fields that a model must not learn from: leaks, ignored fields, and those that `--feature` leaves out.

This comes after reading, because a field that is not wanted may imply one that is, and the other way round.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pricetree_models.errors import BadOption, Message, Option, listed
from pricetree_models.read.checks.leaks import find_leaks
from pricetree_models.read.choose_schema import expand_location
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Schema

_ACTIVITY_NOTE = Message(
    "Availability, review counts and the host's size and response time are left out, as they follow from the price "
    "or tell nothing of the home. For the closest guess of what a listing asks, add ",
    Option("with_activity", True),
    ".",
)


def select_features(
    dataset: Dataset, features: Sequence[str], per: str | None, added: set[str], with_activity: bool
) -> Dataset:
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

    activity = [] if with_activity else [name for name in schema.policy.activity if name in schema.by_name]
    unused_activity = [name for name in activity if name not in kept]
    unused += unused_activity
    if any(np.isfinite(dataset.values(name)).any() for name in unused_activity):
        dataset = dataset.noting(_ACTIVITY_NOTE)

    # To name a field that would be left out adds it. To name one that is used anyway means "only these".
    used_anyway = named - added - set(leaks) - set(activity)
    if used_anyway:
        unused += [field.name for field in schema.fields if field.name not in kept and field.kind != "key"]
        dataset = dataset.noting(f"Using only: {listed(name for name in schema.by_name if name in named)}.")

    ignored = [name for name in schema.ignored if name in schema.by_name]
    dataset = dataset.excluding([*unused, *ignored])

    if schema.implied:  # Later files must still be read whole, as an unused field may imply a used one.
        return dataset
    return replace(dataset, schema=replace(schema, ignored=(*schema.ignored, *unused)))


def with_directions(dataset: Dataset, increasing: Sequence[str], decreasing: Sequence[str]) -> Dataset:
    """The schema, with a monotone constraint on each of these columns."""
    rising = {_constrained_field(dataset, "increasing", name) for name in increasing}
    falling = {_constrained_field(dataset, "decreasing", name) for name in decreasing}
    if both := sorted(rising & falling):
        raise BadOption(f"{listed(both)} is given to both ", Option("increasing"), " and ", Option("decreasing"), ".")
    fields = [
        replace(field, rising=field.name in rising, falling=field.name in falling)
        if field.name in rising | falling
        else field
        for field in dataset.schema.fields
    ]
    return replace(dataset, schema=replace(dataset.schema, fields=tuple(fields)))


def _constrained_field(dataset: Dataset, option_name: str, name: str) -> str:
    schema = dataset.schema
    option = Option(option_name, name, quoted=True)
    match = schema.find(name)
    if schema.target.kind != "number":
        raise BadOption(option, f": the target {schema.target.name} is a label, which neither rises nor falls.")
    if match is None or match.field == schema.target or match.field.name in dataset.excluded:
        raise BadOption(
            option, " is no column that the model uses. Check its name, or add it with ", Option("feature"), "."
        )
    if match.field.kind not in ("number", "flag") or match.field.role:
        raise BadOption(option, " must be a number or a flag, and no coordinate.")
    return match.field.name


def _fields_named(schema: Schema, names: Sequence[str]) -> set[str]:
    return {match.field.name for match in map(schema.find, names) if match}
