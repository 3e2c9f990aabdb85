"""One worker's files in the log: appends whole lines, rotates, and keeps the folder within its bound."""

import errno
import os
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from pricetree_service.prediction_log.folder import PRIVATE_FILE, make_folder, new_file, trim

# Workers share no lock. Each looks at the whole folder now and then, and leaves room for what all may write meanwhile.
_HEADROOM_PARTS = 8  # Trimming leaves an eighth of the bound free.
_TRIMS_PER_BOUND = 1024  # So 128 workers could write unseen by one another before that eighth is full.
_FILES_PER_BOUND = 32  # Deleting a file gives up little of the history.
_WRITES_PER_BOUND = 256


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
