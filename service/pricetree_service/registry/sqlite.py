"""What is particular to SQLite: its file, and the one lock that all writers share."""

import sqlite3
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pricetree_service.errors import Unavailable
from pricetree_service.registry.deadlines import Deadlines

_OWNER_ONLY = 0o600  # The file holds a platform's prices. SQLite gives its journal the same permissions.
_LOCK_ATTEMPT_SECONDS = 0.25  # SQLite's own wait cannot be interrupted, so a long one is made of short ones.


class Sqlite:
    def __init__(self, url: sa.URL, deadlines: Deadlines) -> None:
        path = Path(str(url.database)).expanduser()
        _create_file(path)
        # No pool: a fresh connection is cheap, and sees a file that was restored from a backup.
        self.engine = sa.create_engine(
            url.set(database=path.resolve().as_uri(), query={"mode": "rw", "uri": "true"}),
            connect_args={"timeout": deadlines.lock, "isolation_level": None},
            poolclass=sa.NullPool,
            hide_parameters=True,
        )

        @sa.event.listens_for(self.engine, "connect")
        def enforce_foreign_keys(connection: Any, _: object) -> None:
            connection.execute("PRAGMA foreign_keys = ON")

    def begin_reading(self, connection: sa.Connection, archive_bytes: int) -> None:
        """Each statement is a transaction of its own, so that no reader keeps a writer waiting."""

    def begin_writing(self, connection: sa.Connection, lock_seconds: float, archive_bytes: int) -> None:
        """Takes the write lock now, waiting if need be. Taking it after a read would fail without waiting."""
        give_up_at = time.monotonic() + lock_seconds
        _wait_for_locks(connection, _LOCK_ATTEMPT_SECONDS)
        while True:
            try:
                # Spilling a large archive to the file would lock readers out from then on, not just in the commit.
                connection.exec_driver_sql("PRAGMA cache_spill = OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                break
            except sa.exc.OperationalError as error:
                if not _is_busy(error.orig) or time.monotonic() > give_up_at:
                    raise
        _wait_for_locks(connection, lock_seconds)  # The commit waits for readers, such as a backup.

    def commit(self, connection: sa.Connection) -> bool:
        connection.commit()
        return True

    def describe_lock(self, error: BaseException) -> str | None:
        if not _is_busy(error):
            return None
        return "another process holds the lock on its file. Try again, or find that process with `fuser` and end it."

    def describe_error(self, error: BaseException) -> str:
        return str(error)


def _create_file(path: Path) -> None:
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(_OWNER_ONLY)
        status = path.stat()
    except OSError as error:
        raise Unavailable(
            f"The registry cannot be created at {path}: {error.strerror}. Set PRICETREE_DATABASE_URL."
        ) from error
    if stat.S_ISREG(status.st_mode) and status.st_size == 0:  # Made beforehand, as by `touch`.
        with suppress(OSError):  # It may belong to another user.
            path.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXO)


def _wait_for_locks(connection: sa.Connection, seconds: float) -> None:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(1000 * seconds)}")


def _is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
