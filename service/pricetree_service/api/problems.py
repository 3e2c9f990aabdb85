"""Every error, as an RFC 9457 problem document. This is the one place that picks status codes."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any, NotRequired

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from typing_extensions import TypedDict

from pricetree_models.errors import BadArchive, BadListing, BadOption, Fault, PricetreeError, Private, shown
from pricetree_models.score.answers import answer
from pricetree_service.errors import Conflict, Forbidden, NotFound, TooLarge, TooSlow, Unauthorized, Unavailable

MEDIA_TYPE = "application/problem+json"
_STATUS: dict[type[Exception], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    Private: 404,
    NotFound: 404,
    TooSlow: 408,
    Conflict: 409,
    TooLarge: 413,
    BadListing: 422,
    BadOption: 422,
    BadArchive: 503,
    Unavailable: 503,
}
_MEANING = {
    401: "A key is needed, or this one is unknown.",
    403: "The key may only read.",
    404: "No such model, version or alias, or no comparables. The detail lists what there is.",
    408: "A batch's body took too long to arrive.",
    413: "The body is past a limit.",
    422: "A bad listing, body or parameter. `errors` names each field and its value.",
    503: "The version is not loaded, and cannot be loaded now.",
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


@answer
class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    """What is wrong, and the way out."""
    errors: NotRequired[list[Fault]]


def problem(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        error = invalid(error.errors(), skip=1)
    if isinstance(error, HTTPException):
        status, detail = (error.status_code, f"{error.detail}. The routes and their methods are listed at /docs.")
    elif isinstance(error, Unavailable):  # Its text names the database, which is for the log.
        status, detail = (503, "The registry is unavailable. Loaded models still answer; try this again shortly.")
    elif isinstance(error, PricetreeError):
        status, detail = _STATUS.get(type(error), 422), str(error)
    else:
        status, detail = 500, "The service failed. Its log has the cause, under this answer's X-Request-ID."
    document: Problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    if isinstance(error, BadListing):
        document["errors"] = list(error.faults)
    return document


def problem_response(error: Exception) -> Response:
    document = problem(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(document["status"])
    return Response(orjson.dumps(document), document["status"], headers, MEDIA_TYPE)


def invalid(errors: Iterable[Mapping[str, Any]], skip: int = 0) -> BadListing:
    """From pydantic's errors about a body or a query."""
    faults = []
    for error, _ in zip(errors, range(20), strict=False):
        field = ".".join(map(str, error["loc"][skip:]))[:80] or "body"
        if error["type"] == "missing":
            faults.append(Fault(field, "missing", f"{field} is required. See the example at /docs."))
        elif error["type"] == "extra_forbidden":
            message = f"{shown(field)} is not known here. See the parameters and the example at /docs."
            faults.append(Fault.about(field, "unknown_field", message, error["input"]))
        else:
            message = f"{field}: {error['msg']}; got {shown(error['input'])}."
            faults.append(Fault.about(field, "invalid_value", message, error["input"]))
    return BadListing(*faults)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANING[status], "content": content} for status in sorted({401, 503, *statuses})}
