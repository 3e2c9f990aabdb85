"""What every request passes through: CORS, its id, the check of its key, and afterwards its metrics and log line."""

import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from time import perf_counter

from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pricetree_models.errors import PricetreeError
from pricetree_service.api.auth import is_open
from pricetree_service.api.bodies import RawResponse
from pricetree_service.api.dispatch import Dispatcher, RequestWithBody, Target
from pricetree_service.api.problems import problem_response
from pricetree_service.api.request_state import STATE_NAME, RequestState
from pricetree_service.api.service import Service
from pricetree_service.api.transport import WholeRequest
from pricetree_service.errors import Unauthorized, Unavailable
from pricetree_service.pages import web

_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")  # A caller's id is kept only if it is safe to log and to send back.
_MAX_QUICK_BATCH_BYTES = 2_000  # Most larger ones need a thread, and the fast path would parse them in vain.
_ID_HEADER = b"x-request-id"
_EXPOSED_HEADERS = ["Inference-Header-Content-Length", "Retry-After", "WWW-Authenticate", "X-Request-ID"]


class RequestMiddleware:
    """The outermost ASGI app. It hands a scoring request to the dispatcher, and any other to FastAPI."""

    def __init__(self, service: Service, dispatcher: Dispatcher, fastapi: ASGIApp) -> None:
        self._service = service
        self._dispatcher = dispatcher
        self._fastapi = fastapi
        self._root_path = service.settings.root_path
        self._logs_requests = service.settings.access_log
        self._origins = service.settings.cors_origins.replace(",", " ").split()
        self._handle_with_cors: ASGIApp = self._handle
        if self._origins:
            self._handle_with_cors = CORSMiddleware(
                self._handle, self._origins, allow_methods=["*"], allow_headers=["*"], expose_headers=_EXPOSED_HEADERS
            )

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        """For an app that mounts this one, since a mounted app is not told when the server starts and stops."""
        with self._service.running():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._fastapi(scope, receive, send)
            return
        if not self._service.is_running:  # No lifespan has started it in this process, so its keys may be stale.
            await run_in_threadpool(self._service.start)
        await self._handle_with_cors(scope, receive, send)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = perf_counter()
        path, target = self._locate(scope)
        request = self._state_from(scope, path, target)
        fastapi_scope = None if target else self._scope_for_fastapi(scope, request)
        response_started = False

        def send_and_record(message: Message) -> Awaitable[None]:
            nonlocal response_started
            if not response_started:
                response_started = True
                message["headers"].append((_ID_HEADER, request.id.encode()))
                if fastapi_scope:  # Its router has left the route there.
                    request.route = getattr(fastapi_scope["route"], "path", request.route)
                self._record(request, message["status"], perf_counter() - started)
            return send(message)

        try:
            if target or not is_open(request.method, request.path):
                await self._authorize(request)
            if target:
                response = await self._dispatcher.respond(target, request, receive)
                await response.send(send_and_record)
            elif fastapi_scope:
                await self._fastapi(fastapi_scope, receive, send_and_record)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, PricetreeError):
                self._service.log.exception("crash", error, request_id=request.id)
            if not response_started:
                await _error_response(error, request)(scope, receive, send_and_record)

    def answer_at_once(self, requests: list[WholeRequest]) -> list[RawResponse | None]:
        """The transport's fast path: the steps of `_handle`, for the scoring requests that succeed without waiting.

        Nothing is recorded of the others. They come again through `_handle`, which has the errors.
        """
        started = perf_counter()
        states: list[RequestState | None] = []
        alike: dict[tuple[Target, bytes], list[RequestWithBody]] = {}
        for whole in requests:
            request = None
            path, target = self._locate(whole.scope)
            if target and not (target.route.is_batch and len(whole.body) > _MAX_QUICK_BATCH_BYTES):
                request = self._state_from(whole.scope, path, target)
                if self._may_answer_at_once(request):
                    alike.setdefault((target, request.query), []).append((request, whole.body))
            states.append(request)

        responses: dict[RequestState, RawResponse] = {}
        for (target, _query), group in alike.items():
            responses |= self._dispatcher.respond_at_once(target, group)

        seconds = perf_counter() - started
        for request, response in responses.items():
            response.headers.append((_ID_HEADER, request.id.encode()))
            if self._origins:
                response.headers.append((b"vary", b"Origin"))  # As `CORSMiddleware` does.
            self._record(request, response.status, seconds)
        return [responses.get(request) if request else None for request in states]

    def _may_answer_at_once(self, request: RequestState) -> bool:
        if b"content-encoding" in request.headers or (self._origins and b"origin" in request.headers):
            return False
        try:
            request.key_name = self._service.auth.authorize(request)
        except PricetreeError:
            return False
        return True

    async def _authorize(self, request: RequestState) -> None:
        auth = self._service.auth
        try:
            request.key_name = auth.authorize(request)
        except Unauthorized:  # The key may have been created since the last poll.
            if b"authorization" in request.headers and auth.may_be_stale and self._service.database_health.is_up:
                with suppress(Unavailable):
                    await run_in_threadpool(auth.refresh)
            request.key_name = auth.authorize(request)

    def _locate(self, scope: Scope) -> tuple[str, Target | None]:
        """The path within the service, whether or not a proxy has stripped the prefix, and its scoring route."""
        path: str = scope["path"]
        root_path = self._root_path or scope.get("root_path")
        if root_path and (path == root_path or path.startswith(f"{root_path}/")):
            path = path.removeprefix(root_path) or "/"
        return path, self._dispatcher.find_target(scope["method"], path)

    def _state_from(self, scope: Scope, path: str, target: Target | None) -> RequestState:
        # The first of a name wins, since other ASGI servers add a chunked body's trailers to the headers.
        headers = dict(reversed(scope["headers"]))
        own_id = headers.get(_ID_HEADER)
        request_id = own_id.decode() if own_id and _REQUEST_ID.fullmatch(own_id) else self._service.new_request_id()
        client = scope.get("client")  # (address, port)
        client_host = client[0] if client else None
        request = RequestState(request_id, scope["method"], path, scope["query_string"], headers, client_host)
        if target:
            request.route = target.route.path
        return request

    def _scope_for_fastapi(self, scope: Scope, request: RequestState) -> Scope:
        """Its path has the prefix, as ASGI defines it, so that the router finds the very path that was checked."""
        root_path = self._root_path or scope.get("root_path", "")
        state = {**scope.get("state", {}), STATE_NAME: request}
        return {**scope, "root_path": root_path, "path": root_path + request.path, "state": state, "route": None}

    def _record(self, request: RequestState, status: int, seconds: float) -> None:
        self._service.metrics.count_request(request.model_name or "", request.route, status, seconds)
        is_server_error = status >= 500
        if self._logs_requests or is_server_error:
            line = {
                "time": datetime.now(UTC),
                "level": "error" if is_server_error else "info",
                "event": "request",
                "request_id": request.id,
                "method": request.method,
                "route": request.route,
                "model": request.model_name,
                "version": request.model_version,
                "key": request.key_name,
                "status": status,
                "microseconds": int(seconds * 1e6),
            }
            self._service.log.enqueue(line)


def _error_response(error: Exception, request: RequestState) -> Response:
    if isinstance(error, Unauthorized) and web.is_browser_opening_report(request):
        return web.locked_report()
    return problem_response(error, request.path)
