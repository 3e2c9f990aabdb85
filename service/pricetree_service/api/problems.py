"""Every error, as an RFC 9457 problem document. This is the one place that picks status codes."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from itertools import islice
from typing import Any, NotRequired

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from typing_extensions import TypedDict

from pricetree_models.errors import BadArchive, BadListing, BadOption, Fault, NoCalendar, PricetreeError, Private, shown
from pricetree_models.score.answers import answer
from pricetree_service.errors import (
    Busy,
    Conflict,
    Forbidden,
    HeadTooLarge,
    NoMetrics,
    NotFound,
    NotReady,
    TooLarge,
    TooSlow,
    Unauthorized,
    Unavailable,
)

MEDIA_TYPE = "application/problem+json"
_STATUS: dict[type[Exception], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    Private: 404,
    NoCalendar: 404,
    NotFound: 404,
    TooSlow: 408,
    Conflict: 409,
    TooLarge: 413,
    BadListing: 422,
    BadOption: 422,
    HeadTooLarge: 431,
    BadArchive: 503,
    Busy: 503,
    NoMetrics: 503,
    NotReady: 503,
}
_DESCRIPTIONS = {
    401: "A key is needed, or this one is unknown.",
    403: "The key may only read.",
    404: "No such model, version or alias, or no comparables or dated prices. The detail says what to do.",
    408: "The body took too long to arrive.",
    409: "The version will not load, so the alias was not moved.",
    413: "The body is past a limit.",
    422: "A bad listing, body or parameter. `errors` names each field and its value.",
    503: "The version is not loaded, and cannot be loaded now; or too many large requests are waiting.",
}
_CLOSE = {"Connection": "close"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: _CLOSE, 431: _CLOSE, 503: {"Retry-After": "2"}}
# A caller chooses how many names are wrong and how long they are, but not how large the answer is.
_MAX_FAULTS = 20
_MAX_FIELD_LENGTH = 80


@answer
class Problem(TypedDict):
    type: str
    """Always `about:blank`: the status says what kind of problem it is."""
    title: str
    """The status in words."""
    status: int
    """The same as the answer's HTTP status."""
    detail: str
    """What is wrong, and the way out."""
    errors: NotRequired[list[Fault]]
    """For a bad listing, body or parameter: each fault."""


@answer
class InferenceError(TypedDict):
    error: str
    """What is wrong, and the way out."""


def problem(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        # FastAPI starts each location with "query" or "path".
        error = from_validation_errors(error.errors(), skip_levels=1)
    status, detail = _status_and_detail(error)
    document: Problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    if isinstance(error, BadListing):
        document["errors"] = list(error.faults)
    return document


def _status_and_detail(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, f"{error.detail}. The routes and their methods are listed at /docs."
    if isinstance(error, Unavailable):  # Its own text names the database, which is for the log only.
        return 503, "The registry is unavailable. Loaded models still answer; try this again shortly."
    if isinstance(error, PricetreeError):
        return _STATUS.get(type(error), 422), str(error)
    return 500, "The service failed. Its log has the cause, under this answer's X-Request-ID."


def problem_response(error: Exception, path: str) -> Response:
    """Under `/v2`, an error has the form that the Open Inference Protocol prescribes."""
    document = problem(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(document["status"])
    if path == "/v2" or path.startswith("/v2/"):
        return Response(orjson.dumps({"error": document["detail"]}), document["status"], headers, "application/json")
    return Response(orjson.dumps(document), document["status"], headers, MEDIA_TYPE)


def from_validation_errors(errors: Iterable[Mapping[str, Any]], skip_levels: int = 0) -> BadListing:
    """The service's error for pydantic's errors about a body or a query."""
    faults = [_fault(error, skip_levels) for error in islice(errors, _MAX_FAULTS)]
    return BadListing(*faults)


def _fault(error: Mapping[str, Any], skip_levels: int) -> Fault:
    location = ".".join(map(str, error["loc"][skip_levels:]))
    field = location[:_MAX_FIELD_LENGTH] or "body"
    if error["type"] == "missing":
        return Fault(field, "missing", f"{field} is required. See the example at /docs.")
    if error["type"] == "extra_forbidden":
        message = f"{shown(field)} is not known here. See the parameters and the example at /docs."
        return Fault.about(field, "unknown_field", message, error["input"])
    message = f"{field}: {error['msg']}; got {shown(error['input'])}."
    return Fault.about(field, "invalid_value", message, error["input"])


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses` in the spec: these errors, and those that any route can give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    all_statuses = sorted({401, 503, *statuses})
    return {status: {"description": _DESCRIPTIONS[status], "content": content} for status in all_statuses}


def documented_for_v2(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route of the Open Inference Protocol."""
    descriptions = _DESCRIPTIONS | {422: "A bad body, tensor or parameter."}
    return {status: {"description": descriptions[status], "model": InferenceError} for status in statuses}
