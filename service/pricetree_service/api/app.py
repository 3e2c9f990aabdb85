"""Builds the ASGI app: FastAPI with its routes, inside the request middleware."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from pricetree_models.errors import PricetreeError
from pricetree_models.garbage import collect_rarely
from pricetree_service.api import description_routes, health_routes, registry_routes, scoring_routes, spec_route
from pricetree_service.api.cross_origin import CrossOriginMiddleware
from pricetree_service.api.direct_route import DirectRoute
from pricetree_service.api.inference import routes as inference_routes
from pricetree_service.api.logs import process_log
from pricetree_service.api.middleware import RequestMiddleware
from pricetree_service.api.openapi import customise_spec
from pricetree_service.api.problems import documented, own_path, problem_response
from pricetree_service.api.service import Service
from pricetree_service.pages import web
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings

_ABOUT = """What a short-term rental should cost per night, how sure that is, and why.

Once a key has been created, press **Authorize** to enter it. Whoever may read this server's models gets examples
for them; otherwise they are for the made-up market that `pricetree demo` trains. Errors are RFC 9457 problem
documents, except under `/v2`, the Open Inference Protocol."""
_HANDLED_ERRORS = (PricetreeError, HTTPException, RequestValidationError, Exception)


def from_environment() -> ASGIApp:
    """The factory that each of uvicorn's workers calls.

    A worker that cannot start ends here, and is tried again. Failing in the lifespan would stop the sound ones too.
    """
    log = process_log()
    try:
        settings = load_settings()
        registry = Registry(settings.database_url.get_secret_value())
        service = Service(settings, registry, log)
        app = create_app(service)
        collect_rarely()
        service.load()
    except Exception as error:
        message = str(error) if isinstance(error, PricetreeError) else None
        log.exception("start_failed", error, message=message)
        log.flush()
        sys.exit(1)
    return app


def create_app(service: Service) -> ASGIApp:
    api = _create_fastapi(service)
    _add_routes(api)
    customise_spec(api)

    # Wrapped, not added with `add_middleware`: it must also see the 500s that FastAPI's outermost layer sends.
    direct_routes = [route for route in api.routes if isinstance(route, DirectRoute)]
    app = RequestMiddleware(api, direct_routes, service)

    origins = service.settings.cors_origins.replace(",", " ").split()
    if origins:
        return CrossOriginMiddleware(app, origins)
    return app


def _create_fastapi(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with service.running():
            yield

    api = FastAPI(
        title="Pricetree",
        description=_ABOUT,
        version=version("pricetree"),
        lifespan=lifespan,
        openapi_url=None,  # `spec_route` and `web` serve the spec and its page.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(_HANDLED_ERRORS, _handle_error),
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    api.state.service = service
    return api


def _add_routes(api: FastAPI) -> None:
    for path, endpoint, route_class in scoring_routes.ROUTES:
        api.router.add_api_route(
            f"/v1/models/{{ref}}/{path}",
            endpoint,
            methods=["POST"],
            tags=["price"],
            responses=documented(404, 408, 413, 422),
            route_class_override=route_class,
        )
    inference_routes.add_infer_routes(api.router)
    for module in (description_routes, registry_routes, inference_routes, health_routes, spec_route, web):
        api.include_router(module.router)
    api.mount("/static-offline-docs", StaticFiles(packages=[("fastapi_offline", "static")]))  # Swagger UI.


async def _handle_error(request: Request, error: Exception) -> Response:
    return problem_response(error, own_path(request.scope))
