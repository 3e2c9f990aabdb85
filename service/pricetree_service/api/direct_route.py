"""The route classes of the scoring routes.

Their endpoints have ordinary FastAPI signatures, from which the OpenAPI spec is made. But the request middleware
calls `respond` directly, past FastAPI's middleware, router, dependencies and response models.

That cuts the server's CPU time for a short `predict` to a third: the demo model, wrk with 16 connections on loopback,
the median of nine turns. It leans on `APIRoute`, so pyproject.toml bounds FastAPI's and Starlette's versions.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from time import monotonic, thread_time
from typing import Any, get_type_hints
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from pricetree_models.errors import BadListing, PricetreeError
from pricetree_models.score.predictions import Priced
from pricetree_service.api.bodies import (
    KIBIBYTE,
    MAX_BODY_BYTES,
    MEBIBYTE,
    SMALL_BODY_BYTES,
    WholeRequest,
    dump_json,
    json_headers,
    parse_json,
    read_body,
    validated,
)
from pricetree_service.api.body_slots import Room
from pricetree_service.api.logged_routes import LOGGERS, describe_request
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.request_schemas import PredictParams
from pricetree_service.api.service import Service

# Work stays on the event loop only while it is quick, because every other request waits for it, probes included.
# A thread would double the cost of a short `predict`.
MAX_INLINE_SECONDS = 0.005  # Of CPU time.
_MAX_INLINE_BYTES = 16 * KIBIBYTE
_MAX_INLINE_WORK = 20  # In listings priced.
_MAX_SHORT_WORK = 100
_BACK_OFF_FACTOR = 20  # So slow work that was not foreseen holds the loop for a twentieth of the time at most.
_CACHED_QUERIES = 64
_PRICING_OPTIONS = frozenset(PredictParams.model_fields)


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

    def answer_at_once(self, service: Service, ref: str, query: bytes, requests: list[WholeRequest]) -> None:
        """Gives each the content that `respond` would send, unless it fails, or waits for a version or a thread."""
        if model := service.model_cache.get(ref):
            params = self._cached_params(query)
            for start in range(0, len(requests), _MAX_INLINE_WORK):
                self._answer_together(service, model, params, requests[start : start + _MAX_INLINE_WORK])

    def _answer_together(self, service: Service, model: LoadedModel, params: Any, requests: list[WholeRequest]) -> None:
        started = thread_time()
        quick, parsed_bodies = self._parse_quick(service, model, params, requests)
        questions = self._questions(model, parsed_bodies, params)
        tried = 0
        for request, parsed_body, ask in zip(quick, parsed_bodies, questions, strict=True):
            tried += 1
            deadline = monotonic() + MAX_INLINE_SECONDS
            try:
                answer = ask()
                request.content = self._finish(service, model, parsed_body, params, request.scope, answer)
                request.scope["model"] = model
            except PricetreeError:
                pass  # `respond` will raise it again.
            if monotonic() > deadline:  # The rest may be as slow.
                break
        if tried:
            self._back_off_if_slow(model, thread_time() - started, tried)

    def _parse_quick(
        self, service: Service, model: LoadedModel, params: Any, requests: list[WholeRequest]
    ) -> tuple[list[WholeRequest], list[Any]]:
        """Those that can be parsed and need no thread, and their parsed bodies."""
        quick = []
        parsed_bodies = []
        for request in requests:
            if self._threads_for_size(service, request.body):
                continue
            try:
                parsed_body = self._parse_body(request.body, request.scope)
            except PricetreeError:
                continue
            if not self._threads_for_work(service, model, parsed_body, params):
                quick.append(request)
                parsed_bodies.append(parsed_body)
        return quick, parsed_bodies

    def _questions(self, model: LoadedModel, parsed_bodies: list[Any], params: Any) -> list[Callable[[], Any]]:
        """For each request, the call of the endpoint. What is quicker for several together is done by then."""
        return [partial(self.endpoint, model, body, params) for body in parsed_bodies]

    def _answer_if_quick(
        self, service: Service, model: LoadedModel, body: bytes, params: Any, scope: Scope
    ) -> bytes | CapacityLimiter:
        """The answer, or else the threads that the request must queue for. It queues unparsed, which is smaller."""
        if threads := self._threads_for_size(service, body):
            return threads
        started = thread_time()
        parsed_body = self._parse_body(body, scope)
        if threads := self._threads_for_work(service, model, parsed_body, params):
            return threads
        try:
            return self._answer(service, model, parsed_body, params, scope)
        finally:
            self._back_off_if_slow(model, thread_time() - started, requests=1)

    def _threads_for_size(self, service: Service, body: bytes) -> CapacityLimiter | None:
        if len(body) <= _MAX_INLINE_BYTES:
            return None
        if len(body) <= SMALL_BODY_BYTES:
            return service.short_work
        return service.long_work if len(body) <= MAX_BODY_BYTES else service.large_work

    def _threads_for_work(
        self, service: Service, model: LoadedModel, parsed_body: Any, params: Any
    ) -> CapacityLimiter | None:
        work = params.work + (parsed_body.work if self._validate_body else 0)
        if work > _MAX_SHORT_WORK:
            return service.long_work
        if work > _MAX_INLINE_WORK or model.is_slow or monotonic() < self._slow_until.get(model.name, 0):
            return service.short_work
        return None

    def _back_off_if_slow(self, model: LoadedModel, seconds: float, requests: int) -> None:
        """Not all that is slow can be told in advance: a large forest's SHAP values, or guesses at spellings."""
        if seconds > MAX_INLINE_SECONDS * requests:
            self._slow_until[model.name] = monotonic() + _BACK_OFF_FACTOR * seconds

    def _answer_body(self, service: Service, model: LoadedModel, body: bytes, params: Any, scope: Scope) -> bytes:
        return self._answer(service, model, self._parse_body(body, scope), params, scope)

    def _parse_body(self, body: bytes, scope: Scope) -> Any:
        parsed_body = parse_json(body)
        if self._validate_body:
            return validated(self._validate_body, parsed_body)
        return parsed_body

    def _answer(self, service: Service, model: LoadedModel, parsed_body: Any, params: Any, scope: Scope) -> bytes:
        [ask] = self._questions(model, [parsed_body], params)
        return self._finish(service, model, parsed_body, params, scope, ask())

    def _finish(
        self, service: Service, model: LoadedModel, parsed_body: Any, params: Any, scope: Scope, answer: Any
    ) -> bytes:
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


class PricingRoute(DirectRoute):
    """For an endpoint that also takes the body's listing, priced. Requests that arrive together are priced together."""

    def _questions(self, model: LoadedModel, parsed_bodies: list[Any], params: Any) -> list[Callable[[], Any]]:
        options = {name: value for name, value in vars(params).items() if name in _PRICING_OPTIONS}
        raws = [body.listing for body in parsed_bodies] if self._validate_body else parsed_bodies
        pairs = zip(parsed_bodies, model.served.price(raws, **options).each(), strict=True)
        return [partial(self._ask, model, body, params, listing) for body, listing in pairs]

    def _ask(self, model: LoadedModel, body: Any, params: Any, listing: Priced | BadListing) -> Any:
        if isinstance(listing, BadListing):
            raise BadListing(*listing.faults)
        return self.endpoint(model, body, params, listing)


class BatchRoute(DirectRoute):
    max_body_bytes = 32 * MEBIBYTE
    answers_at_once = False  # Most need a thread, and would only be parsed once more.
