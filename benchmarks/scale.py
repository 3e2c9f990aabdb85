"""Time and memory of each feature, on small and large inputs.

    python benchmarks/scale.py LISTINGS [PART...]

PART is any of: commands, algorithms, predict, train, markets, workers. LISTINGS is a detailed Inside Airbnb file.
Larger inputs are its rows again, as other hosts' listings, with their positions and prices shaken.
"""

import csv
import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import httpx
import psutil

from common import PRICETREE, SHORT, best_time, price_of, pricetree, print_table, read_rows, scratch_registry
from load import free_port, serving
from pricetree_models.fit.algorithms.specs import ALGORITHMS
from pricetree_models.schema.listing import LISTING
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_service.pages.report import render_report
from serving import listings_of


def grown(file, path, count, names=None, markets=0):
    rows, draw = [row for row in read_rows(file) if price_of(row)], random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, names or [*filter(LISTING.find, rows[0]), "market"], extrasaction="ignore")
        writer.writeheader()
        for number, row in enumerate(islice(cycle(rows), count)):
            position = {name: round(float(row[name]) + draw.gauss(0, 0.002), 6) for name in SHORT[:2]}
            own = {
                "id": number,
                "host_id": f"{row['host_id']}-{number // len(rows)}",
                "market": f"m{number % (markets or 1)}",
            }
            writer.writerow(row | position | own | {"price": round(price_of(row) * draw.lognormvariate(0, 0.1))})
    return path


def cost(*command):
    """Seconds, and the peak of resident memory over all its processes, in MB."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(min(0.2, (time.perf_counter() - started) / 100))
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, peak / 2**20


def commands(file, scratch):
    pricetree("train", file, "--name", "city")
    runs = {
        f"import {names}": [sys.executable, "-c", f"import {names}"]
        for names in ("typer", "typer, sqlalchemy, pydantic_settings")
    }
    texts = ("--help", "list", "show city", "rules city", f"report city -o {scratch}/a.html")
    runs |= {text.partition(" city")[0]: [*PRICETREE, *text.split()] for text in texts}
    runs |= {"evaluate": [*PRICETREE, "evaluate", "city", file], "splits": [*PRICETREE, "splits", file]}
    times = [[name, f"{min(cost(*command)[0] for _ in range(3)):.2f}"] for name, command in runs.items()]
    print_table(["Command", "Seconds"], [*times, ["leaderboard", f"{cost(*PRICETREE, 'leaderboard', file)[0]:.0f}"]])


def algorithms(file, scratch):
    listings = listings_of(file)[1][:1000]

    def measure(name):
        seconds = cost(*PRICETREE, "train", file, "--name", name, "--algorithm", name)[0]
        pricetree("export", name, scratch / "version")
        model = ServedModel(unpack(archive := (scratch / "version").read_bytes()))
        return [
            name,
            f"{seconds:.0f}",
            f"{len(archive) / 2**20:.1f}",
            f"{1e3 * best_time(lambda: ServedModel(unpack(archive)).predict(listings[0])):.0f}",
            f"{1e4 * best_time(lambda: list(map(model.predict, listings[:100]))):.0f}",
            f"{1e3 * best_time(lambda: model.predict_many(listings)):.0f}",
            f"{1e2 * best_time(lambda: list(map(model.explain, listings[:10]))):.2f}",
            f"{1e3 * best_time(lambda: render_report(model, name, 1)):.0f}",
        ]

    header = [
        "Algorithm",
        "Train, s",
        "Archive, MB",
        "Load, ms",
        "One listing, µs",
        "In a batch, µs",
        "Explain, ms",
        "Report, ms",
    ]
    print_table(header, list(map(measure, ALGORITHMS)))


def predict(file, scratch):
    pricetree("train", file, "--name", "city")
    lines = []
    for count, names in ((100_000, ["id", *SHORT]), (1_000_000, ["id", *SHORT]), (10_000, None), (100_000, None)):
        seconds, megabytes = cost(
            *PRICETREE, "predict", "city", grown(file, scratch / "in.csv", count, names), "-o", scratch / "out.csv"
        )
        lines.append(
            [
                f"{count:,} {'short' if names else 'full'}",
                f"{seconds:.1f}",
                f"{count / seconds:,.0f}",
                f"{megabytes:.0f}",
            ]
        )
    print_table(["Listings priced from a file", "Seconds", "Rows a second", "Peak MB"], lines)


def train(file, scratch):
    lines = []
    for count in (5_000, 50_000, 500_000):
        seconds, megabytes = cost(*PRICETREE, "train", grown(file, scratch / "in.csv", count), "--name", "city")
        lines.append([f"{count:,}", f"{seconds:.0f}", f"{megabytes:,.0f}"])
    print_table(["Full listings trained on", "Seconds", "Peak MB"], lines)


def markets(file, scratch):
    """Four markets are trained. The other 96 are their archives under other names, each loaded on its own."""
    from pricetree_service.refs import Ref
    from pricetree_service.registry import Registry

    seconds = cost(
        *PRICETREE, "train", grown(file, scratch / "in.csv", 20_000, markets=4), "--name", "w", "--per", "market"
    )[0]
    versions, listing = Registry(os.environ["PRICETREE_DATABASE_URL"]).versions, listings_of(file)[1][0]
    for number in range(4, 100):
        archive = versions.fetch(Ref(f"w-m{number % 4}", 1)).archive
        versions.add(f"w-m{number}", unpack(archive).card, archive, "benchmark")
    port = free_port()
    with serving(
        [*PRICETREE, "serve", "--port", str(port)], port, scratch, "/v1/models/w-m0/predict", listing
    ) as server:
        ready = server.megabytes()
        for number in range(100):
            httpx.post(f"{server.url}/v1/models/w-m{number}/explain", json=listing, trust_env=False).raise_for_status()
        print_table(
            [
                "Training 4 markets of 5,000, s",
                "Start-up with 100, s",
                "Memory when ready, MB",
                "After explaining with each, MB",
            ],
            [[f"{seconds:.0f}", f"{server.ready_seconds:.1f}", f"{ready:.0f}", f"{server.megabytes():.0f}"]],
        )


def workers(file, scratch):
    """Both cores serve, so wrk takes its share from one of them."""
    pricetree("train", file, "--name", "city")
    listings, lines = listings_of(file)[1], []
    for count in ("1", "2"):
        port, path = free_port(), "/v1/models/city/predict"
        with serving(
            [*PRICETREE, "serve", "--port", str(port), "--workers", count],
            port,
            scratch,
            path,
            listings[0],
            cores="0,1",
        ) as server:
            time.sleep(3)  # For the second worker.
            rate = sorted(server.load(path, listings, 4, connections=64)[0] for _ in range(3))[1]
            lines.append([count, f"{rate:,.0f}", f"{server.megabytes():.0f}"])
    print_table(["Workers", "Requests a second", "Memory, MB"], lines)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, algorithms, predict, train, markets, workers)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for part in sys.argv[2:] or parts:
        with scratch_registry() as folder:
            parts[part](Path(sys.argv[1]).resolve(), folder)
