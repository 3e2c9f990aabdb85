"""Builds the FastAPI app."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from pricetree_models.errors import PricetreeError
from pricetree_models.garbage import collect_rarely
from pricetree_service.api import describing, probes, registry_routes, scoring
from pricetree_service.api.direct import DirectRoute
from pricetree_service.api.middleware import RequestMiddleware
from pricetree_service.api.openapi import customise_spec
from pricetree_service.api.problems import documented, problem_response
from pricetree_service.api.service import Service
from pricetree_service.pages import web
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings

_ABOUT = """What a short-term rental should cost per night, how sure that is, and why.

The examples work on the made-up market that `pricetree demo` trains. Errors are RFC 9457 problem documents.
Once a key has been created, press **Authorize** to enter it."""


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    app = FastAPIOffline(
        title="Pricetree",
        description=_ABOUT,
        version=version("pricetree"),
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys((PricetreeError, HTTPException, RequestValidationError, Exception), _refuse),
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    for path, endpoint in scoring.ROUTES.items():
        app.router.add_api_route(
            f"/v1/models/{{ref}}/{path}",
            endpoint,
            methods=["POST"],
            tags=["price"],
            responses=documented(404, 408, 413, 422),
            route_class_override=DirectRoute,
        )
    for router in (describing.router, registry_routes.router, probes.router, web.router):
        app.include_router(router)
    direct = [route for route in app.routes if isinstance(route, DirectRoute)]
    app.middleware_stack = RequestMiddleware(app.build_middleware_stack(), direct, service)
    if origins := service.settings.cors_origins.replace(",", " ").split():
        app.middleware_stack = CORSMiddleware(app.middleware_stack, origins, allow_methods=["*"], allow_headers=["*"])
    customise_spec(app)
    return app


def from_environment() -> FastAPI:
    """What each of uvicorn's workers calls."""
    settings = load_settings()
    service = Service(settings, Registry(settings.database_url.get_secret_value()))
    logging.getLogger("uvicorn").handlers = [service.log]
    collect_rarely()
    return create_app(service)


async def _refuse(_: Request, error: Exception) -> Response:
    return problem_response(error)
