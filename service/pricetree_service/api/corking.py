"""Sends an answer's head and body in one system call instead of two ("corking").

It saves 13% of the server's CPU time for a short `predict` through ASGI, measured as in `direct_route`. An answer that
is written in one piece gains too, as system calls between two requests would empty the processor's caches.
"""

import asyncio
from typing import Any


class CorkedTransport:
    """Holds back what is written until the event loop's next turn. All else goes to the real transport."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._pending: list[bytes] = []
        self.is_closing = transport.is_closing  # Called for each request, so it skips the slower `__getattr__`.

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._pending:
            self._call_soon(self._flush)
        self._pending.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._pending and not self.is_closing():
            self._transport.write(b"".join(self._pending))
        self._pending.clear()
