"""Runs the scoring routes: reads the body, takes the version, chooses a thread, and calls the route.

They bypass FastAPI's middleware, router, dependencies and response models. That cuts the server's CPU time for a short
`predict` to a third: the demo model, wrk with 16 connections on loopback, the median of nine turns.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import lru_cache, partial
from itertools import islice
from time import monotonic, thread_time
from typing import Any, NamedTuple

from anyio import to_thread
from starlette.types import Receive

from pricetree_models.errors import PricetreeError
from pricetree_service.api import scheduler
from pricetree_service.api.bodies import RawResponse, Reservation, read_body
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.request_state import RequestState
from pricetree_service.api.routes.schemas import StrictModel
from pricetree_service.api.routes.scoring_base import Call, ScoringRoute
from pricetree_service.api.service import Service

_CACHED_PATHS = 1024
_MAX_CACHED_PATH_LENGTH = 300  # No name and alias make so long a path.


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

    def find_target(self, request: RequestState) -> Target | None:
        """None if it is no scoring request. Notes the route in the request's state."""
        if request.method != "POST":
            return None
        match = self._cached_match if len(request.path) <= _MAX_CACHED_PATH_LENGTH else self._match
        target = match(request.path)
        if target:
            request.route = target.route.path
        return target

    async def respond(self, target: Target, request: RequestState, receive: Receive) -> RawResponse:
        """The body's slots are free again on return, as sending waits for as long as the client does not read."""
        route = target.route
        with closing(Reservation(self._service.body_slots)) as reservation:
            content = await read_body(request, receive, route.max_body_bytes, reservation)
            model = await self._service.get_model(target.ref, request)
            parse = partial(self._parse, route, model, route.parse_query(request.query), request, content)

            threads = self._scheduler.threads_for_size(len(content))
            if not threads:
                started = thread_time()
                call = parse()
                threads = self._scheduler.threads_for_work(route.path, model, route.work(call))
                if not threads:
                    try:
                        return route.answer(call)
                    finally:
                        self._scheduler.note_time_on_loop(route.path, model, thread_time() - started)
                del call  # It waits for its thread unparsed, which is smaller.
            return await to_thread.run_sync(lambda: route.answer(parse()), limiter=threads)

    def respond_at_once(
        self, target: Target, query: bytes, bodies: dict[RequestState, bytes]
    ) -> Iterator[tuple[RequestState, RawResponse]]:
        """What `respond` would give to requests that arrived together, with the same target and query.

        Those are left out that fail, or would wait for a version or a thread.
        """
        route = target.route
        model = self._service.model_cache.get(target.ref)
        if not (model and route.is_often_quick):
            return
        with suppress(Exception):  # A bad query, or a crash. `respond` will meet it again, and have it reported.
            params = route.parse_query(query)
            remaining = iter(bodies.items())
            while group := list(islice(remaining, scheduler.MAX_WORK_ON_LOOP)):
                yield from self._answer_together(route, model, params, group)

    def _answer_together(
        self, route: ScoringRoute, model: LoadedModel, params: StrictModel, group: list[tuple[RequestState, bytes]]
    ) -> Iterator[tuple[RequestState, RawResponse]]:
        started = thread_time()
        calls = []
        for request, content in group:
            if not self._scheduler.threads_for_size(len(content)):
                try:
                    call = self._parse(route, model, params, request, content)
                except PricetreeError:
                    continue
                if not self._scheduler.threads_for_work(route.path, model, route.work(call)):
                    request.model_name = model.name
                    request.model_version = model.version
                    calls.append(call)
        if not calls:
            return

        unfinished: dict[RequestState, Callable[[], RawResponse]] = route.prepare(calls)
        tried = len(calls) - len(unfinished)
        for request, finish in unfinished.items():
            tried += 1
            deadline = monotonic() + scheduler.MAX_SECONDS_ON_LOOP
            try:  # noqa: SIM105  # `suppress` would add a hundredth to a short request's time.
                yield request, finish()
            except PricetreeError:
                pass
            if monotonic() > deadline:  # The rest may be as slow.
                break
        self._scheduler.note_time_on_loop(route.path, model, thread_time() - started, tried)

    def _parse(
        self, route: ScoringRoute, model: LoadedModel, params: StrictModel, request: RequestState, content: bytes
    ) -> Call[Any, Any]:
        return Call(model, route.parse_body(content, request.headers), params, request, self._service)

    def _match(self, path: str) -> Target | None:
        for route in self._routes:
            if match := route.path_pattern.match(path):
                return Target(route, ":".join(match.groups()))  # A ref, or a name and a version.
        return None
