"""Starts uvicorn, but only where that is safe."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn

from pricetree_models.errors import BadOption
from pricetree_service.api.auth import is_loopback
from pricetree_service.api.connections import Connection
from pricetree_service.api.logs import process_log
from pricetree_service.api.shared_metrics import shared_folder
from pricetree_service.api.supervisor import Supervisor
from pricetree_service.api.welcome import welcome_message
from pricetree_service.prediction_log.folder import require_writable
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings

_SHUTDOWN_SECONDS = 30  # For the requests in flight.
_APP_FACTORY = "pricetree_service.api.app:from_environment"
UVICORN_OPTIONS: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "proxy_headers": False,  # A forwarded address must not pass for loopback.
    "server_header": False,
    "http": Connection,
    "ws": "none",
    "timeout_graceful_shutdown": _SHUTDOWN_SECONDS,
}
_CONNECT_RETRY_SECONDS = 0.05
_LOOPBACK_FOR_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


def run(
    registry: Registry,
    host: str,
    port: int,
    *,
    announce: Callable[[str], None],
    workers: int = 1,
    allow_anonymous: bool = False,
    featured_model: str | None = None,
) -> None:
    """Serves until stopped. Once the server listens, `announce` gets the welcome message."""
    if allow_anonymous:
        os.environ["PRICETREE_ALLOW_ANONYMOUS"] = "true"  # Workers are new processes, and read the environment.
    has_keys = bool(registry.keys.all())
    if not (is_loopback(host) or has_keys or load_settings().allow_anonymous):
        raise BadOption(
            f"Serving on {host} would open the models to the network. Create a key first with "
            "`pricetree keys create NAME`, or add --allow-anonymous."
        )
    _require_free_port(host, port)
    if folder := load_settings().prediction_log:
        require_writable(folder)

    local_host = _LOOPBACK_FOR_WILDCARD.get(host, host)
    message = welcome_message(registry, _base_url(local_host, port), has_keys, featured_model)
    registry.database.close()  # Each worker opens its own.

    def announce_when_listening() -> None:
        _wait_until_listening(local_host, port)
        announce(message)

    threading.Thread(target=announce_when_listening, daemon=True).start()
    _run_uvicorn(host, port, workers)


def _run_uvicorn(host: str, port: int, workers: int) -> None:
    options: dict[str, Any] = UVICORN_OPTIONS | {"factory": True, "host": host, "port": port, "workers": workers}
    if workers == 1:
        uvicorn.run(_APP_FACTORY, **options)
        return
    with shared_folder():
        Supervisor(uvicorn.Config(_APP_FACTORY, **options), process_log()).run()


def _is_ipv6(host: str) -> bool:
    return ":" in host


def _base_url(host: str, port: int) -> str:
    if _is_ipv6(host):
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"


def _require_free_port(host: str, port: int) -> None:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        message = f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        raise BadOption(message) from error


def _wait_until_listening(host: str, port: int) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return
        time.sleep(_CONNECT_RETRY_SECONDS)
