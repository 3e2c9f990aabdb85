"""Accuracy of the default model on unseen hosts, for every CSV file in a folder. Every test row is scored.

python benchmarks/accuracy.py FOLDER [CITY...]
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from common import SHORT, price_of, pricetree, print_table, read_rows, scratch_registry, split_by_host, write_rows
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset

AUTOGLUON = json.loads(Path(__file__).with_name("autogluon.json").read_text())["cities"]


def predict(name, rows, folder):
    """Estimates, lows, highs and whether the label is high. A row that is refused stops the benchmark."""
    pricetree("predict", name, write_rows(folder / "in.csv", rows), "--output", str(folder / "out.csv"))
    out = read_rows(folder / "out.csv")
    return np.array(
        [[row["estimate"], row["low"], row["high"], int(row["category"] == "high")] for row in out], float
    ).T


def only(rows, names):
    return [{name: row[name] for name in names if name in row} for row in rows]


def textbook_forest(train, test, folder):
    """100 trees on the raw price, numbers and one-hot labels."""
    both = read_dataset([write_rows(folder / "both.csv", train + test)], DatasetSpec(), ReadOptions())
    columns = []
    for field in both.schema.fields:
        values = both.values(field.name)
        if field.kind == "label":
            columns += [values == code for code in np.unique(values[~np.isnan(values)])]
        elif field.kind in ("number", "flag") and not np.isnan(values).all():
            columns.append(np.where(np.isnan(values), np.nanmedian(values), values))
    inputs, count = np.column_stack(columns), len(train)
    return (
        RandomForestRegressor(n_jobs=-1, random_state=0)
        .fit(inputs[:count], both.target[:count])
        .predict(inputs[count:])
    )


def measure(path, folder):
    train, test = split_by_host(read_rows(path))
    prices, seen_prices = (np.array(list(map(price_of, rows))) for rows in (test, train))
    file, started = write_rows(folder / "train.csv", train), time.perf_counter()
    stored = json.loads(pricetree("train", file, "--name", "full", "--json"))
    seconds = time.perf_counter() - started
    # `bathrooms_text` stands in for `bathrooms` in files that leave that empty.
    for row in (*train, *test):
        if not row.get("bathrooms", "1") and (count := row.get("bathrooms_text", "").partition(" ")[0])[:1].isdigit():
            row["bathrooms"] = count
    pricetree("train", write_rows(folder / "six.csv", only(train, (*SHORT, "host_id", "price"))), "--name", "six")
    full, short, six = (
        predict(name, rows, folder)
        for name, rows in (("full", test), ("full", only(test, SHORT)), ("six", only(test, SHORT)))
    )

    def error(estimates, actual=prices):
        return np.abs(np.log(estimates / actual)).mean()

    # A training listing at its own position, and moved to where it is just another listing.
    moved = [row | {"latitude": float(row["latitude"]) + 0.0018} for row in only(train, SHORT)]
    return {
        "rows": f"{len(train):,} / {len(test):,}",
        "error": error(full[0]),
        "accuracy": (full[3] == (prices > np.median(seen_prices))).mean(),
        "stored": stored["evaluation"]["overall"]["price"]["log_error"],
        "forest": error(textbook_forest(train, test, folder)),
        "short": error(short[0]),
        "six": error(six[0]),
        "bias": np.median(short[0] / prices) - 1,
        "inside": np.array([(low <= prices) & (prices <= high) for _, low, high, _ in (full, short)]),
        "rooms": np.array([row["room_type"] for row in test]),
        "seconds": seconds,
        "seen": error(predict("full", only(train, SHORT), folder)[0], seen_prices),
        "moved": error(predict("full", moved, folder)[0], seen_prices),
        "held_out": stored["evaluation"]["short_request"]["price"]["log_error"],
    }


def summarise(found):
    def mean(key, geometric=True):
        values = np.array([city[key] for city in found.values()])
        return np.exp(np.log(values).mean()) if geometric else values.mean(axis=0)

    for name, city in found.items():
        city["peer"], city["peer_accuracy"] = AUTOGLUON.get(name, (np.nan, np.nan))
        city["covered"] = city["inside"].mean(axis=1)
    overall = {
        key: mean(key) for key in ("error", "stored", "forest", "short", "six", "peer", "seen", "moved", "held_out")
    }
    overall |= {key: mean(key, False) for key in ("accuracy", "peer_accuracy", "bias", "covered", "seconds")}
    return found | {"Mean": overall | {"rows": ""}}


def report(found):
    cities = summarise(found).items()
    print_table(
        [
            "City",
            "Train / test",
            "Error",
            "AutoGluon",
            "Textbook forest",
            "Stored error",
            "High/low",
            "AutoGluon",
            "Training",
        ],
        [
            [
                name,
                c["rows"],
                f"{c['error']:.4f}",
                *(f"{c[peer]:.4f} ({c['error'] / c[peer] - 1:+.1%})" for peer in ("peer", "forest")),
                f"{c['stored']:.4f}",
                f"{c['accuracy']:.1%}",
                f"{c['peer_accuracy']:.1%}",
                f"{c['seconds']:.0f} s",
            ]
            for name, c in cities
        ],
    )
    print_table(
        ["City", "Short request", "Six-field model", "Short bias", "Covered, full", "Covered, short"],
        [
            [name, f"{c['short']:.4f}", f"{c['six']:.4f}", f"{c['bias']:+.1%}", *map("{:.1%}".format, c["covered"])]
            for name, c in cities
        ],
    )
    inside, rooms = (np.concatenate([city[key] for city in found.values()], axis=-1) for key in ("inside", "rooms"))
    print_table(
        ["Room type", "Rows", "Covered, full", "Covered, short"],
        [
            [room, f"{(rooms == room).sum():,}", *map("{:.1%}".format, inside[:, rooms == room].mean(axis=1))]
            for room in np.unique(rooms)
        ],
    )
    print_table(
        ["Short requests for training listings", "Recognised", "Moved 200 m", "Held out"],
        [[name, *(f"{c[key]:.4f}" for key in ("seen", "moved", "held_out"))] for name, c in cities],
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    files = {path.name.partition(".")[0]: path for path in sorted(Path(sys.argv[1]).glob("*.csv*"))}
    results = {}
    for city in sys.argv[2:] or files:
        print(f"{city}...", file=sys.stderr)
        with scratch_registry() as scratch:
            results[city] = measure(files[city], scratch)
    report(results)
