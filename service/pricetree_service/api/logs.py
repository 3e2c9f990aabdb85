"""One JSON object a line, on standard error. Lines name routes and keys, and never hold a body or a secret.

Lines pass through a queue to a writing thread, so that a slow reader of the log never holds up a request.
They are plain dicts, written in bursts. A `LogRecord` and a write for each line, as `logging` does by default, add
over half to the server's CPU time for a short `predict`, measured as in `direct_route`.
"""

import logging
import os
import threading
import traceback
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
    """Takes the service's own lines and, as a `logging` handler, uvicorn's."""

    queue: SimpleQueue[Any]

    def __init__(self) -> None:
        super().__init__(SimpleQueue())
        self._writer = _LogWriter(self.queue)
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
                self.queue.get_nowait()
        self.queue.put(line)

    def flush(self) -> None:
        """Waits until the lines so far are written. `logging` also calls this when the process exits."""
        written = threading.Event()
        self.queue.put(written)
        self._writer.wake.set()
        written.wait(_FLUSH_SECONDS)


class _LogWriter(QueueListener):
    """Empties the queue in bursts, because waking for each line would take the GIL from each request."""

    queue: SimpleQueue[Any]

    def __init__(self, queue: SimpleQueue[Any]) -> None:
        super().__init__(queue)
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
        if self._pending:
            with suppress(OSError):  # Standard error is closed or full, so there is nowhere to say so.
                os.write(_STDERR, b"\n".join(self._pending) + b"\n")
            self._pending.clear()


def _line(level: str, event: str, **fields: Any) -> Line:
    return {"time": datetime.now(UTC), "level": level, "event": event, **fields}
