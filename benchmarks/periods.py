"""Bringing a model up to date: an old file and a few fresh rows, against either alone, on the fresh file's other hosts.

python benchmarks/periods.py OLD FRESH [OLD FRESH]...
"""

import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from harness import print_table
from listing_files import price_of, read_records, read_rows, split_by_host, write_rows
from pricetree_models.fit.job import train
from pricetree_models.fit.train_options import Options
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.served import ServedModel
from single_answers import log_error, prices

FRESH_ROWS = 200
SAMPLES = 2


def measure(old_path, fresh_path, folder):
    """No file has the test hosts. Each figure is a mean over samples of the fresh rows."""
    fresh_rows, test_rows = split_by_host(read_rows(fresh_path))
    old = write_rows(folder / "old.csv", split_by_host(read_rows(old_path))[0])
    listings = read_records(write_rows(folder / "test.csv", test_rows))
    actual = np.array([price_of(row) for row in test_rows])
    found = defaultdict(list)

    def score(name, files):
        model = ServedModel(train(read_dataset(files, DatasetSpec(), ReadOptions()), "benchmark", Options()))
        estimates, low, high = (prices(model, listings, key) for key in ("estimate", "low", "high"))
        covered = np.mean((low <= actual) & (actual <= high))
        found[name].append([log_error(estimates, actual), np.nanmedian(estimates / actual) - 1, covered])

    score("old", [old])
    for sample in range(SAMPLES):
        fresh = write_rows(folder / "fresh.csv", random.Random(sample).sample(fresh_rows, FRESH_ROWS))
        score("fresh", [fresh])
        score("both", [old, fresh])
    means = {name: np.mean(figures, axis=0) for name, figures in found.items()}
    row = {"Old, fresh": ", ".join(path.name.partition(".")[0] for path in (old_path, fresh_path))}
    row |= {f"Error, {name}": f"{error:.4f}" for name, (error, _, _) in means.items()}
    row |= {f"Bias, {name}": f"{bias:+.1%}" for name, (_, bias, _) in means.items()}
    return row | {"Covered, both": f"{means['both'][2]:.1%}"}


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[1:]))
    if not paths or len(paths) % 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        print_table([measure(old, fresh, Path(scratch)) for old, fresh in zip(paths[::2], paths[1::2], strict=True)])
