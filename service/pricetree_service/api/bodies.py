"""Reading a request's JSON body within a limit, and writing an answer's."""

from collections.abc import Callable
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from pricetree_models.errors import BadListing, Fault
from pricetree_service.api.problems import from_validation_errors
from pricetree_service.errors import TooLarge

MEBIBYTE = 2**20
MAX_BODY_BYTES = MEBIBYTE
_UTF8_BOM = b"\xef\xbb\xbf"

Validated = TypeVar("Validated")


async def read_body(scope: Scope, receive: Receive, max_bytes: int) -> bytes:
    """Refuses a body that is declared too large before reading it, and a chunked one as soon as it is."""
    for name, value in scope["headers"]:
        if name == b"content-length" and int(value) > max_bytes:
            raise _too_large(max_bytes)

    chunks = []
    size = 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk = message.get("body", b"")
        size += len(chunk)
        if size > max_bytes:
            raise _too_large(max_bytes)
        chunks.append(chunk)
        if not message.get("more_body"):
            return b"".join(chunks)


def _too_large(max_bytes: int) -> TooLarge:
    return TooLarge(f"The body is over this route's limit of {max_bytes // MEBIBYTE} MiB. Send less in each request.")


def parse_json(body: bytes) -> Any:
    """Ignores the content type, because curl's `-d` calls everything a form."""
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


def dump_json(value: object) -> bytes:
    return orjson.dumps(value, default=BaseModel.model_dump)
