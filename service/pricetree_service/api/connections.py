"""Uvicorn's HTTP protocol, with bounds on the time, memory and sockets that clients can hold before any key is checked.

It subclasses uvicorn's internals, so pyproject.toml bounds uvicorn's version.
"""

import asyncio
import sys
import time
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache
from typing import Any, cast

import httptools

from pricetree_service.api.bodies import ARRIVED_BYTES, KIBIBYTE, MEBIBYTE, SMALL_BODY_BYTES
from pricetree_service.api.corking import CorkedTransport
from pricetree_service.api.eager_protocol import EagerProtocol
from pricetree_service.api.problems import problem_response
from pricetree_service.errors import HeadTooLarge, TooSlow

HEAD_SECONDS = 30
# Longer than any common load balancer keeps an idle connection, so that none writes to a closed one. Google's waits
# longest, for 600 seconds.
KEEP_ALIVE_SECONDS = 620
UNREAD_SECONDS = 60  # For a client that takes nothing of its answer.
CHECK_SECONDS = 1.0  # Deadlines are checked this often. A timer for each request would add to its cost.

MAX_HEAD_BYTES = 32 * KIBIBYTE
MAX_HEADERS = 200
MAX_PIPELINED = 16  # Requests that wait behind the one being answered.
MAX_CONNECTIONS = 2_000
MAX_UNREAD_BYTES = 128 * MEBIBYTE  # Of all the connections together.

_STALLED_CONNECTION_BYTES = 256 * KIBIBYTE  # What one holds besides its answer: a read's worth of further requests.
_FILES_PER_CONNECTION = 2  # Its socket, and a static file that it is being sent.
_OTHER_FILES = 100  # The database, the metrics and Python's own.
_SHED_SHARE = 0.05  # Room is made for many connections at once, because ranking them takes a while.


class _Phase(Enum):
    """What a connection waits for."""

    HEAD = auto()  # Also the rest of a body that was refused.
    BODY = auto()  # `read_body` has the deadline, since only it knows whether the client is the one that is late.
    ANSWER = auto()
    READER = auto()
    NEXT_REQUEST = auto()


class _StopParsing(Exception):
    """Raised in a callback, to have the parser drop the rest of its data."""


class Connection(EagerProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, CorkedTransport(transport)))
        self._bytes_since_progress = 0  # Since the last whole head or piece of a body.
        self._takes_requests = True
        self._heads = 0  # Whole ones, so far.
        self._state: tuple[_Phase, Any] = (_Phase.HEAD, None)
        self._state_since = time.monotonic()
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check_deadline)
        if len(self.connections) > connection_limit():
            self._shed_connections()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def parse(self, data: bytes) -> None:
        if len(data) > MAX_HEAD_BYTES:  # In pieces, so that the parser never holds much more than a head.
            for start in range(0, len(data), MAX_HEAD_BYTES):
                self.parse(data[start : start + MAX_HEAD_BYTES])
            return
        self._bytes_since_progress += len(data)
        while data and self._takes_requests:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                head_end = upgrade.args[0]
                data = self._decline_upgrade() + data[head_end:]
            except httptools.HttpParserError:
                if self._takes_requests:
                    self._refuse_as_invalid()
                return
        if self._bytes_since_progress > MAX_HEAD_BYTES or len(self.headers or ()) > MAX_HEADERS:
            self._refuse_head()

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS or (self._bytes_since_progress > MAX_HEAD_BYTES and self._head_is_large()):
            self._refuse_head()
            raise _StopParsing
        if self.pipeline and self._pipeline_is_full():
            # The connection closes after the last answer, which tells a client to send the rest again.
            self.cycle.keep_alive = False
            self._takes_requests = False
            raise _StopParsing
        if not self.parser.should_upgrade():
            self._bytes_since_progress = 0
            self._heads += 1
            EagerProtocol.on_headers_complete(self)  # Quicker than through `super`, here and below.

    def on_body(self, body: bytes) -> None:
        self._bytes_since_progress = 0
        EagerProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            EagerProtocol.on_message_complete(self)

    def on_response_complete(self) -> None:
        """Does without uvicorn's keep-alive timer, which it would start and cancel for every request."""
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            self.flow.resume_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._shed_readers()

    def _decline_upgrade(self) -> bytes:
        """Starts over with a new parser, and returns the request's head without its `Upgrade` header.

        Java's client and `curl --http2` offer HTTP/2 in this way. The parser takes that as agreed, and skips the body.
        """
        method = self.parser.get_method()
        if method == b"CONNECT":  # The parser counts it as an upgrade too.
            self._refuse_as_invalid()
            return b""
        lines = [b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())]
        lines += [b"%s:%s" % (name, value) for name, value in self.headers if name != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn's own has.
        return b"\r\n".join(lines) + b"\r\n\r\n"

    def _head_is_large(self) -> bool:
        return len(self.url) + sum(len(name) + len(value) for name, value in self.headers) > MAX_HEAD_BYTES

    def _pipeline_is_full(self) -> bool:
        body_bytes = sum(len(cycle.body) for cycle, _app in self.pipeline)
        return len(self.pipeline) >= MAX_PIPELINED or body_bytes > SMALL_BODY_BYTES

    def _refuse_as_invalid(self) -> None:
        self._takes_requests = False
        self.send_400_response("Invalid HTTP request received.")

    def _refuse_head(self) -> None:
        limits = f"{MAX_HEAD_BYTES // KIBIBYTE} KiB or {MAX_HEADERS} headers"
        self._refuse(HeadTooLarge(f"The request's URL and headers are over the limit of {limits}. Send fewer."))

    def _refuse(self, error: Exception) -> None:
        """Answers a request that never reached the app, and closes."""
        if not self._takes_requests:
            return
        self._takes_requests = False
        if self.headers:
            self.headers.clear()
        response = problem_response(error, getattr(self, "url", b"").decode("latin-1"))
        self.write_response(response.status_code, response.raw_headers, bytes(response.body))
        self.transport.close()

    def _phase(self) -> tuple[_Phase, Any]:
        """The phase, and something that changes whenever the connection gets on."""
        if unsent := self.transport.get_write_buffer_size():
            return _Phase.READER, unsent
        cycle = self.cycle
        if cycle and not cycle.response_complete:
            return (_Phase.BODY if cycle.more_body else _Phase.ANSWER), cycle
        if self.scope and ARRIVED_BYTES in self.scope:
            return _Phase.NEXT_REQUEST, self._heads
        return _Phase.HEAD, self._heads

    def _waiting(self) -> tuple[_Phase, float]:
        """The phase, and the seconds since the connection was first seen as it is now."""
        state = self._phase()
        now = time.monotonic()
        if state != self._state:
            self._state = state
            self._state_since = now
        return state[0], now - self._state_since

    def _check_deadline(self) -> None:
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check_deadline)
        phase, seconds = self._waiting()
        if phase is _Phase.BODY:
            self.cycle.message_event.set()  # Wakes `read_body`, which looks at its clock.
        elif phase is _Phase.READER and seconds > UNREAD_SECONDS:
            self._drop()
        elif phase is _Phase.NEXT_REQUEST and seconds > KEEP_ALIVE_SECONDS:
            self.transport.close()
        elif phase is _Phase.HEAD and seconds > HEAD_SECONDS:
            if self.scope and "method" not in self.scope:  # A head has begun, and is not whole.
                self._refuse(TooSlow(f"The request's headers took over {HEAD_SECONDS} seconds to arrive."))
            self.transport.close()

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read.

    def _all_connections(self) -> Iterable["Connection"]:
        return cast(set[Connection], self.connections)

    def _shed_connections(self) -> None:
        """Makes room by dropping those that have waited longest for their clients: this one, if no other waits."""
        waiting = [other for other in self._all_connections() if other._waiting()[0] is not _Phase.ANSWER]
        waiting.sort(key=lambda other: (other is self, other._state_since))
        for other in waiting[: 1 + int(_SHED_SHARE * len(waiting))]:
            other._drop()

    def _shed_readers(self) -> None:
        """Keeps unread answers within their bound, by dropping the others that have been stalled longest."""
        stalled = [other for other in self._all_connections() if other.flow.write_paused and other is not self]
        stalled.sort(key=lambda other: other._waiting()[1])
        held = self._unread_bytes()
        for other in stalled:
            held += other._unread_bytes()
            if held > MAX_UNREAD_BYTES:
                other._drop()

    def _unread_bytes(self) -> int:
        return self.transport.get_write_buffer_size() + _STALLED_CONNECTION_BYTES


def connection_limit() -> int:
    return min(MAX_CONNECTIONS, _connections_that_files_allow())


@cache
def _connections_that_files_allow() -> int:
    """Raises the process's limit on open files as far as is needed and allowed. It is often only 1,024, or 256."""
    if sys.platform == "win32":
        return MAX_CONNECTIONS
    import resource

    needed = _FILES_PER_CONNECTION * MAX_CONNECTIONS + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return MAX_CONNECTIONS
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return max(1, (allowed - _OTHER_FILES) // _FILES_PER_CONNECTION)
