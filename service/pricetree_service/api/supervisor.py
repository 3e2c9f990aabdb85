"""Uvicorn's supervisor of several workers, which here logs each death, and never restarts workers in a tight loop.

It subclasses uvicorn's internals, so pyproject.toml bounds uvicorn's version.
"""

import time

from uvicorn import Config
from uvicorn.supervisors import Multiprocess

from pricetree_service.api.logs import Log
from pricetree_service.api.shared_metrics import shrink_files

RESTART_SECONDS = 5  # The least time between restarts. Each takes a core from the sound workers for a second or two.


class Supervisor(Multiprocess):
    def __init__(self, config: Config, log: Log) -> None:
        super().__init__(config, sockets=[config.bind_socket()])
        self._log = log
        self._next_restart = 0.0

    def keep_subprocess_alive(self) -> None:
        if time.monotonic() < self._next_restart:
            return
        before = list(self.processes)
        super().keep_subprocess_alive()
        for worker in before:
            if worker.pid and worker not in self.processes:
                self._log.write("error", "worker_died", pid=worker.pid, exit_code=worker.exitcode)
                shrink_files(worker.pid)
                self._next_restart = time.monotonic() + RESTART_SECONDS
