"""The route classes of the scoring routes.

Their endpoints have ordinary FastAPI signatures, from which the OpenAPI spec is made. But the request middleware
calls `respond` directly, past FastAPI's middleware, router, dependencies and response models.

That cuts the server's CPU time for a short `predict` from 230 µs to 78 µs: the demo model, wrk with 16 connections on
loopback, the median of nine turns. It leans on `APIRoute`, so pyproject.toml bounds FastAPI's and Starlette's versions.
"""

import asyncio
from functools import lru_cache
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from anyio import to_thread
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from pricetree_service.api.bodies import MAX_BODY_BYTES, MEBIBYTE, dump_json, parse_json, read_body, validated
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.service import Service
from pricetree_service.errors import TooSlow

BATCH_READ_SECONDS = 60
_MAX_INLINE_BYTES = 16 * 2**10  # A larger body is answered in a thread, so that other requests need not wait.
_MAX_SHORT_WORK_BYTES = 64 * 2**10  # A larger one queues for the few threads of long work.
_CACHED_QUERIES = 64
_JSON_CONTENT_TYPE = (b"content-type", b"application/json")


class DirectRoute(APIRoute):
    """For an endpoint `(model, body, params)`, in which `body` and `params` are `Annotated` types."""

    max_body_bytes = MAX_BODY_BYTES

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        hints = get_type_hints(self.endpoint)
        # A body that wraps listings is a pydantic model. A bare listing is validated by the version that it is for.
        self._validate_body = getattr(hints["body"], "model_validate", None)
        self._validate_params = hints["params"].model_validate
        self._cached_params = lru_cache(_CACHED_QUERIES)(self._parse_params)

    async def respond(self, service: Service, ref: str, scope: Scope, receive: Receive, send: Send) -> None:
        body = await read_body(scope, receive, self.max_body_bytes)
        await self._respond_to_body(service, ref, body, scope, send)

    async def _respond_to_body(self, service: Service, ref: str, body: bytes, scope: Scope, send: Send) -> None:
        model = service.model_cache.get(ref) or await service.load_model(ref)
        scope["model"] = model  # For the metrics and the log.

        query = scope["query_string"]
        if len(body) > _MAX_INLINE_BYTES or model.is_slow:
            threads = service.long_work if len(body) > _MAX_SHORT_WORK_BYTES else service.short_work
            content = await to_thread.run_sync(self._call_endpoint, service, model, body, query, limiter=threads)
        else:
            content = self._call_endpoint(service, model, body, query)

        headers = [_JSON_CONTENT_TYPE, (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    def _call_endpoint(self, service: Service, model: LoadedModel, body: bytes, query: bytes) -> bytes:
        parsed_body = parse_json(body)
        if self._validate_body:
            parsed_body = validated(self._validate_body, parsed_body)
        answer = self.endpoint(model, parsed_body, self._cached_params(query))

        predictions = answer.get("predictions", (answer,))
        service.metrics.record_answers(model.name, self.path, model.served.version.card.median, predictions)
        return dump_json(answer)

    def _parse_params(self, query: bytes) -> Any:
        pairs = parse_qsl(query.decode("latin-1"), keep_blank_values=True)
        return validated(self._validate_params, dict(pairs))


class BatchRoute(DirectRoute):
    """Takes a large body, but only a few at a time, and within a deadline."""

    max_body_bytes = 32 * MEBIBYTE

    async def respond(self, service: Service, ref: str, scope: Scope, receive: Receive, send: Send) -> None:
        # The slot is taken first, so the bodies of waiting requests stay in the network and out of memory.
        async with service.batch_slots:
            try:
                async with asyncio.timeout(BATCH_READ_SECONDS):
                    body = await read_body(scope, receive, self.max_body_bytes)
            except TimeoutError:
                message = f"The body took over {BATCH_READ_SECONDS} seconds to arrive. Send smaller batches."
                raise TooSlow(message) from None
            await self._respond_to_body(service, ref, body, scope, send)
