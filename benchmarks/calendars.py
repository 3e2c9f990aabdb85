"""Prices by date on unseen hosts, beside a flat price and XGBoost on the long table of nights.

python benchmarks/calendars.py FOLDER [MARKET...]

FOLDER has a folder for each market, such as boston-2015-10, with Inside Airbnb's listings.csv.gz and calendar.csv.gz.
"""

import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import xgboost

from harness import print_table
from listing_files import read_records, read_rows, split_by_host, write_rows
from pricetree_models.errors import BadListing, PricetreeError
from pricetree_models.evaluate.night_outcomes import NightOutcomes, peak_days
from pricetree_models.fit.job import train
from pricetree_models.fit.train_options import Options
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.stay import read_stay
from pricetree_models.served import ServedModel

MIN_NIGHTS = 30
XGBOOST_SETTINGS = {"max_depth": 6, "eta": 0.1, "subsample": 0.5, "colsample_bynode": 0.5, "min_child_weight": 300}
XGBOOST_ROUNDS = 300
EARLY_STOPPING_ROUNDS = 15
VALIDATION_HOSTS = 5  # One in so many.
CLIPPED_RATIO = np.log(4)


class Nights(NamedTuple):
    """The available nights of listings that have enough of them."""

    listings: list[dict]
    first_day: date
    log_prices: np.ndarray
    """(listings, days), NaN where there is none."""

    @property
    def medians(self):
        return np.nanmedian(self.log_prices, axis=1, keepdims=True)

    @property
    def ratios(self):
        return self.log_prices - self.medians


class Market(NamedTuple):
    model: ServedModel
    train: Nights
    test: Nights


def read_calendar(folder):
    price = pl.col("price").str.replace_all("[$,]", "").cast(float)
    calendar = pl.read_csv(folder / "calendar.csv.gz", infer_schema=False).filter(pl.col("available") == "t")
    return calendar.select("listing_id", pl.col("date").str.to_date(), price).filter(pl.col("price") > 0)


def nights_of(file, calendar):
    listings = read_records(file)
    row_of_id = {listing["id"]: row for row, listing in enumerate(listings)}
    first_day = calendar["date"].min()
    own = calendar.filter(pl.col("listing_id").is_in(list(row_of_id)))
    log_prices = np.full((len(listings), (calendar["date"].max() - first_day).days + 1), np.nan)
    days = (own["date"] - first_day).dt.total_days()
    log_prices[own["listing_id"].replace_strict(row_of_id), days] = np.log(own["price"])
    rows = np.flatnonzero(np.isfinite(log_prices).sum(axis=1) >= MIN_NIGHTS)
    return Nights([listings[row] for row in rows], first_day, log_prices[rows])


def prepare(folder):
    """The job gets the whole calendar, but only the training hosts' listings."""
    train_rows, test_rows = split_by_host(read_rows(folder / "listings.csv.gz"))
    with tempfile.TemporaryDirectory() as scratch:
        train_file = write_rows(Path(scratch, "train.csv"), train_rows)
        test_file = write_rows(Path(scratch, "test.csv"), test_rows)
        dataset = read_dataset([train_file], DatasetSpec(calendars=[str(folder / "calendar.csv.gz")]), ReadOptions())
        model = ServedModel(train(dataset, "market", Options()))
        calendar = read_calendar(folder)
        return Market(model, nights_of(train_file, calendar), nights_of(test_file, calendar))


def without_bad_values(model, listing):
    """So that no listing is left out of the test."""
    try:
        model.checker.accept(listing)
    except BadListing as error:
        bad_fields = {fault.field for fault in error.faults}
        return without_bad_values(model, {name: value for name, value in listing.items() if name not in bad_fields})
    return listing


def outcomes(model, nights, with_base_price):
    """Through the route's own call. It also returns each listing's base."""
    prices = []
    bases = []
    for listing, median in zip(nights.listings, nights.medians[:, 0], strict=True):
        base_price = round(float(np.exp(median)), 2) if with_base_price else None
        stay = read_stay(nights.first_day, nights.log_prices.shape[1], base_price)
        answer = model.calendar(model.price_one(without_bad_values(model, listing)), model.stay_pricer.plan(stay))
        prices.append([[night[key] for night in answer["nights"]] for key in ("estimate", "low", "high")])
        bases.append([answer["base"]])
    estimates, lows, highs = np.log(prices).transpose(1, 0, 2)
    return NightOutcomes(nights.log_prices - estimates, estimates - lows, highs - estimates), np.log(bases)


def long_table(nights, labels):
    """A row for each night: the listing's numbers and labels, its median, and the date in three ways."""
    columns = [nights.medians[:, 0]]
    for field in LISTING.fields:
        values = [listing.get(field.name) for listing in nights.listings]
        if field.kind in ("number", "flag"):
            columns.append([value if isinstance(value, float | bool) else np.nan for value in values])
        elif field.kind == "label":
            columns.append([labels.setdefault((field.name, value), len(labels)) for value in values])
    rows, days = np.nonzero(np.isfinite(nights.log_prices))
    dates = [nights.first_day + timedelta(day) for day in range(nights.log_prices.shape[1])]
    by_date = np.array([[day, one.weekday(), one.month] for day, one in enumerate(dates)])
    return np.hstack([np.array(columns).T[rows], by_date[days]], dtype=np.float32), rows, days


def xgboost_residuals(market):
    """It is weighted by host, fits clipped ratios, and stops early on hosts of its own."""
    labels = {}
    inputs, rows, days = long_table(market.train, labels)
    _, hosts, sizes = np.unique([one["host_id"] for one in market.train.listings], False, True, True)
    target = market.train.ratios[rows, days].clip(-CLIPPED_RATIO, CLIPPED_RATIO)
    weights = sizes[hosts[rows]] ** -0.5
    is_held_out = hosts[rows] % VALIDATION_HOSTS == 0

    def matrix(chosen):
        return xgboost.DMatrix(inputs[chosen], target[chosen], weight=weights[chosen])

    settings = XGBOOST_SETTINGS | {"max_bin": 512}  # A bin for each date.
    stopping = {"evals": [(matrix(is_held_out), "hosts")], "early_stopping_rounds": EARLY_STOPPING_ROUNDS}
    trial = xgboost.train(settings, matrix(~is_held_out), XGBOOST_ROUNDS, verbose_eval=False, **stopping)
    booster = xgboost.train(settings, matrix(slice(None)), trial.best_iteration + 1)

    inputs, rows, days = long_table(market.test, labels)
    residuals = market.test.ratios
    residuals[rows, days] -= booster.inplace_predict(inputs)
    return residuals


def this_year(market):
    test = market.test
    given, _ = outcomes(market.model, test, with_base_price=True)
    from_fields, bases = outcomes(market.model, test, with_base_price=False)
    flat = given._replace(residuals=test.ratios)
    peer = given._replace(residuals=xgboost_residuals(market))
    peaks = peak_days(test.ratios)
    return {
        "Index error": given.index_error() / flat.index_error(),
        "XGBoost's index error": peer.index_error() / flat.index_error(),
        "RMSE": given.rmse() / flat.rmse(),
        "XGBoost's RMSE": peer.rmse() / flat.rmse(),
        "Peak bias": from_fields.on(peaks).bias(),
        "A flat price's": flat._replace(residuals=test.log_prices - bases).on(peaks).bias(),
        "Covered": from_fields.coverage(),
        "At peaks": from_fields.on(peaks).coverage(),
        "With base_price": given.coverage(),
        "At peaks, with base_price": given.on(peaks).coverage(),
    }


def next_year(model, test):
    given, _ = outcomes(model, test, with_base_price=True)
    from_fields, _ = outcomes(model, test, with_base_price=False)
    flat = given._replace(residuals=test.ratios)
    peaks = peak_days(test.ratios)
    return {
        "Index error": given.index_error() / flat.index_error(),
        "RMSE": given.rmse() / flat.rmse(),
        "Covered": from_fields.coverage(),
        "With base_price": given.coverage(),
        "At peaks, with base_price": given.on(peaks).coverage(),
    }


def print_figures(by_market):
    means = {title: np.mean([one[title] for one in by_market.values()]) for title in next(iter(by_market.values()))}
    rows = (by_market | {"Mean": means}).items()
    print_table([{"Market": name} | {title: f"{value:.3f}" for title, value in row.items()} for name, row in rows])


def year_apart(markets):
    """The pairs of one city whose calendars begin about a year apart."""
    for first, earlier in markets.items():
        for second, later in markets.items():
            same_city = first.rsplit("-", 2)[0] == second.rsplit("-", 2)[0]
            if same_city and round((later.test.first_day - earlier.test.first_day).days / 365) == 1:
                yield first, second


def main(folder, names):
    markets = {}
    for name in names or sorted(path.parent.name for path in folder.glob("*/calendar.csv.gz")):
        try:
            markets[name] = prepare(folder / name)
        except PricetreeError as error:
            print(f"{name} is passed over: {error}", file=sys.stderr)
    print_figures({name: this_year(market) for name, market in markets.items()})
    pairs = {f"{a} to {b}": next_year(markets[a].model, markets[b].test) for a, b in year_apart(markets)}
    if pairs:
        print_figures(pairs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
