"""Runs a query on an SQLite file, which it neither creates nor changes."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from pricetree_models.errors import BadFile
from pricetree_service.sql.parts import ONLY_READING, Parts

_TICK_SECONDS = 0.1
_REFUSALS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH)
# To read a database in WAL mode, SQLite creates two files beside it. It fails with one of these where it may not.
_NO_WAL_FILES = (sqlite3.SQLITE_READONLY_DIRECTORY, sqlite3.SQLITE_CANTOPEN)


def run_on_sqlite(url: sa.URL, query: str, parts: Parts) -> None:
    path = Path(str(url.database)).expanduser().resolve()
    if not path.is_file():
        raise BadFile(f"There is no database at {path}. An absolute path follows four slashes: sqlite:////data/my.db.")
    try:
        with closing(_connect(path, "mode=ro")) as connection:
            if _can_read(connection):
                _run(connection, query, parts)
            else:
                _run_without_locks(path, query, parts)
    except sqlite3.Error as error:
        message = f"SQLite says: {str(error).rstrip('.')}."
        if getattr(error, "sqlite_errorcode", None) in _REFUSALS:
            message += f" {ONLY_READING}"
        raise BadFile(message) from error


def _connect(path: Path, option: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?{option}", uri=True, check_same_thread=False)
    connection.set_authorizer(_refuse_other_files)
    return connection


def _can_read(connection: sqlite3.Connection) -> bool:
    try:
        connection.execute("PRAGMA schema_version").fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode in _NO_WAL_FILES:
            return False
        raise
    return True


def _run_without_locks(path: Path, query: str, parts: Parts) -> None:
    """For WAL mode in a read-only folder. The rows are right only if all are in the main file, and it stays still."""
    log = path.with_name(f"{path.name}-wal")
    modified = path.stat().st_mtime_ns
    if not (log.exists() and log.stat().st_size):
        with closing(_connect(path, "mode=ro&immutable=1")) as connection:
            _run(connection, query, parts)
        if path.stat().st_mtime_ns == modified:
            return
    raise BadFile(
        "The database is in WAL mode and has recent changes, which SQLite cannot read in a read-only folder. "
        f"Copy {path.name} and any {log.name} to a folder that you may write to."
    )


def _run(connection: sqlite3.Connection, query: str, parts: Parts) -> None:
    """In another thread, because Python sees no Ctrl-C while this one is inside a slow query."""

    def save_rows() -> None:
        cursor = connection.execute(query)
        parts.save(cursor.description, cursor)

    with ThreadPoolExecutor(1) as thread:
        saving = thread.submit(save_rows)
        try:
            while not saving.done():  # In short steps: under Polars' own handler, Ctrl-C does not break a long wait.
                wait([saving], _TICK_SECONDS)
        finally:
            connection.interrupt()
    saving.result()


def _refuse_other_files(action: int, *_details: str | None) -> int:
    """Even on a read-only connection, VACUUM INTO would attach a new file and write to it."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
