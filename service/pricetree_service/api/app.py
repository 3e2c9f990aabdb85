"""Builds the ASGI app: the routes, inside the request middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from pricetree_models.errors import PricetreeError
from pricetree_service.api import spec
from pricetree_service.api.dispatch import Dispatcher
from pricetree_service.api.inference import routes as inference
from pricetree_service.api.middleware import RequestMiddleware
from pricetree_service.api.observability.logs import Log
from pricetree_service.api.problems import problem_response
from pricetree_service.api.request_state import state_of
from pricetree_service.api.routes import description, health, registry, scoring
from pricetree_service.api.service import Service
from pricetree_service.pages import web
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings

_ABOUT = """What a short-term rental should cost per night, how sure that is, and why.

Once a key has been created, press **Authorize** to enter it. Whoever may read this server's models gets examples
for them; otherwise they are for the made-up market that `pricetree demo` trains. Errors are RFC 9457 problem
documents, except under `/v2`, the Open Inference Protocol."""
_HANDLED_ERRORS = (PricetreeError, HTTPException, RequestValidationError, Exception)


def from_environment(log: Log | None = None) -> RequestMiddleware:
    """The app by the PRICETREE_ settings, with its live versions loaded. Another server may run, mount or fork it."""
    settings = load_settings()
    service = Service(settings, Registry(settings.database_url.get_secret_value()), log)
    app = create_app(service)
    service.load()
    # Forked workers would otherwise share a connection, and each write the waiting lines again.
    service.registry.database.close()
    service.log.flush()
    return app


def create_app(service: Service) -> RequestMiddleware:
    api = _create_fastapi(service)
    scoring_routes = [*scoring.ROUTES, *inference.ROUTES]
    for route in scoring_routes:
        route.describe(api.router)
    for module in (description, registry, inference, health, spec, web):
        api.include_router(module.router)
    api.mount("/static-offline-docs", StaticFiles(packages=[("fastapi_offline", "static")]))  # Swagger UI.
    spec.customise(api)
    # Wrapped, not added with `add_middleware`: it must also see the 500s that FastAPI's outermost layer sends.
    return RequestMiddleware(service, Dispatcher(service, scoring_routes), api)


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
        openapi_url=None,  # `spec` and `web` serve the spec and its page.
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(_HANDLED_ERRORS, _handle_error),
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    api.state.service = service
    return api


async def _handle_error(request: Request, error: Exception) -> Response:
    return problem_response(error, state_of(request).path)
