"""One JSON object a line, on standard error. Lines name routes and keys, and never hold a body or a secret."""

import logging
import os
import threading
import traceback
from collections import deque
from datetime import UTC, datetime
from typing import Any

import orjson

_BACKLOG = 50_000


class Log(logging.Handler):
    """Holds lines until `flush`, which runs in a thread, so that a slow reader of the log never holds up a request."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[dict[str, Any]] = deque(maxlen=_BACKLOG)
        self.add = self._lines.append
        self._flushing = threading.Lock()

    def write(self, level: str, event: str, **fields: Any) -> None:
        self.add({"time": datetime.now(UTC), "level": level, "event": event, **fields})

    def crash(self, event: str, error: BaseException, **fields: Any) -> None:
        """Without the error's text, which may quote a listing."""
        frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        self.write("error", event, error=type(error).__name__, frames=frames, **fields)

    def emit(self, record: logging.LogRecord) -> None:
        """Takes uvicorn's own lines."""
        self.write(record.levelname.lower(), "server", message=record.getMessage())

    def flush(self) -> None:
        with self._flushing:
            lines = [self._lines.popleft() for _ in range(len(self._lines))]
            # A pipe keeps short writes whole, so the lines of several workers do not mix.
            for start in range(0, len(lines), 12):
                os.write(2, b"\n".join([*map(orjson.dumps, lines[start : start + 12]), b""]))
