"""The server's CPU time for a request, without the prediction log and with it. Everything stays on loopback."""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from time import monotonic, sleep

import numpy as np
import psutil
import tritonclient.http as triton

from harness import pricetree, print_table, scratch_registry, take_turns
from listing_files import requests_from
from wrk_load import free_port, serve_command, serving

BATCH_SIZE = 1000
_CONNECTIONS = 4
_WRITING_SECONDS = 0.3  # For the logs' threads to write what is waiting.
_MODEL = "/v1/models/city"


def binary_tensors(listings):
    """A body as Triton's client builds it, and its headers."""
    inputs = []
    for name in dict.fromkeys(name for listing in listings for name in listing):
        values = [listing.get(name) for listing in listings]
        is_text = any(isinstance(value, str) for value in values)
        tensor = triton.InferInput(name, [len(values)], "BYTES" if is_text else "FP64")
        inputs.append(tensor.set_data_from_numpy(np.array(values, object if is_text else float)))
    body, json_length = triton.InferenceServerClient.generate_request_body(inputs)
    return body, {"Inference-Header-Content-Length": json_length}


def loads(requests):
    """Each load's path, and its bodies with their headers, by its title."""
    batch = requests.short[:BATCH_SIZE]

    def as_json(bodies):
        return [(json.dumps(body).encode(), {}) for body in bodies]

    return {
        "`predict`, short": (f"{_MODEL}/predict", as_json(requests.short)),
        "`predict`, full listing": (f"{_MODEL}/predict", as_json(requests.full)),
        f"`predict/batch`, {BATCH_SIZE:,} short listings": (f"{_MODEL}/predict/batch", as_json([{"listings": batch}])),
        f"`/v2`, {BATCH_SIZE:,} short listings in binary": ("/v2/models/city/infer", [binary_tensors(batch)]),
    }


def cpu_microseconds(server, path, bodies, seconds):
    """For each request, over all the server's threads, the kernel's share included."""
    process = psutil.Process(server.process.pid)
    deadline = monotonic() + seconds

    def keep_posting(_):
        sent = 0
        with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
            while monotonic() < deadline:
                body, headers = bodies[sent % len(bodies)]
                connection.request("POST", path, body, headers | {"Authorization": server.authorization})
                response = connection.getresponse()
                content = response.read()
                assert response.status == 200, content
                sent += 1
        return sent

    before = sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        count = sum(pool.map(keep_posting, range(_CONNECTIONS)))
    sleep(_WRITING_SECONDS)
    return (sum(process.cpu_times()[:2]) - before) / count * 1e6


def main(file, rounds, seconds):
    requests = requests_from(file)
    with scratch_registry() as scratch, ExitStack() as stack:
        pricetree("train", file, "--name", "city", "--currency", "USD")
        key = pricetree("keys", "create", "benchmark").strip()
        servers = {}
        for name, log in {"without": "", "with": str(scratch / "predictions")}.items():
            port = free_port()
            folder = Path(tempfile.mkdtemp(dir=scratch))
            environment = {"PRICETREE_PREDICTION_LOG": log}
            server = serving(
                serve_command(port), port, folder, f"{_MODEL}/predict", requests.short[0], key, environment
            )
            servers[name] = stack.enter_context(server)

        rows = []
        for title, (path, bodies) in loads(requests).items():
            turns = {name: partial(cpu_microseconds, server, path, bodies, seconds) for name, server in servers.items()}
            cost = take_turns(turns, rounds)
            rows.append(
                {
                    "Request": title,
                    "µs without": f"{cost['without']:,.0f}",
                    "µs with": f"{cost['with']:,.0f}",
                    "Throughput lost": f"{1 - cost['without'] / cost['with']:.0%}",
                }
            )
        print_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=lambda name: Path(name).resolve())
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2)
    main(**vars(parser.parse_args()))
