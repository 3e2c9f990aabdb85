"""Answers quick requests without the task and the messages that ASGI needs, and those that arrive together at once.

ASGI costs as much CPU time as a short `predict` does itself, and a call of the kernels as much for one listing as for
several. So what idle connections receive is parsed in the event loop's next turn, and the whole requests in it are
offered to the app in one call. Nothing ever waits for further requests.

A request that the app does not answer is handed to uvicorn, as if nothing had been tried.
"""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import httptools
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol
from uvicorn.server import ServerState

from pricetree_service.api.bodies import SMALL_BODY_BYTES, RawResponse

_CACHED_TARGETS = 64


@dataclass(slots=True)
class WholeRequest:
    """An HTTP/1.1 request that has arrived with all its body."""

    scope: Scope
    """As ASGI defines it, except that the path's percent escapes are not decoded."""
    body: bytes = b""


class FastPathApp(Protocol):
    def answer_at_once(self, requests: list[WholeRequest]) -> list[RawResponse | None]:
        """One for each request: what the app would send through ASGI, or None to have it come that way after all.

        It runs on the event loop, so it must neither wait nor raise. Nothing checks a response's headers.
        """


# For each server, what its connections have received in this turn. A connection is a key only while it has some.
_ARRIVALS: WeakKeyDictionary[ServerState, dict["FastPathProtocol", bytes]] = WeakKeyDictionary()


class FastPathProtocol(HttpToolsProtocol):
    """It holds a request back from uvicorn only within `answer_arrivals`, so that nothing else ever sees it held.

    The parser's callbacks name their base class, which is quicker than `super`.
    """

    scope: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._fast_app: FastPathApp | None = self.app if hasattr(self.app, "answer_at_once") else None
        self._arrivals = _ARRIVALS.setdefault(self.server_state, {})
        self._may_hold = False
        self._held: WholeRequest | None = None
        self._held_is_whole = False

    def data_received(self, data: bytes) -> None:
        if self in self._arrivals:
            self.answer_arrivals()
        is_idle = not self.flow.write_paused and (self.cycle is None or self.cycle.response_complete)
        if not (is_idle and self._fast_app and len(data) <= SMALL_BODY_BYTES):
            self.parse(data)
            return
        if not self._arrivals:
            self.loop.call_soon(self.answer_arrivals)
        self._arrivals[self] = data

    def parse(self, data: bytes) -> None:
        super().data_received(data)

    def answer_arrivals(self) -> None:
        """For all of the server's connections."""
        arrivals = list(self._arrivals.items())
        self._arrivals.clear()
        held = {}
        for connection, data in arrivals:
            if request := connection._parse_and_hold(data):
                held[connection] = request
        if not (held and self._fast_app):
            return
        responses = self._fast_app.answer_at_once(list(held.values()))
        for connection, response in zip(held, responses, strict=True):
            if response is None:
                connection.hand_over()
            else:
                connection._held = None
                connection.write_response(response)

    def write_response(self, response: RawResponse) -> None:
        """Writes to the socket, bypassing uvicorn."""
        lines = b"\r\n".join(map(b": ".join, self.server_state.default_headers + response.headers))
        self.transport.write(b"%b%b\r\n\r\n%b" % (STATUS_LINE[response.status], lines, response.content))

    def hand_over(self) -> None:
        """Gives uvicorn the held request, if any. Call it before the next head overwrites the parser's state."""
        held = self._held
        if held is None:
            return
        self._held = None
        super().on_headers_complete()
        if held.body:
            super().on_body(held.body)
        if self._held_is_whole:
            super().on_message_complete()

    def _parse_and_hold(self, data: bytes) -> WholeRequest | None:
        """The request, if the data ends with a whole one that nothing comes before."""
        # The deadline is uvicorn's, for the connection's age. Past it, uvicorn closes after the next answer.
        self._may_hold = time.monotonic() < self.deadline
        self.parse(data)
        self._may_hold = False
        if not self._held_is_whole:
            self.hand_over()
        return self._held

    def on_message_begin(self) -> None:
        if self._held:  # A pipeline, which has its bounds on uvicorn's way.
            self.hand_over()
        HttpToolsProtocol.on_message_begin(self)

    def on_headers_complete(self) -> None:
        parser = self.parser
        if self._may_hold and parser.get_http_version() == "1.1" and parser.should_keep_alive():
            self.scope.update(_target(parser.get_method(), self.root_path, self.url))
            self._held = WholeRequest(self.scope)
            self._held_is_whole = False
        else:
            HttpToolsProtocol.on_headers_complete(self)
        self._may_hold = False

    def on_body(self, body: bytes) -> None:
        if self._held:
            self._held.body += body
        else:
            HttpToolsProtocol.on_body(self, body)

    def on_message_complete(self) -> None:
        if self._held:
            self._held_is_whole = True
        else:
            HttpToolsProtocol.on_message_complete(self)


@lru_cache(_CACHED_TARGETS)
def _target(method: bytes, root_path: str, url: bytes) -> dict[str, Any]:
    """The keys of a scope that say what is asked for."""
    parts = httptools.parse_url(url)
    path = root_path + parts.path.decode("ascii")
    return {"method": method.decode("ascii"), "path": path, "query_string": parts.query or b""}
