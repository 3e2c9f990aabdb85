"""One JSON object a line, on standard error. Lines name routes and keys, and never hold a body or a secret.

Lines pass through a queue to a writing thread, so that a slow reader of the log never holds up a request.
They are plain dicts, written in bursts. A `LogRecord` and a write for each line, as `logging` does by default, add
over half to the server's CPU time for a short `predict`, measured as in `api.dispatch`.
"""

import logging
import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from queue import Empty, SimpleQueue
from typing import Any

import orjson

Line = dict[str, Any]

MAX_QUEUED_LINES = 50_000
_PAUSE_SECONDS = 0.25
_FLUSH_SECONDS = 2  # If nothing reads the log, the server must still be able to stop.
_LINES_PER_WRITE = 12  # A pipe keeps a write of up to 4 KiB whole, so the lines of several workers do not mix.
_STDERR = 2


class Log(QueueHandler):
    """Takes the service's own lines and, as a `logging` handler, those of its libraries."""

    queue: SimpleQueue[Any]

    def __init__(self) -> None:
        super().__init__(SimpleQueue())
        self.on_drop: Callable[[int], object] = lambda count: None
        self._dropped = _DropCount()
        self._writing_process: int | None = None
        self.start()

    def start(self) -> None:
        """Starts the writing thread, unless this process has it. A forked one has not."""
        if self._writing_process != os.getpid():
            self._writing_process = os.getpid()
            self._writer = _LogWriter(self.queue, self._dropped, self._count_dropped)
            self._writer.start()

    def write(self, level: str, event: str, **fields: Any) -> None:
        self.enqueue(_line(level, event, **fields))

    def exception(self, event: str, error: BaseException, **fields: Any) -> None:
        """Logs an error's type and traceback, but not its text, which may quote a listing."""
        frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        self.write("error", event, error=type(error).__name__, frames=frames, **fields)

    def prepare(self, record: logging.LogRecord) -> Line:
        return _line(record.levelname.lower(), "server", message=record.getMessage())

    def enqueue(self, line: Line | logging.LogRecord) -> None:
        """Never waits: a full queue drops its oldest line."""
        if self.queue.qsize() >= MAX_QUEUED_LINES:
            with suppress(Empty):
                if isinstance(self.queue.get_nowait(), dict):
                    self._count_dropped(1)
        self.queue.put(line)

    def flush(self) -> None:
        """Waits until the lines so far are written. `logging` also calls this when the process exits."""
        written = threading.Event()
        self.queue.put(written)
        self._writer.wake.set()
        written.wait(_FLUSH_SECONDS)

    def _count_dropped(self, count: int) -> None:
        self._dropped.add(count)
        self.on_drop(count)


def process_log() -> Log:
    """A log that also takes all that this process's libraries log or warn of, so that every line is JSON."""
    log = Log()
    logging.getLogger().handlers = [log]
    logging.captureWarnings(True)
    return log


class _DropCount:
    """The lines that were dropped since the log last said so."""

    def __init__(self) -> None:
        self._count = 0
        self._lock = threading.Lock()

    def add(self, count: int) -> None:
        with self._lock:
            self._count += count

    def take(self) -> int:
        with self._lock:
            count = self._count
            self._count = 0
        return count


class _LogWriter(QueueListener):
    """Empties the queue in bursts, because waking for each line would take the GIL from each request."""

    queue: SimpleQueue[Any]

    def __init__(self, queue: SimpleQueue[Any], dropped: _DropCount, count_dropped: Callable[[int], None]) -> None:
        super().__init__(queue)
        self._dropped = dropped
        self._count_dropped = count_dropped
        self.wake = threading.Event()
        self._pending: list[bytes] = []

    def dequeue(self, block: bool) -> Any:
        if self.queue.empty():
            self._write_pending()
            self.wake.wait(_PAUSE_SECONDS)
            self.wake.clear()
        return self.queue.get(block)

    def handle(self, item: Line | threading.Event | logging.LogRecord) -> None:
        if isinstance(item, threading.Event):  # From `Log.flush`.
            self._write_pending()
            item.set()
            return
        try:
            encoded = orjson.dumps(item)
        except orjson.JSONEncodeError as error:  # An error here would end the thread, and with it the log.
            encoded = orjson.dumps(_line("error", "crash", error=type(error).__name__))
        self._pending.append(encoded)
        if len(self._pending) == _LINES_PER_WRITE:
            self._write_pending()

    def _write_pending(self) -> None:
        if not self._pending:
            return
        dropped = self._dropped.take()
        if dropped and not _write([orjson.dumps(_line("error", "log_dropped", lines=dropped))]):
            self._dropped.add(dropped)
        if not _write(self._pending):
            self._count_dropped(len(self._pending))
        self._pending.clear()


def _write(lines: list[bytes]) -> bool:
    """False if standard error is closed or full."""
    unwritten = b"\n".join(lines) + b"\n"
    try:
        while unwritten:
            written = os.write(_STDERR, unwritten)
            unwritten = unwritten[written:]
    except OSError:
        return False
    return True


def _line(level: str, event: str, **fields: Any) -> Line:
    return {"time": datetime.now(UTC), "level": level, "event": event, **fields}
