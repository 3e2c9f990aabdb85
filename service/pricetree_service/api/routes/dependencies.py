"""What FastAPI injects into the routes."""

from typing import Annotated

from fastapi import Depends, Path, Request

from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.request_state import state_of
from pricetree_service.api.service import Service

RefPath = Annotated[
    str,
    Path(
        description="A name for its live version, `name:3` for a number, or `name:staging` for an alias.",
        openapi_examples={"demo": {"value": "demo"}},
    ),
]
NamePath = Annotated[str, Path(description="A model's name.", openapi_examples={"demo": {"value": "demo"}})]


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_get_service)]


async def get_model(ref: RefPath, request: Request, service: ServiceDep) -> LoadedModel:
    return await service.get_model(ref, state_of(request))


ModelDep = Annotated[LoadedModel, Depends(get_model)]
