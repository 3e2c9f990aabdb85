"""Opens the database, migrates it on first use, and hands out transactions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from pricetree_migrations import HEAD
from pricetree_service.errors import Conflict, Unavailable
from pricetree_service.registry.database_url import describe, is_sqlite, parse_url

_MIGRATION_LOCK = 0x7072696365  # Any number that all replicas share.
_SQLITE_LOCK_SECONDS = 60  # How long a writer waits for its turn.
# Without these, a server that vanishes from the network holds its callers for minutes.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "tcp_user_timeout": "10000",  # In milliseconds; the others are in seconds.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}


class Database:
    def __init__(self, url: str) -> None:
        parsed = parse_url(url)
        self.is_sqlite = is_sqlite(parsed)
        self.redacted_url = describe(parsed)
        self.engine = _sqlite_engine(parsed) if self.is_sqlite else _postgres_engine(parsed)
        if not self._is_current():
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.IntegrityError:  # A broken constraint is the caller's to explain.
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            driver_error = getattr(error, "orig", error)
            cause = str(driver_error).partition("\n")[0]
            raise Unavailable(f"The registry at {self.redacted_url} is unavailable: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction, committed only if the block ends without an error."""
        with self.reading() as connection:
            if self.is_sqlite:
                # Takes the write lock now, waiting if need be. Taking it after a read would fail without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def close(self) -> None:
        self.engine.dispose()

    def _is_current(self) -> bool:
        """Checks the revision without Alembic, which is slow to import."""
        no_such_table = (sa.exc.OperationalError, sa.exc.ProgrammingError)
        with self.reading() as connection, suppress(*no_such_table):
            revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
            return bool(revision == HEAD)
        return False

    def _migrate(self) -> None:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "pricetree_migrations:.")
        with self.writing() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise Conflict(
                    f"The database at {self.redacted_url} belongs to a newer Pricetree or to another program "
                    f"({error}). Upgrade Pricetree, or give it a database of its own."
                ) from error


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    path = Path(str(url.database)).expanduser()
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)  # For its owner only: it holds a platform's prices.
    except OSError as error:
        raise Unavailable(
            f"The registry cannot be created at {path}: {error.strerror}. Set PRICETREE_DATABASE_URL."
        ) from error
    # No pool: a fresh connection is cheap, and sees a file that was restored from a backup.
    engine = sa.create_engine(
        url.set(database=path.resolve().as_uri(), query={"mode": "rw", "uri": "true"}),
        connect_args={"timeout": _SQLITE_LOCK_SECONDS, "isolation_level": None},
        poolclass=sa.NullPool,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def enforce_foreign_keys(connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **url.query}),
        isolation_level="READ COMMITTED",  # Writers lock a name's row, and then must see the last writer's work.
        connect_args={"prepare_threshold": None},  # Connection poolers lose prepared statements.
        pool_pre_ping=True,
        pool_size=2,
        pool_timeout=5,
        hide_parameters=True,
    )
