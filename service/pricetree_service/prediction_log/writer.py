"""Takes the log's lines from requests without ever waiting, and writes them in a thread."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from pricetree_service.api.logs import Log
from pricetree_service.api.prometheus import Metrics
from pricetree_service.prediction_log.files import LogFiles

MAX_WAITING_BYTES = 64 * 2**20  # Holds the largest batch, or over 100,000 single requests.
_MAX_BURST_BYTES = 2**20
_PAUSE_SECONDS = 0.25  # Waking for each line would take the GIL from each request.
_CLOSE_SECONDS = 5  # If the disk hangs, the server must still be able to stop.


@dataclass
class _Burst:
    """One model's lines, for one write."""

    model: str
    lines: bytearray = field(default_factory=bytearray)
    listings: int = 0


class PredictionLog:
    def __init__(self, files: LogFiles, metrics: Metrics, log: Log) -> None:
        self._files = files
        self._metrics = metrics
        self._log = log
        self._burst_bytes = min(files.write_bytes, _MAX_BURST_BYTES)
        self._lock = threading.Lock()  # For the next three. It is never held while the disk is touched.
        self._waiting: list[_Burst] = []
        self._filling: dict[str, _Burst] = {}  # Each model's last among the waiting.
        self._waiting_bytes = 0  # With those that are being written.
        self._is_failing = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Writes what is waiting."""
        self._closing.set()
        self._thread.join(_CLOSE_SECONDS)
        if self._thread.is_alive():
            self._log.write("error", "prediction_log_failed", message="The disk hangs, so the last lines are lost.")

    def add(self, model: str, listings: int, make_line: Callable[..., bytes], *arguments: object) -> None:
        """Whatever goes wrong with the line, the request keeps its answer."""
        if not listings:
            return
        try:
            line = make_line(*arguments)
        except Exception as error:
            self._log.exception("crash", error)
            self._metrics.dropped_predictions.inc(listings)
            return
        with self._lock:
            if self._waiting_bytes + len(line) <= MAX_WAITING_BYTES:
                burst = self._filling.get(model)
                if burst is None or len(burst.lines) + len(line) > self._burst_bytes:
                    burst = _Burst(model)
                    self._filling[model] = burst
                    self._waiting.append(burst)
                burst.lines += line
                burst.listings += listings
                self._waiting_bytes += len(line)
                return
        self._drop(listings, "The disk does not keep up")

    def _run(self) -> None:
        with suppress(OSError):  # The bound may have been lowered since the last start.
            self._files.trim()
        while not self._closing.wait(_PAUSE_SECONDS):
            self._write_waiting()
        self._write_waiting()

    def _write_waiting(self) -> None:
        with self._lock:
            bursts = self._waiting[::-1]
            self._waiting.clear()
            self._filling.clear()
        while bursts:
            self._write(bursts.pop())

    def _write(self, burst: _Burst) -> None:
        try:
            self._files.append(burst.model, burst.lines)
        except OSError as error:
            self._drop(burst.listings, error.strerror or type(error).__name__)
        else:
            self._metrics.logged_predictions.inc(burst.listings)
            self._is_failing = False
        with self._lock:
            self._waiting_bytes -= len(burst.lines)

    def _drop(self, listings: int, reason: str) -> None:
        """A run of failures gets one line in the server's own log."""
        self._metrics.dropped_predictions.inc(listings)
        if not self._is_failing:
            self._is_failing = True
            self._log.write("error", "prediction_log_failed", message=f"{reason}, so predictions are not logged.")
