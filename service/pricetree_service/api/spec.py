"""The OpenAPI spec: what it needs beyond what FastAPI derives from the routes, and `/openapi.json`.

Anyone gets the spec. Whoever may read the models gets it with examples from them, so that each works as prefilled.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from pricetree_models.errors import PricetreeError
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.stay import WEEK_NIGHTS
from pricetree_models.store.card import Card
from pricetree_service.api.auth import is_open
from pricetree_service.api.inference.inputs import example_tensors
from pricetree_service.api.request_state import state_of
from pricetree_service.api.routes.dependencies import ServiceDep
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry
from pricetree_service.registry.records import ModelSummary, VersionDetails

router = APIRouter(include_in_schema=False)

Spec = dict[str, Any]

# Clients are generated from the spec, so a schema keeps its published name when its class is renamed.
_PUBLISHED_NAMES = {"ReadReport": "Account"}
_SCHEMAS = "#/components/schemas/"

_MAX_SEARCHED_MODELS = 50  # Each costs a query, and a registry may hold thousands.
_HARMLESS_ALIAS = "example"  # Trying the route must not move an alias that serves.

# By a path's last part: what a version must have for that route to succeed.
_NEEDS: dict[str, Callable[[Card], object]] = {
    "calendar": lambda card: card.calendar,
    "comparables": lambda card: card.comparables,
    "review": lambda card: "price" in card.algorithms,
}


@router.api_route("/openapi.json", methods=["GET", "HEAD"])
async def openapi(request: Request, service: ServiceDep, model: str | None = None) -> JSONResponse:
    """The examples are for `model`, wherever that can answer the route."""
    spec = request.app.openapi()
    # A refused caller gets the plain spec, and so does everyone while the registry is away or a stored card is damaged.
    with suppress(PricetreeError, ValueError):
        state = state_of(request)
        state.key_name = service.auth.authorize(state)
        service.database_health.require_up()
        unloadable = service.model_cache.unloadable
        spec = await run_in_threadpool(_with_live_examples, spec, service.registry, unloadable, model)
    if root_path := request.scope.get("root_path"):
        spec = spec | {"servers": [{"url": root_path}]}
    return JSONResponse(spec, headers={"Cache-Control": "no-store"})  # A cache must not hand it to another caller.


def customise(app: FastAPI) -> None:
    generate = app.openapi

    @cache  # Threads copy the spec, so it must not change again.
    def openapi() -> Spec:
        spec = generate()
        _use_published_names(spec)
        _document_api_keys(spec)
        return spec

    app.openapi = openapi  # type: ignore[method-assign]  # FastAPI's documented way to extend the spec.


def _use_published_names(spec: Spec) -> None:
    schemas = spec["components"]["schemas"]
    for class_name, published_name in _PUBLISHED_NAMES.items():
        if class_name in schemas:
            schemas[published_name] = schemas.pop(class_name) | {"title": published_name}
            _replace_references(spec, _SCHEMAS + class_name, _SCHEMAS + published_name)
    spec["components"]["schemas"] = dict(sorted(schemas.items()))


def _replace_references(node: Any, old: str, new: str) -> None:
    if isinstance(node, dict):
        if node.get("$ref") == old:
            node["$ref"] = new
        for child in node.values():
            _replace_references(child, old, new)
    elif isinstance(node, list):
        for child in node:
            _replace_references(child, old, new)


def _document_api_keys(spec: Spec) -> None:
    """Keys are checked in the request middleware, where FastAPI cannot see them."""
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            if is_open(method.upper(), path):
                continue
            operation["security"] = [{"key": []}]
            if method != "put":
                operation["security"].append({})  # Reading needs no key until the first one is created.


def _with_live_examples(spec: Spec, registry: Registry, unloadable: set[Ref], chosen: str | None) -> Spec:
    """A copy. It shows models' names and data, so it is only for callers who may read them."""
    models = [model for model in registry.versions.models() if Ref(model.name, LIVE) not in unloadable]
    models.sort(key=lambda model: (model.name != chosen, model.live is None))
    refs = [_default_ref(model) for model in models[:_MAX_SEARCHED_MODELS]]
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
        if field.spelling == "date":  # Its example is a text.
            yield {name: value}
        elif field.kind == "number" and not field.role and value + 1 <= field.maximum:
            yield {name: value + 1}
        elif field.kind == "flag":
            yield {name: not value}
        elif field.kind == "label" and other_labels:
            yield {name: other_labels[0]}
