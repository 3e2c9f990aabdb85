"""Answers quick requests without the task and the messages that ASGI needs, and those that arrive together at once.

ASGI costs as much CPU time as a short `predict` does itself, and a call of the kernels as much for one listing as for
several. So what idle connections receive is parsed in the event loop's next turn, in one step with the answering of
all the whole requests in it. Nothing ever waits for further requests.

The app decides which it can answer so. Any other, and any that would fail, is handed to uvicorn as if nothing had been
tried.
"""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol
from uvicorn.server import ServerState

from pricetree_service.api.bodies import ARRIVED_BYTES, SMALL_BODY_BYTES, HeaderList, WholeRequest

_CACHED_TARGETS = 64

# For each server, its connections' data of this turn. A connection is among the keys only while it has some.
_ARRIVALS: WeakKeyDictionary[ServerState, dict["EagerProtocol", bytes]] = WeakKeyDictionary()


class EagerProtocol(HttpToolsProtocol):
    """Holds a request back from uvicorn only within `_answer_arrivals`, so that nothing else ever sees it held."""

    scope: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._answer_at_once: Callable[[list[WholeRequest]], None] | None = getattr(self.app, "answer_at_once", None)
        self._arrivals = _ARRIVALS.setdefault(self.server_state, {})
        self._may_hold = False
        self._held: WholeRequest | None = None
        self._held_is_whole = False

    def parse(self, data: bytes) -> None:
        super().data_received(data)

    def data_received(self, data: bytes) -> None:
        if self in self._arrivals:
            self._answer_arrivals()
        is_idle = not self.flow.write_paused and (self.cycle is None or self.cycle.response_complete)
        if not (is_idle and self._answer_at_once and len(data) <= SMALL_BODY_BYTES):
            self.parse(data)
            return
        if not self._arrivals:
            self.loop.call_soon(self._answer_arrivals)
        self._arrivals[self] = data

    def shutdown(self) -> None:
        self._answer_arrivals()
        super().shutdown()

    def _answer_arrivals(self) -> None:
        arrivals = list(self._arrivals.items())
        self._arrivals.clear()
        held = {}
        for connection, data in arrivals:
            if request := connection._parse_and_hold(data):
                held[connection] = request
        if held and self._answer_at_once:
            self._answer_at_once(list(held.values()))
        for connection, request in held.items():
            if request.content is None:
                connection._hand_over()
            else:
                connection._held = None
                request.scope[ARRIVED_BYTES] = 0
                connection.write_response(200, request.headers, request.content)

    def _parse_and_hold(self, data: bytes) -> WholeRequest | None:
        """The request, if the data ends with a whole one that nothing comes before."""
        if self.transport.is_closing():
            return None
        self._may_hold = time.monotonic() < self.deadline  # Past it, uvicorn closes after the next answer.
        self.parse(data)
        self._may_hold = False
        if self.transport.is_closing():
            self._held = None
        elif self._held and not self._held_is_whole:
            self._hand_over()
        return self._held

    def on_message_begin(self) -> None:
        if self._held:  # A pipeline, which has its bounds on uvicorn's way.
            self._hand_over()
        HttpToolsProtocol.on_message_begin(self)  # Quicker than through `super`.

    def on_headers_complete(self) -> None:
        parser = self.parser
        if self._may_hold and parser.get_http_version() == "1.1" and parser.should_keep_alive():
            self.scope.update(_target(parser.get_method(), self.root_path, self.url))
            self._held = WholeRequest(self.scope)
            self._held_is_whole = False
        else:
            super().on_headers_complete()
        self._may_hold = False

    def on_body(self, body: bytes) -> None:
        if self._held:
            self._held.body += body
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._held:
            self._held_is_whole = True
        else:
            self.scope[ARRIVED_BYTES] = len(self.cycle.body)
            super().on_message_complete()

    def write_response(self, status: int, headers: HeaderList, content: bytes) -> None:
        """A whole one, past uvicorn. Nothing checks the headers, so none may hold a caller's unchecked text."""
        lines = b"\r\n".join(map(b": ".join, self.server_state.default_headers + headers))
        self.transport.write(b"%b%b\r\n\r\n%b" % (STATUS_LINE[status], lines, content))

    def _hand_over(self) -> None:
        """Tells uvicorn what the parser has said of the held request. The parser has not yet read another's head."""
        assert self._held is not None
        body = self._held.body
        self._held = None
        super().on_headers_complete()
        if body:
            super().on_body(body)
        if self._held_is_whole:
            EagerProtocol.on_message_complete(self)


@lru_cache(_CACHED_TARGETS)
def _target(method: bytes, root_path: str, url: bytes) -> dict[str, Any]:
    """The keys of a scope that say what is asked for. A path with escapes names no version, and so is handed over."""
    parts = httptools.parse_url(url)
    path = root_path + parts.path.decode("ascii")
    return {"method": method.decode("ascii"), "path": path, "query_string": parts.query or b""}
