"""One worker's collaborators, and the threads that keep them current."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Path, Request

from pricetree_service.api.auth import ApiKeyAuth
from pricetree_service.api.logs import Log
from pricetree_service.api.model_cache import Loaded, ModelCache
from pricetree_service.api.prometheus import Metrics
from pricetree_service.errors import Unavailable
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings

POLL_SECONDS = 0.25
SILENT_SECONDS = 10


class Service:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.log, self.metrics = Log(), Metrics()
        self.guard = ApiKeyAuth(registry.keys, settings.allow_anonymous)
        self.shelf = ModelCache(registry, settings.cache_megabytes * 2**20, self.metrics, self.log)
        self.batches = asyncio.Semaphore(8)
        # Threads apart from those that may be waiting for the database.
        self.long_work, self.short_work = CapacityLimiter(2), CapacityLimiter(8)
        self._heard: float | None = time.monotonic()

    @property
    def database_up(self) -> bool:
        """False too while it hangs, instead of refusing."""
        return self._heard is not None and time.monotonic() - self._heard < SILENT_SECONDS

    def require_database(self) -> None:
        if not self.database_up:
            raise Unavailable("The registry does not answer.")

    async def fetch(self, ref: str) -> Loaded:
        """A version that is not at hand."""
        self.require_database()
        return await to_thread.run_sync(self.shelf.get, ref)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Loads and warms the live versions first. Keys have their own thread, so no load delays a revocation."""
        self.guard.refresh()
        self.shelf.follow()
        self._check_keys()
        stop = threading.Event()
        for job in (self._check_keys, self.shelf.follow, self.log.flush):
            threading.Thread(target=self._repeat, args=(job, stop), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            (last := threading.Thread(target=self.log.flush, daemon=True)).start()
            last.join(2)  # If nothing reads the log, the server must still stop.

    def _repeat(self, job: Callable[[], None], stop: threading.Event) -> None:
        while not stop.wait(POLL_SECONDS):
            try:
                job()
            except Unavailable:
                continue  # `_check_keys` reports it.
            except Exception as error:  # The next round may well succeed.
                self.log.crash("crash", error)

    def _check_keys(self) -> None:
        try:
            self.guard.refresh()
        except Unavailable as error:
            if self._heard:
                self.log.write("error", "database_down", message=str(error))
            self._heard = None
        else:
            if not self._heard:
                self.log.write("info", "database_up")
            self._heard = time.monotonic()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
RefText = Annotated[
    str,
    Path(
        description="A name for its live version, `name:3` for a number, or `name:staging` for an alias.",
        openapi_examples={"demo": {"value": "demo"}},
    ),
]


async def _chosen(ref: RefText, request: Request, service: TheService) -> Loaded:
    loaded = request.scope["loaded"] = service.shelf.at_hand(ref) or await service.fetch(ref)
    return loaded


Chosen = Annotated[Loaded, Depends(_chosen)]
