"""What every request passes through: its id, its key, its metrics and its line in the log."""

import itertools
import re
import secrets
from collections.abc import Awaitable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from time import perf_counter

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pricetree_models.errors import PricetreeError
from pricetree_service.api.direct import DirectRoute
from pricetree_service.api.problems import problem_response
from pricetree_service.api.service import Service
from pricetree_service.errors import Unauthorized, Unavailable

GUARDED = ("/v1", "/metrics")
_READS = frozenset({"GET", "HEAD", "POST", "OPTIONS"})  # A POST only asks.
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}").fullmatch


class RequestMiddleware:
    """Hands a scoring request straight to its route: FastAPI's middleware and router cost as much as a price."""

    def __init__(self, app: ASGIApp, routes: list[DirectRoute], service: Service) -> None:
        self._app, self._routes, self._service = app, routes, service
        self._prefix, self._count = secrets.token_hex(6).encode(), itertools.count(1)
        self._match = lru_cache(1024)(self._matching)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers, guard, status = perf_counter(), dict(scope["headers"]), self._service.guard, 0
        path, method, request_id = scope["path"], scope["method"], headers.get(b"x-request-id")
        if not (request_id and _REQUEST_ID(request_id)):
            request_id = b"%s-%x" % (self._prefix, next(self._count))

        def sending(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"].append((b"x-request-id", request_id))
                self._record(scope, status, perf_counter() - started, request_id)
            return send(message)

        try:
            scope["route"], ref = self._match(path[:300]) if method == "POST" else (None, "")
            if path.startswith(GUARDED):
                try:
                    scope["key"] = guard.admit(scope, headers, method not in _READS)
                except Unauthorized:
                    if (
                        b"authorization" in headers and guard.may_be_stale and self._service.database_up
                    ):  # The key may be brand new.
                        with suppress(Unavailable):
                            await run_in_threadpool(guard.refresh)
                    scope["key"] = guard.admit(scope, headers, method not in _READS)
            if route := scope["route"]:
                await route.respond(self._service, ref, scope, receive, sending)
            else:
                await self._app(scope, receive, sending)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, PricetreeError):
                self._service.log.crash("crash", error, request_id=request_id.decode())
            if not status:
                await problem_response(error)(scope, receive, sending)
        return None

    def _matching(self, path: str) -> tuple[DirectRoute | None, str]:
        matches = ((route, match["ref"]) for route in self._routes if (match := route.path_regex.fullmatch(path)))
        return next(matches, (None, ""))

    def _record(self, scope: Scope, status: int, seconds: float, request_id: bytes) -> None:
        service, loaded = self._service, scope.get("loaded")
        route, model = getattr(scope.get("route"), "path", "other"), loaded.name if loaded else ""
        service.metrics.request(model, route, status, seconds)
        if service.settings.access_log or status >= 500:
            service.log.add(
                {
                    "time": datetime.now(UTC),
                    "level": "error" if status >= 500 else "info",
                    "event": "request",
                    "request_id": request_id.decode(),
                    "method": scope["method"],
                    "route": route,
                    "model": model or None,
                    "version": loaded and loaded.version,
                    "key": scope.get("key"),
                    "status": status,
                    "microseconds": int(seconds * 1e6),
                }
            )
