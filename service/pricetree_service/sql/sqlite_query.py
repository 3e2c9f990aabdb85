"""Runs a query on an SQLite file, which it neither creates nor changes."""

import sqlite3
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from pricetree_models.errors import BadFile
from pricetree_service.sql.batches import ONLY_READING, RowBatch, fetch_batches

Result = TypeVar("Result")

_TICK_SECONDS = 0.1
_REFUSALS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_AUTH)


def run_on_sqlite(url: sa.URL, query: str) -> Generator[RowBatch, None, None]:
    path = Path(str(url.database)).expanduser().resolve()
    if not path.is_file():
        raise BadFile(f"There is no database at {path}. An absolute path follows four slashes: sqlite:////data/my.db.")
    try:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
        # SQLite works in another thread, because Python sees no Ctrl-C while this one is inside a slow query.
        with closing(connection), ThreadPoolExecutor(1) as thread:
            connection.set_authorizer(_refuse_other_files)
            try:
                cursor = _wait_for(thread.submit(connection.execute, query))
                yield from fetch_batches(
                    cursor.description, lambda rows: _wait_for(thread.submit(cursor.fetchmany, rows))
                )
            finally:
                connection.interrupt()
    except sqlite3.Error as error:
        message = f"SQLite says: {str(error).rstrip('.')}."
        if getattr(error, "sqlite_errorcode", None) in _REFUSALS:
            message += f" {ONLY_READING}"
        raise BadFile(message) from error


def _wait_for(future: Future[Result]) -> Result:
    """In short steps: once Polars has set its own handler, Ctrl-C no longer breaks a long wait."""
    while not future.done():
        wait([future], _TICK_SECONDS)
    return future.result()


def _refuse_other_files(action: int, *_details: str | None) -> int:
    """Even on a read-only connection, VACUUM INTO would attach a new file and write to it."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
