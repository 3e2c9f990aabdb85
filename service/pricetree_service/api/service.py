"""One worker's collaborators, and the threads that keep them in step with the registry."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anyio import CapacityLimiter, to_thread

from pricetree_service.api.auth import ApiKeyAuth
from pricetree_service.api.bodies import MAX_BODY_BYTES, SMALL_BODY_BYTES
from pricetree_service.api.body_slots import BodySlots
from pricetree_service.api.database_health import DatabaseHealth
from pricetree_service.api.logs import Log
from pricetree_service.api.model_cache import ModelCache
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.prometheus import NO_ROOM, Metrics
from pricetree_service.errors import Unavailable
from pricetree_service.prediction_log.files import LogFiles
from pricetree_service.prediction_log.writer import PredictionLog
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings

POLL_SECONDS = 0.25  # Leaves most of the promised two seconds for loading a promoted version.
BODY_SLOTS = {SMALL_BODY_BYTES: 32, MAX_BODY_BYTES: 4}  # How many bodies over each size are held at a time.
_LARGE_WORK_THREADS = 1  # A large batch takes up to 400 MB while it is priced.
_LONG_WORK_THREADS = 2
_SHORT_WORK_THREADS = 8


class Service:
    def __init__(self, settings: Settings, registry: Registry, log: Log | None = None) -> None:
        self.settings = settings
        self.registry = registry
        self.log = log or Log()
        self.metrics = Metrics()
        self.log.on_drop = self.metrics.dropped_log_lines.inc
        if self.metrics.lacks_room:
            self.log.write("error", "metrics_unavailable", message=NO_ROOM)
        self._is_loaded = False
        self.auth = ApiKeyAuth(registry.keys, settings.allow_anonymous)
        self.model_cache = ModelCache(registry, settings.cache_megabytes * 2**20, self.metrics, self.log)
        self.database_health = DatabaseHealth(self.log)
        registry.database.on_stall = self.database_health.record_stall
        self.prediction_log = None
        if settings.prediction_log:
            files = LogFiles(settings.prediction_log, settings.prediction_log_megabytes * 2**20)
            self.prediction_log = PredictionLog(files, self.metrics, self.log)
        self.body_slots = BodySlots(BODY_SLOTS)
        # Scoring has threads of its own, because the default pool's may all be waiting for the database.
        self.large_work = CapacityLimiter(_LARGE_WORK_THREADS)
        self.long_work = CapacityLimiter(_LONG_WORK_THREADS)
        self.short_work = CapacityLimiter(_SHORT_WORK_THREADS)

    async def load_model(self, ref: str) -> LoadedModel:
        """For a cache miss: loads the version in a thread."""
        self.database_health.require_up()
        return await to_thread.run_sync(self.model_cache.get_or_load, ref)

    def load(self) -> None:
        """Reads the keys, and loads and warms the live versions."""
        self.auth.refresh()
        self.model_cache.refresh()
        self._is_loaded = True

    @contextmanager
    def running(self) -> Iterator[None]:
        """Polls the registry until the block ends."""
        if not self._is_loaded:
            self.load()
        self._refresh_keys()  # Loading may have taken so long that the database counts as silent.

        # Keys have a thread of their own, so that a slow load never delays a revocation.
        stop = threading.Event()
        for job in (self._refresh_keys, self.model_cache.refresh):
            threading.Thread(target=self._poll, args=(job, stop), daemon=True).start()
        if self.prediction_log:
            self.prediction_log.start()
        try:
            yield
        finally:
            stop.set()
            if self.prediction_log:
                self.prediction_log.close()
            self.log.flush()

    def _poll(self, job: Callable[[], None], stop: threading.Event) -> None:
        while not stop.wait(POLL_SECONDS):
            try:
                job()
            except Unavailable:
                continue  # `_refresh_keys` reports the outage.
            except Exception as error:  # The next round may well succeed.
                self.log.exception("crash", error)

    def _refresh_keys(self) -> None:
        """This query doubles as the database's health check."""
        try:
            self.auth.refresh()
        except Unavailable as error:
            self.database_health.record_failure(error)
        else:
            self.database_health.record_success()
