"""Starts a server on one core, and loads it from the other with wrk. Everything stays on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from harness import MEGABYTE, PRICETREE

_START_SECONDS = 120
_STOP_SECONDS = 10
_SHOWN_LOG_CHARACTERS = 3000

# Posts a file's bodies in turn; each follows a line with its length. The arguments are that file, and headers' names
# and values.
_WRK_SCRIPT = """
local requests = {}
local position = 0

function init(args)
  local headers = {["Content-Type"] = "application/json"}
  for index = 2, #args, 2 do
    headers[args[index]] = args[index + 1]
  end
  local file = io.open(args[1], "rb")
  for length in file:lines() do
    requests[#requests + 1] = wrk.format("POST", nil, headers, file:read(tonumber(length)))
  end
end

function request()
  position = position % #requests + 1
  return requests[position]
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print("result", rate, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, failed)
end
"""


class LoadResult(NamedTuple):
    requests_per_second: float
    median_milliseconds: float
    p99_milliseconds: float
    failed: int


class Server:
    def __init__(self, process, port, folder, key):
        self.process = process
        self.url = f"http://127.0.0.1:{port}"
        self.folder = folder
        self.authorization = f"Bearer {key}"
        self.ready_seconds = None  # From its start to its first good answer.

    def megabytes(self):
        """Resident, over all its processes, with shared pages counted once."""
        parent = psutil.Process(self.process.pid)
        processes = [parent, *parent.children(recursive=True)]
        return sum(process.memory_full_info().pss for process in processes) / MEGABYTE

    def load(self, path, bodies, seconds, connections=16, headers=None):
        """A body is sent as JSON, unless it is bytes."""
        (self.folder / "load.lua").write_text(_WRK_SCRIPT)
        encoded = [body if isinstance(body, bytes) else json.dumps(body).encode() for body in bodies]
        (self.folder / "bodies").write_bytes(b"".join(b"%d\n%s" % (len(body), body) for body in encoded))
        command = ["taskset", "-c", "1"]
        command += ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", "load.lua"]
        command += [self.url + path, "--", "bodies", "Authorization", self.authorization]
        for name, value in (headers or {}).items():
            command += [name, str(value)]
        output = subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout
        rate, median, p99, failed = re.search(r"result\t(.*)", output)[1].split()
        return LoadResult(float(rate), float(median), float(p99), int(failed))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def serve_command(port):
    return [*PRICETREE, "serve", "--port", str(port)]


@contextmanager
def serving(command, port, folder, path, body, key="none", environment=None, cores="0"):
    """A server that has given one good answer to `body` at `path`."""
    # A peer's command starts other programs of its own environment by name.
    search_path = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": search_path} | (environment or {})
    with (folder / "log").open("w") as log, httpx.Client(trust_env=False) as client:
        started = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", cores, *command],
            cwd=folder,
            env=variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            server = Server(process, port, folder, key)
            _wait_for_answer(server, client, path, body)
            server.ready_seconds = time.perf_counter() - started
            yield server
        finally:
            _stop(process)


def _wait_for_answer(server, client, path, body):
    deadline = time.perf_counter() + _START_SECONDS
    while server.process.poll() is None and time.perf_counter() < deadline:
        with suppress(httpx.TransportError):
            response = client.post(server.url + path, json=body, headers={"Authorization": server.authorization})
            if response.is_success:
                return
        time.sleep(0.02)
    log = (server.folder / "log").read_text()
    raise RuntimeError(log[-_SHOWN_LOG_CHARACTERS:])


def _stop(process):
    """With its children."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        os.killpg(process.pid, signal.SIGKILL)
