"""Writing to one client, and closing so that it gets all that was written."""

import asyncio
from contextlib import suppress


class ClientSocket(asyncio.Transport):
    """The event loop's transport, with two changes.

    Writes are held back until the loop's next turn ("corking"), so an answer's head and body take one system call.
    That saves 13% of the CPU time for a short `predict` through ASGI, measured as in `api.dispatch`. The fast path
    gains too, as system calls between two requests would empty the processor's caches.

    It closes in stages while the client is still sending (RFC 9112, section 9.6). Closing a socket that has unread data
    resets the connection, and the client then loses the answer.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._pending: list[bytes | bytearray | memoryview] = []
        self.is_mid_request = False
        """Whether the client has begun a request, and may yet send the rest. The protocol keeps this up to date."""
        self.is_lingering = False
        """Whether only the writing half is closed. The protocol then discards what arrives, and sets a deadline."""

    def write(self, data: bytes | bytearray | memoryview) -> None:
        if not self._pending:
            self._call_soon(self._flush)
        self._pending.append(data)

    def close(self) -> None:
        self._flush()
        if self.is_mid_request and not self.is_closing():
            with suppress(OSError):  # The client has gone already.
                self._transport.write_eof()
                self._transport.resume_reading()
                self.is_lingering = True
        if not self.is_lingering:
            self._transport.close()

    def close_without_lingering(self) -> None:
        self._flush()
        self._transport.close()

    def is_closing(self) -> bool:
        return self.is_lingering or self._transport.is_closing()

    def _flush(self) -> None:
        if self._pending and not (self.is_lingering or self._transport.is_closing()):
            self._transport.write(b"".join(self._pending))
        self._pending.clear()

    # The rest of what uvicorn and `Connection` use is passed on as it is.

    def abort(self) -> None:
        self._transport.abort()

    def pause_reading(self) -> None:
        self._transport.pause_reading()

    def resume_reading(self) -> None:
        self._transport.resume_reading()

    def get_write_buffer_size(self) -> int:
        return self._transport.get_write_buffer_size()

    def get_extra_info(self, name: str, default: object = None) -> object:
        return self._transport.get_extra_info(name, default)
