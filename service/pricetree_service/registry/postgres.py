"""What is particular to PostgreSQL: above all, never waiting without end for a server that hangs."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen

from pricetree_service.registry.deadlines import Deadlines

Result = TypeVar("Result")

_TICK_SECONDS = 0.1
_READ_LOCK_SHARE = 2 / 3  # Of the silence that is allowed: the server should give up on a lock before the client does.
# These notice a server that vanishes from the network while it is allowed a long silence.
_TCP_OPTIONS = {
    "tcp_user_timeout": "10000",  # In milliseconds; the others are in seconds.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}
# For the transaction only, and not as options of the connection, which a pooler would refuse or lose.
_SET_LIMIT = sa.text("SELECT set_config(:name, :milliseconds, true)")
_TRANSACTION = sa.text("SELECT txid_current() AS id, pg_postmaster_start_time() AS started")
# After a restart or a failover, the number may stand for another transaction.
_STATUS = sa.text("SELECT txid_status(:id) WHERE pg_postmaster_start_time() = :started")
_WRITERS = sa.text(
    "SELECT DISTINCT pid FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE datname = current_database() "
    "AND granted AND (locktype IN ('transactionid', 'advisory') OR mode = 'AccessExclusiveLock') "
    "AND cardinality(pg_blocking_pids(pid)) = 0 ORDER BY pid"
)
_SERVER_PREFIX = re.compile(r"connection to server .*? failed: ")
_QUOTED = re.compile(r"""["'«»„“].*["'«»“”]""")


class _Connection(psycopg.Connection[Any]):
    """Closes itself when the server falls silent. The server's own timeouts are no help while it is frozen."""

    silence_seconds: float = Deadlines.silence
    on_stall: Callable[[str], None]

    def wait(self, gen: PQGen[Result], *_arguments: Any, **options: Any) -> Result:
        """psycopg does all its waiting on an open connection here."""
        options["interval"] = _TICK_SECONDS
        return super().wait(self._until_silent(gen), **options)

    def _until_silent(self, operation: PQGen[Result]) -> PQGen[Result]:
        # Ticks are counted, not the clock read, so that a pause of this process is not held against the server.
        silent_ticks = 0
        try:
            wanted = next(operation)
            while silent_ticks * _TICK_SECONDS < self.silence_seconds:
                ready = yield wanted
                silent_ticks = 0 if ready else silent_ticks + 1
                wanted = operation.send(ready)
        except StopIteration as finished:
            result: Result = finished.value
            return result
        self.close()  # The pool then replaces its other connections too, which may have stalled with this one.
        message = f"it sent nothing for {self.silence_seconds:.3g} seconds"
        self.on_stall(message)
        raise psycopg.OperationalError(message)


class Postgres:
    def __init__(self, url: sa.URL, deadlines: Deadlines, on_stall: Callable[[str], None]) -> None:
        self._deadlines = deadlines
        self.engine = sa.create_engine(
            with_driver(url, deadlines),
            isolation_level="READ COMMITTED",  # Writers lock a name's row, and then must see the last writer's work.
            connect_args={"prepare_threshold": None},  # Connection poolers lose prepared statements.
            pool_pre_ping=True,
            pool_size=2,
            pool_timeout=deadlines.connect,
            hide_parameters=True,
        )

        @sa.event.listens_for(self.engine, "do_connect")
        def connect(_dialect: object, _record: object, arguments: Any, keywords: Any) -> _Connection:
            connection = _Connection.connect(*arguments, **keywords)
            connection.silence_seconds = deadlines.silence
            connection.on_stall = on_stall
            return connection

        @sa.event.listens_for(self.engine, "reset")
        def forget_extra_silence(connection: Any, *_: object) -> None:
            connection.silence_seconds = deadlines.silence

    def begin_reading(self, connection: sa.Connection, archive_bytes: int) -> None:
        # Without a limit of its own, each connection that was given up on would stay in the lock's queue.
        _set_limit(connection, "lock_timeout", _READ_LOCK_SHARE * self._deadlines.silence)
        self._allow_more_silence(connection, self._packing_seconds(archive_bytes))

    def begin_writing(self, connection: sa.Connection, lock_seconds: float, archive_bytes: int) -> None:
        _set_limit(connection, "lock_timeout", lock_seconds)
        _set_limit(connection, "idle_in_transaction_session_timeout", self._deadlines.paused_writer)
        self._allow_more_silence(connection, lock_seconds + self._packing_seconds(archive_bytes))

    def commit(self, connection: sa.Connection) -> bool:
        """Whether it is known to have gone through. Raises only if it is known not to have."""
        transaction = connection.execute(_TRANSACTION).one()._asdict()
        try:
            connection.commit()
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:  # The server itself refused.
                raise
            status = self._final_status(transaction)
            if status == "aborted":
                raise
            return status == "committed"
        return True

    def describe_lock(self, error: BaseException) -> str | None:
        """Who holds the lock, if the error is about one."""
        if not isinstance(error, psycopg.errors.LockNotAvailable):
            return None
        backends = []
        with suppress(sa.exc.SQLAlchemyError), self.engine.connect() as connection:
            backends = [str(pid) for pid in connection.scalars(_WRITERS)]
        if not backends:
            return "another transaction holds a lock on it. Try again."
        return (
            f"the transaction of PostgreSQL backend {' or '.join(backends)} holds a lock on it. "
            "Try again, or end that backend with pg_terminate_backend."
        )

    def describe_error(self, error: BaseException) -> str:
        if isinstance(error, sa.exc.TimeoutError):
            return f"none of its connections came free in {self._deadlines.connect} seconds"
        return describe_driver_error(error)

    def _allow_more_silence(self, connection: sa.Connection, seconds: float) -> None:
        """Until the connection goes back to the pool."""
        driver_connection: Any = connection.connection.driver_connection
        driver_connection.silence_seconds = self._deadlines.silence + seconds

    def _packing_seconds(self, archive_bytes: int) -> float:
        return archive_bytes / self._deadlines.archive_bytes_per_second

    def _final_status(self, transaction: dict[str, Any]) -> str | None:
        """Asks on a new connection what became of a transaction whose own was lost."""
        give_up_at = time.monotonic() + self._deadlines.lock
        while time.monotonic() < give_up_at:
            with suppress(sa.exc.SQLAlchemyError), self.engine.connect() as connection:
                status: str | None = connection.scalar(_STATUS, transaction)
                if status != "in progress":
                    return status
            time.sleep(_TICK_SECONDS)
        return None


def with_driver(url: sa.URL, deadlines: Deadlines) -> sa.URL:
    """Whichever driver the URL names, psycopg is the one that is installed."""
    options = {"connect_timeout": str(deadlines.connect), **_TCP_OPTIONS, **url.query}
    return url.set(drivername="postgresql+psycopg", query=options)


def describe_driver_error(error: BaseException) -> str:
    """What errors quote is left out: a malformed URL puts a password into a user, a database or an option."""
    first_line = str(error).partition("\n")[0]
    if getattr(error, "sqlstate", None):  # The answer to a query, which knows nothing of the URL.
        return first_line
    return _QUOTED.sub('"..."', _SERVER_PREFIX.sub("", first_line))


def _set_limit(connection: sa.Connection, name: str, seconds: float) -> None:
    connection.execute(_SET_LIMIT, {"name": name, "milliseconds": str(round(1000 * seconds))})
