"""The `calendar` route and command, on the made-up market, whose true curves are known."""

import csv
import io
import math
import re
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ask
import pricetree
from pricetree_models.estimators.seasons import EFFECTS, EVENT, mix_effects
from pricetree_models.evaluate.night_outcomes import NightOutcomes, peak_days
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.sample_calendar import write_calendar
from pricetree_models.schema.stay import read_stay
from pricetree_service.pages.report import render_report
from pricetree_service.registry import Registry
from support import SHORT, fit, price_of, read, requests, served_model, store

HARBOUR = SHORT | {"latitude": 39.988, "longitude": -29.982}
REGATTA = "2027-05-14"
FAIR = {"from": "2027-05-13", "to": "2027-05-15", "factor": 1.5}
SOON = {"within_days": 1, "discount": 0.2}


@pytest.fixture(scope="module")
def model():
    return served_model(calendar=True)


@pytest.fixture
def dated(sqlite_url):
    registry = Registry(sqlite_url)
    store(registry, algorithm="auto", calendar=True)
    return registry


def stay(model, start, nights=1, listing=SHORT, coverage=0.8, **more):
    return ask.calendar(model, listing, read_stay(start, nights, **more), coverage=coverage)


def night(model, day, **more):
    return stay(model, day, **more)["nights"][0]


def factor(model, day, name, **more):
    return night(model, day, **more)["factors"][name]


def width(one):
    return math.log(one["high"] / one["low"])


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def test_the_factors_multiply_up_from_the_typical_night_to_the_total(model):
    answer = stay(model, "2027-03-01", 730)
    assert answer["base"] == model.predict(SHORT)["price"]["estimate"]
    assert [one["date"] for one in answer["nights"]] == [str(date(2027, 3, 1) + timedelta(day)) for day in range(730)]
    for one in answer["nights"]:
        assert answer["base"] * math.prod(one["factors"].values()) == pytest.approx(one["estimate"], abs=0.00501)
        assert one["low"] < one["estimate"] < one["high"]
    assert answer["total"] == round(sum(one["estimate"] for one in answer["nights"]), 2)
    assert answer["nights"][400] == night(model, answer["nights"][400]["date"]), "a night is the same in any stay"


def test_season_weekday_and_event_are_told_apart(model):
    assert 1.22 < factor(model, "2027-07-28", "season") / factor(model, "2027-01-27", "season") < 1.42
    assert 1.07 < factor(model, "2027-03-06", "weekday") / factor(model, "2027-03-09", "weekday") < 1.13
    assert 1.28 < factor(model, REGATTA, "event") < 1.48
    ordinary = [one["factors"]["event"] for one in stay(model, "2027-06-01", 100)["nights"]]
    assert ordinary == pytest.approx([1] * 100, abs=0.01)
    events = model.version.card.calendar.events
    assert [str(event.first_date) for event in events] == ["2027-05-13", "2027-09-24", "2027-12-30"]
    assert [event.keeps_its_date for event in events] == [False, False, True]


def test_curves_differ_by_kind_of_home_and_place(model):
    room = SHORT | {"room_type": "Private room", "accommodates": 2, "bedrooms": 1}
    assert factor(model, REGATTA, "event", listing=room) < factor(model, REGATTA, "event") - 0.08
    assert factor(model, "2027-07-28", "season", listing=HARBOUR) > factor(model, "2027-07-28", "season") + 0.02


def test_an_event_that_raises_the_market_lowers_no_listing():
    effects = np.zeros((2, len(EFFECTS), 1))
    effects[:, EVENT] = 0.25
    mixed = mix_effects(effects, loadings=np.ones((1, 1)), mean_mix=np.array([3]), similarities=np.array([[0], [4]]))
    assert mixed[:, EVENT, 0].tolist() == [0, 0.5]


def test_the_range_holds_the_typical_night_where_many_hosts_keep_to_it(model):
    curves = model.version.seasons.by_fold[-1]
    days = np.arange(2)
    for unchanged, reaches in ((0.11, True), (0.09, False)):
        changed = replace(curves, unchanged=np.full_like(curves.unchanged, unchanged))
        below, above = changed.widths(0.8, days, log_factors=np.array([1.0, -1.0]))
        assert (below[0] == 1) == (above[1] == 1) == reaches


def test_amenities_and_ratings_shape_no_curve(model):
    better = SHORT | {"amenities": ["Pool"], "review_scores_rating": 5, "host_is_superhost": True}
    assert night(model, REGATTA, listing=better)["factors"] == night(model, REGATTA)["factors"]


def test_the_ranges_hold_the_nights_of_new_hosts(model, tmp_path):
    listings = sample_market(150, seed=3)
    with write_calendar(tmp_path / "calendar.csv", listings, seed=3).open() as file:
        prices = np.array([float(row["price"]) for row in csv.DictReader(file)]).reshape(150, 365)
    peaks = peak_days(np.log(prices / np.median(prices, axis=1, keepdims=True)))
    for bases in ([None] * 150, np.median(prices, axis=1)):
        pairs = zip(requests(listings), bases, strict=True)
        years = [stay(model, "2027-01-01", 365, one, base_price=base)["nights"] for one, base in pairs]
        estimates, lows, highs = (
            np.log([[one[key] for one in year] for year in years]) for key in ("estimate", "low", "high")
        )
        outcomes = NightOutcomes(np.log(prices) - estimates, estimates - lows, highs - estimates)
        assert 0.72 < outcomes.coverage() < 0.92
        assert 0.72 < outcomes.on(peaks).coverage() < 0.95
        assert abs(outcomes.on(peaks).bias()) < 0.05


def test_a_base_price_replaces_the_estimate_and_its_doubt(model):
    own = stay(model, "2027-03-09", base_price=100)
    assert own["base"] == 100
    assert own["nights"][0]["factors"] == night(model, "2027-03-09")["factors"]
    assert width(own["nights"][0]) < width(night(model, "2027-03-09")) / 2
    assert width(night(model, REGATTA, base_price=100)) > 2 * width(own["nights"][0]), "hosts disagree at the peaks"
    assert width(night(model, REGATTA, base_price=100, coverage=0.5)) < width(night(model, REGATTA, base_price=100))


@pytest.mark.parametrize(("regatta", "new_years_eve"), [("2028-05-12", "2028-12-31"), ("2020-05-15", "2020-12-31")])
def test_other_years_keep_the_weekdays_and_new_years_date(model, regatta, new_years_eve):
    repeated = stay(model, regatta, base_price=100)
    assert repeated["nights"][0]["factors"] == night(model, REGATTA)["factors"]
    assert width(repeated["nights"][0]) > width(night(model, REGATTA, base_price=100))
    assert codes(repeated) == ["outside_calendar"]
    assert "events may have moved" in repeated["warnings"][0]["message"]
    assert codes(stay(model, "2027-01-01", 365)) == []

    around = stay(model, date.fromisoformat(new_years_eve) - timedelta(5), 8)["nights"]
    assert [one["factors"]["event"] > 1.15 for one in around] == [False] * 4 + [True] * 2 + [False] * 2


@pytest.mark.parametrize("start", ["0001-01-01", "2024-02-01", "9997-12-30"])
def test_any_year_has_its_weekends(model, start):
    for one in stay(model, start, 730)["nights"]:
        assert (one["factors"]["weekday"] > 1) == (date.fromisoformat(one["date"]).weekday() in (4, 5))


def test_rules_apply_in_order_and_are_itemised(model):
    market = [one["estimate"] for one in stay(model, "2027-05-10", 7, base_price=100)["nights"]]
    rules = {"min_price": 110, "max_price": 140, "date_prices": {"2027-05-15": 300, "2027-05-09": 1}}
    rules |= {"weekly_discount": 0.1, "monthly_discount": 0.3, "stay_fee": 45}
    answer = stay(model, "2027-05-10", 7, base_price=100, rules=rules)
    expected = [110, 110, 110, min(market[3], 140), 140, 300, 110]
    assert [one["estimate"] for one in answer["nights"]] == expected
    assert [one.get("rule") for one in answer["nights"][4:]] == ["max_price", "date_prices", "min_price"]
    for one in answer["nights"]:
        assert 100 * math.prod(one["factors"].values()) == pytest.approx(one["estimate"], abs=0.00501)
        assert 110 <= one["low"] <= one["estimate"] <= one["high"] <= max(140, one["estimate"])
    items = {item["item"]: item["amount"] for item in answer["items"]}
    assert list(items) == ["nights", "min_price", "max_price", "date_prices", "weekly_discount", "stay_fee"]
    assert items["nights"] == pytest.approx(sum(market))
    assert answer["total"] == pytest.approx(sum(items.values())) == pytest.approx(0.9 * sum(expected) + 45, abs=0.006)
    for end in ("low", "high"):
        assert answer[f"total_{end}"] == pytest.approx(0.9 * sum(one[end] for one in answer["nights"]) + 45, abs=0.006)


@pytest.mark.parametrize(("nights", "total"), [(6, 600), (7, 630), (27, 2430), (28, 1960)])
def test_discounts_begin_at_a_week_and_at_four(model, nights, total):
    rules = {"min_price": 100, "max_price": 100, "weekly_discount": 0.1, "monthly_discount": 0.3}
    assert stay(model, "2027-03-01", nights, rules=rules)["total"] == total


def over_market(model, **rules):
    """For the week from Monday 10 May, which has the regatta."""
    market, ruled = (stay(model, "2027-05-10", 7, base_price=1000, rules=one)["nights"] for one in (None, rules))
    return [round(own["estimate"] / usual["estimate"], 3) for usual, own in zip(market, ruled, strict=True)]


def test_adjustments_multiply_their_nights_and_may_replace_an_event(model):
    weekend = {"from": "2027-01-01", "to": "2027-12-31", "factor": 2, "weekdays": ["Saturday", "sun"]}
    assert over_market(model, adjustments=[FAIR, weekend]) == [1, 1, 1, 1.5, 1.5, 3, 2]
    replacing = over_market(model, adjustments=[FAIR | {"replaces_event": True}] * 2)
    assert replacing[4] == pytest.approx(1.5**2 / factor(model, REGATTA, "event"), abs=0.001)
    assert replacing[4] < 2


def test_a_night_gets_the_nearest_last_minute_discount(model):
    entries = [SOON, {"within_days": 4, "discount": 0.1}]
    assert over_market(model, as_of="2027-05-11", last_minute=entries) == [1, 0.8, 0.8, 0.9, 0.9, 0.9, 1]


@given(
    st.sampled_from([0.01, 0.07, 1, 5, 25]),
    st.floats(0.01, 300),
    st.integers(1, 150),
    st.floats(0, 0.999),
    st.sampled_from([0.01, 0.5, 100]),
)
def test_rounded_nights_stay_within_the_bounds_and_the_items_add_up(unit, base, lowest, discount, adjustment):
    rules = {"round_to": unit, "min_price": lowest, "max_price": lowest + 26, "weekly_discount": discount}
    rules |= {"adjustments": [FAIR | {"factor": adjustment}] * 200, "as_of": REGATTA, "last_minute": [SOON]}
    answer = stay(served_model(calendar=True), "2027-05-10", 7, base_price=base, rules=rules | {"stay_fee": -0.0})
    for one in answer["nights"]:
        assert lowest <= one["low"] <= one["estimate"] <= one["high"] <= lowest + 26
        assert one["estimate"] / unit == pytest.approx(round(one["estimate"] / unit))
        assert base * math.prod(one["factors"].values()) == pytest.approx(one["estimate"], abs=0.011)
    assert sum(item["amount"] for item in answer["items"]) == pytest.approx(answer["total"], abs=0.004)
    assert not re.search(r"-0\.0\b", str(answer))


def test_a_monthly_discount_of_0_leaves_the_weekly_one(model):
    rules = {"min_price": 100, "max_price": 100, "weekly_discount": 0.1, "monthly_discount": 0}
    assert stay(model, "2027-03-01", 30, rules=rules)["total"] == 2700


def test_each_row_has_its_own_terms_and_a_bad_cell_fails_only_its_listing(dated, cli, tmp_path):
    file = tmp_path / "homes.csv"
    file.write_text(
        "id,bedrooms,Base price,min_price,max_price,weekly_discount,stay_fee\n"
        "1,1,€80,,€90,10%,30\n2,1,,,,,\n3,1,500,0,,0, € -  \n4,1,,300,,,\n5,1,,,,ten,\n6,1,£80,,,,\n"
        "7,1,,,90%,,\n"
    )
    options = ["--base-price", 100, "--rules", '{"max_price": 200, "weekly_discount": 0.5}']
    result = cli("calendar", "demo", file, "--start", "2027-05-10", "--nights", 7, *options)
    rows = list(csv.DictReader(io.StringIO(result.out)))
    expected = [
        (80, {"max_price": 90, "weekly_discount": 0.1, "stay_fee": 30}),
        (100, {"max_price": 200, "weekly_discount": 0.5}),
        (500, {"max_price": 200}),
    ]
    for row, (base, rules) in zip(rows[::7], expected, strict=False):
        alone = stay(served_model(calendar=True), "2027-05-10", 7, {"bedrooms": 1}, base_price=base, rules=rules)
        assert (float(row["base"]), float(row["total"])) == (base, alone["total"])
    errors = ["above rules.max_price 200", "weekly_discount must", "in GBP", "90%"]
    for row, words in zip(rows[21::7], errors, strict=True):
        assert words in row["error"]


def test_a_frames_row_keeps_its_own_terms(dated):
    frame = pd.DataFrame({"bedrooms": [1], "base_price": [200], "Max price": ["€90"], "min_price": [None]})
    answer = pricetree.load("demo").calendar(frame.iloc[0], start=REGATTA, nights=1)
    assert (answer["base"], answer["total"]) == (200, 90)


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"start": "2027-02-30"}, "start", "'2027-02-30'"),
        ({"start": "03/04/2027"}, "start", "YYYY-MM-DD"),
        ({"start": 1798761600}, "start", "YYYY-MM-DD"),
        ({"start": "9999-12-31"}, "start", "9999"),
        ({"nights": 731}, "nights", "1 to 730"),
        ({"nights": True}, "nights", "whole number"),
        ({"base_price": 0}, "base_price", "at least"),
        ({"rules": []}, "rules", "an object"),
        ({"rules": {"minimum_price": 5}}, "rules.minimum_price", "Did you mean 'min_price'"),
        ({"rules": {"min_price": 9, "max_price": 5}}, "rules.min_price", "above rules.max_price"),
        ({"rules": {"weekly_discount": 10}}, "rules.weekly_discount", "0.1 for 10%"),
        ({"rules": {"date_prices": {"31.12.2027": 5}}}, "rules.date_prices", "'31.12.2027'"),
        ({"rules": {"date_prices": {"2027-12-31": -5}}}, "rules.date_prices", "2027-12-31"),
        ({"base_price": 1e308}, "base_price", "at most 1,000,000,000,000"),
        ({"rules": {"adjustments": [FAIR, FAIR | {"factor": 0}]}}, "rules.adjustments[1].factor", "30% more"),
        ({"rules": {"adjustments": [FAIR | {"to": "2027-01-01"}]}}, "rules.adjustments[0].to", "before it begins"),
        ({"rules": {"adjustments": [{"to": REGATTA, "factor": 2}]}}, "rules.adjustments[0].from", "missing"),
        ({"rules": {"adjustments": [FAIR | {"weekdays": [5]}]}}, "rules.adjustments[0].weekdays[0]", "Friday"),
        ({"rules": {"adjustments": [FAIR | {"weekday": []}]}}, "rules.adjustments[0].weekday", "mean 'weekdays'"),
        ({"rules": {"adjustments": [FAIR, 3]}}, "rules.adjustments[1]", "objects such as"),
        ({"rules": {"adjustments": [FAIR] * 501}}, "rules.adjustments", "at most 500"),
        ({"rules": {"last_minute": [SOON]}}, "rules.as_of", "day of booking"),
        ({"rules": {"last_minute": [SOON, SOON], "as_of": REGATTA}}, "rules.last_minute[1].within_days", "earlier"),
        ({"rules": {"round_to": 0.015}}, "rules.round_to", "whole cents"),
        ({"rules": {"round_to": 10, "min_price": 91, "max_price": 99}}, "rules.round_to", "No multiple"),
        ({"listing": {"bedrooms": -1}, "base_price": 50}, "bedrooms", "-1"),
    ],
)
def test_a_bad_date_or_rule_is_named(dated, connect, change, field, words):
    body = {"listing": SHORT, "start": REGATTA, "nights": 2} | change
    response = connect(dated).post("/v1/models/demo/calendar", json=body)
    assert response.status_code == 422
    assert response.json()["errors"][0]["field"] == field
    assert words in response.json()["detail"]


def test_a_version_without_dated_prices_says_how_to_train_one(client, cli, market_file):
    response = client.post("/v1/models/demo/calendar", json={"listing": SHORT, "start": REGATTA, "nights": 2})
    assert response.status_code == 404
    assert "--calendar" in response.json()["detail"]
    assert "--calendar" in cli("calendar", "demo", market_file, "--start", REGATTA, "--nights", 2, code=1).err


def test_the_command_gives_the_routes_prices_and_a_bad_listing_its_error(dated, connect, cli, tmp_path):
    listings = requests(sample_market(80))
    listings[70]["bedrooms"] = -1
    file = write_sample(tmp_path / "homes.csv", listings)
    result = cli("calendar", "demo", file, "--start", REGATTA, "--nights", 730, "--rules", '{"min_price": 150}')
    rows = list(csv.DictReader(io.StringIO(result.out)))
    assert [row["id"] for row in rows[::730]] == [str(listing["id"]) for listing in listings]
    assert "bedrooms" in rows[70 * 730]["error"]
    assert "79 of 80" in result.err
    assert "events may have moved" in result.err

    body = {"listing": listings[-1], "start": REGATTA, "nights": 730, "rules": {"min_price": 150}}
    answer = connect(dated).post("/v1/models/demo/calendar", json=body).json()
    for row, one in zip(rows[-730:], answer["nights"], strict=True):
        assert (row["date"], row["rule"] or None) == (one["date"], one.get("rule"))
        assert [float(row[key]) for key in ("estimate", "low", "high")] == [one["estimate"], one["low"], one["high"]]
        assert (float(row["event"]), float(row["total"])) == (one["factors"]["event"], answer["total"])


def test_the_report_has_the_year_its_weekdays_and_its_events(model):
    report = render_report(model, "demo", 1)
    assert all(words in report for words in ('class="year"', "Saturday", "13 to 15 May 2027"))
    assert "knows nothing of seasons" not in report


def fit_with_prices(tmp_path, listings, days, price):
    rows = [(one["id"], day, price(one, day)) for one in listings for day in days]
    with (tmp_path / "calendar.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "date", "price"), *rows])
    file = write_sample(tmp_path / "listings.csv", listings)
    return fit(read(file, calendars=[tmp_path / "calendar.csv"]), algorithm="mean")


SUMMER = [date(2027, 6, 1) + timedelta(day) for day in range(70)]


def usual_price(listing, day):
    return price_of(listing) * (1.2 if day.weekday() == 5 else 1) * (5 if day == date(2027, 7, 4) else 1)


def test_a_hosts_own_calendar_does_not_come_back(tmp_path):
    listings = sample_market(80)
    host = listings[0]["host_id"]

    def raised(listing, day):
        is_own_peak = listing["host_id"] == host and day == date(2027, 6, 5)
        return usual_price(listing, day) * (3 if is_own_peak else 1)

    before = fit_with_prices(tmp_path, listings, SUMMER, usual_price)
    after = fit_with_prices(tmp_path, listings, SUMMER, raised)
    own = SHORT | {"host_id": host}
    assert stay(after, "2027-06-01", 70, own) == stay(before, "2027-06-01", 70, own)
    assert night(after, "2027-06-05")["estimate"] > night(before, "2027-06-05")["estimate"]


def test_a_short_calendar_with_placeholders_and_a_holiday(tmp_path):
    listings = sample_market(80)
    blocked = {listing["id"] for listing in listings[:10]}

    def price(listing, day):
        return 9999 if listing["id"] in blocked and day == date(2027, 6, 9) else usual_price(listing, day)

    model = fit_with_prices(tmp_path, listings, SUMMER, price)
    card = model.version.card.calendar
    assert [tally.count for tally in card.data.rows_discounted] == [10]
    assert card.evaluation.nights == 80 * 70
    assert not card.differs_by_home
    assert night(model, "2027-06-09", base_price=100)["estimate"] == pytest.approx(100, abs=1.5)
    assert night(model, "2027-07-04", base_price=100)["estimate"] > 450, "an event is not clipped"
    assert factor(model, "2028-07-04", "event") > 4.5
    assert factor(model, "2028-07-02", "event") < 1.1

    winter = stay(model, "2027-12-04", base_price=100)
    assert codes(winter) == ["no_dated_prices"]
    assert winter["nights"][0]["estimate"] == pytest.approx(120, abs=8)
    assert width(winter["nights"][0]) > 0.3
