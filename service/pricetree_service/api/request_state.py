"""All that the service knows of one request, from its head to its line in the log."""

from dataclasses import dataclass

from starlette.requests import Request

Headers = dict[bytes, bytes]
"""By their names in lower case. Of a repeated one, the first."""

STATE_NAME = "pricetree"


@dataclass(slots=True, eq=False)
class RequestState:
    """The middleware makes it, and records it once the request is answered."""

    id: str
    method: str
    path: str
    """Within the service: without the prefix under which a proxy or another app offers it."""
    query: bytes
    headers: Headers
    client_host: str | None

    # These are filled in on the way.
    key_name: str | None = None
    route: str = "other"
    """The route's template, and never the path that a caller chose, since it becomes a label of the metrics."""
    model_name: str | None = None
    """Not the model itself, which an idle connection would then keep in memory."""
    model_version: int | None = None


def state_of(request: Request) -> RequestState:
    """For a route that FastAPI runs. The middleware passes the state in Starlette's `request.state`."""
    state: RequestState = getattr(request.state, STATE_NAME)
    return state
