"""`/openapi.json`. Anyone gets the spec, and whoever may read the models gets it with their examples."""

from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from pricetree_models.errors import PricetreeError
from pricetree_service.api.dependencies import ServiceDep
from pricetree_service.api.live_examples import with_live_examples

router = APIRouter(include_in_schema=False)


@router.api_route("/openapi.json", methods=["GET", "HEAD"])
async def openapi(request: Request, service: ServiceDep) -> JSONResponse:
    spec = request.app.openapi()
    # A refused caller gets the plain spec, and so does everyone while the registry is away or a stored card is damaged.
    with suppress(PricetreeError, ValueError):
        request.scope["key"] = service.auth.authorize(request.scope, dict(request.scope["headers"]))
        service.database_health.require_up()
        spec = await run_in_threadpool(with_live_examples, spec, service.registry, service.model_cache.unloadable)
    if root_path := request.scope.get("root_path"):
        spec = spec | {"servers": [{"url": root_path}]}
    return JSONResponse(spec, headers={"Cache-Control": "no-store"})  # A cache must not hand it to another caller.
