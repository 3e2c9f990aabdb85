"""What the prior gains in small markets: samples of each city's hosts, tested on the city's unseen hosts.

python benchmarks/small_markets.py FOLDER [CITY...]
"""

import random
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from accuracy import median_bias
from harness import print_table
from listing_files import SHORT_FIELDS, city_files, price_of, read_records, read_rows, select, split_by_host, write_rows
from single_answers import fit, log_error, prices

SAMPLES_BY_SIZE = {10: 4, 20: 4, 100: 3, 300: 2, 1_000: 1}
MAX_PER_HOST = 3
MIN_WITHOUT_PRIOR = 100


class Figures(NamedTuple):
    error: float
    error_without_prior: float
    activity_error: float
    stored_error: float
    full_coverage: float
    short_coverage: float
    short_bias: float
    refused_share: float
    """Of the test rows, for lying too far from the sample. They have no error, and count as not covered."""


def sample_hosts(rows, size, seed):
    """Hosts at random, with a few of the listings of each."""
    by_host = defaultdict(list)
    for number, row in enumerate(rows):
        by_host[row.get("host_id", number)].append(row)
    draw = random.Random(seed)
    hosts = draw.sample(list(by_host.values()), len(by_host))
    return [row for own in hosts for row in draw.sample(own, min(len(own), MAX_PER_HOST))][:size]


def coverage(model, listings, actual):
    return np.mean((prices(model, listings, "low") <= actual) & (actual <= prices(model, listings, "high")))


def measure(train_rows, test_rows, listings):
    actual = np.array([price_of(row) for row in test_rows])
    short = select(listings, SHORT_FIELDS)
    model, _ = fit(train_rows)
    error_without_prior = np.nan
    if len(train_rows) >= MIN_WITHOUT_PRIOR:
        without_prior, _ = fit(train_rows, prior="none")
        error_without_prior = log_error(prices(without_prior, listings), actual)
    return Figures(
        error=log_error(prices(model, listings), actual),
        error_without_prior=error_without_prior,
        activity_error=log_error(prices(fit(train_rows, with_activity=True)[0], listings), actual),
        stored_error=model.version.card.evaluation.overall.error,
        full_coverage=coverage(model, listings, actual),
        short_coverage=coverage(model, short, actual),
        short_bias=median_bias(prices(model, short), actual, test_rows),
        refused_share=np.isnan(prices(model, short)).mean(),
    )


def table_row(size, samples):
    means = Figures(*np.mean(samples, axis=0))
    return {
        "Listings": f"{size:,}",
        "Error": f"{means.error:.4f}",
        "With `--prior none`": f"{means.error_without_prior:.4f}",
        "With activity": f"{means.activity_error:.4f}",
        "Stored error": f"{means.stored_error:.4f}",
        "Covered, full": f"{means.full_coverage:.1%}",
        "Covered, short": f"{means.short_coverage:.1%}",
        "Short bias": f"{means.short_bias:+.1%}",
        "Refused": f"{means.refused_share:.3%}",
    }


def main(folder, city_names):
    by_size = defaultdict(list)
    for name, path in city_files(folder, city_names).items():
        print(f"{name}...", file=sys.stderr)
        train_rows, test_rows = split_by_host(read_rows(path))
        with tempfile.TemporaryDirectory() as scratch:
            listings = read_records(write_rows(Path(scratch, "test.csv"), test_rows))
        for size, samples in SAMPLES_BY_SIZE.items():
            for seed in range(samples):
                by_size[size].append(measure(sample_hosts(train_rows, size, seed), test_rows, listings))
    print_table([table_row(size, samples) for size, samples in by_size.items()])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
