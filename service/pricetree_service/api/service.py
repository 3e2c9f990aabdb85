"""One worker's collaborators, and the threads that keep them in step with the registry."""

import itertools
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from anyio import to_thread

from pricetree_service.api.auth import ApiKeyAuth
from pricetree_service.api.bodies import MEBIBYTE, BodySlots
from pricetree_service.api.model_cache import LoadedModel, ModelCache
from pricetree_service.api.observability.logs import Log
from pricetree_service.api.observability.metrics import Metrics
from pricetree_service.api.request_state import RequestState
from pricetree_service.api.scheduler import Scheduler
from pricetree_service.errors import Unavailable
from pricetree_service.prediction_log.writer import LogFiles, PredictionLog
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings

POLL_SECONDS = 0.25  # Leaves most of the promised two seconds for loading a promoted version.
SILENT_SECONDS = 10  # The registry's own deadlines should end any wait sooner. If not, the database counts as down.


class Service:
    """It may be built and loaded in one process, and started in others that were forked from it."""

    def __init__(self, settings: Settings, registry: Registry, log: Log | None = None) -> None:
        self.settings = settings
        self.registry = registry
        self.log = log or Log()
        self.metrics = Metrics(self.log)
        self.prediction_log = _prediction_log(settings, self.metrics, self.log)
        self.auth = ApiKeyAuth(registry.keys, settings.allow_anonymous)
        self.model_cache = ModelCache(registry, settings.cache_megabytes * MEBIBYTE, self.metrics, self.log)
        self.database_health = DatabaseHealth(self.log)
        registry.database.on_stall = self.database_health.record_stall
        self.body_slots = BodySlots()
        self.scheduler = Scheduler()

        self._is_loaded = False
        self._start_lock = threading.Lock()
        self._stopping = threading.Event()
        self._running_in: int | None = None  # A process id.
        self._id_prefix = ""
        self._id_counter = itertools.count(1)

    def new_request_id(self) -> str:
        return f"{self._id_prefix}-{next(self._id_counter):x}"

    async def get_model(self, ref: str, request: RequestState) -> LoadedModel:
        """Loads the version in a thread, if it is not in memory. Notes it in the request's state."""
        model = self.model_cache.get(ref)
        if not model:
            self.database_health.require_up()
            model = await to_thread.run_sync(self.model_cache.get_or_load, ref)
        request.model_name = model.name
        request.model_version = model.version
        return model

    def load(self) -> None:
        """Reads the keys, and loads and warms the live versions."""
        self.auth.refresh()
        self.model_cache.refresh()
        self._is_loaded = True

    @property
    def is_running(self) -> bool:
        """In this process: no thread survives a fork."""
        return self._running_in == os.getpid()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self._running_in = None
            self._stopping.set()
            if self.prediction_log:
                self.prediction_log.close()
            self.log.flush()

    def start(self) -> None:
        """Catches up with the registry, and then polls it. Does nothing if the service is running."""
        with self._start_lock:
            if self.is_running:
                return
            self._id_prefix = secrets.token_hex(6)  # Keeps the ids of different workers apart.
            self.log.start()
            try:
                self.load()
            except Unavailable:
                if not self._is_loaded:
                    raise
            self._refresh_keys()  # Loading may have taken so long that the database counts as silent.
            if self.prediction_log:
                self.prediction_log.start()

            # Keys have a thread of their own, so that a slow load never delays a revocation.
            self._stopping = threading.Event()
            for job in (self._refresh_keys, self.model_cache.refresh):
                threading.Thread(target=self._poll, args=(job, self._stopping), daemon=True).start()
            self._running_in = os.getpid()

    def _poll(self, job: Callable[[], None], stopping: threading.Event) -> None:
        while not stopping.wait(POLL_SECONDS):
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


def _prediction_log(settings: Settings, metrics: Metrics, log: Log) -> PredictionLog | None:
    if not settings.prediction_log:
        return None
    return PredictionLog(
        LogFiles(settings.prediction_log, settings.prediction_log_megabytes * MEBIBYTE),
        on_written=metrics.logged_predictions.inc,
        on_dropped=metrics.dropped_predictions.inc,
        on_failure=lambda message: log.write("error", "prediction_log_failed", message=message),
    )


class DatabaseHealth:
    """Follows the outcome of a regular query, and logs each change between failing and succeeding."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._failing = False
        self._last_success = time.monotonic()

    @property
    def is_up(self) -> bool:
        return not self._failing and time.monotonic() - self._last_success < SILENT_SECONDS

    def require_up(self) -> None:
        if not self.is_up:
            raise Unavailable("The registry does not answer.")

    def record_success(self) -> None:
        if self._failing:
            self._log.write("info", "database_up")
        self._last_success = time.monotonic()
        self._failing = False

    def record_stall(self, message: str) -> None:
        """One connection hung and was replaced. Whether the database is down is for the next attempt to show."""
        self._log.write("error", "database_stalled", message=message)

    def record_failure(self, error: Unavailable) -> None:
        if not self._failing:
            self._log.write("error", "database_down", message=str(error))
        self._failing = True
