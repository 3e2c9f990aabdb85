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

import httpx
import psutil

_SCRIPT = """
local requests, at = {}, 0
function init(args)
  local headers = {["Content-Type"] = "application/json", ["Authorization"] = args[2]}
  for line in io.lines(args[1]) do requests[#requests + 1] = wrk.format("POST", nil, headers, line) end
end
function request() at = at % #requests + 1; return requests[at] end
function done(summary, latency)
  local e = summary.errors
  print("result", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, process, port, folder, key):
        self.process, self.url, self.folder, self.key = process, f"http://127.0.0.1:{port}", folder, f"Bearer {key}"

    def megabytes(self):
        """Resident, over all its processes, with shared pages counted once."""
        parent = psutil.Process(self.process.pid)
        return sum(one.memory_full_info().pss for one in (parent, *parent.children(recursive=True))) / 2**20

    def load(self, path, bodies, seconds, connections=16):
        """Requests a second, the 99th percentile in milliseconds, and how many failed."""
        (self.folder / "load.lua").write_text(_SCRIPT)
        (self.folder / "bodies").write_text("".join(json.dumps(body) + "\n" for body in bodies))
        command = [
            "taskset",
            "-c",
            "1",
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout",
            "10s",
            "-s",
            "load.lua",
        ]
        out = subprocess.run(
            [*command, self.url + path, "--", "bodies", self.key],
            cwd=self.folder,
            check=True,
            capture_output=True,
            text=True,
        )
        return tuple(map(float, re.search(r"result\t(.*)", out.stdout)[1].split()))


@contextmanager
def serving(command, port, folder, path, body, key="none", environment=None, cores="0"):
    """A server that has given one good answer. `ready_seconds` is how long that took."""
    paths = {"PATH": f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"}
    with (
        (folder / "log").open("w") as log,
        httpx.Client(trust_env=False, headers={"Authorization": f"Bearer {key}"}) as client,
    ):
        started = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", cores, *command],
            cwd=folder,
            env=os.environ | paths | (environment or {}),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            server = Server(process, port, folder, key)
            while True:
                with suppress(httpx.TransportError):
                    if client.post(server.url + path, json=body).is_success:
                        break
                if process.poll() is not None or time.perf_counter() - started > 120:
                    raise RuntimeError((folder / "log").read_text()[-3000:])
                time.sleep(0.02)
            server.ready_seconds = time.perf_counter() - started
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                os.killpg(process.pid, signal.SIGKILL)
