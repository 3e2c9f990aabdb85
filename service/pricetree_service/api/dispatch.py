"""Runs the scoring routes: reads the body, takes the version, chooses a thread, and calls the route.

They bypass FastAPI's middleware, router, dependencies and response models. That cuts the server's CPU time for a short
`predict` to a third: the demo model, wrk with 16 connections on loopback, the median of nine turns.
"""

from functools import lru_cache
from time import monotonic, thread_time
from typing import Any, NamedTuple

from anyio import to_thread
from starlette.types import Receive

from pricetree_models.errors import PricetreeError
from pricetree_service.api import scheduler
from pricetree_service.api.bodies import RawResponse, Reservation, read_body
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.request_state import RequestState
from pricetree_service.api.routes.scoring_base import Call, ScoringRoute
from pricetree_service.api.service import Service

_CACHED_PATHS = 1024
_MAX_CACHED_PATH_LENGTH = 300  # No name and alias make so long a path.


RequestWithBody = tuple[RequestState, bytes]


class Target(NamedTuple):
    """What a scoring request's path names."""

    route: ScoringRoute
    ref: str
    """A model, as in `paris`, `paris:3` or `paris:staging`."""


class Dispatcher:
    def __init__(self, service: Service, routes: list[ScoringRoute]) -> None:
        self._service = service
        self._scheduler = service.scheduler
        self._routes = routes
        self._cached_match = lru_cache(_CACHED_PATHS)(self._match)

    def find_target(self, method: str, path: str) -> Target | None:
        """None if it is no scoring request."""
        if method != "POST":
            return None
        return self._cached_match(path) if len(path) <= _MAX_CACHED_PATH_LENGTH else self._match(path)

    async def respond(self, target: Target, request: RequestState, receive: Receive) -> RawResponse:
        route = target.route
        reservation = Reservation(self._service.body_slots)
        try:
            content = await read_body(request, receive, route.max_body_bytes, reservation)
            model = await self._service.get_model(target.ref, request)

            threads = self._scheduler.threads_for_size(len(content))
            if not threads:
                started = thread_time()
                call = self._parse(route, model, request, content)
                threads = self._scheduler.threads_for_work(route.path, model, route.work(call))
                if not threads:
                    try:
                        return route.answer(call)
                    finally:
                        self._scheduler.note_time_on_loop(route.path, model, thread_time() - started)
                del call  # It waits for its thread unparsed, which is smaller.
            return await to_thread.run_sync(self._parse_and_answer, route, model, request, content, limiter=threads)
        finally:
            reservation.release()  # Before the response is sent, which waits for as long as the client does not read.

    def _parse_and_answer(
        self, route: ScoringRoute, model: LoadedModel, request: RequestState, content: bytes
    ) -> RawResponse:
        return route.answer(self._parse(route, model, request, content))

    def _parse(self, route: ScoringRoute, model: LoadedModel, request: RequestState, content: bytes) -> Call[Any, Any]:
        params = route.parse_query(request.query)
        return Call(model, route.parse_body(content, request.headers), params, request, self._service)

    def _match(self, path: str) -> Target | None:
        for route in self._routes:
            if match := route.path_pattern.match(path):
                return Target(route, ":".join(match.groups()))  # A ref, or a name and a version.
        return None

    # The fast path takes the same steps for several requests together. A route cannot tell the two ways apart.

    def respond_at_once(self, target: Target, requests: list[RequestWithBody]) -> dict[RequestState, RawResponse]:
        """What `respond` would give to requests that arrived together with their bodies, and have the same query.

        Those are left out that fail, or would wait for a version or a thread.
        """
        responses: dict[RequestState, RawResponse] = {}
        model = self._service.model_cache.get(target.ref)
        if model:
            try:
                for start in range(0, len(requests), scheduler.MAX_WORK_ON_LOOP):
                    group = requests[start : start + scheduler.MAX_WORK_ON_LOOP]
                    self._answer_together(target.route, model, group, responses)
            except Exception:  # A crash. `respond` will meet it again, and have it reported.
                pass
        return responses

    def _answer_together(
        self,
        route: ScoringRoute,
        model: LoadedModel,
        requests: list[RequestWithBody],
        responses: dict[RequestState, RawResponse],
    ) -> None:
        """Adds to `responses` one by one, so that a crash loses none that has been counted and logged."""
        started = thread_time()
        calls = self._parse_quick(route, model, requests)
        if not calls:
            return
        unfinished = route.prepare(calls)
        tried = len(calls) - len(unfinished)  # Those that `prepare` refused took time too.
        for request, finish in unfinished.items():
            tried += 1
            deadline = monotonic() + scheduler.MAX_SECONDS_ON_LOOP
            try:
                responses[request] = finish()
                request.model_name = model.name
                request.model_version = model.version
            except PricetreeError:
                pass  # `respond` will raise it again.
            if monotonic() > deadline:  # The rest may be as slow.
                break
        self._scheduler.note_time_on_loop(route.path, model, thread_time() - started, tried)

    def _parse_quick(
        self, route: ScoringRoute, model: LoadedModel, requests: list[RequestWithBody]
    ) -> list[Call[Any, Any]]:
        """Of those that can be parsed and need no thread."""
        calls = []
        for request, content in requests:
            if self._scheduler.threads_for_size(len(content)):
                continue
            try:
                call = self._parse(route, model, request, content)
            except PricetreeError:
                continue
            if not self._scheduler.threads_for_work(route.path, model, route.work(call)):
                calls.append(call)
        return calls
