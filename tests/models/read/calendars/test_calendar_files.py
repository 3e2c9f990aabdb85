"""Reading `--calendar`: dates as people save them, what is counted, and what is refused."""

import csv
import math
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import ask
from pricetree_models.errors import BadFile, BadOption, CannotTrain
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.stay import read_stay
from support import fit, price_of, read, real_data

LISTINGS = sample_market(60)
FIRST = date(2027, 1, 1)
DAYS = [FIRST + timedelta(day) for day in range(45)]


def price_on(listing, day):
    """Half as much again on Saturdays, so that the median is the listing's own price."""
    return price_of(listing) * (1.5 if day.weekday() == 5 else 1)


def nights(listings=LISTINGS, days=DAYS, price=price_on):
    return [[listing["id"], day, "t", price(listing, day)] for listing in listings for day in days]


@pytest.fixture
def write(tmp_path):
    def write(rows, header=("listing_id", "date", "available", "price"), name="calendar.csv", **dialect):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file, **dialect).writerows([header, *rows])
        return tmp_path / name

    return write


@pytest.fixture
def listings(tmp_path):
    return write_sample(tmp_path / "listings.csv", LISTINGS)


def assert_is_the_clean_calendar(dataset):
    assert dataset.target.tolist() == [price_of(listing) for listing in LISTINGS]
    assert dataset.dated.days.tolist() == [day.toordinal() for day in DAYS] * len(LISTINGS)
    expected = [math.log(1.5) * (day.weekday() == 5) for day in DAYS] * len(LISTINGS)
    assert dataset.dated.ratios == pytest.approx(expected, abs=1e-5)


def left_out(dataset):
    return {tally.reason: tally.count for tally in dataset.dated.report.rows_left_out}


def test_a_european_export_with_its_own_names_equals_the_clean_file(listings, write):
    rows = [
        [number, listing_id, f"{day:%d.%m.%Y}", f"{price:.2f} €".replace(".", ","), "Available"]
        for number, (listing_id, day, _, price) in enumerate(nights()[::-1])
    ]
    calendar = write(rows, ["ID", "Property ID", "Datum", "Rate", "Status"], delimiter=";")
    columns = {"Datum": "date", "Rate": "price", "Status": "available"}
    listings.write_text(listings.read_text().replace("$", ""))
    assert_is_the_clean_calendar(read(listings, calendars=[calendar], columns=columns))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+05:30", "-03:30", "+09:00"])
def test_a_parquet_files_dates_are_those_of_their_own_zone(zone, listings, tmp_path):
    frame = pd.DataFrame(nights(), columns=["id", "date", "available", "price"])
    frame["date"] = pd.to_datetime(frame["date"]).dt.tz_localize(zone)
    frame.to_parquet(tmp_path / "calendar.parquet")
    assert_is_the_clean_calendar(read(listings, calendars=[tmp_path / "calendar.parquet"]))


def test_rows_that_are_not_used_are_counted(listings, write):
    own = LISTINGS[0]["id"]
    later = FIRST + timedelta(50)
    others = [[listing["id"], later, "t", 100] for listing in LISTINGS[1:]]
    rows = [
        *nights(LISTINGS[:1], DAYS[:4], lambda *_: 7777),
        *nights(),
        *nights([{"id": 5, "price": "1"}], DAYS[:3]),
        *others,
        [own, later, "f", 1],
        [own, later + timedelta(1), "t", 0],
        [own, later + timedelta(2), "t", ""],
        [own, later + timedelta(3), "t", "on request"],
        [own, "2027-02-30", "t", 50],
        [own, "2017-02-03", "t", 50],
    ]
    dataset = read(listings, calendars=[write(rows)])
    assert left_out(dataset) == {
        "repeated, with the listing and date of a later row": 4,
        "of a listing that is not among the listings": 3,
        "the night is not available": 1,
        "a placeholder price: zero, negative or out of range": 1,
        "no price": 1,
        "the price is unreadable": 1,
        "the date is missing or unreadable": 1,
        f"outside the three years up to {later}": 1,
    }
    assert dataset.dated.report.rows_used == len(rows) - 13
    assert dataset.dated.ratios[0] == pytest.approx(0, abs=1e-5), "the later of two rows counts"


def test_of_two_calendars_the_later_counts_in_either_order(listings, write):
    earlier = write(nights(days=[FIRST - timedelta(1)], price=lambda *_: "") + nights(), name="first.csv")
    stale = write(nights(days=[FIRST - timedelta(1), *DAYS], price=lambda *_: 99), name="stale.csv")
    for calendars in ([earlier, stale], [stale, earlier]):
        assert read(listings, calendars=calendars).target.tolist() == [price_of(listing) for listing in LISTINGS]


def test_past_nights_count_though_none_is_available(listings, write):
    rows = [[listing_id, day, "f", price] for listing_id, day, _, price in nights()]
    assert_is_the_clean_calendar(read(listings, calendars=[write(rows)]))


def test_listings_need_no_price_of_their_own(tmp_path, write):
    unpriced = [{name: value for name, value in listing.items() if name != "price"} for listing in LISTINGS]
    file = write_sample(tmp_path / "unpriced.csv", [*unpriced, unpriced[0] | {"id": 7}])
    dataset = read(file, calendars=[write(nights())])
    assert_is_the_clean_calendar(dataset)
    assert [tally.count for tally in dataset.report.rows_left_out] == [1]


def test_a_listing_without_nights_keeps_its_price_at_the_others_level(listings, write):
    rows = nights(LISTINGS[1:], price=lambda listing, day: 1.2 * price_on(listing, day))
    dataset = read(listings, calendars=[write(rows)])
    assert dataset.target == pytest.approx([1.2 * price_of(listing) for listing in LISTINGS], rel=1e-4)


def test_the_typical_night_is_that_of_the_last_year(listings, write):
    old = nights(days=[FIRST - timedelta(day) for day in range(400, 500)], price=lambda one, _: price_of(one) / 2)
    assert read(listings, calendars=[write(old + nights())]).target.tolist() == list(map(price_of, LISTINGS))


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (nights(price=lambda *_: ""), "No row of the calendar has a price.*listings files of different months"),
        (nights(price=lambda listing, _: price_of(listing)), "repeats one price.*listings files of different months"),
        (nights(price=lambda listing, day: 100 * price_on(listing, day)), "100 times its price.*cents"),
        (nights([{"id": 5, "price": "1"}]), "No price in the calendar belongs to one of the listings"),
        (nights(days=DAYS[:1]), "No listing has prices on enough dates.*other months"),
        (nights(days=["soon"], price=lambda *_: 5), "the date is missing or unreadable.*'soon'"),
        ([], "no rows"),
    ],
)
def test_a_calendar_that_teaches_nothing_is_refused(listings, write, rows, complaint):
    with pytest.raises((BadFile, CannotTrain), match=complaint):
        fit(read(listings, calendars=[write(rows)]), algorithm="mean")


def test_what_cannot_be_joined_is_refused(listings, write):
    with pytest.raises(BadFile, match="--column 'when=date'"):
        read(listings, calendars=[write(nights(), ["listing_id", "when", "available", "price"])])
    with pytest.raises(BadFile, match="listings have no id"):
        read(listings, calendars=[write(nights())], ignore=("id",))
    with pytest.raises(BadOption, match="leave out --target"):
        read(listings, calendars=[write(nights())], target="bedrooms")


def test_monthly_files_give_a_season_and_a_missing_month_comes_from_the_year_before(listings, write):
    files = []
    for month in set(range(20)) - {12}:
        scraped = date(2025 + month // 12, 1 + month % 12, 14)
        factor = 1.3 if scraped.month == 1 else 1
        rows = [[one["id"], scraped + timedelta(one["id"] % 3), factor * price_of(one)] for one in LISTINGS]
        files.append(write(rows, ["id", "last_scraped", "price"], f"{month}.csv"))
    files.append(write([[one["id"], "2024-12-14", price_of(one)] for one in LISTINGS], ["id", "last_scraped", "price"]))
    model = fit(read(listings, calendars=files), algorithm="mean")

    answer = ask.calendar(model, {"bedrooms": 2}, read_stay("2027-01-01", 200))
    factors = [night["factors"] for night in answer["nights"]]
    assert max(one["season"] for one in factors) == pytest.approx(1.3, abs=0.02)
    assert factors[-1]["season"] == pytest.approx(1, abs=0.01)
    assert {one["weekday"] for one in factors} == {one["event"] for one in factors} == {1}
    assert "season_only" in [warning["code"] for warning in answer["warnings"]]


@pytest.mark.parametrize("market", ["santa-cruz-2023-12", "boston-2025-09"])
def test_inside_airbnbs_later_calendars_are_refused(market):
    folder = real_data(f"calendars/{market}")
    with pytest.raises((BadFile, CannotTrain), match="listings files of different months"):
        fit(read(f"{folder}/listings.csv.gz", calendars=[f"{folder}/calendar.csv.gz"]), algorithm="mean")


def test_each_market_gets_its_own_listings_nights(listings, write):
    dataset = read(listings, calendars=[write(nights(LISTINGS[::2], price=lambda one, day: price_of(one) + day.day))])
    taken = dataset.take(np.array([4, 1, 2])).dated
    assert taken.counts().tolist() == [len(DAYS), 0, len(DAYS)]
    assert taken.ratios[: len(DAYS)].tolist() == dataset.dated.ratios[2 * len(DAYS) : 3 * len(DAYS)].tolist()
