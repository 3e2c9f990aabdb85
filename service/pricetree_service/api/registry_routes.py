"""The registry's routes."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from pricetree_service.api.direct import MAX_BODY, parse_json, read_body, validated
from pricetree_service.api.problems import documented
from pricetree_service.api.requests import AliasTarget
from pricetree_service.api.service import RefText, TheService
from pricetree_service.errors import Unavailable
from pricetree_service.refs import Ref
from pricetree_service.registry.records import ModelSummary, Move, VersionDetails, VersionSummary


async def _with_database(service: TheService) -> None:
    service.require_database()


router = APIRouter(
    prefix="/v1/models", tags=["registry"], responses=documented(404, 422), dependencies=[Depends(_with_database)]
)

Name = Annotated[str, Path(description="A model's name.", openapi_examples={"demo": {"value": "demo"}})]
Alias = Annotated[
    str, Path(description="`live` is what a bare name serves.", openapi_examples={"live": {"value": "live"}})
]
_TARGET = {"schema": AliasTarget.model_json_schema(), "examples": {"demo": {"value": {"version": 1}}}}


class Models(TypedDict):
    models: list[ModelSummary]


class Versions(TypedDict):
    model: str
    versions: list[VersionSummary]


class History(TypedDict):
    model: str
    history: list[Move]


@router.get("")
def list_models(service: TheService) -> Models:
    """Every name, with its versions and aliases."""
    return {"models": service.registry.versions.models()}


@router.get("/{ref}")
def show_version(ref: RefText, service: TheService) -> VersionDetails:
    """One version's schema, evaluation and provenance."""
    return service.registry.versions.details(Ref.parse(ref))


@router.get("/{name}/versions")
def list_versions(name: Name, service: TheService) -> Versions:
    """A name's versions, oldest first."""
    return {"model": name, "versions": service.registry.versions.summaries(name)}


@router.get("/{name}/history")
def list_history(name: Name, service: TheService) -> History:
    """Who moved which alias and when, oldest first."""
    return {"model": name, "history": service.registry.aliases.history(name)}


@router.put(
    "/{name}/aliases/{alias}",
    responses=documented(403, 413),
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _TARGET}}},
)
async def set_alias(name: Name, alias: Alias, request: Request, service: TheService) -> Move:
    """Points an alias at a version. Needs an admin key. Every worker follows within two seconds."""
    body = parse_json(await read_body(request.scope, request.receive, MAX_BODY))
    ref = Ref(name, validated(AliasTarget.model_validate, body).version)
    moved = await run_in_threadpool(service.registry.aliases.promote, ref, alias, f"key:{request.scope['key']}")
    with suppress(Unavailable):  # This worker, at least, then serves what the caller has just asked for.
        await run_in_threadpool(service.shelf.follow)
    return moved
