"""One HTTP connection, with bounds on the time, memory and sockets that clients can hold before any key is checked.

However a connection ends, the whole requests that came before the end are answered first.
"""

import asyncio
import sys
import time
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

import httptools

from pricetree_service.api.bodies import KIBIBYTE, MEBIBYTE, RawResponse
from pricetree_service.api.problems import problem_response
from pricetree_service.api.transport.client_socket import ClientSocket
from pricetree_service.api.transport.fast_path import FastPathProtocol
from pricetree_service.errors import HeadTooLarge, TooSlow

HEAD_SECONDS = 30
# Longer than any common load balancer keeps an idle connection, so that none writes to a closed one. Google's waits
# longest, for 600 seconds.
KEEP_ALIVE_SECONDS = 620
UNREAD_SECONDS = 60  # For a client that takes nothing of its answer.
DISCARD_SECONDS = 30  # For the rest of a request that has been refused. Many clients read only once they have sent it.
CHECK_SECONDS = 1.0  # Deadlines are checked this often. A timer for each request would add to its cost.

MAX_HEAD_BYTES = 32 * KIBIBYTE
MAX_HEADERS = 200
MAX_PIPELINED = 16  # Requests that wait behind the one being answered.
_MAX_PIPELINED_BYTES = 64 * KIBIBYTE  # Of their bodies.
MAX_CONNECTIONS = 2_000
MAX_UNREAD_BYTES = 128 * MEBIBYTE  # Of all the connections together.

_STALLED_CONNECTION_BYTES = 256 * KIBIBYTE  # What one holds besides its answer: a read's worth of further requests.
_FILES_PER_CONNECTION = 2  # Its socket, and a static file that it is being sent.
_OTHER_FILES = 100  # The database, the metrics and Python's own.
_SHED_SHARE = 0.05  # Many connections are dropped at once, because ranking them takes a while.

_INVALID_REQUEST = RawResponse.of(b"Invalid HTTP request received.", b"text/plain; charset=utf-8", status=400)
_INVALID_REQUEST.headers.append((b"connection", b"close"))


class _Phase(Enum):
    """What a connection waits for."""

    HEAD = auto()
    BODY = auto()  # The app has the deadline, since only it knows whether the client is the one that is late.
    ANSWER = auto()
    READER = auto()
    END_OF_REFUSED = auto()
    NEXT_REQUEST = auto()


class _StopParsing(Exception):
    """Raised in a callback, to have the parser drop the rest of its data."""


class Connection(FastPathProtocol):
    transport: ClientSocket

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(ClientSocket(transport))
        self._bytes_since_progress = 0  # Since the last whole head or piece of a body.
        self._heads = 0  # Whole ones, so far.
        self._is_in_body = False
        self._takes_requests = True
        self._refusal: RawResponse | None = None  # What is sent last, once it takes no more requests.
        self._state: tuple[_Phase, int] = (_Phase.HEAD, 0)
        self._state_since = time.monotonic()
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check_deadline)
        if len(self.connections) > connection_limit():
            self._shed_connections()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    # Parsing. The callbacks name their base class, which is quicker than `super`.

    def parse(self, data: bytes) -> None:
        if not self._takes_requests or self.transport.is_closing():
            return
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
                self._end(_INVALID_REQUEST)
        if self._bytes_since_progress > MAX_HEAD_BYTES or len(self.headers or ()) > MAX_HEADERS:
            self._refuse_large_head()

    def on_message_begin(self) -> None:
        self.transport.is_mid_request = True
        FastPathProtocol.on_message_begin(self)

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS or (self._bytes_since_progress > MAX_HEAD_BYTES and self._head_is_large()):
            self._refuse_large_head()
            raise _StopParsing
        if self.pipeline and self._pipeline_is_full():
            self._end(None)  # Closing after a whole answer tells a client to send the rest again.
            raise _StopParsing
        if not self.parser.should_upgrade():
            self._bytes_since_progress = 0
            self._heads += 1
            FastPathProtocol.on_headers_complete(self)
            self._is_in_body = True
            self.headers = []  # Uvicorn adds a chunked body's trailers to this list. The scope keeps the real headers.

    def on_body(self, body: bytes) -> None:
        self._bytes_since_progress = 0
        FastPathProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if self._is_in_body:
            self._is_in_body = False
            self.transport.is_mid_request = False
            FastPathProtocol.on_message_complete(self)

    def _decline_upgrade(self) -> bytes:
        """Starts over with a new parser, and returns the request's head without its `Upgrade` header.

        Java's client and `curl --http2` offer HTTP/2 in this way. The parser takes that as agreed, and skips the body.
        """
        method = self.parser.get_method()
        if method == b"CONNECT":  # The parser counts it as an upgrade too.
            self._end(_INVALID_REQUEST)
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
        return len(self.pipeline) >= MAX_PIPELINED or body_bytes > _MAX_PIPELINED_BYTES

    # Ending.

    def eof_received(self) -> bool:  # type: ignore[override]
        """The client sends no more, but it may still read. True keeps the socket open for that."""
        if self in self._arrivals:
            self.answer_arrivals()
        is_cut_off = self.transport.is_mid_request
        self.transport.is_mid_request = False
        if self.transport.is_closing():
            self.transport.close_without_lingering()
        else:
            self._end(_INVALID_REQUEST if is_cut_off else None)
        return True

    def shutdown(self) -> None:
        self.answer_arrivals()
        super().shutdown()
        if self.transport.is_lingering:
            self.transport.close_without_lingering()

    def on_response_complete(self) -> None:
        """Does without uvicorn's keep-alive timer, which it would start and cancel for every request."""
        if self.pipeline:
            super().on_response_complete()
        elif not self._takes_requests:
            self._close()
        elif not self.transport.is_closing():
            self.flow.resume_reading()

    def _refuse_large_head(self) -> None:
        limits = f"{MAX_HEAD_BYTES // KIBIBYTE} KiB or {MAX_HEADERS} headers"
        self._refuse(HeadTooLarge(f"The request's URL and headers are over the limit of {limits}. Send fewer."))

    def _refuse(self, error: Exception) -> None:
        url = getattr(self, "url", b"")  # Uvicorn sets it with the first request.
        response = problem_response(error, url.decode("latin-1"))
        self._end(RawResponse(response.status_code, response.raw_headers, bytes(response.body)))

    def _end(self, refusal: RawResponse | None) -> None:
        """Takes no more requests. Once the whole ones are answered, it sends the refusal, if any, and closes."""
        if not self._takes_requests:
            return
        self._takes_requests = False
        self._refusal = refusal
        self.hand_over()
        last = self.cycle  # Uvicorn's request and response, for the last head that was whole.
        owes_answers = last is not None and not last.response_complete
        if self._is_in_body:  # That request will never be whole.
            if self.pipeline:
                self.pipeline.popleft()
            elif last.response_started:
                self._refusal = None  # It has its answer.
            else:
                last.disconnected = True
                last.message_event.set()
                owes_answers = False
        elif owes_answers and refusal is None:
            last.keep_alive = False
        if not owes_answers:
            self._close()

    def _close(self) -> None:
        if self._refusal:
            self.write_response(self._refusal)
        self.transport.close()

    # Deadlines.

    def _check_deadline(self) -> None:
        self._timer = self.loop.call_later(CHECK_SECONDS, self._check_deadline)
        phase, seconds = self._waiting()
        if phase is _Phase.BODY:
            self.cycle.message_event.set()  # The app receives an empty piece, and so needs no timer for the first.
        elif phase is _Phase.READER and seconds > UNREAD_SECONDS:
            self._drop()
        elif phase is _Phase.END_OF_REFUSED and seconds > DISCARD_SECONDS:
            self.transport.close_without_lingering()
        elif phase is _Phase.NEXT_REQUEST and seconds > KEEP_ALIVE_SECONDS:
            self._end(None)
        elif phase is _Phase.HEAD and seconds > HEAD_SECONDS:
            if self.transport.is_mid_request:
                self._refuse(TooSlow(f"The request's headers took over {HEAD_SECONDS} seconds to arrive."))
            else:
                self._end(None)

    def _waiting(self) -> tuple[_Phase, float]:
        """The phase, and the seconds since the connection was last seen to make progress."""
        unsent_bytes = self.transport.get_write_buffer_size()
        state = (_Phase.READER, unsent_bytes) if unsent_bytes else (self._request_phase(), self._heads)
        now = time.monotonic()
        if state != self._state:
            self._state = state
            self._state_since = now
        return state[0], now - self._state_since

    def _request_phase(self) -> _Phase:
        if self.transport.is_lingering:
            return _Phase.END_OF_REFUSED
        if self.cycle and not self.cycle.response_complete:
            return _Phase.BODY if self.cycle.more_body else _Phase.ANSWER
        if self._is_in_body:
            return _Phase.END_OF_REFUSED
        return _Phase.HEAD if self.transport.is_mid_request or not self._heads else _Phase.NEXT_REQUEST

    # Bounds on all connections together.

    def pause_writing(self) -> None:
        """Keeps unread answers within their bound, by dropping the others that have been stalled longest."""
        super().pause_writing()
        stalled = [other for other in self._all_connections() if other.flow.write_paused and other is not self]
        stalled.sort(key=lambda other: other._waiting()[1])
        held = self._unread_bytes()
        for other in stalled:
            held += other._unread_bytes()
            if held > MAX_UNREAD_BYTES:
                other._drop()

    def _shed_connections(self) -> None:
        """Drops those that have waited longest for their clients: this one, if no other waits."""
        waiting = [other for other in self._all_connections() if other._waiting()[0] is not _Phase.ANSWER]
        waiting.sort(key=lambda other: (other is self, other._state_since))
        for other in waiting[: 1 + int(_SHED_SHARE * len(waiting))]:
            other._drop()

    def _all_connections(self) -> Iterator["Connection"]:
        return (other for other in self.connections if isinstance(other, Connection))

    def _unread_bytes(self) -> int:
        return self.transport.get_write_buffer_size() + _STALLED_CONNECTION_BYTES

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()  # `close` would wait for the client to read.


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
