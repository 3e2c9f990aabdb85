"""Where the calendar ends, and its year repeats."""

import csv
import math
from datetime import date, timedelta
from itertools import pairwise

import pytest
from dateutil.easter import easter

import ask
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.stay import read_stay
from pricetree_models.stays.easter import easter_days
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


def dear_nights(model, year):
    nights = nights_of(model, date(year, 1, 1))[:365]
    return [night["date"] for night in nights if night["factors"]["event"] > 1.3]


def days_from(first, count):
    return [first + timedelta(day) for day in range(count)]


def with_events(folder, first, length, dear):
    return fit_factors(folder, {day: 2 if day in dear else 1 for day in days_from(first, length)})


def test_an_event_in_the_first_week_survives_whole_where_the_calendar_overlaps_itself(tmp_path):
    first = date(2027, 6, 3)
    model = with_events(tmp_path, first, 368, dear=days_from(first, 5))
    assert [len(dear_nights(model, year)) for year in range(2029, 2036)] == [5] * 7


def test_what_belongs_to_easter_moves_with_it_and_the_rest_does_not(tmp_path):
    def feasts(year):
        carnival = days_from(easter(year) - timedelta(51), 5)
        return carnival + days_from(easter(year) - timedelta(2), 4)

    fair = days_from(easter(2027) + timedelta(38), 7)  # It begins on Ascension, but goes on for longer.
    model = with_events(tmp_path, date(2026, 9, 1), 365, dear=feasts(2027) + fair)
    for year, weeks in ((2025, -104), (2028, 52), (2029, 104), (2033, 313)):
        expected = feasts(year) + [day + timedelta(weeks=weeks) for day in fair]
        assert dear_nights(model, year) == list(map(str, sorted(expected)))
    assert [event.follows_easter for event in model.version.card.calendar.events] == [True, True, False]
    [left_behind] = [night for night in nights_of(model, date(2028, 2, 8)) if night["date"] == "2028-02-08"]
    assert left_behind["high"] < 1.2 * left_behind["estimate"]


def test_an_american_event_that_lasts_to_easter_monday_is_not_easter(tmp_path):
    model = with_events(tmp_path, date(2026, 9, 1), 365, dear=days_from(easter(2027) - timedelta(2), 4))
    assert easter_days(model.version.seasons, longitude=12).any()
    assert not easter_days(model.version.seasons, longitude=-71).any()


def test_curves_that_held_out_hosts_do_not_share_are_shrunk_to_nothing(tmp_path):
    """Each home has waves of its own length, and they do not cancel in the mean."""
    days = days_from(FIRST, 365)
    rows = []
    homes = [one | {"host_id": one["id"]} for one in LISTINGS[:10]]
    for waves, one in enumerate(homes, start=1):
        rows += [(one["id"], day, price_of(one) * 2 ** math.cos(waves * n / 58)) for n, day in enumerate(days)]
    with (tmp_path / "calendar.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "date", "price"), *rows])
    listings = write_sample(tmp_path / "listings.csv", homes)
    model = fit(read(listings, calendars=[tmp_path / "calendar.csv"], ignore=("price",)))
    assert max(abs(math.log(night["factors"]["season"])) for night in nights_of(model, FIRST)) < 0.02
