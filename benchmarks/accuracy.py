"""Accuracy of the default model on unseen hosts, for every CSV file in a folder. Every test row is scored.

python benchmarks/accuracy.py FOLDER [CITY...]
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from harness import pricetree, print_table, scratch_registry
from listing_files import SHORT_FIELDS, city_files, price_of, read_rows, select, split_by_host, write_rows
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from single_answers import log_error

# Each city's log error and high/low accuracy, without the activity fields and with them.
AUTOGLUON = json.loads(Path(__file__).with_name("autogluon.json").read_text())


class Predictions(NamedTuple):
    """Each is (rows,)."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_labelled_high: np.ndarray

    def covers(self, prices):
        return (self.low <= prices) & (prices <= self.high)


class Figures(NamedTuple):
    """Of one city, or the mean over cities. An error is the mean absolute error of log price."""

    error: float
    stored_error: float
    autogluon_error: float
    forest_error: float
    activity_error: float
    autogluon_activity_error: float
    short_error: float
    six_field_error: float

    accuracy: float
    autogluon_accuracy: float
    short_bias: float
    full_coverage: float
    short_coverage: float
    training_seconds: float


class City(NamedTuple):
    figures: Figures
    train_rows: int
    # These are (test rows,).
    room_types: np.ndarray
    full_covered: np.ndarray
    short_covered: np.ndarray


def predict(name, rows, folder):
    """A row that is refused stops the benchmark."""
    pricetree("predict", name, write_rows(folder / "in.csv", rows), "--output", folder / "out.csv")
    answers = read_rows(folder / "out.csv")
    return Predictions(
        estimate=np.array([float(answer["estimate"]) for answer in answers]),
        low=np.array([float(answer["low"]) for answer in answers]),
        high=np.array([float(answer["high"]) for answer in answers]),
        is_labelled_high=np.array([answer["category"] == "high" for answer in answers]),
    )


def median_bias(estimates, prices, rows):
    """Each host counts once, by the median over its listings."""
    ratios = defaultdict(list)
    for number, (row, ratio) in enumerate(zip(rows, estimates / prices, strict=True)):
        if not np.isnan(ratio):
            ratios[row.get("host_id", number)].append(ratio)
    return np.median([np.median(own) for own in ratios.values()]) - 1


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
    inputs = np.column_stack(columns)  # (train rows + test rows, columns)
    train_count = len(train)
    forest = RandomForestRegressor(n_jobs=-1, random_state=0)
    forest.fit(inputs[:train_count], both.target[:train_count])
    return forest.predict(inputs[train_count:])


def fill_in_bathrooms(rows):
    """Some files leave `bathrooms` empty, and give only `bathrooms_text`, such as "1.5 baths"."""
    for row in rows:
        count = row.get("bathrooms_text", "").partition(" ")[0]
        if "bathrooms" in row and not row["bathrooms"] and count[:1].isdigit():
            row["bathrooms"] = count


def measure(name, path, folder):
    train, test = split_by_host(read_rows(path))
    train_prices = np.array([price_of(row) for row in train])
    prices = np.array([price_of(row) for row in test])

    train_file = write_rows(folder / "train.csv", train)
    started = time.perf_counter()
    stored = json.loads(pricetree("train", train_file, "--name", "full", "--json"))["evaluation"]
    training_seconds = time.perf_counter() - started

    pricetree("train", train_file, "--name", "activity", "--with-activity")
    with_activity = predict("activity", test, folder)

    fill_in_bathrooms(train + test)
    six_field_file = write_rows(folder / "six.csv", select(train, (*SHORT_FIELDS, "host_id", "price")))
    pricetree("train", six_field_file, "--name", "six")

    short_test = select(test, SHORT_FIELDS)
    full = predict("full", test, folder)
    short = predict("full", short_test, folder)
    six_field = predict("six", short_test, folder)

    autogluon_error, autogluon_accuracy = AUTOGLUON["home_only"].get(name, (np.nan, np.nan))
    autogluon_activity_error, _ = AUTOGLUON["with_activity"].get(name, (np.nan, np.nan))
    is_high = prices > np.median(train_prices)
    figures = Figures(
        error=log_error(full.estimate, prices),
        stored_error=stored["overall"]["price"]["log_error"],
        autogluon_error=autogluon_error,
        forest_error=log_error(textbook_forest(train, test, folder), prices),
        activity_error=log_error(with_activity.estimate, prices),
        autogluon_activity_error=autogluon_activity_error,
        short_error=log_error(short.estimate, prices),
        six_field_error=log_error(six_field.estimate, prices),
        accuracy=(full.is_labelled_high == is_high).mean(),
        autogluon_accuracy=autogluon_accuracy,
        short_bias=median_bias(short.estimate, prices, test),
        full_coverage=full.covers(prices).mean(),
        short_coverage=short.covers(prices).mean(),
        training_seconds=training_seconds,
    )
    room_types = np.array([row["room_type"] for row in test])
    return City(figures, len(train), room_types, full.covers(prices), short.covers(prices))


def mean_figures(cities):
    """Errors get the geometric mean, so that a change of 1% counts the same in every city."""
    means = {}
    for field in Figures._fields:
        values = [getattr(city.figures, field) for city in cities]
        means[field] = np.exp(np.log(values).mean()) if field.endswith("error") else np.mean(values)
    return Figures(**means)


def error_row(name, row_counts, figures):
    def against(peer_error, error=figures.error):
        return f"{peer_error:.4f} ({error / peer_error - 1:+.1%})"

    return {
        "City": name,
        "Train / test": row_counts,
        "Error": f"{figures.error:.4f}",
        "AutoGluon": against(figures.autogluon_error),
        "Textbook forest": against(figures.forest_error),
        "Stored error": f"{figures.stored_error:.4f}",
        "High/low": f"{figures.accuracy:.1%}",
        "AutoGluon's high/low": f"{figures.autogluon_accuracy:.1%}",
        "With activity": f"{figures.activity_error:.4f}",
        "AutoGluon with it": against(figures.autogluon_activity_error, figures.activity_error),
        "Training": f"{figures.training_seconds:.0f} s",
    }


def short_request_row(name, figures):
    return {
        "City": name,
        "Short request": f"{figures.short_error:.4f}",
        "Six-field model": f"{figures.six_field_error:.4f}",
        "Short bias": f"{figures.short_bias:+.1%}",
        "Covered, full": f"{figures.full_coverage:.1%}",
        "Covered, short": f"{figures.short_coverage:.1%}",
    }


def room_type_rows(cities):
    """Coverage over the test rows of all cities together."""
    room_types = np.concatenate([city.room_types for city in cities])
    full_covered = np.concatenate([city.full_covered for city in cities])
    short_covered = np.concatenate([city.short_covered for city in cities])
    rows = []
    for room_type in np.unique(room_types):
        selected = room_types == room_type
        row = {
            "Room type": room_type,
            "Rows": f"{np.count_nonzero(selected):,}",
            "Covered, full": f"{full_covered[selected].mean():.1%}",
            "Covered, short": f"{short_covered[selected].mean():.1%}",
        }
        rows.append(row)
    return rows


def report(cities):
    row_counts = {name: f"{city.train_rows:,} / {len(city.room_types):,}" for name, city in cities.items()}
    all_figures = {name: city.figures for name, city in cities.items()}
    all_figures["Mean"] = mean_figures(cities.values())
    print_table([error_row(name, row_counts.get(name, ""), figures) for name, figures in all_figures.items()])
    print_table([short_request_row(name, figures) for name, figures in all_figures.items()])
    print_table(room_type_rows(cities.values()))


def main(folder, city_names):
    cities = {}
    for name, path in city_files(folder, city_names).items():
        print(f"{name}...", file=sys.stderr)
        with scratch_registry() as scratch:
            cities[name] = measure(name, path, scratch)
    report(cities)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
