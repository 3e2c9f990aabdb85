"""What the OpenAPI spec needs beyond what FastAPI derives from the routes."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from pricetree_service.api.auth import is_open

Spec = dict[str, Any]

# Clients are generated from the spec, so a schema keeps its published name when its class is renamed.
_PUBLISHED_NAMES = {"ReadReport": "Account"}
_SCHEMAS = "#/components/schemas/"


def customise_spec(app: FastAPI) -> None:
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
