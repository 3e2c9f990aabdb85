"""Whether a verdict means something: how the listings that were judged under, fair and over then sold.

python benchmarks/verdicts.py EARLIER LATER [EARLIER LATER]...

Each pair is one market's listings, a year apart. The later file's reviews of the last twelve months stand for bookings.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from harness import pricetree, print_table, scratch_registry
from listing_files import read_rows
from pricetree_models.schema.policy import LISTING_POLICY

VERDICTS = ("under", "fair", "over")


def measure(earlier, later, options):
    """The next year's median reviews by verdict, and their rank correlation with the gap."""
    with scratch_registry() as folder:
        pricetree("train", earlier, "--name", "market", *options)
        pricetree("review", "market", earlier, "--output", folder / "reviews.csv")
        reviews = read_rows(folder / "reviews.csv")
    field, long_stay = LISTING_POLICY.long_stay
    nightly = {row["id"] for row in read_rows(earlier) if float(row[field] or 0) < long_stay}
    sold = {row["id"]: float(row["number_of_reviews_ltm"]) for row in read_rows(later) if row["id"] in nightly}
    judged = [review for review in reviews if review["verdict"] and review["id"] in sold]
    counts = np.array([sold[review["id"]] for review in judged])
    verdicts = np.array([review["verdict"] for review in judged])
    medians = {verdict: np.median(counts[verdicts == verdict]) for verdict in VERDICTS}
    correlation = spearmanr([float(review["gap_share"]) for review in judged], counts).statistic
    return {
        "Listings": len(judged),
        **medians,
        "Over, of fair": medians["over"] / medians["fair"],
        "Correlation": correlation,
    }


def main(files):
    for options in ([], ["--with-activity"]):
        pairs = zip(files[::2], files[1::2], strict=True)
        by_market = {earlier.name.partition(".")[0]: measure(earlier, later, options) for earlier, later in pairs}
        titles = next(iter(by_market.values()))
        by_market["Mean"] = {title: np.mean([found[title] for found in by_market.values()]) for title in titles}
        print(*options or ["By default"])
        print_table(
            [{"Market": name} | {title: f"{found[title]:.4g}" for title in titles} for name, found in by_market.items()]
        )


if __name__ == "__main__":
    if len(sys.argv) < 3 or len(sys.argv) % 2 == 0:
        sys.exit(__doc__)
    main(list(map(Path, sys.argv[1:])))
