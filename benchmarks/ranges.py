"""How often the 80% range holds an unseen host's price, by how high the estimate is in its city. Cities are pooled.

python benchmarks/ranges.py FOLDER [CITY...]
"""

import sys
from pathlib import Path

import numpy as np

from accuracy import predict
from harness import pricetree, print_table, scratch_registry
from listing_files import city_files, price_of, read_rows, split_by_host, write_rows

TOP_SHARES = (1, 0.1, 0.02, 0.01)


def measure(path):
    """(2, test rows): the share of the city's estimates that are as high, and whether the range holds the price."""
    train, test = split_by_host(read_rows(path))
    with scratch_registry() as folder:
        pricetree("train", write_rows(folder / "train.csv", train), "--name", "city")
        answers = predict("city", test, folder)
    share_as_high = 1 - np.sort(answers.estimate).searchsorted(answers.estimate) / len(test)
    return np.array([share_as_high, answers.covers(np.array([price_of(row) for row in test]))])


def main(folder, city_names):
    shares, covered = np.hstack([measure(path) for path in city_files(folder, city_names).values()])
    tops = {f"{top:.0%}": covered[shares <= top] for top in TOP_SHARES}
    print_table(
        [{"Highest": top, "Rows": f"{len(own):,}", "Covered": f"{own.mean():.1%}"} for top, own in tops.items()]
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
