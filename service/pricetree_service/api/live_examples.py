"""The spec's examples, taken from the registry's own models, so that each route works as it is prefilled."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from typing import Any

from pricetree_models.schema.fields import Listing
from pricetree_models.schema.stay import WEEK_NIGHTS
from pricetree_models.store.card import Card
from pricetree_service.api.inference.inputs import example_tensors
from pricetree_service.api.openapi import Spec
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry
from pricetree_service.registry.records import ModelSummary, VersionDetails

_MOST_SEARCHED_MODELS = 50  # Each costs a query, and a registry may hold thousands.
_HARMLESS_ALIAS = "example"  # Trying the route must not move an alias that serves.

# By a path's last part: what a version must have for that route to succeed.
_NEEDS: dict[str, Callable[[Card], object]] = {
    "calendar": lambda card: card.calendar,
    "comparables": lambda card: card.comparables,
    "review": lambda card: "price" in card.algorithms,
}


def with_live_examples(spec: Spec, registry: Registry, unloadable: set[Ref]) -> Spec:
    """A copy. It shows models' names and data, so it is only for callers who may read them."""
    models = [model for model in registry.versions.models() if Ref(model.name, LIVE) not in unloadable]
    models.sort(key=lambda model: model.live is None)
    refs = [_default_ref(model) for model in models[:_MOST_SEARCHED_MODELS]]
    if not refs:
        return spec
    details_of = cache(registry.versions.details)

    spec = deepcopy(spec)
    for path, operations in spec["paths"].items():
        route = path.rpartition("/")[2]
        suits = _NEEDS.get(route, lambda _: True)
        version = next(filter(suits, map(details_of, refs)), details_of(refs[0]))
        for operation in operations.values():
            _fill_in(operation, route, version)
    return spec


def short_example(card: Card) -> Listing:
    """The example's basic fields, or all of it if it has none of them."""
    example = _full_example(card)
    basic_names = [field.name for field in card.fields.fields if field.short]
    return {name: example[name] for name in basic_names if name in example} or example


def _default_ref(model: ModelSummary) -> Ref:
    return Ref(model.name, model.live or model.versions[-1])


def _fill_in(operation: dict[str, Any], route: str, version: VersionDetails) -> None:
    path_values = {
        "ref": version.model if LIVE in version.aliases else f"{version.model}:{version.version}",
        "name": version.model,
        "version": str(version.version),
        "alias": _HARMLESS_ALIAS,
    }
    for parameter in operation.get("parameters", []):
        if parameter["in"] == "path":
            value = path_values[parameter["name"]]
            parameter["examples"] = {value: {"value": value}}
    if "requestBody" in operation:
        example = {"summary": f"For {path_values['ref']}", "value": _bodies(version)[route]}
        operation["requestBody"]["content"]["application/json"]["examples"] = {version.model: example}


def _bodies(version: VersionDetails) -> dict[str, Any]:
    """By a path's last part."""
    short = short_example(version)
    full = _full_example(version)
    host = version.fields.roles.get("host")
    first_night = version.calendar.first_date if version.calendar else version.created_at.date()
    stay = {"start": first_night.isoformat(), "nights": WEEK_NIGHTS, "rules": {"weekly_discount": 0.1}}
    return {
        "predict": short,
        "batch": {"listings": [short, full]},
        "explain": full,
        "review": {"listing": short | {host.name: 1} if host else short, "price": version.median},
        "decision-path": short,
        "comparables": full,
        "what-if": {"listing": short, "changes": list(_changes(version, short))[:2]},
        "calendar": {"listing": short, **stay},
        "infer": example_tensors(short),
        "{alias}": {"version": version.version},
    }


def _full_example(card: Card) -> Listing:
    """With lists as objects, since a short list gets a warning."""
    return {
        name: dict.fromkeys(value, True) if isinstance(value, list) else value for name, value in card.example.items()
    }


def _changes(card: Card, listing: Listing) -> Iterator[dict[str, Any]]:
    for name, value in listing.items():
        field = card.fields.by_name[name]
        other_labels = [label for label in card.labels.get(name, []) if label != value]
        if field.kind == "number" and not field.role and value + 1 <= field.maximum:
            yield {name: value + 1}
        elif field.kind == "flag":
            yield {name: not value}
        elif field.kind == "label" and other_labels:
            yield {name: other_labels[0]}
