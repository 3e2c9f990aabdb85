"""A request's body, read and parsed within the limits on its size, time and memory; and an answer's."""

import asyncio
import io
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Send

from pricetree_models.errors import BadListing, Fault, shown
from pricetree_models.schema.spelling import max_tag_count
from pricetree_service.api.problems import from_validation_errors
from pricetree_service.api.request_state import RequestState
from pricetree_service.errors import Busy, TooLarge, TooSlow

KIBIBYTE = 2**10
MEBIBYTE = 2**20
SMALL_BODY_BYTES = 64 * KIBIBYTE  # Any listing of a usual size. It needs no slot.
MAX_BODY_BYTES = MEBIBYTE
MAX_BATCH_BYTES = 32 * MEBIBYTE
BODY_SECONDS = 60
BODY_SLOTS = {SMALL_BODY_BYTES: 32, MAX_BODY_BYTES: 4}  # How many bodies over each size are held at a time.
MAX_WAITING = 256  # For a slot. Each holds what was read before it had to wait.

# Parsed, a value takes up to 120 bytes however short it was, so the body's size alone does not bound the memory.
# 10,000 full listings have about half as many as are allowed.
MAX_VALUES = 2_500_000
_BEFORE_JSON_VALUE = (b"[", b"{", b",", b":")  # Every key and value follows one of these.
MAX_TAGS_IN_TEXTS = 1_500_000  # Together with `MAX_VALUES`, this keeps a worker within 1 GiB.

_UTF8_BOM = b"\xef\xbb\xbf"
_GZIP_START = b"\x1f\x8b"
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32  # The stream's own header says which.
_COMPRESSIONS = ("gzip", "x-gzip", "deflate")
_NO_COMPRESSION = ("identity", "utf-8", "utf8")  # Some clients name the character set in Content-Encoding.
_SEND_AN_OBJECT = 'Send an object in UTF-8, such as {"bedrooms": 2}.'

Validated = TypeVar("Validated")


class BodySlots:
    """Bounds the memory of all bodies together. One without a slot waits, with its rest still in the network."""

    def __init__(self) -> None:
        self.tiers = [(size, asyncio.Semaphore(slots)) for size, slots in sorted(BODY_SLOTS.items())]
        self._waiting = 0

    async def take(self, tier: asyncio.Semaphore) -> None:
        if tier.locked() and self._waiting >= MAX_WAITING:
            raise Busy(f"{MAX_WAITING} large requests are waiting for this worker. Try again shortly, fewer at a time.")
        self._waiting += 1
        try:
            await tier.acquire()
        finally:
            self._waiting -= 1


class Reservation:
    """The slots that one body holds: one of each tier whose size it exceeds. Only the bytes that have arrived count."""

    def __init__(self, slots: BodySlots) -> None:
        self._slots = slots
        self._held: list[asyncio.Semaphore] = []

    def covers(self, size: int) -> bool:
        return not self._lacking(size)

    async def grow_to(self, size: int) -> None:
        for tier in self._lacking(size):
            await self._slots.take(tier)
            self._held.append(tier)

    def release(self) -> None:
        while self._held:
            self._held.pop().release()

    def _lacking(self, size: int) -> list[asyncio.Semaphore]:
        return [tier for above, tier in self._slots.tiers if size > above and tier not in self._held]


async def read_body(
    request: RequestState, receive: Receive, max_bytes: int, reservation: Reservation | None = None
) -> bytes:
    """Decompressed. One that is declared too large is refused before it is read, and any other as soon as it is."""
    if int(request.headers.get(b"content-length", 0)) > max_bytes:
        raise _too_large(max_bytes)
    if encoding := request.headers.get(b"content-encoding"):
        receive = _decompressing(receive, encoding.decode("latin-1").strip().lower())

    piece, is_last = _piece_of(await receive())
    if is_last and len(piece) <= SMALL_BODY_BYTES:  # Most requests. A timer would add a tenth to their cost.
        return piece

    body = io.BytesIO()
    try:
        async with asyncio.timeout(BODY_SECONDS) as deadline:
            while True:
                body.write(piece)
                size = body.tell()
                if size > max_bytes:
                    raise _too_large(max_bytes)
                if reservation and not reservation.covers(size):
                    deadline.reschedule(None)  # The wait for a slot is not the client's doing.
                    await reservation.grow_to(size)
                    deadline.reschedule(asyncio.get_running_loop().time() + BODY_SECONDS)
                if is_last:
                    return body.getvalue()
                piece, is_last = _piece_of(await receive())
    except TimeoutError:
        raise TooSlow(f"The body took over {BODY_SECONDS} seconds to arrive. Send less in each request.") from None


def _piece_of(message: Message) -> tuple[bytes, bool]:
    """With whether it is the last."""
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message.get("body", b""), not message.get("more_body")


def _too_large(max_bytes: int) -> TooLarge:
    return TooLarge(f"The body is over this route's limit of {max_bytes // MEBIBYTE} MiB. Send less in each request.")


def _decompressing(receive: Receive, encoding: str) -> Receive:
    if encoding in _NO_COMPRESSION:
        return receive
    if encoding not in _COMPRESSIONS:
        raise _bad_encoding(f"The Content-Encoding {shown(encoding)} is not supported. Use gzip, deflate or none.")
    return _Decompressor(receive, encoding).receive


class _Decompressor:
    """Gives the body a piece at a time, so that the limits on size and memory hold for what it unpacks to."""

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
        message = f"The body is not the {self._encoding} that Content-Encoding says ({reason}). Pack it again."
        return _bad_encoding(message)


def _bad_encoding(message: str) -> BadListing:
    return BadListing(Fault(None, "bad_encoding", message))


def parse_json(body: bytes, way_out: str = _SEND_AN_OBJECT) -> Any:
    """Ignores the content type, because curl's `-d` calls everything a form."""
    if len(body) > MAX_VALUES and sum(map(body.count, _BEFORE_JSON_VALUE)) > MAX_VALUES:
        raise TooLarge(
            f"The body has over {MAX_VALUES:,} keys and values, counted by the characters `[`, `{{`, `,` and `:`. "
            "Send less in each request."
        )
    try:
        # This parser accepts NaN, so that validation can name the field that holds it.
        return from_json(body.removeprefix(_UTF8_BOM))
    except ValueError as error:
        if body.startswith(_GZIP_START):
            raise _bad_encoding("The body is in gzip. Say so with the header `Content-Encoding: gzip`.") from None
        raise BadListing(Fault(None, "bad_json", f"The body is not JSON: {error}. {way_out}")) from None


def limit_tags_in_texts(values_of_tag_fields: Iterable[object]) -> None:
    """Amenities may come as one text, which is a single value in the body and becomes many when it is validated."""
    texts = [value for value in values_of_tag_fields if isinstance(value, str)]
    if sum(map(len, texts)) > MAX_TAGS_IN_TEXTS and sum(map(max_tag_count, texts)) > MAX_TAGS_IN_TEXTS:
        raise TooLarge(
            f"Amenities and other lists that are written as text have over {MAX_TAGS_IN_TEXTS:,} items in all, "
            "counted by their separators. Send less in each request."
        )


def validated(validate: Callable[[Any], Validated], value: Any) -> Validated:
    """Calls a pydantic validator, and turns its error into the service's."""
    try:
        return validate(value)
    except ValidationError as error:
        raise from_validation_errors(error.errors(include_url=False)) from None


def dump_json(value: object) -> bytes:
    return orjson.dumps(value, default=BaseModel.model_dump)


@dataclass(slots=True)
class RawResponse:
    """A whole response. It is quicker to make than Starlette's."""

    status: int
    headers: list[tuple[bytes, bytes]]
    content: bytes

    @classmethod
    def of(cls, content: bytes, content_type: bytes = b"application/json", status: int = 200) -> Self:
        return cls(status, [(b"content-type", content_type), (b"content-length", b"%d" % len(content))], content)

    async def send(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.headers})
        await send({"type": "http.response.body", "body": self.content})
