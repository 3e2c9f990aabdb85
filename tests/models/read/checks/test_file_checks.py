"""What only a file's rows together show: log prices, calendars, currencies, leaks and unmarked studios."""

import csv
import math
import random

import numpy as np
import pytest

from pricetree_models.errors import BadFile, BadOption
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.sample import write_sample
from pricetree_models.schema.listing import LISTING
from support import CASES, SHORT, dataset_of, fit, read

BASE = [row | {"price": int(row["price"])} for row in csv.DictReader((CASES / "base.csv").read_text().splitlines())]
RIDGE = ("--algorithm", "ridge")


def with_columns(**columns):
    return [row | {name: value_of(row) for name, value_of in columns.items()} for row in BASE]


def test_a_logarithm_is_no_price():
    for columns in ({}, {"log_price": "price"}):
        with pytest.raises(BadFile, match="'log_price' seems to hold logarithms") as refusal:
            read(CASES / "log-price.csv", columns=columns)
        assert "THEIRS" not in str(refusal.value)
    with pytest.raises(BadFile, match="'price' seems to hold logarithms"):
        dataset_of(with_columns(price=lambda row: round(math.log(row["price"]), 2)))
    assert len(dataset_of(with_columns(price=lambda row: row["price"] / 100))) == len(BASE)
    assert len(read(CASES / "log-price.csv", target="log_price")) == len(BASE)


def test_a_calendar_is_no_file_of_listings(tmp_path):
    nights = [{"date": f"2026-03-{day:02}", "available": "t"} for day in range(1, 4)]
    bare = [{"listing_id": row["id"], "price": 90, "minimum_nights": 2} | night for row in BASE for night in nights]
    joined = [row | night for row in BASE for night in nights]
    for rows in (bare, joined):
        assert len(dataset_of(rows)) == len(BASE)
        file = str(write_sample(tmp_path / "priced.csv", rows))
        with (
            pytest.raises(BadFile, match=r"This is a calendar.*--calendar"),
            open_reader(file, LISTING, ReadOptions(), True),
        ):
            pass
    assert len(dataset_of(joined, ignore=("date",))) == len(joined)
    assert len(dataset_of([row | nights[0] for row in BASE])) == len(BASE)
    with open_reader(str(write_sample(tmp_path / "nights.csv", joined)), LISTING, ReadOptions(), False) as reader:
        assert len(next(reader.parsed_blocks()).records) == len(joined)


def test_several_currencies_train_only_apart(cli, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Starting workers would take longer than the fits.
    file = CASES / "two-currencies.csv"
    with pytest.raises(BadFile, match=r"'EUR' in \d+ rows, 'ZAR' in \d+ rows.*--per"):
        read(file)
    assert read(file, ignore=("currency",)).currencies is None
    cli("train", file, "--name", "world", "--per", "currency", *RIDGE)
    versions = cli("list", "--json").json()["versions"]
    assert {version["model"]: version["currency"] for version in versions} == {"world-eur": "EUR", "world-zar": "ZAR"}


def test_a_single_currency_is_the_versions():
    dataset = dataset_of(with_columns(Currency=lambda row: "eur" if row["price"] % 2 else "€"))
    assert fit(dataset, algorithm="ridge").predict(SHORT)["price"]["currency"] == "EUR"
    with pytest.raises(BadFile, match="says EUR, but the model's currency is USD"):
        fit(dataset, algorithm="ridge", currency="USD")


@pytest.mark.parametrize("name", ["service fee", "annual_revenue", "CleaningFee", "Price per week", "deposit ($)"])
def test_fees_and_revenue_are_refused_by_name(name):
    with pytest.raises(BadOption, match="never a feature"):
        dataset_of(with_columns(**{name: lambda row: 5}), features=[name])


@pytest.mark.parametrize(
    "value_of",
    [
        lambda row: round(0.2 * row["price"]),
        lambda row: 10 + 0.14 * row["price"],
        lambda row: 150 * row["price"] * (1 + int(row["id"]) % 3 / 40) if row["price"] % 2 else 0,
    ],
)
def test_a_multiple_of_the_price_is_refused_under_any_name(value_of):
    with pytest.raises(BadOption, match=r"'extra': .*multiple of the price"):
        dataset_of(with_columns(extra=value_of), features=["extra"])


def test_an_honest_column_is_admitted():
    rows = with_columns(square_feet=lambda row: 150 * int(row["accommodates"]), coffee=lambda row: row["price"] % 2)
    assert {"square_feet", "coffee"} <= set(dataset_of(rows, features=["square_feet", "coffee"]).schema.by_name)


def homes(is_blank, publisher="bathrooms_text"):
    """Bedrooms follow from the guests, and every fifth home is a studio for two."""
    rows = []
    for number in range(200):
        bedrooms = number % 5
        row = {"price": 90, "room_type": "Entire home/apt", "accommodates": max(2, 2 * bedrooms), publisher: "1 bath"}
        rows.append(row | {"bedrooms": None if is_blank(number, bedrooms) else bedrooms})
    return rows


def test_blank_bedrooms_are_studios_in_the_files_that_meant_so():
    rows = homes(lambda number, bedrooms: bedrooms == 0 or number == 4)
    dataset = dataset_of(rows)
    np.testing.assert_array_equal(dataset.values("bedrooms")[:6], [0, 1, 2, 3, np.nan, 0])
    assert "blank bedrooms as 0 for 40 small homes" in dataset.report.notes[0]
    rooms = [rows[0] | {"room_type": "Private room"}] * 60
    assert np.isnan(dataset_of(rows + rooms).values("bedrooms")[200:]).all()


@pytest.mark.parametrize(
    "rows",
    [
        homes(lambda number, bedrooms: bedrooms < 3),
        [row for row in homes(lambda number, bedrooms: random.Random(number).random() < 0.2) if row["bedrooms"] != 0],
        homes(lambda number, bedrooms: bedrooms == 0, publisher="city"),
        homes(lambda number, bedrooms: bedrooms == 0 and number > 0),
    ],
    ids=["most are blank", "gaps at random", "another platform", "a later file"],
)
def test_other_blank_bedrooms_stay_unknown(rows):
    assert np.isnan(dataset_of(rows).values("bedrooms")).tolist() == [row["bedrooms"] is None for row in rows]
