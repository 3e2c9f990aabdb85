"""The route classes of the scoring routes.

Their endpoints have ordinary FastAPI signatures, from which the OpenAPI spec is made. But the request middleware
calls `respond` directly, past FastAPI's middleware, router, dependencies and response models.

That cuts the server's CPU time for a short `predict` from 230 µs to 78 µs: the demo model, wrk with 16 connections on
loopback, the median of nine turns. It leans on `APIRoute`, so pyproject.toml bounds FastAPI's and Starlette's versions.
"""

from functools import lru_cache
from time import monotonic, thread_time
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from pricetree_service.api.bodies import (
    KIBIBYTE,
    MAX_BODY_BYTES,
    MEBIBYTE,
    SMALL_BODY_BYTES,
    dump_json,
    json_headers,
    parse_json,
    read_body,
    validated,
)
from pricetree_service.api.body_slots import Room
from pricetree_service.api.logged_routes import LOGGERS, describe_request
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.service import Service

# Work stays on the event loop only while it is quick, because every other request waits for it, probes included.
# A thread would double the cost of a short `predict`.
MAX_INLINE_SECONDS = 0.005  # Of CPU time.
_MAX_INLINE_BYTES = 16 * KIBIBYTE
_MAX_INLINE_WORK = 20  # In listings priced.
_MAX_SHORT_WORK = 100
_BACK_OFF_FACTOR = 20  # So slow work that was not foreseen holds the loop for a twentieth of the time at most.
_CACHED_QUERIES = 64


class DirectRoute(APIRoute):
    """For an endpoint `(model, body, params)`, in which `body` and `params` are `Annotated` types."""

    max_body_bytes = MAX_BODY_BYTES
    answers_at_once = True
    """Whether `answer_at_once` may stand in for `respond`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        hints = get_type_hints(self.endpoint)
        # A body that wraps listings is a pydantic model. A bare listing is validated by the version that it is for.
        self._validate_body = getattr(hints["body"], "model_validate", None)
        self._validate_params = hints["params"].model_validate
        self._cached_params = lru_cache(_CACHED_QUERIES)(self._parse_params)
        self._own_path = self.path.rpartition("}/")[2]  # Such as predict/batch.
        self._logger = LOGGERS.get(self._own_path)
        self._slow_until: dict[str, float] = {}  # By the model's name.

    async def respond(self, service: Service, ref: str, scope: Scope, receive: Receive, send: Send) -> None:
        room = Room(service.body_slots)
        try:
            body = await read_body(scope, receive, self.max_body_bytes, room)
            model = service.model_cache.get(ref) or await service.load_model(ref)
            scope["model"] = model  # For the metrics and the log.
            params = self._cached_params(scope["query_string"])
            content = self._answer_if_quick(service, model, body, params, scope)
            if isinstance(content, CapacityLimiter):
                threads = content
                content = await to_thread.run_sync(
                    self._answer_body, service, model, body, params, scope, limiter=threads
                )
        finally:
            room.release()
        del body, model  # Sending waits for as long as the client leaves an earlier answer unread.

        await send({"type": "http.response.start", "status": 200, "headers": json_headers(content)})
        await send({"type": "http.response.body", "body": content})

    def answer_at_once(self, service: Service, ref: str, scope: Scope, body: bytes) -> bytes | None:
        """The content that `respond` would send, unless that has to wait for a version or a thread."""
        model = service.model_cache.get(ref)
        if model is None:
            return None
        scope["model"] = model
        content = self._answer_if_quick(service, model, body, self._cached_params(scope["query_string"]), scope)
        return None if isinstance(content, CapacityLimiter) else content

    def _answer_if_quick(
        self, service: Service, model: LoadedModel, body: bytes, params: Any, scope: Scope
    ) -> bytes | CapacityLimiter:
        """The answer, or else the threads that the request must queue for. It queues unparsed, which is smaller."""
        if len(body) > MAX_BODY_BYTES:
            return service.large_work
        if len(body) > SMALL_BODY_BYTES:
            return service.long_work
        if len(body) > _MAX_INLINE_BYTES:
            return service.short_work

        started = thread_time()
        parsed_body = self._parse_body(body, scope)
        work = params.work + (parsed_body.work if self._validate_body else 0)
        if work > _MAX_SHORT_WORK:
            return service.long_work
        if work > _MAX_INLINE_WORK or model.is_slow or monotonic() < self._slow_until.get(model.name, 0):
            return service.short_work
        try:
            return self._answer(service, model, parsed_body, params, scope)
        finally:
            # Not all that is slow can be told in advance: a large forest's SHAP values, or guesses at spellings.
            seconds = thread_time() - started
            if seconds > MAX_INLINE_SECONDS:
                self._slow_until[model.name] = monotonic() + _BACK_OFF_FACTOR * seconds

    def _answer_body(self, service: Service, model: LoadedModel, body: bytes, params: Any, scope: Scope) -> bytes:
        return self._answer(service, model, self._parse_body(body, scope), params, scope)

    def _parse_body(self, body: bytes, scope: Scope) -> Any:
        parsed_body = parse_json(body)
        if self._validate_body:
            return validated(self._validate_body, parsed_body)
        return parsed_body

    def _answer(self, service: Service, model: LoadedModel, parsed_body: Any, params: Any, scope: Scope) -> bytes:
        answer = self.endpoint(model, parsed_body, params)
        predictions = answer.get("predictions", (answer,))
        service.metrics.record_answers(model.name, self.path, model.served.version.card.median, predictions)
        content = dump_json(answer)
        if service.prediction_log and self._logger:
            request = describe_request(model, self._own_path, scope["request_id"], params.coverage)
            self._logger(service.prediction_log, model, request, parsed_body, answer)
        return content

    def _parse_params(self, query: bytes) -> Any:
        pairs = parse_qsl(query.decode("latin-1"), keep_blank_values=True)
        return validated(self._validate_params, dict(pairs))


class BatchRoute(DirectRoute):
    max_body_bytes = 32 * MEBIBYTE
    answers_at_once = False  # Most need a thread, and would only be parsed once more.
