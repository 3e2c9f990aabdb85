"""Request bodies in gzip or deflate, which Triton's client can send."""

import asyncio
import zlib

from starlette.types import Message, Receive, Scope

from pricetree_models.errors import BadListing, Fault, shown
from pricetree_service.api.bodies import ARRIVED_BYTES, SMALL_BODY_BYTES

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32  # The stream's own header says which.


def decompressing(scope: Scope, receive: Receive, encoding: str) -> Receive:
    """Gives the body a piece at a time, so that the limits on size and memory hold for what it unpacks to."""
    if encoding == "identity":
        return receive
    if encoding not in ("gzip", "deflate"):
        raise _bad_body(f"The Content-Encoding {shown(encoding)} is not supported. Use gzip, deflate or none.")
    scope.pop(ARRIVED_BYTES, None)  # A small body may unpack to a large one.
    return _Decompressor(receive, encoding).receive


class _Decompressor:
    def __init__(self, receive: Receive, encoding: str) -> None:
        self._receive = receive
        self._encoding = encoding
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        self._more_to_come = True

    async def receive(self) -> Message:
        packed = self._stream.unconsumed_tail
        if packed or not self._more_to_come:
            await asyncio.sleep(0)  # Other requests get their turn between the pieces.
        else:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            packed = message.get("body", b"")
            self._more_to_come = message.get("more_body", False)

        try:
            piece = self._stream.decompress(packed, SMALL_BODY_BYTES)
        except zlib.error as error:
            raise self._damaged(str(error)) from None
        if self._stream.unused_data:
            raise self._damaged("more data follows its end")
        if not (piece or self._more_to_come or self._stream.eof):
            raise self._damaged("it is cut off")
        return {"type": "http.request", "body": piece, "more_body": self._more_to_come or not self._stream.eof}

    def _damaged(self, reason: str) -> BadListing:
        return _bad_body(f"The body is not the {self._encoding} that Content-Encoding says ({reason}). Pack it again.")


def _bad_body(message: str) -> BadListing:
    return BadListing(Fault(None, "bad_encoding", message))
