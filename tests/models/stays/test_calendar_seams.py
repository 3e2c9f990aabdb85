"""Where the calendar ends, and its year repeats."""

import csv
import math
from datetime import date, timedelta
from itertools import pairwise

import pytest

import ask
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.stay import read_stay
from support import fit, price_of, read

LISTINGS = sample_market(60)
FIRST = date(2027, 4, 1)
FAIR = FIRST + timedelta(358)
CONGRESS = FIRST + timedelta(6)


def fit_factors(folder, factors):
    with (folder / "calendar.csv").open("w", newline="") as file:
        rows = [(one["id"], day, price_of(one) * factor) for one in LISTINGS for day, factor in factors.items()]
        csv.writer(file).writerows([("id", "date", "price"), *rows])
    listings = write_sample(folder / "listings.csv", LISTINGS)
    return fit(read(listings, calendars=[folder / "calendar.csv"]), algorithm="mean")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Prices rise by a fifth in the year, and there is an event near either end."""
    factors = {FIRST + timedelta(day): 1.2 ** (day / 365) for day in range(365)}
    factors[FAIR] *= 2
    factors[CONGRESS] *= 2
    return fit_factors(tmp_path_factory.mktemp("seams"), factors)


def nights_of(model, start):
    return ask.calendar(model, {"bedrooms": 2}, read_stay(start, 730, 100))["nights"]


@pytest.mark.parametrize("year", range(2021, 2034, 2))
def test_the_season_never_jumps_and_each_event_comes_once_a_year(model, year):
    nights = nights_of(model, date(year, 1, 1))
    seasons = [math.log(night["factors"]["season"]) for night in nights]
    assert max(abs(later - earlier) for earlier, later in pairwise(seasons)) < 0.025  # A leap day can skip a week.
    events = [date.fromisoformat(night["date"]) for night in nights if night["factors"]["event"] > 1.5]
    assert [day.weekday() for day in events] == [FAIR.weekday(), CONGRESS.weekday()] * 2


def test_the_range_reaches_to_an_event_that_may_move_and_widens_with_the_years(model):
    def night(day):
        return nights_of(model, day)[0]

    next_congress = CONGRESS + timedelta(weeks=52)
    assert night(next_congress)["low"] < 0.7 * night(next_congress)["estimate"]
    assert night(next_congress + timedelta(7))["high"] > 1.5 * night(next_congress + timedelta(7))["estimate"]
    widths = [one["high"] / one["low"] for one in map(night, ["2027-09-01", "2028-09-01", "2031-09-01"])]
    assert widths[0] + 0.05 < widths[1] < widths[2] - 0.05


def test_quarterly_prices_cover_the_whole_year(tmp_path):
    model = fit_factors(tmp_path, {date(2027, month, 15): 1 + month / 50 for month in (1, 4, 7, 10)})
    warnings = ask.calendar(model, {"bedrooms": 2}, read_stay("2027-01-15", 365))["warnings"]
    assert [warning["code"] for warning in warnings] == ["season_only"]
