"""Runs uvicorn, in this process or in several workers."""

import time
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from pricetree_service.api.transport.connection import Connection

RESTART_SECONDS = 5  # Between restarts. Each takes a core from the sound workers for a second or two.
_SHUTDOWN_SECONDS = 30  # For the requests in flight.
UVICORN_OPTIONS: dict[str, Any] = {
    "log_config": None,
    "access_log": False,
    "proxy_headers": False,  # A forwarded address must not pass for loopback.
    "server_header": False,
    "http": Connection,
    "ws": "none",
    "timeout_graceful_shutdown": _SHUTDOWN_SECONDS,
}

OnWorkerDeath = Callable[[int, int | None], None]
"""Takes the process id and the exit code."""


def serve(make_app: Callable[[], ASGIApp], host: str, port: int) -> None:
    """In this process, until SIGTERM or Ctrl-C."""
    uvicorn.run(make_app, factory=True, host=host, port=port, workers=1, **UVICORN_OPTIONS)


def serve_in_workers(
    make_app: Callable[[], ASGIApp], host: str, port: int, workers: int, on_worker_death: OnWorkerDeath
) -> None:
    """The same in new processes, each of which calls `make_app`. One that dies is replaced."""
    # By name, so that a worker answers the supervisor's health checks before it starts on the slow imports.
    factory_name = f"{make_app.__module__}:{make_app.__name__}"
    config = uvicorn.Config(factory_name, factory=True, host=host, port=port, workers=workers, **UVICORN_OPTIONS)
    _Supervisor(config, on_worker_death).run()


class _Supervisor(Multiprocess):
    """Uvicorn's, but it reports each death, and never restarts workers in a tight loop."""

    def __init__(self, config: uvicorn.Config, on_worker_death: OnWorkerDeath) -> None:
        super().__init__(config, sockets=[config.bind_socket()])
        self._on_worker_death = on_worker_death
        self._next_restart = 0.0

    def keep_subprocess_alive(self) -> None:
        if time.monotonic() < self._next_restart:
            return
        before = list(self.processes)
        super().keep_subprocess_alive()
        for worker in before:
            if worker.pid and worker not in self.processes:
                self._on_worker_death(worker.pid, worker.exitcode)
                self._next_restart = time.monotonic() + RESTART_SECONDS
