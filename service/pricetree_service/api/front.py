"""What every request passes through: its id, its key, its metrics and its line in the log."""

import itertools
import re
import secrets
from collections.abc import Awaitable
from contextlib import suppress
from time import perf_counter

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pricetree_models.errors import PricetreeError
from pricetree_service.api.problems import problem_response
from pricetree_service.api.service import Service
from pricetree_service.errors import Unauthorized, Unavailable

GUARDED = ("/v1", "/metrics")
_READS = frozenset({"GET", "HEAD", "POST", "OPTIONS"})  # A POST only asks.
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}").fullmatch


class Front:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._prefix, self._count = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, headers, service, status = perf_counter(), dict(scope["headers"]), self._service, 0
        request_id = headers.get(b"x-request-id")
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
            if scope["path"].startswith(GUARDED):
                writes = scope["method"] not in _READS
                try:
                    scope["key"] = service.guard.admit(scope, headers, writes)
                except Unauthorized:
                    if b"authorization" in headers and service.guard.may_be_stale:  # It may be brand new.
                        with suppress(Unavailable):
                            await run_in_threadpool(service.guard.refresh)
                    scope["key"] = service.guard.admit(scope, headers, writes)
            await self._app(scope, receive, sending)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, PricetreeError):
                service.log.crash("crash", error, request_id=request_id.decode())
            if not status:
                await problem_response(error)(scope, receive, sending)
        return None

    def _record(self, scope: Scope, status: int, seconds: float, request_id: bytes) -> None:
        service, loaded = self._service, scope.get("loaded")
        route, model = getattr(scope.get("route"), "path", "other"), loaded.name if loaded else ""
        service.metrics.request(model, route, status, seconds)
        if service.settings.access_log or status >= 500:
            service.log.write(
                "error" if status >= 500 else "info",
                "request",
                request_id=request_id.decode(),
                method=scope["method"],
                route=route,
                model=model or None,
                version=loaded and loaded.version,
                key=scope.get("key"),
                status=status,
                microseconds=int(seconds * 1e6),
            )
