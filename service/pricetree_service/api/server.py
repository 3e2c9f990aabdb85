"""`pricetree serve`: checks that it is safe to start, starts the workers, and says where they listen."""

import json
import os
import shlex
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from starlette.types import ASGIApp

from pricetree_models.errors import BadOption, Command, Option, PricetreeError
from pricetree_models.garbage import collect_rarely
from pricetree_models.worker_start import end_with_parent
from pricetree_service.api import transport
from pricetree_service.api.app import from_environment
from pricetree_service.api.auth import is_loopback
from pricetree_service.api.observability import metric_files
from pricetree_service.api.observability.logs import Log, process_log
from pricetree_service.api.spec import short_example
from pricetree_service.prediction_log.folder import require_writable
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings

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
            f"Serving on {host} would open the models to the network. Create a key first with ",
            Command("keys create NAME"),
            ", or add ",
            Option("allow_anonymous"),
            ".",
        )
    _require_free_port(host, port)
    if folder := load_settings().prediction_log:
        require_writable(folder)

    local_host = _LOOPBACK_FOR_WILDCARD.get(host, host)
    message = _welcome_message(registry, _base_url(local_host, port), has_keys, featured_model)
    registry.database.close()  # Each worker opens its own.

    def announce_when_listening() -> None:
        _wait_until_listening(local_host, port)
        announce(message)

    threading.Thread(target=announce_when_listening, daemon=True).start()
    if workers == 1:
        transport.serve(start_worker, host, port)
        return
    with metric_files.shared_folder():
        transport.serve_in_workers(start_worker, host, port, workers, partial(_clean_up_after_worker, process_log()))


def start_worker() -> ASGIApp:
    """Sets up this process as a worker, and builds its app.

    One that cannot start ends here, and is tried again. Failing in the lifespan would stop the sound ones too.
    """
    end_with_parent()
    log = process_log()
    collect_rarely()
    try:
        return from_environment(log)
    except Exception as error:
        message = str(error) if isinstance(error, PricetreeError) else None
        log.exception("start_failed", error, message=message)
        log.flush()
        sys.exit(1)


def _clean_up_after_worker(log: Log, pid: int, exit_code: int | None) -> None:
    log.write("error", "worker_died", pid=pid, exit_code=exit_code)
    metric_files.shrink_files(pid)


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
        cause = f"Cannot listen on {host}:{port} ({error.strerror})."
        raise BadOption(f"{cause} Choose another ", Option("port"), " or ", Option("host"), ".") from error


def _wait_until_listening(host: str, port: int) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return
        time.sleep(_CONNECT_RETRY_SECONDS)


def _welcome_message(registry: Registry, base_url: str, needs_key: bool, featured_model: str | None) -> str:
    """The request is for `featured_model` if that is live, and otherwise for the newest live version."""
    address = f"Serving at {base_url}/ with the API's docs at {base_url}/docs"
    live = [summary for summary in registry.versions.summaries() if LIVE in summary.aliases]
    if not live:
        return f"{address}\nNo model is live yet. One that you train is served at once."

    chosen = max(live, key=lambda summary: (summary.model == featured_model, summary.created_at))
    card = registry.versions.details(Ref(chosen.model, LIVE))
    curl = ["curl", "-s", f"{base_url}/v1/models/{quote(chosen.model)}/predict"]
    if needs_key:
        curl += ["-H", '"Authorization: Bearer $PRICETREE_KEY"']
    curl += ["-H", "'Content-Type: application/json'"]
    curl += ["-d", shlex.quote(json.dumps(short_example(card)))]
    return f"{address}\nTry:\n  {' '.join(curl)}"
