"""Runs a query on PostgreSQL, through a cursor on the server, in a read-only transaction that is never committed."""

import re
from collections.abc import Generator
from contextlib import closing
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.hstore import HstoreLoader
from psycopg.types.string import TextLoader

from pricetree_models.errors import BadFile, BadOption
from pricetree_service.registry.database_url import describe
from pricetree_service.registry.deadlines import Deadlines
from pricetree_service.registry.postgres import describe_driver_error, with_driver
from pricetree_service.sql.parts import MAX_PART_ROWS, ONLY_READING, ROWS_AT_A_TIME, Parts, Row

_CURSOR = "pricetree"
# These stay as the server writes them, since Python has no date for 'infinity'.
_READ_AS_TEXT = ("date", "time", "timetz", "timestamp", "timestamptz", "uuid")
_SETTINGS = (
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL IntervalStyle = postgres",  # The only one that psycopg reads.
    "SET LOCAL cursor_tuple_fraction = 1",  # Plans for all the rows, not for the first tenth.
)
# A cursor takes only a SELECT, so to the server an UPDATE is a syntax error.
_REFUSALS = (psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.SyntaxError, psycopg.errors.FeatureNotSupported)


def run_on_postgres(url: sa.URL, query: str, parts: Parts) -> None:
    try:
        with closing(_connect(url)) as connection:
            connection.read_only = True
            for setting in _SETTINGS:
                connection.execute(setting)
            _choose_loaders(connection)
            cursor = connection.cursor(_CURSOR)
            try:
                cursor.execute(query.encode())  # Without parameters, % and : mean nothing to the driver.
                with closing(_fetch(connection)) as rows:
                    parts.save(cursor.description, rows)
            finally:
                # A Ctrl-C within Polars is raised twice, and the second can keep the stream from closing.
                if not connection.lock.locked():
                    cursor.close()
    except psycopg.Error as error:  # Not chained, because it may quote a password.
        raise BadFile(_describe_failure(url, error)) from None


def _fetch(connection: psycopg.Connection[Any]) -> Generator[Row, None, None]:
    """Many rows are asked for at once, which saves round trips. They may be wide, so they are taken in as a stream."""
    size = ROWS_AT_A_TIME if psycopg.capabilities.has_stream_chunked() else 1
    while True:
        stream = connection.cursor().stream(f"FETCH {MAX_PART_ROWS} FROM {_CURSOR}", size=size)
        # Until it is closed, it holds the connection's lock.
        with closing(cast(Generator[Row, None, None], stream)) as rows:
            first = next(rows, None)
            if first is None:
                return
            yield first
            yield from rows


def _connect(url: sa.URL) -> psycopg.Connection[Any]:
    try:
        engine = sa.create_engine(with_driver(url, Deadlines()))
        _, options = engine.dialect.create_connect_args(engine.url)
    except (sa.exc.ArgumentError, ValueError):  # Their text quotes the URL.
        raise BadOption("The database URL has a bad option. Give one port number for each host.") from None
    own_options: dict[str, Any] = {"context": None, "client_encoding": "utf8"}  # The context is SQLAlchemy's loaders.
    return psycopg.connect(**{**options, **own_options})


def _choose_loaders(connection: psycopg.Connection[Any]) -> None:
    [(money_decimals,)] = connection.execute("SELECT scale(0::money::numeric)").fetchall()

    class MoneyLoader(Loader):
        """The sign and the separators come from the server's locale, and say nothing of the amount's currency."""

        def load(self, data: Buffer) -> float:
            text = bytes(data)
            amount: float = int(re.sub(rb"\D", b"", text)) / 10**money_decimals
            return -amount if re.search(rb"[-(]", text) else amount

    connection.adapters.register_loader("money", MoneyLoader)
    # An extension's type has another number in each database.
    for (hstore,) in connection.execute("SELECT oid FROM pg_type WHERE typname = 'hstore'").fetchall():
        connection.adapters.register_loader(hstore, HstoreLoader)
    for name in _READ_AS_TEXT:
        connection.adapters.register_loader(name, TextLoader)


def _describe_failure(url: sa.URL, error: psycopg.Error) -> str:
    reason = describe_driver_error(error).rstrip(".")
    if not error.sqlstate:
        return f"{describe(url)} cannot be read: {reason}."
    advice = ONLY_READING if isinstance(error, _REFUSALS) else error.diag.message_hint
    return f"PostgreSQL says: {reason}. {advice or ''}".strip()
