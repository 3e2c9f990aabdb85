"""From sockets to ASGI. All that touches uvicorn is here, and the rest of the service knows only the names below.

`serve` and `serve_in_workers` run any ASGI app. One that is also a `FastPathApp` is first offered each small
`WholeRequest`. While a client is silent within a body, the app receives an empty piece each second, so that it can keep
a deadline without a timer for every request.

`workers` starts the processes. Each socket gets a `connection`, which adds deadlines and bounds to the `fast_path`,
and writes through `client_socket`. They subclass uvicorn's internals, so pyproject.toml bounds its version.
"""

from pricetree_service.api.transport.fast_path import FastPathApp, WholeRequest
from pricetree_service.api.transport.workers import serve, serve_in_workers

__all__ = ["FastPathApp", "WholeRequest", "serve", "serve_in_workers"]
