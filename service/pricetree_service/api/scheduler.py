"""Chooses where a request is scored: on the event loop, or in which pool of threads.

Work stays on the loop only while it is quick, because every other request waits for it, probes included. But a thread
would double the cost of a short `predict`. Work is counted in listings priced.
"""

from time import monotonic

from anyio import CapacityLimiter

from pricetree_service.api.bodies import KIBIBYTE, MAX_BODY_BYTES, SMALL_BODY_BYTES
from pricetree_service.api.model_cache import LoadedModel

MAX_SECONDS_ON_LOOP = 0.005  # Of CPU time, for one request.
MAX_WORK_ON_LOOP = 20
_MAX_BYTES_ON_LOOP = 16 * KIBIBYTE
_MAX_SHORT_WORK = 100
_BACK_OFF_FACTOR = 20  # So slow work that was not foreseen holds the loop for a twentieth of the time at most.

_SHORT_THREADS = 8
_LONG_THREADS = 2
_LARGE_THREADS = 1  # A large batch takes up to 400 MB while it is priced.


class Scheduler:
    """Its methods give None for the event loop. The pools are its own, as the default one may be waiting for SQL."""

    def __init__(self) -> None:
        self.short_threads = CapacityLimiter(_SHORT_THREADS)
        self._long_threads = CapacityLimiter(_LONG_THREADS)
        self._large_threads = CapacityLimiter(_LARGE_THREADS)
        self._slow_until: dict[tuple[str, str], float] = {}  # By route and model.

    def threads_for_size(self, body_bytes: int) -> CapacityLimiter | None:
        """Before the body is parsed, which for a large one is slow in itself."""
        if body_bytes <= _MAX_BYTES_ON_LOOP:
            return None
        if body_bytes <= SMALL_BODY_BYTES:
            return self.short_threads
        return self._long_threads if body_bytes <= MAX_BODY_BYTES else self._large_threads

    def threads_for_work(self, route: str, model: LoadedModel, work: int) -> CapacityLimiter | None:
        if work > _MAX_SHORT_WORK:
            return self._long_threads
        if work > MAX_WORK_ON_LOOP or model.is_slow or monotonic() < self._slow_until.get((route, model.name), 0):
            return self.short_threads
        return None

    def note_time_on_loop(self, route: str, model: LoadedModel, seconds: float, requests: int = 1) -> None:
        """Not all that is slow can be told in advance: a large forest's SHAP values, or guesses at spellings."""
        if seconds > MAX_SECONDS_ON_LOOP * requests:
            self._slow_until[route, model.name] = monotonic() + _BACK_OFF_FACTOR * seconds
