"""What every request passes through: its id, the check of its key, its metrics and its line in the log."""

import itertools
import re
import secrets
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from time import perf_counter

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pricetree_models.errors import PricetreeError
from pricetree_service.api.auth import Headers, is_open
from pricetree_service.api.bodies import WholeRequest, json_headers
from pricetree_service.api.direct_route import DirectRoute
from pricetree_service.api.problems import own_path, problem_response
from pricetree_service.api.service import Service
from pricetree_service.errors import Unauthorized, Unavailable
from pricetree_service.pages import web

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")  # A caller's id is kept only if it is safe to log and to send back.
_ID_HEADER = b"x-request-id"
_CACHED_PATHS = 1024
_MAX_PATH_LENGTH = 300  # Bounds the cache's keys. No name and alias make so long a path.
_NO_ROUTE = (None, "")


class RequestMiddleware:
    """Hands a scoring request straight to its `DirectRoute`, and any other to the app.

    It leaves the key's name in `scope["key"]`. The routes leave `scope["route"]` and `scope["model"]` for it to record.
    """

    def __init__(self, app: ASGIApp, direct_routes: list[DirectRoute], service: Service) -> None:
        self._app = app
        self._direct_routes = direct_routes
        self._service = service
        self._root_path = service.settings.root_path
        self._logs_requests = service.settings.access_log
        self._id_prefix = secrets.token_hex(6).encode()  # Keeps the ids of different workers apart.
        self._id_counter = itertools.count(1)
        self._cached_match = lru_cache(_CACHED_PATHS)(self._match_direct_route)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        started = perf_counter()
        headers = dict(scope["headers"])
        request_id = self._assign_id(scope, headers)
        response_started = False

        def send_and_record(message: Message) -> Awaitable[None]:
            nonlocal response_started
            if not response_started:
                response_started = True
                message["headers"].append((_ID_HEADER, request_id))
                self._record(scope, message["status"], perf_counter() - started, request_id)
            return send(message)

        try:
            path, route, ref = self._find_route(scope)
            if route or not is_open(scope["method"], path):
                try:
                    scope["key"] = self._service.auth.authorize(scope, headers)
                except Unauthorized:
                    scope["key"] = await self._authorize_with_fresh_keys(scope, headers)

            if route:
                await route.respond(self._service, ref, scope, receive, send_and_record)
            else:
                await self._app(scope, receive, send_and_record)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, PricetreeError):
                self._service.log.exception("crash", error, request_id=request_id.decode())
            if not response_started:
                response = problem_response(error, own_path(scope))
                if isinstance(error, Unauthorized) and web.is_browser_opening_report(scope):
                    response = web.locked_report()
                await response(scope, receive, send_and_record)

    def answer_at_once(self, requests: list[WholeRequest]) -> None:
        """Answers those scoring requests that succeed without waiting. `EagerProtocol` calls this.

        Nothing is recorded of the others: they are to come through `__call__`, which has the errors.
        """
        started = perf_counter()
        alike: defaultdict[tuple[int, str, bytes], list[WholeRequest]] = defaultdict(list)
        for request in requests:
            scope = request.scope
            _, route, ref = self._find_route(scope)
            if route and route.answers_at_once:
                headers = dict(scope["headers"])
                self._assign_id(scope, headers)
                try:
                    scope["key"] = self._service.auth.authorize(scope, headers)
                except Exception:
                    continue
                alike[id(route), ref, scope["query_string"]].append(request)

        for (_, ref, query), group in alike.items():
            with suppress(Exception):  # A bad query, or a crash. `__call__` will meet it again, and report it.
                group[0].scope["route"].answer_at_once(self._service, ref, query, group)

        seconds = perf_counter() - started
        for request in requests:
            if request.content is not None:
                request_id = request.scope["request_id"]
                request.headers = [*json_headers(request.content), (_ID_HEADER, request_id)]
                self._record(request.scope, 200, seconds, request_id)

    def _assign_id(self, scope: Scope, headers: Headers) -> bytes:
        request_id = headers.get(_ID_HEADER)
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = b"%s-%x" % (self._id_prefix, next(self._id_counter))
        scope["request_id"] = request_id
        return request_id

    def _find_route(self, scope: Scope) -> tuple[str, DirectRoute | None, str]:
        """The path within the service and, for a scoring request, its route and the model's ref."""
        root_path = self._root_path or scope.get("root_path")
        path = _put_under_root(scope, root_path) if root_path else scope["path"]
        route, ref = self._cached_match(path[:_MAX_PATH_LENGTH]) if scope["method"] == "POST" else _NO_ROUTE
        scope["route"] = route
        return path, route, ref

    def _match_direct_route(self, path: str) -> tuple[DirectRoute | None, str]:
        """The route, and the model's ref in the path."""
        for route in self._direct_routes:
            if match := route.path_regex.fullmatch(path):
                return route, ":".join(match.groups())  # A ref, or a name and a version.
        return _NO_ROUTE

    async def _authorize_with_fresh_keys(self, scope: Scope, headers: Headers) -> str | None:
        """A key that was refused may have been created since the last poll."""
        auth = self._service.auth
        if b"authorization" in headers and auth.may_be_stale and self._service.database_health.is_up:
            with suppress(Unavailable):
                await run_in_threadpool(auth.refresh)
        return auth.authorize(scope, headers)

    def _record(self, scope: Scope, status: int, seconds: float, request_id: bytes) -> None:
        service = self._service
        model = scope.pop("model", None)  # An idle connection keeps its last scope, and must not keep a version.
        route = getattr(scope.get("route"), "path", "other")  # The template, never the path that a caller chose.
        service.metrics.record_request(model.name if model else "", route, status, seconds)

        is_server_error = status >= 500
        if self._logs_requests or is_server_error:
            line = {
                "time": datetime.now(UTC),
                "level": "error" if is_server_error else "info",
                "event": "request",
                "request_id": request_id.decode(),
                "method": scope["method"],
                "route": route,
                "model": model.name if model else None,
                "version": model.version if model else None,
                "key": scope.get("key"),
                "status": status,
                "microseconds": int(seconds * 1e6),
            }
            service.log.enqueue(line)


def _put_under_root(scope: Scope, root_path: str) -> str:
    """Returns the path within the service, whether or not a proxy has stripped the prefix.

    The scope is left as ASGI defines it, with the prefix, so that the router finds the very path that was checked.
    """
    path: str = scope["path"]
    if path == root_path or path.startswith(f"{root_path}/"):
        path = path.removeprefix(root_path) or "/"
    scope["root_path"] = root_path
    scope["path"] = root_path + path
    return path
