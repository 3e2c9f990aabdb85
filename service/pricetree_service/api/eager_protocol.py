"""Answers a quick request as soon as it is parsed, without the task and the messages that ASGI needs.

Those cost as much CPU time as a short `predict` does itself. The app decides which requests it can answer so. Any
other, and any that would fail, is handed to uvicorn as if nothing had been tried.
"""

import time
from collections.abc import Callable
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from pricetree_service.api.bodies import ARRIVED_BYTES, HeaderList


class EagerProtocol(HttpToolsProtocol):
    """Holds a request's head back from uvicorn, but only while the data that brought it is being parsed."""

    scope: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._answer_at_once: Callable[[Any, bytes], tuple[HeaderList, bytes] | None] | None = getattr(
            self.app, "answer_at_once", None
        )
        self._held_body: bytes | None = None  # As much as has arrived. None unless a head is held.
        self._has_tried = False  # In this piece of data. A pipeline of requests must not keep others waiting.

    def end_of_data(self) -> None:
        """To be called after each piece of data has been parsed."""
        self._has_tried = False
        if self._held_body is not None:
            self._hand_over()

    def on_headers_complete(self) -> None:
        parser = self.parser
        is_idle = not self.flow.write_paused and (self.cycle is None or self.cycle.response_complete)
        stays_open = parser.get_http_version() == "1.1" and parser.should_keep_alive()
        if self._answer_at_once and is_idle and stays_open and not self._has_tried and time.monotonic() < self.deadline:
            url = httptools.parse_url(self.url)
            self.scope["method"] = parser.get_method().decode("ascii")
            self.scope["path"] = self.root_path + url.path.decode("ascii")
            self.scope["query_string"] = url.query or b""
            self._held_body = b""
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._held_body is None:
            super().on_body(body)
        else:
            self._held_body += body

    def on_message_complete(self) -> None:
        if self._answer_at_once and self._held_body is not None:
            self._has_tried = True
            if answer := self._answer_at_once(self.scope, self._held_body):
                headers, content = answer
                self._held_body = None
                self.scope[ARRIVED_BYTES] = 0
                self.write_response(200, headers, content)
                return
            self._hand_over()
        self.scope[ARRIVED_BYTES] = len(self.cycle.body)
        super().on_message_complete()

    def write_response(self, status: int, headers: HeaderList, content: bytes) -> None:
        """A whole one, past uvicorn. Nothing checks the headers, so none may hold a caller's unchecked text."""
        lines = b"\r\n".join(map(b": ".join, self.server_state.default_headers + headers))
        self.transport.write(b"%b%b\r\n\r\n%b" % (STATUS_LINE[status], lines, content))

    def _hand_over(self) -> None:
        body = self._held_body
        self._held_body = None
        super().on_headers_complete()
        if body:
            super().on_body(body)
