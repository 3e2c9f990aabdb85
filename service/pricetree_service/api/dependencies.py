"""What FastAPI injects into the routes."""

from typing import Annotated, NoReturn

from fastapi import Depends, Path, Request

from pricetree_models.score.predictions import Priced
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.service import Service

RefPath = Annotated[
    str,
    Path(
        description="A name for its live version, `name:3` for a number, or `name:staging` for an alias.",
        openapi_examples={"demo": {"value": "demo"}},
    ),
]


async def _get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_get_service)]


async def get_model(ref: RefPath, request: Request, service: ServiceDep) -> LoadedModel:
    model = service.model_cache.get(ref) or await service.load_model(ref)
    request.scope["model"] = model  # For the metrics and the log.
    return model


ModelDep = Annotated[LoadedModel, Depends(get_model)]


def _from_the_route() -> NoReturn:
    raise NotImplementedError("A PricingRoute prices the body's listing itself.")


PricedDep = Annotated[Priced, Depends(_from_the_route)]
