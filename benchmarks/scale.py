"""Time and memory of each feature, on small and large inputs.

    python benchmarks/scale.py LISTINGS [PART...]

PART is any of: commands, algorithms, predict, first, train, calendar, markets, workers.
LISTINGS is a detailed Inside Airbnb file.
Larger inputs are its rows again, as other hosts' listings, with their positions and prices shaken.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import psutil

from harness import MEGABYTE, PRICETREE, best_time, open_registry, pricetree, print_table, scratch_registry
from listing_files import SHORT_FIELDS, requests_from, write_larger_file, write_nights
from pricetree_models.fit.algorithms.specs import ALGORITHMS
from pricetree_models.sample_calendar import FIRST_NIGHT, NIGHTS
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_service.pages.report import render_report
from pricetree_service.refs import Ref
from wrk_load import free_port, serve_command, serving

REPEATS = 3
TRAINED_MARKETS = 4
ROWS_PER_MARKET = 5_000
SERVED_MARKETS = 100


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Resident, over all its processes."""


def cost(*command):
    started = time.perf_counter()
    peak_bytes = 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            processes = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in processes))
        elapsed = time.perf_counter() - started
        time.sleep(min(0.2, elapsed / 100))  # Adds at most 1% to the time.
    if process.returncode:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - started, peak_bytes / MEGABYTE)


def commands(file, scratch):
    pricetree("train", file, "--name", "city")
    # The bare imports are the floor under every command.
    imports = ("import typer", "import typer, sqlalchemy, pydantic_settings")
    runs = {statement: [sys.executable, "-c", statement] for statement in imports}
    arguments_by_command = {
        "--help": [],
        "list": [],
        "show": ["city"],
        "rules": ["city"],
        "report": ["city", "-o", scratch / "report.html"],
        "evaluate": ["city", file],
        "splits": [file],
    }
    runs |= {name: [*PRICETREE, name, *arguments] for name, arguments in arguments_by_command.items()}

    rows = []
    for name, command in runs.items():
        seconds = min(cost(*command).seconds for _ in range(REPEATS))
        rows.append({"Command": name, "Seconds": f"{seconds:.2f}"})
    seconds = cost(*PRICETREE, "leaderboard", file).seconds
    rows.append({"Command": "leaderboard", "Seconds": f"{seconds:.0f}"})
    print_table(rows)


def algorithms(file, scratch):
    listings = requests_from(file).short[:1000]
    print_table([measure_algorithm(name, file, listings) for name in ALGORITHMS])


def measure_algorithm(name, file, listings):
    training = cost(*PRICETREE, "train", file, "--name", name, "--algorithm", name)
    archive = open_registry().versions.fetch(Ref(name, 1)).archive
    model = ServedModel(unpack(archive))

    load_seconds = best_time(lambda: ServedModel(unpack(archive)).predict(listings[0]))
    single_seconds = seconds_per_call(model.predict, listings[:100])
    batched_seconds = best_time(lambda: model.price(listings).answers()) / len(listings)
    explain_seconds = seconds_per_call(lambda listing: model.explain(model.price_one(listing)), listings[:10])
    report_seconds = best_time(partial(render_report, model, name, 1))
    return {
        "Algorithm": name,
        "Train, s": f"{training.seconds:.0f}",
        "Archive, MB": f"{len(archive) / MEGABYTE:.1f}",
        "Load, ms": f"{1e3 * load_seconds:.0f}",
        "One listing, µs": f"{1e6 * single_seconds:.0f}",
        "In a batch, µs": f"{1e6 * batched_seconds:.0f}",
        "Explain, ms": f"{1e3 * explain_seconds:.2f}",
        "Report, ms": f"{1e3 * report_seconds:.0f}",
    }


def seconds_per_call(function, listings):
    return best_time(lambda: list(map(function, listings))) / len(listings)


def predict(file, scratch):
    """With `--per`, every market is a copy of the one version."""
    pricetree("train", file, "--name", "city")
    copy_versions(["city"], [f"city-m{number}" for number in range(TRAINED_MARKETS)])
    commands = {
        "`predict`, s": ["predict"],
        "With `--per`, s": ["predict", "--per", "market"],
        "`review`, s": ["review"],
    }
    rows = []
    for count, kind in ((100_000, "short"), (1_000_000, "short"), (10_000, "full"), (100_000, "full")):
        columns = ["id", *SHORT_FIELDS, "price", "market"] if kind == "short" else None
        listings = write_larger_file(file, scratch / "in.csv", count, columns, TRAINED_MARKETS)
        arguments = ["city", listings, "-o", scratch / "out.csv"]
        costs = {title: cost(*PRICETREE, *command, *arguments) for title, command in commands.items()}
        row = {"Listings in a file": f"{count:,} {kind}"}
        row |= {title: f"{one.seconds:.1f}" for title, one in costs.items()}
        rows.append(row | {"Highest peak, MB": f"{max(one.peak_megabytes for one in costs.values()):.0f}"})
    print_table(rows)


def copy_versions(models, new_names):
    """The models' archives in turn, under other names."""
    versions = open_registry().versions
    archives = [versions.fetch(Ref(model, 1)).archive for model in models]
    for name, archive in zip(new_names, cycle(archives)):
        versions.add(name, unpack(archive).card, archive, "benchmark")


def first(file, scratch):
    """A machine's first training, which compiles the kernels, beside its second."""
    listings = write_larger_file(file, scratch / "in.csv", ROWS_PER_MARKET)

    def seconds(kernel_cache):
        return cost("env", f"NUMBA_CACHE_DIR={kernel_cache}", *PRICETREE, "train", listings, "--name", "city").seconds

    rows = []
    for _ in range(REPEATS):
        kernel_cache = tempfile.mkdtemp(dir=scratch)
        rows.append({title: f"{seconds(kernel_cache):.1f}" for title in ("The first training, s", "The second, s")})
    print_table(rows)


def train(file, scratch):
    rows = []
    for count in (5_000, 50_000, 500_000):
        listings = write_larger_file(file, scratch / "in.csv", count)
        training = cost(*PRICETREE, "train", listings, "--name", "city")
        row = {
            "Full listings trained on": f"{count:,}",
            "Seconds": f"{training.seconds:.0f}",
            "Peak MB": f"{training.peak_megabytes:,.0f}",
        }
        rows.append(row)
    print_table(rows)


def calendar(file, scratch):
    """What a year of nights for each listing adds to training, and the time to price them all again."""
    rows = []
    for count in (4_100, 82_200):
        listings = write_larger_file(file, scratch / "in.csv", count)
        nights = write_nights(listings, scratch / "calendar.csv.gz")
        plain = cost(*PRICETREE, "train", listings, "--name", f"plain-{count}")
        dated = cost(*PRICETREE, "train", listings, "--name", f"dated-{count}", "--calendar", nights)
        stay = ["--start", FIRST_NIGHT, "--nights", NIGHTS, "-o", scratch / "out.parquet"]
        pricing = cost(*PRICETREE, "calendar", f"dated-{count}", listings, *stay)
        row = {
            "Rows of the calendar": f"{count * NIGHTS:,}",
            "Training without it, s": f"{plain.seconds:.0f}",
            "With it, s": f"{dated.seconds:.0f}",
            "Peak MB": f"{dated.peak_megabytes:,.0f}",
            "Pricing as many nights, s": f"{pricing.seconds:.1f}",
        }
        rows.append(row)
    print_table(rows)


def markets(file, scratch):
    """A few markets are trained. The others are their archives under other names, each loaded on its own."""
    row_count = TRAINED_MARKETS * ROWS_PER_MARKET
    listings = write_larger_file(file, scratch / "in.csv", row_count, market_count=TRAINED_MARKETS)
    training = cost(*PRICETREE, "train", listings, "--name", "world", "--per", "market")

    names = [f"world-m{number}" for number in range(SERVED_MARKETS)]
    copy_versions(names[:TRAINED_MARKETS], names[TRAINED_MARKETS:])

    listing = requests_from(file).short[0]
    port = free_port()
    with serving(serve_command(port), port, scratch, f"/v1/models/{names[0]}/predict", listing) as server:
        megabytes_when_ready = server.megabytes()
        for name in names:
            httpx.post(f"{server.url}/v1/models/{name}/explain", json=listing, trust_env=False).raise_for_status()
        row = {
            f"Training {TRAINED_MARKETS} markets of {ROWS_PER_MARKET:,}, s": f"{training.seconds:.0f}",
            f"Start-up with {SERVED_MARKETS}, s": f"{server.ready_seconds:.1f}",
            "Memory when ready, MB": f"{megabytes_when_ready:.0f}",
            "After explaining with each, MB": f"{server.megabytes():.0f}",
        }
    print_table([row])


def workers(file, scratch):
    """Both cores serve, so wrk takes its share from one of them."""
    pricetree("train", file, "--name", "city")
    listings = requests_from(file).short
    path = "/v1/models/city/predict"
    rows = []
    for count in (1, 2):
        port = free_port()
        command = [*serve_command(port), "--workers", str(count)]
        with serving(command, port, scratch, path, listings[0], cores="0,1") as server:
            time.sleep(3)  # For the second worker to start.
            results = [server.load(path, listings, seconds=4, connections=64) for _ in range(REPEATS)]
            rate = median(result.requests_per_second for result in results)
            rows.append(
                {"Workers": count, "Requests a second": f"{rate:,.0f}", "Memory, MB": f"{server.megabytes():.0f}"}
            )
    print_table(rows)


PARTS = {part.__name__: part for part in (commands, algorithms, predict, first, train, calendar, markets, workers)}

if __name__ == "__main__":
    chosen_parts = sys.argv[2:] or list(PARTS)
    if len(sys.argv) < 2 or not set(chosen_parts) <= set(PARTS):
        sys.exit(__doc__)
    for part_name in chosen_parts:
        with scratch_registry() as folder:
            PARTS[part_name](Path(sys.argv[1]).resolve(), folder)
