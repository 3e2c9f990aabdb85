"""The registry's routes."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from pricetree_models.score.answers import answer
from pricetree_service.api.bodies import MAX_BODY_BYTES, parse_json, read_body, validated
from pricetree_service.api.problems import documented
from pricetree_service.api.request_state import state_of
from pricetree_service.api.routes.dependencies import NamePath, RefPath, ServiceDep
from pricetree_service.api.routes.schemas import AliasTarget
from pricetree_service.errors import Unavailable
from pricetree_service.refs import Ref
from pricetree_service.registry.records import ModelSummary, Move, VersionDetails, VersionSummary


async def _require_database(service: ServiceDep) -> None:
    service.database_health.require_up()


router = APIRouter(
    prefix="/v1/models", tags=["registry"], responses=documented(404, 422), dependencies=[Depends(_require_database)]
)

AliasPath = Annotated[
    str, Path(description="`live` is what a bare name serves.", openapi_examples={"live": {"value": "live"}})
]
# The route reads its body itself, within a limit, so the spec must be told of it.
_ALIAS_BODY = {"schema": AliasTarget.model_json_schema(), "examples": {"demo": {"value": {"version": 1}}}}


@answer
class Models(TypedDict):
    models: list[ModelSummary]
    """One for each name in the registry."""


@answer
class Versions(TypedDict):
    model: str
    """The name that was asked for."""
    versions: list[VersionSummary]
    """Oldest first."""


@answer
class History(TypedDict):
    model: str
    """The name that was asked for."""
    history: list[Move]
    """Every move of its aliases, oldest first."""


@router.get("")
def list_models(service: ServiceDep) -> Models:
    """Every name, with its versions and aliases."""
    return {"models": service.registry.versions.models()}


@router.get("/{ref}")
def show_version(ref: RefPath, service: ServiceDep) -> VersionDetails:
    """One version's schema, evaluation and provenance. For an alias, it is the version that answers predictions."""
    parsed = Ref.parse(ref)
    number = service.model_cache.serving_version(parsed)
    return service.registry.versions.details(Ref(parsed.name, number))


@router.get("/{name}/versions")
def list_versions(name: NamePath, service: ServiceDep) -> Versions:
    """A name's versions, oldest first."""
    return {"model": name, "versions": service.registry.versions.summaries(name)}


@router.get("/{name}/history")
def list_history(name: NamePath, service: ServiceDep) -> History:
    """Who moved which alias and when, oldest first."""
    return {"model": name, "history": service.registry.aliases.history(name)}


@router.put(
    "/{name}/aliases/{alias}",
    responses=documented(403, 409, 413),
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": _ALIAS_BODY}}},
)
async def set_alias(name: NamePath, alias: AliasPath, request: Request, service: ServiceDep) -> Move:
    """Points an alias at a version that loads. Needs an admin key. Every worker follows within two seconds."""
    state = state_of(request)
    body = await read_body(state, request.receive, MAX_BODY_BYTES)
    target = validated(AliasTarget.model_validate, parse_json(body))
    actor = f"key:{state.key_name}"
    move = await run_in_threadpool(service.registry.aliases.promote, Ref(name, target.version), alias, actor)
    # This worker, at least, serves the new version by the time the caller has its answer.
    with suppress(Unavailable):
        await run_in_threadpool(service.model_cache.refresh)
    return move
