"""What the benchmarks share: the split by host, running commands, timing and tables."""

import csv
import gzip
import hashlib
import os
import subprocess
import sys
import tempfile
import timeit
from contextlib import contextmanager
from pathlib import Path

csv.field_size_limit(2**27)

PRICETREE = [sys.executable, "-m", "pricetree_service"]
SHORT = ("latitude", "longitude", "room_type", "accommodates", "bedrooms", "bathrooms")


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def price_of(row):
    return float(row["price"].strip().lstrip("$").replace(",", "") or 0)


def split_by_host(rows):
    """About 70/30, by a hash of the host (or of the row number). Only rows without a positive price are left out."""
    sides = [], []
    for number, row in enumerate(rows):
        digest = hashlib.sha256(row.get("host_id", str(number)).encode()).digest()
        if price_of(row) > 0:
            sides[int.from_bytes(digest[:4]) % 10 < 3].append(row)
    return sides


def print_table(header, rows):
    for line in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, line))} |")
    print(flush=True)


def take_turns(contenders, rounds):
    """Each contender's median result. They take turns, because a machine's speed drifts."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(run())
    return {name: sorted(values)[len(values) // 2] for name, values in results.items()}


def pricetree(*arguments, **options):
    """Runs a command, and returns what it printed."""
    return subprocess.run(
        [*PRICETREE, *map(str, arguments)], check=True, capture_output=True, text=True, **options
    ).stdout


@contextmanager
def scratch_registry():
    """A folder to work in, with a registry of its own."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PRICETREE_DATABASE_URL"] = f"sqlite:///{folder}/registry.db"
        yield Path(folder)


def best_time(work, repeats=5):
    """In seconds, after a first call that warms it."""
    work()
    return min(timeit.repeat(work, number=1, repeat=repeats))
