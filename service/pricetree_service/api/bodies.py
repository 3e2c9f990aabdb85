"""Reading a request's JSON body within a limit, and writing an answer's."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from pricetree_models.errors import BadListing, Fault
from pricetree_service.api.body_slots import Room
from pricetree_service.api.problems import from_validation_errors
from pricetree_service.errors import TooLarge, TooSlow

KIBIBYTE = 2**10
MEBIBYTE = 2**20
SMALL_BODY_BYTES = 64 * KIBIBYTE  # Any listing of a usual size. It needs no slot.
MAX_BODY_BYTES = MEBIBYTE
BODY_SECONDS = 60
ARRIVED_BYTES = "arrived_bytes"  # A key of the scope, set once all of the body has arrived: how much is still unread.

# Parsed, a value takes up to 120 bytes however short it was, so the body's size alone does not bound the memory.
# Every key and value follows one of these marks. 10,000 full listings have about half as many as are allowed.
MAX_JSON_MARKS = 2_500_000
_JSON_MARKS = (b"[", b"{", b",", b":")
_UTF8_BOM = b"\xef\xbb\xbf"

HeaderList = list[tuple[bytes, bytes]]
Validated = TypeVar("Validated")


@dataclass(slots=True)
class WholeRequest:
    """One that has arrived with all its body, for `answer_at_once`. That sets the last two, if it answers."""

    scope: Scope
    body: bytes = b""
    headers: HeaderList = field(default_factory=list)
    content: bytes | None = None


async def read_body(scope: Scope, receive: Receive, max_bytes: int, room: Room | None = None) -> bytes:
    """Refuses a body that is declared too large before reading it, and a chunked one as soon as it is.

    The caller releases `room`, once it is done with the body.
    """
    if scope.get(ARRIVED_BYTES, max_bytes) <= SMALL_BODY_BYTES:  # Most requests, which need no check.
        return _chunk(await receive())
    for name, value in scope["headers"]:
        if name == b"content-length" and int(value) > max_bytes:
            raise _too_large(max_bytes)

    body = io.BytesIO()
    deadline = monotonic() + BODY_SECONDS
    while True:
        message = await receive()  # While the client is silent, `Connection` sends an empty chunk now and then.
        body.write(_chunk(message))
        size = body.tell()
        if size > max_bytes:
            raise _too_large(max_bytes)
        if room and size > SMALL_BODY_BYTES and not room.fits(size):
            await room.grow_to(size)
            deadline = monotonic() + BODY_SECONDS  # The wait for a slot was not the client's doing.
        if not message.get("more_body"):
            return body.getvalue()
        if monotonic() > deadline:
            raise TooSlow(f"The body took over {BODY_SECONDS} seconds to arrive. Send less in each request.")


def _chunk(message: Message) -> bytes:
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    chunk: bytes = message.get("body", b"")
    return chunk


def _too_large(max_bytes: int) -> TooLarge:
    return TooLarge(f"The body is over this route's limit of {max_bytes // MEBIBYTE} MiB. Send less in each request.")


def parse_json(body: bytes) -> Any:
    """Ignores the content type, because curl's `-d` calls everything a form."""
    if len(body) > MAX_JSON_MARKS and sum(map(body.count, _JSON_MARKS)) > MAX_JSON_MARKS:
        raise TooLarge(
            f"The body has over {MAX_JSON_MARKS:,} keys and values, counted by the characters `[`, `{{`, `,` and `:`. "
            "Send less in each request."
        )
    try:
        # This parser accepts NaN, so that validation can name the field that holds it.
        return from_json(body.removeprefix(_UTF8_BOM))
    except ValueError as error:
        message = f'The body is not JSON: {error}. Send an object in UTF-8, such as {{"bedrooms": 2}}.'
        raise BadListing(Fault(None, "bad_json", message)) from None


def validated(validate: Callable[[Any], Validated], value: Any) -> Validated:
    """Calls a pydantic validator, and turns its error into the service's."""
    try:
        return validate(value)
    except ValidationError as error:
        raise from_validation_errors(error.errors(include_url=False)) from None


def json_headers(content: bytes) -> HeaderList:
    return [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]


def dump_json(value: object) -> bytes:
    return orjson.dumps(value, default=BaseModel.model_dump)
