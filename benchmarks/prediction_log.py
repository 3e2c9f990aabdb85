"""The server's CPU time for a request, without the prediction log and with it. Everything stays on loopback."""

import argparse
import re
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from time import sleep

import httpx
import psutil

from harness import pricetree, print_table, scratch_registry, take_turns
from listing_files import requests_from
from tensors import binary_tensors
from wrk_load import free_port, serve_command, serving

BATCH_SIZE = 1000
_SETTLING_SECONDS = 0.5  # For the last requests to be answered, and the logs to be written.
_ANSWERED = re.compile(r'^pricetree_requests_total{model="city".*status="200"} (.*)', re.MULTILINE)
_INFER = "/v2/models/city/infer"
_MODEL = "/v1/models/city"


def loads(requests):
    """Each load's path, bodies and headers, by its title."""
    batch = requests.short[:BATCH_SIZE]
    one_row, one_row_headers = binary_tensors(batch[:1])
    many_rows, many_rows_headers = binary_tensors(batch)
    return {
        "`predict`, short": (f"{_MODEL}/predict", requests.short, {}),
        "`predict`, full listing": (f"{_MODEL}/predict", requests.full, {}),
        f"`predict/batch`, {BATCH_SIZE:,} short listings": (f"{_MODEL}/predict/batch", [{"listings": batch}], {}),
        "`/v2` in binary, one short listing": (_INFER, [one_row], one_row_headers),
        f"`/v2` in binary, {BATCH_SIZE:,} short listings": (_INFER, [many_rows], many_rows_headers),
    }


def cpu_microseconds(server, path, bodies, headers, seconds):
    """For each request, over all the server's threads, the kernel's share included."""

    def cpu_seconds():
        times = psutil.Process(server.process.pid).cpu_times()
        return times.user + times.system

    def answered():
        metrics = httpx.get(f"{server.url}/metrics", headers={"Authorization": server.authorization}, trust_env=False)
        assert "pricetree_dropped_predictions_total 0.0" in metrics.text
        return sum(map(float, _ANSWERED.findall(metrics.text)))

    answered_before = answered()
    cpu_before = cpu_seconds()
    assert not server.load(path, bodies, seconds, headers=headers).failed
    sleep(_SETTLING_SECONDS)
    cpu = cpu_seconds() - cpu_before
    return cpu / (answered() - answered_before) * 1e6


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
        for title, load in loads(requests).items():
            turns = {name: partial(cpu_microseconds, server, *load, seconds) for name, server in servers.items()}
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
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=1)
    main(**vars(parser.parse_args()))
