"""How closely a training listing's price can be guessed from its answers, with and without `--no-comparables`.

python benchmarks/private_prices.py FILE...
"""

import sys
from pathlib import Path

import numpy as np

from harness import print_table
from listing_files import price_of, read_rows
from single_answers import fit, prices, without

EXPONENTS = np.linspace(-10, 10, 201)


def best_guess(model, listings, actual):
    """The error of `A * (B / A) ** k` at the best k, over that of A. A is the estimate with ids, and B without."""
    with_ids = np.log(prices(model, listings))
    without_ids = np.log(prices(model, without(listings, "id", "host_id")))
    guesses = with_ids + EXPONENTS[:, None] * (without_ids - with_ids)
    errors = np.nanmean(np.abs(guesses - np.log(actual)), axis=1)
    return errors.min() / np.nanmean(np.abs(with_ids - np.log(actual)))


def measure(path):
    rows = [row for row in read_rows(path) if price_of(row) > 0]
    actual = np.array([price_of(row) for row in rows])
    public, listings = fit(rows)
    private, _ = fit(rows, comparables=False)
    public_error, private_error = (model.version.card.evaluation.overall.error for model in (public, private))
    return {
        "Market": path.name.partition(".")[0],
        "Listings": f"{len(rows):,}",
        "Best guess, default": f"{best_guess(public, listings, actual):.2f}",
        "Best guess, private": f"{best_guess(private, listings, actual):.2f}",
        "Stored error, private": f"{private_error:.4f} ({private_error / public_error - 1:+.1%})",
    }


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print_table([measure(Path(file)) for file in sys.argv[1:]])
