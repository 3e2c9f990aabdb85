"""What the benchmarks share: running commands, timing and tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from contextlib import contextmanager
from pathlib import Path

from pricetree_service.registry import Registry

PRICETREE = [sys.executable, "-m", "pricetree_service"]
MEGABYTE = 2**20


def pricetree(*arguments):
    """Runs a command, and returns what it printed."""
    command = [*PRICETREE, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def scratch_registry():
    """A folder to work in, with a registry of its own."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PRICETREE_DATABASE_URL"] = f"sqlite:///{folder}/registry.db"
        yield Path(folder)


def open_registry():
    """The one that `scratch_registry` has set up."""
    return Registry(os.environ["PRICETREE_DATABASE_URL"])


def take_turns(contenders, rounds):
    """Each contender's median result. They take turns, because a machine's speed drifts."""
    results = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(run())
    return {name: statistics.median_high(values) for name, values in results.items()}


def best_time(work, repeats=5):
    """In seconds, after a first call that warms it."""
    work()
    return min(timeit.repeat(work, number=1, repeat=repeats))


def print_table(rows):
    """As Markdown. Each row is a dict from a column's title to its cell."""
    header = list(rows[0])
    lines = [header, ["---"] * len(header)]
    lines += [row.values() for row in rows]
    for cells in lines:
        print(f"| {' | '.join(map(str, cells))} |")
    print(flush=True)
