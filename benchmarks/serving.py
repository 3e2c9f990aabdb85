"""Pricetree beside MLServer, MLflow and BentoML: one core each, 16 connections, taking turns.

    python benchmarks/serving.py LISTINGS [--rounds 5] [--seconds 4] [--alone]

Needs Linux, two cores and wrk. LISTINGS is a detailed Inside Airbnb file.
"""

import argparse
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import peers
from common import PRICETREE, SHORT, pricetree, print_table, scratch_registry, take_turns
from load import free_port, serving
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.schema.listing import LISTING

BATCH = "predict/batch, 1,000 short listings"
_EMPTY = """
from fastapi import FastAPI
app = FastAPI()

@app.post("/")
async def nothing() -> dict[str, int]:
    return {}
"""


def listings_of(file):
    """Full and short requests. Without their ids and moved a little, they are new listings to the model."""
    with open_reader(str(file), LISTING, ReadOptions(), with_target=False) as reader:
        records = [record for chunk in reader.chunks() for record in chunk.records]
    full = [
        {k: v for k, v in record.items() if k not in ("id", "host_id")} | {"latitude": record["latitude"] + 1e-4}
        for record in records
    ]
    return full, [{name: listing[name] for name in SHORT if name in listing} for listing in full]


def our_loads(full, short):
    changes = [{"bedrooms": 3}, {"add_amenities": ["Pool"]}]
    return {
        "predict, short": ("predict", short),
        "predict, full listing": ("predict", full),
        "explain, short": ("explain", short),
        "explain, full listing": ("explain", full),
        "decision-path": ("decision-path", short),
        "decision-path, 10 of the model's trees": ("decision-path?source=model", short),
        "comparables": ("comparables", short),
        "what-if, full listing, 2 changes": (
            "what-if",
            [{"listing": one, "changes": changes} for one in full if one.get("amenities")],
        ),
        BATCH: (
            "predict/batch",
            [{"listings": short[start : start + 1000]} for start in range(0, len(short) - 1000, 100)],
        ),
    }


def main(file, rounds, seconds, alone):
    with scratch_registry() as scratch, ExitStack() as stack:
        pricetree("train", file, "--name", "city", "--currency", "USD")
        key, (full, short) = pricetree("keys", "create", "benchmark").strip(), listings_of(file)
        servers, loads = {}, {}

        def start(name, prepare, **options):
            (folder := scratch / f"server-{len(servers)}").mkdir()
            ports = [free_port() for _ in range(3)]
            command, path, bodies = prepare(folder, ports)
            servers[name] = stack.enter_context(serving(command, ports[0], folder, path, bodies[0], **options))
            return partial(servers[name].load, path, bodies, seconds)

        start(
            "Pricetree",
            lambda _, ports: ([*PRICETREE, "serve", "--port", str(ports[0])], "/v1/models/city/predict", short),
            key=key,
        )
        for name, (route, bodies) in our_loads(full, short).items():
            loads[name] = partial(servers["Pricetree"].load, f"/v1/models/city/{route}", bodies, seconds)

        def empty(folder, ports):
            (folder / "empty.py").write_text(_EMPTY)
            return (
                [sys.executable, "-m", "uvicorn", "empty:app", "--no-access-log", "--port", str(ports[0])],
                "/",
                short,
            )

        loads["An empty FastAPI route"] = start("An empty FastAPI route", empty)
        rows = [] if alone else peers.reference_model(file, scratch).tolist()
        for name, (peer, batching) in ({} if alone else peers.SERVERS).items():

            def prepare(folder, ports, peer=peer, batching=batching):
                command, path, body = peer(folder, ports, batching)
                return command, path, list(map(body, rows))

            loads[name] = start(name, prepare, environment=peers.QUIET)
        idle = {name: server.megabytes() for name, server in servers.items()}
        results = take_turns(loads, rounds)
        best = max((results[name][0] for name in peers.SERVERS if name in results), default=float("nan"))
        print_table(
            ["Route or server", "Requests a second", "Times the fastest peer", "p99, ms", "Failed"],
            [
                [name, f"{rate:,.0f}", f"{rate / best:.2f}", f"{p99:.1f}", int(failed)]
                for name, (rate, p99, failed) in results.items()
            ],
        )
        ratio = 1000 * results[BATCH][0] / results["predict, short"][0]
        print(f"A batch prices {ratio:.1f} times the rows a second of the single route.\n")
        print_table(
            ["Server", "Start-up to first answer, s", "Memory when ready, MB", "After the load, MB"],
            [
                [name, f"{one.ready_seconds:.1f}", f"{idle[name]:.0f}", f"{one.megabytes():.0f}"]
                for name, one in servers.items()
            ],
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=lambda name: Path(name).resolve())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--alone", action="store_true", help="without the peers")
    main(**vars(parser.parse_args()))
