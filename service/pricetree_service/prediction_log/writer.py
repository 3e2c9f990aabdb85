"""Takes the log's lines from requests without ever waiting, and appends them to this worker's files in a thread."""

import errno
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from pricetree_service.prediction_log.folder import PRIVATE_FILE, make_folder, new_file, trim

MAX_WAITING_BYTES = 64 * 2**20  # Holds the largest batch, or over 100,000 single requests.
_MAX_BURST_BYTES = 2**20
_PAUSE_SECONDS = 0.25  # Waking for each line would take the GIL from each request.
_CLOSE_SECONDS = 5  # If the disk hangs, the server must still be able to stop.

# Workers share no lock. Each looks at the whole folder now and then, and leaves space for what all may write meanwhile.
_HEADROOM_PARTS = 8  # Trimming leaves an eighth of the bound free.
_TRIMS_PER_BOUND = 1024  # So 128 workers could write unseen by one another before that eighth is full.
_FILES_PER_BOUND = 32  # Deleting a file gives up little of the history.
_WRITES_PER_BOUND = 256


@dataclass
class _Burst:
    """One model's lines, for one write."""

    model: str
    lines: bytearray = field(default_factory=bytearray)
    listings: int = 0


class PredictionLog:
    """`on_written` and `on_dropped` take a number of listings. `on_failure` takes one message for a run of drops."""

    def __init__(
        self,
        files: "LogFiles",
        on_written: Callable[[int], None],
        on_dropped: Callable[[int], None],
        on_failure: Callable[[str], None],
    ) -> None:
        self._files = files
        self._on_written = on_written
        self._on_dropped = on_dropped
        self._on_failure = on_failure
        self._burst_bytes = min(files.write_bytes, _MAX_BURST_BYTES)
        self._lock = threading.Lock()  # For the next three. It is never held while the disk is touched.
        self._waiting: list[_Burst] = []
        self._filling: dict[str, _Burst] = {}  # Each model's last among the waiting.
        self._waiting_bytes = 0  # With those that are being written.
        self._is_failing = False
        self._closing = threading.Event()

    def start(self) -> None:
        self._closing.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Writes what is waiting."""
        self._closing.set()
        self._thread.join(_CLOSE_SECONDS)
        if self._thread.is_alive():
            self._on_failure("The disk hangs, so the last lines are lost.")

    def add(self, model: str, listings: int, make_line: Callable[[], bytes]) -> None:
        """Whatever goes wrong with the line, the request keeps its answer."""
        if not listings:
            return
        try:
            line = make_line()
        except Exception as error:
            self._drop(listings, f"Making a line raised {type(error).__name__}")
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
            self._on_written(burst.listings)
            self._is_failing = False
        with self._lock:
            self._waiting_bytes -= len(burst.lines)

    def _drop(self, listings: int, reason: str) -> None:
        self._on_dropped(listings)
        if not self._is_failing:
            self._is_failing = True
            self._on_failure(f"{reason}, so predictions are not logged.")


class _CurrentFile(NamedTuple):
    path: Path
    day: date


class LogFiles:
    """No file stays open between writes, so any of them, or the whole folder, can be moved or removed at any time."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        self._headroom = max_bytes // _HEADROOM_PARTS
        self.write_bytes = max_bytes // _WRITES_PER_BOUND
        """How much to append at a time, unless one line is longer."""
        self._current: dict[str, _CurrentFile] = {}  # By model.
        self._bytes_until_trim = 0

    def append(self, model: str, lines: bytes | bytearray) -> None:
        """Writes all of the lines or, raising OSError, none."""
        if len(lines) > self._headroom:
            raise OSError(errno.EFBIG, "One request is over an eighth of PRICETREE_PREDICTION_LOG_MEGABYTES")
        if self._bytes_until_trim < 0:  # The last trim failed, and without one there is no bound.
            self.trim()
        path, descriptor = self._open(model, len(lines))
        with os.fdopen(descriptor, "ab", buffering=0) as file:
            size = file.tell()
            try:
                written = 0
                while written < len(lines):
                    written += file.write(memoryview(lines)[written:])
            except OSError:
                current = self._current.pop(model)  # Nothing may follow half a line.
                if size:
                    file.truncate(size)
                    self._current[model] = current
                else:
                    path.unlink()
                raise
        self._bytes_until_trim -= len(lines)
        if self._bytes_until_trim < 0:
            with suppress(OSError):
                self.trim()

    def trim(self) -> None:
        make_folder(self._folder)
        trim(self._folder, self._max_bytes - self._headroom)
        self._bytes_until_trim = self._max_bytes // _TRIMS_PER_BOUND

    def _open(self, model: str, incoming_bytes: int) -> tuple[Path, int]:
        """The model's current file, or a new one once that is full, gone or of another day."""
        now = datetime.now(UTC)
        current = self._current.get(model)
        if current and current.day == now.date():
            with suppress(FileNotFoundError, PermissionError):
                if current.path.stat().st_size + incoming_bytes <= self._max_bytes // _FILES_PER_BOUND:
                    return current.path, os.open(current.path, os.O_WRONLY | os.O_APPEND)
        path = new_file(self._folder, model, now)
        make_folder(self._folder)
        make_folder(path.parent)
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, PRIVATE_FILE)
        self._current[model] = _CurrentFile(path, now.date())
        return path, descriptor
