"""Health probes and metrics."""

from typing import Literal

from anyio import to_thread
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from typing_extensions import TypedDict

from pricetree_models.score.answers import answer
from pricetree_service.api.problems import documented
from pricetree_service.api.routes.dependencies import ServiceDep

router = APIRouter(tags=["operations"])


@answer
class Alive(TypedDict):
    status: Literal["ok"]
    """Always `ok`: a worker that is not gives no such answer."""


@answer
class Ready(Alive):
    database: Literal["up", "down"]
    """A worker stays ready while it is down, because loaded models keep answering."""


@router.get("/health/live")
async def live() -> Alive:
    """The process answers."""
    return {"status": "ok"}


@router.get("/health/ready")
async def ready(service: ServiceDep) -> Ready:
    """A worker takes no request, this one included, until its live versions are loaded and warm."""
    return {"status": "ok", "database": "up" if service.database_health.is_up else "down"}


@router.get("/metrics", response_class=PlainTextResponse, responses=documented())
async def metrics(service: ServiceDep) -> PlainTextResponse:
    """Prometheus metrics, summed over this server's workers."""
    service.metrics.database_up.set(service.database_health.is_up)
    text = await to_thread.run_sync(service.metrics.render, limiter=service.scheduler.short_threads)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
