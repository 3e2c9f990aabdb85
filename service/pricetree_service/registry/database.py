"""Opens the database, migrates it on first use, and hands out transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import sqlalchemy as sa

from pricetree_migrations import HEAD
from pricetree_models.errors import BadOption
from pricetree_service.errors import Conflict, Unavailable
from pricetree_service.registry.database_url import describe, is_sqlite, parse_url
from pricetree_service.registry.deadlines import Deadlines

_MIGRATION_LOCK = 0x7072696365  # Any number that all replicas share.


class Backend(Protocol):
    """What SQLite and PostgreSQL do differently."""

    engine: sa.Engine

    def begin_reading(self, connection: sa.Connection, archive_bytes: int) -> None: ...
    def begin_writing(self, connection: sa.Connection, lock_seconds: float, archive_bytes: int) -> None: ...
    def commit(self, connection: sa.Connection) -> bool: ...
    def describe_lock(self, error: BaseException) -> str | None: ...
    def describe_error(self, error: BaseException) -> str: ...


class Database:
    def __init__(self, url: str, deadlines: Deadlines) -> None:
        parsed = parse_url(url)
        self.is_sqlite = is_sqlite(parsed)
        self.on_stall: Callable[[str], None] = lambda message: None
        """Told of each connection that is given up on. Often a new one serves the caller, which sees no error."""
        self._name = f"The registry at {describe(parsed)}"
        self._deadlines = deadlines
        self._outage: str | None = None  # Why the last attempt to connect failed, if it did.
        self._reconnecting = threading.Lock()
        self._backend = self._open_backend(parsed)
        self.engine = self._backend.engine
        if not self._is_current():
            self._migrate()

    @contextmanager
    def reading(self, archive_bytes: int = 0) -> Iterator[sa.Connection]:
        """`archive_bytes` is the size of an archive that will be read, for which the server gets more time."""
        with self._named_errors(self._name), self._connect() as connection:
            self._backend.begin_reading(connection, archive_bytes)
            yield connection

    @contextmanager
    def writing(
        self, model: str | None = None, *, patient: bool = False, archive_bytes: int = 0
    ) -> Iterator[sa.Connection]:
        """One transaction, committed only if the block ends without an error. `model` is the name that it locks."""
        lock_seconds = self._deadlines.long_lock if patient else self._deadlines.lock
        locked = f"The model {model}" if model and not self.is_sqlite else self._name
        with self._named_errors(locked), self._connect() as connection:
            self._backend.begin_writing(connection, lock_seconds, archive_bytes)
            yield connection
            if not self._backend.commit(connection):
                raise Unavailable(
                    f"{self._name} stopped answering during a commit, so the change may or may not be stored. "
                    "Once it is back, look before you repeat the change."
                )

    def close(self) -> None:
        self.engine.dispose()

    def _open_backend(self, url: sa.URL) -> Backend:
        """Only the driver that is needed is imported."""
        if self.is_sqlite:
            from pricetree_service.registry.sqlite import Sqlite

            return Sqlite(url, self._deadlines)
        from pricetree_service.registry.postgres import Postgres

        try:
            return Postgres(url, self._deadlines, lambda cause: self.on_stall(f"{self._name} stalled: {cause}."))
        except (sa.exc.ArgumentError, ValueError):  # Their text quotes the URL.
            raise BadOption("PRICETREE_DATABASE_URL has a bad option. Give one port number for each host.") from None

    def _connect(self) -> sa.Connection:
        """During an outage one caller at a time tries again. The others fail at once, and so never pile up."""
        outage = self._outage
        if outage is None or self.is_sqlite:
            return self._try_to_connect()
        if not self._reconnecting.acquire(blocking=False):
            raise Unavailable(outage)
        try:
            return self._try_to_connect()
        finally:
            self._reconnecting.release()

    def _try_to_connect(self) -> sa.Connection:
        try:
            connection = self.engine.connect()
        except sa.exc.DBAPIError as error:
            self._outage = self._unavailable(error.orig or error)
            raise
        self._outage = None
        return connection

    @contextmanager
    def _named_errors(self, locked: str) -> Iterator[None]:
        """The driver's error is not chained, because it may quote a password."""
        try:
            yield
        except sa.exc.IntegrityError:  # A broken constraint is the caller's to explain.
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            driver_error = getattr(error, "orig", error)
            holder = self._backend.describe_lock(driver_error)
            message = f"{locked} is locked: {holder}" if holder else self._unavailable(driver_error)
            raise Unavailable(message) from None

    def _unavailable(self, driver_error: BaseException) -> str:
        return f"{self._name} is unavailable: {self._backend.describe_error(driver_error)}"

    def _is_current(self) -> bool:
        """Checks the revision without Alembic, which is slow to import."""
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return False
            revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        return bool(revision == HEAD)

    def _migrate(self) -> None:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "pricetree_migrations:.")
        with self.writing(patient=True) as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise Conflict(
                    f"{self._name} belongs to a newer Pricetree or to another program ({error}). "
                    "Upgrade Pricetree, or give it a database of its own."
                ) from error
