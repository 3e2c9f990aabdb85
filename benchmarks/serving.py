"""Pricetree beside MLServer, MLflow and BentoML: one core each, 16 connections, taking turns.

    python benchmarks/serving.py LISTINGS [--rounds 5] [--seconds 4] [--peers NAME...]

Needs Linux, two cores and wrk. LISTINGS is a detailed Inside Airbnb file.
"""

import argparse
import math
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import peers
from harness import pricetree, print_table, scratch_registry, take_turns
from listing_files import requests_from, write_nights
from pricetree_models.sample_calendar import FIRST_NIGHT, NIGHTS
from pricetree_models.schema.stay import WEEK_NIGHTS
from pricetree_service.api.inference.inputs import example_tensors
from tensors import binary_tensors
from wrk_load import free_port, serve_command, serving

BATCH_SIZE = 1000
BATCH_STRIDE = 100  # Batches overlap, so that a small file still gives several.
WARM_UP_SECONDS = 1
ASKING_PRICE = 200
RULES = {
    "adjustments": [{"from": FIRST_NIGHT.isoformat(), "to": FIRST_NIGHT.isoformat(), "factor": 1.2}],
    "as_of": FIRST_NIGHT.isoformat(),
    "last_minute": [{"within_days": 3, "discount": 0.1}],
    "min_price": 80,
    "round_to": 5,
    "weekly_discount": 0.1,
    "stay_fee": 60,
}
BATCH = f"predict/batch, {BATCH_SIZE:,} short listings"
BINARY_BATCH = f"/v2 with binary tensors, {BATCH_SIZE:,} short listings"
ONE_TENSOR = "/v2, one short listing in JSON"
PEER_BATCH = f"MLServer, a JSON tensor of {BATCH_SIZE:,} rows"
EMPTY_ROUTE = "An empty FastAPI route"
_EMPTY_APP = """
from fastapi import FastAPI
app = FastAPI()

@app.post("/")
async def nothing() -> dict[str, int]:
    return {}
"""


def batches_of(rows):
    return [rows[start : start + BATCH_SIZE] for start in range(0, len(rows) - BATCH_SIZE, BATCH_STRIDE)]


def pricetree_loads(requests):
    """Each load's route and bodies, by its title."""
    full, short = requests
    changes = [{"bedrooms": 3}, {"add_amenities": ["Pool"]}]
    what_ifs = [{"listing": listing, "changes": changes} for listing in full if listing.get("amenities")]
    return {
        "predict, short": ("predict", short),
        "predict, full listing": ("predict", full),
        "explain, short": ("explain", short),
        "explain, full listing": ("explain", full),
        "review, short": ("review", [{"listing": listing, "price": ASKING_PRICE} for listing in short]),
        "decision-path": ("decision-path", short),
        "decision-path, 10 of the model's trees": ("decision-path?source=model", short),
        "comparables": ("comparables", short),
        "what-if, full listing, 2 changes": ("what-if", what_ifs),
        BATCH: ("predict/batch", [{"listings": batch} for batch in batches_of(short)]),
    }


class Contest:
    """Starts the servers, which run until `stack` closes, and gathers the loads to put on them."""

    def __init__(self, scratch, stack, seconds):
        self._scratch = scratch
        self._stack = stack
        self._seconds = seconds
        self.servers = {}
        self.megabytes_when_ready = {}
        self.loads = {}

    def add_pricetree(self, file, requests):
        pricetree("train", file, "--name", "city", "--currency", "USD")
        key = pricetree("keys", "create", "benchmark").strip()
        port = free_port()
        path = "/v1/models/city/predict"
        server = self._start(
            "Pricetree", serve_command(port), port, self._new_folder(), path, requests.short[0], key=key
        )
        for title, (route, bodies) in pricetree_loads(requests).items():
            self._add_load(title, server, f"/v1/models/city/{route}", bodies)
        self._add_load(ONE_TENSOR, server, "/v2/models/city/infer", list(map(example_tensors, requests.short)))
        body, headers = binary_tensors(requests.short[:BATCH_SIZE])
        self._add_load(BINARY_BATCH, server, "/v2/models/city/infer", [body], headers)

        # A second model, trained only now, so that the start-up and the memory when ready are those of one.
        nights = write_nights(file, self._scratch / "calendar.csv.gz")
        pricetree("train", file, "--name", "dated", "--currency", "USD", "--calendar", nights)
        stays = [{"listing": listing, "start": FIRST_NIGHT.isoformat(), "nights": NIGHTS} for listing in requests.short]
        self._add_load(f"calendar, {NIGHTS} nights", server, "/v1/models/dated/calendar", stays)
        weeks = [stay | {"nights": WEEK_NIGHTS, "rules": RULES} for stay in stays]
        self._add_load("calendar, a week with six rules", server, "/v1/models/dated/calendar", weeks)

    def add_empty_route(self, bodies):
        folder = self._new_folder()
        (folder / "empty.py").write_text(_EMPTY_APP)
        port = free_port()
        command = [sys.executable, "-m", "uvicorn", "empty:app", "--no-access-log", "--port", str(port)]
        server = self._start(EMPTY_ROUTE, command, port, folder, "/", bodies[0])
        self._add_load(EMPTY_ROUTE, server, "/", bodies)

    def add_peers(self, file, names):
        rows = peers.reference_model(file, self._scratch).tolist()
        for name in names:
            folder = self._new_folder()
            port = free_port()
            peer = peers.SERVERS[name](folder, port)
            bodies = [peer.body_for(row) for row in rows]
            server = self._start(name, peer.command, port, folder, peer.path, bodies[0], environment=peers.ENVIRONMENT)
            self._add_load(name, server, peer.path, bodies)
            if name == "MLServer":  # Its batching would only add work to such a request.
                self._add_load(PEER_BATCH, server, peer.path, list(map(peers.json_tensor, batches_of(rows))))

    def _new_folder(self):
        return Path(tempfile.mkdtemp(prefix="server-", dir=self._scratch))

    def _start(self, name, *arguments, **options):
        self.servers[name] = self._stack.enter_context(serving(*arguments, **options))
        self.megabytes_when_ready[name] = self.servers[name].megabytes()
        return self.servers[name]

    def _add_load(self, title, server, path, bodies, headers=None):
        def load(**options):
            # A server that sat idle while the others had their turns is slow at first.
            server.load(path, bodies, WARM_UP_SECONDS, headers=headers)
            return server.load(path, bodies, self._seconds, headers=headers, **options)

        self.loads[title] = load


def print_results(busy, alone):
    """Batches are held against MLServer's batch, and single requests against the fastest peer's."""
    batches = {name: busy.pop(name) for name in (BATCH, BINARY_BATCH, PEER_BATCH) if name in busy}
    print_rates("Route or server", busy, alone, peers.SERVERS)
    print_rates("Batch", batches, alone, [PEER_BATCH])


def print_rates(heading, busy, alone, peer_names):
    peer_rates = [result.requests_per_second for name, result in busy.items() if name in peer_names]
    fastest_peer = max(peer_rates, default=math.nan)
    rows = [
        {
            heading: name,
            "Requests a second": f"{result.requests_per_second:,.0f}",
            "Times the fastest peer": f"{result.requests_per_second / fastest_peer:.2f}",
            "p99, ms": f"{result.p99_milliseconds:.1f}",
            "One connection, ms": f"{alone[name].median_milliseconds:.2f}",
            "Failed": result.failed + alone[name].failed,
        }
        for name, result in busy.items()
    ]
    print_table(rows)


def print_footprints(servers, megabytes_when_ready):
    rows = [
        {
            "Server": name,
            "Start-up to first answer, s": f"{server.ready_seconds:.1f}",
            "Memory when ready, MB": f"{megabytes_when_ready[name]:.0f}",
            "After the load, MB": f"{server.megabytes():.0f}",
        }
        for name, server in servers.items()
    ]
    print_table(rows)


def main(file, rounds, seconds, peer_names):
    requests = requests_from(file)
    with scratch_registry() as scratch, ExitStack() as stack:
        contest = Contest(scratch, stack, seconds)
        contest.add_pricetree(file, requests)
        contest.add_empty_route(requests.short)
        contest.add_peers(file, peer_names)
        busy = take_turns(contest.loads, rounds)
        alone = {title: load(connections=1) for title, load in contest.loads.items()}
        print_results(busy, alone)
        print_footprints(contest.servers, contest.megabytes_when_ready)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=lambda name: Path(name).resolve())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--peers", dest="peer_names", nargs="*", choices=peers.SERVERS, default=list(peers.SERVERS))
    main(**vars(parser.parse_args()))
