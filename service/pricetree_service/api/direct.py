"""The route class of the scoring routes.

Their signatures are ordinary FastAPI, which is what the OpenAPI spec is made from. But resolving dependencies
and serialising through response models costs more than pricing a listing, so this class calls them directly.
"""

import asyncio
from functools import lru_cache
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

import orjson
from anyio import to_thread
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from pricetree_models.errors import BadListing, Fault
from pricetree_service.api.model_cache import Loaded
from pricetree_service.api.problems import invalid
from pricetree_service.api.service import Service
from pricetree_service.errors import TooLarge, TooSlow

MAX_BODY = 2**20
MAX_BATCH_BODY = 32 * 2**20
READ_SECONDS = 60
_QUICK_BODY = 16 * 2**10  # A larger one is answered in a thread, so that others need not wait.
_JSON = (b"content-type", b"application/json")


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    parts, size = [], 0
    for name, value in scope["headers"]:
        if name == b"content-length" and int(value) > limit:
            size = int(value)
    while size <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        parts.append(message.get("body", b""))
        size += len(parts[-1])
        if size <= limit and not message.get("more_body"):
            return b"".join(parts)
    raise TooLarge(f"The body is over this route's limit of {limit // 2**20} MiB. Send less in each request.")


def parse_json(body: bytes) -> Any:
    """Whatever the content type says, as curl's `-d` calls everything a form."""
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"))  # NaN passes, so that its field can be named.
    except ValueError as error:
        message = f'The body is not JSON: {error}. Send an object in UTF-8, such as {{"bedrooms": 2}}.'
        raise BadListing(Fault(None, "bad_json", message)) from None


def validated(validate: Any, value: Any) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False)) from None


def dump(value: object) -> bytes:
    return orjson.dumps(value, default=BaseModel.model_dump)


class DirectRoute(APIRoute):
    """For endpoints of the shape `(loaded, body, options)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        hints = get_type_hints(self.endpoint, include_extras=True)
        # An envelope is validated here; a listing by the version that it is for.
        self._body = getattr(hints["body"].__origin__, "model_validate", lambda listing: listing)
        options = hints["options"].__origin__.model_validate
        self._options = lru_cache(64)(lambda query: validated(options, dict(parse_qsl(query.decode("latin-1"), True))))
        self._limit = MAX_BATCH_BODY if self.name == "predict_batch" else MAX_BODY

    async def respond(self, service: Service, ref: str, scope: Scope, receive: Receive, send: Send) -> None:
        if self._limit == MAX_BODY:
            return await self._respond(service, ref, await read_body(scope, receive, self._limit), scope, send)
        async with service.batches:  # The bodies of those that wait stay in the network, not in memory.
            try:
                async with asyncio.timeout(READ_SECONDS):
                    body = await read_body(scope, receive, self._limit)
            except TimeoutError:
                raise TooSlow(f"The body took over {READ_SECONDS} seconds to arrive. Send smaller batches.") from None
            return await self._respond(service, ref, body, scope, send)

    async def _respond(self, service: Service, ref: str, body: bytes, scope: Scope, send: Send) -> None:
        loaded = scope["loaded"] = service.shelf.at_hand(ref) or await service.fetch(ref)
        if len(body) > _QUICK_BODY or loaded.slow:
            threads = service.long_work if len(body) > 4 * _QUICK_BODY else service.short_work
            content = await to_thread.run_sync(
                self._answer, service, loaded, body, scope["query_string"], limiter=threads
            )
        else:
            content = self._answer(service, loaded, body, scope["query_string"])
        await send(
            {
                "type": "http.response.start",
                "status": 200,
                "headers": [_JSON, (b"content-length", b"%d" % len(content))],
            }
        )
        await send({"type": "http.response.body", "body": content})

    def _answer(self, service: Service, loaded: Loaded, body: bytes, query: bytes) -> bytes:
        answer = self.endpoint(loaded, validated(self._body, parse_json(body)), self._options(query))
        median = loaded.served.version.card.median
        service.metrics.answers(loaded.name, self.path, median, answer.get("predictions", (answer,)))
        return dump(answer)
