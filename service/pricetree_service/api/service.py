"""One worker's collaborators, and the threads that keep them current."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Path, Request

from pricetree_service.api.guard import Guard
from pricetree_service.api.logs import Log
from pricetree_service.api.metrics import Metrics
from pricetree_service.api.shelf import Loaded, Shelf
from pricetree_service.errors import Unavailable
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings

POLL_SECONDS = 0.25


class Service:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self.settings, self.registry = settings, registry
        self.log, self.metrics = Log(), Metrics()
        self.guard = Guard(registry.keys, settings.allow_anonymous)
        self.shelf = Shelf(registry, settings.cache_megabytes * 2**20, self.metrics, self.log)
        self.long_work = CapacityLimiter(2)
        """Bounds the memory that large batches take at once."""
        self.database_up = True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Loads and warms the live versions first. Keys have their own thread, so no load delays a revocation."""
        self._check_keys()
        self.shelf.follow()
        stop = threading.Event()
        for job in (self._check_keys, self.shelf.follow, self.log.flush):
            threading.Thread(target=self._repeat, args=(job, stop), daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self.log.flush()

    def _repeat(self, job: Callable[[], None], stop: threading.Event) -> None:
        while not stop.wait(POLL_SECONDS):
            try:
                job()
            except Unavailable as error:
                if self.database_up:
                    self.log.write("error", "database_down", message=str(error))
                self.database_up = False
                self.metrics.database_up.set(0)
            except Exception as error:  # The next round may well succeed.
                self.log.crash("crash", error)

    def _check_keys(self) -> None:
        self.guard.refresh()
        if not self.database_up:
            self.log.write("info", "database_up")
        self.database_up = True
        self.metrics.database_up.set(1)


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


def _chosen(ref: RefText, request: Request, service: TheService) -> Loaded:
    loaded = request.scope["loaded"] = service.shelf.get(ref)
    return loaded


Chosen = Annotated[Loaded, Depends(_chosen)]
