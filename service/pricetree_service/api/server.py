"""Starts uvicorn, but only where that is safe."""

import json
import os
import shlex
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote

import uvicorn

from pricetree_models.errors import BadOption
from pricetree_service.api.auth import is_loopback
from pricetree_service.api.corking import CorkedProtocol
from pricetree_service.refs import LIVE, Ref
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings


def run(
    registry: Registry,
    host: str,
    port: int,
    workers: int,
    allow_anonymous: bool,
    announce: Callable[[str], None],
    featured: str | None = None,
) -> None:
    """Once it listens, `announce` gets a curl line for the `featured` model, or else for the newest."""
    if allow_anonymous:
        os.environ["PRICETREE_ALLOW_ANONYMOUS"] = "true"  # Workers are new processes.
    keyed = bool(registry.keys.all())
    if not (is_loopback(host) or keyed or load_settings().allow_anonymous):
        raise BadOption(
            f"Serving on {host} would open the models to the network. Create a key first with "
            "`pricetree keys create NAME`, or add --allow-anonymous."
        )
    _require_free(host, port)
    local = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}.get(host, host)
    welcome = _welcome(registry, f"http://{f'[{local}]' if ':' in local else local}:{port}", keyed, featured)
    registry.database.close()
    threading.Thread(target=_when_listening, args=(local, port, partial(announce, welcome)), daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="pricetree-metrics-") as shared:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "pricetree_service.api.app:from_environment",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=None,
            access_log=False,
            proxy_headers=False,  # A forwarded address must not pass for loopback.
            server_header=False,
            http=CorkedProtocol,
            ws="none",
            timeout_keep_alive=75,  # Longer than a load balancer's, which then never writes to a closed connection.
            timeout_graceful_shutdown=30,
        )


def _require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise BadOption(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from error


def _welcome(registry: Registry, url: str, keyed: bool, featured: str | None) -> str:
    live = [one for one in registry.versions.summaries() if LIVE in one.aliases]
    where = f"Serving at {url}/ with the API's docs at {url}/docs"
    if not live:
        return f"{where}\nNo model is live yet. One that you train is served at once."
    name = max(live, key=lambda one: (one.model == featured, one.created_at)).model
    card = registry.versions.details(Ref(name, LIVE))
    short = {
        field.name: card.example[field.name]
        for field in card.fields.fields
        if field.short and field.name in card.example
    }
    key = ' -H "Authorization: Bearer $PRICETREE_KEY"' * keyed
    body = shlex.quote(json.dumps(short or card.example))
    curl = f"curl -s {url}/v1/models/{quote(name)}/predict{key} -H 'Content-Type: application/json' -d {body}"
    return f"{where}\nTry:\n  {curl}"


def _when_listening(host: str, port: int, then: Callable[[], None]) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return then()
        time.sleep(0.05)
