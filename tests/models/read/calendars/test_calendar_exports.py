"""Calendars as platforms export them: other columns, repeated listings, placeholders, and several markets."""

import math
import random
from datetime import date, timedelta

import pytest

import ask
from pricetree_models.errors import BadFile, BadOption
from pricetree_models.read.checks.one_currency import stated_currency
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.training_set import DatasetSpec, read_dataset
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.stay import read_stay
from support import dataset_with_calendar, fit, price_of, read

LISTINGS = sample_market(60)
PRICES = [price_of(listing) for listing in LISTINGS]
DAYS = [date(2027, 3, 1) + timedelta(day) for day in range(70)]


def price_on(listing, day):
    return price_of(listing) * (1.5 if day.weekday() == 5 else 1)


def nights(listings=LISTINGS, days=DAYS, price=price_on, **more):
    return [
        {"listing_id": listing["id"], "date": day, "price": price(listing, day)}
        | {column: cell_of(day) for column, cell_of in more.items()}
        for listing in listings
        for day in days
    ]


@pytest.fixture
def write(tmp_path):
    def write(rows, name="calendar.csv"):
        return write_sample(tmp_path / name, rows)

    return write


@pytest.fixture
def listings(tmp_path):
    return write_sample(tmp_path / "listings.csv", LISTINGS)


def left_out(report):
    return [tally.count for tally in report.rows_left_out]


@pytest.mark.parametrize(("column", "on_offer", "taken"), [("Status", "Open", "Sold out"), ("available", 3, 0)])
def test_a_status_or_a_count_of_units_says_what_is_available(listings, write, column, on_offer, taken):
    rows = [row | {column: on_offer, "channel": "web"} for row in nights()]
    rows[1] |= {column: taken, "price": 7}
    report = read(listings, calendars=[write(rows)]).dated.report
    assert [(tally.reason, tally.count) for tally in report.rows_left_out] == [("the night is not available", 1)]
    assert report.columns_passed_over == ["channel"]


def test_an_id_that_may_be_the_wrong_one_is_named(listings, write):
    rows = [{"unit_id": row.pop("listing_id"), "property_id": LISTINGS[0]["id"]} | row for row in nights()]
    with pytest.raises(BadFile, match="'property_id', 'unit_id' could be the listing's id"):
        read(listings, calendars=[write(rows)])
    assert read(listings, calendars=[write(rows)], columns={"unit_id": "id"}).target.tolist() == PRICES

    rows = [
        {"id": LISTINGS[0]["id"] + number, "which": row.pop("listing_id")} | row for number, row in enumerate(nights())
    ]
    with pytest.raises(BadFile, match="--column 'which=id'"):
        read(listings, calendars=[write(rows)])


def test_an_id_that_comes_back_wins_over_a_name(listings, write):
    rows = [{"listing": f"Home {row['listing_id']}", "id": row.pop("listing_id")} | row for row in nights()]
    assert read(listings, calendars=[write(rows)]).target.tolist() == PRICES


def test_a_wide_table_and_a_mistyped_option_are_refused(listings, write):
    wide = [{"listing_id": listing["id"]} | dict.fromkeys(map(str, DAYS), 80) for listing in LISTINGS]
    with pytest.raises(BadFile, match=r"no date or price column.*unpivoted"):
        read(listings, calendars=[write(wide)])
    with pytest.raises(BadOption, match="'stat' is not a column"):
        read(listings, calendars=[write(nights(state=lambda _: "open"))], columns={"stat": "available"})


def test_a_calendar_that_is_joined_to_its_listings_can_be_given_as_both(tmp_path):
    rows = [listing | {"date": str(day), "price": price_on(listing, day)} for listing in LISTINGS for day in DAYS[:30]]
    joined = write_sample(tmp_path / "joined.csv", rows)
    dataset = read(joined, calendars=[joined])
    assert dataset.target.tolist() == PRICES
    assert (dataset.report.rows_read, dataset.dated.report.rows_read) == (len(LISTINGS), len(rows))


def test_of_a_listings_rows_the_last_with_a_price_counts(tmp_path, write):
    own = LISTINGS[0] | {"id": 7}
    rows = [*LISTINGS, own | {"price": "$50"}, own | {"price": "$60"}, own | {"price": ""}]
    dataset = read(write_sample(tmp_path / "listings.csv", rows), calendars=[write(nights())])
    assert dataset.target == pytest.approx([*PRICES, 60])


@pytest.mark.parametrize(("column", "columns"), [("date", {}), ("copied", {"copied": "last_scraped"})])
def test_monthly_prices_are_known_by_their_spacing(listings, write, column, columns):
    rows = [
        {"id": listing["id"], column: date(2026, month, 14 + listing["id"] % 3), "price": price_of(listing) + month}
        for listing in LISTINGS
        for month in range(1, 13)
    ]
    dated = read(listings, calendars=[write(rows)], columns=columns).dated
    assert dated.days.tolist() == [date(2026, month, 15).toordinal() for month in range(1, 13)] * len(LISTINGS)


def test_a_listing_whose_nights_are_mostly_placeholders_keeps_its_own_price(tmp_path, write):
    blocked, given_away, in_yen, blocked_in_file = (listing["id"] for listing in LISTINGS[:4])

    def price(listing, day):
        wrong = {blocked: 9999, given_away: 1} if day.day > 7 else {}
        return (wrong | {in_yen: 150 * price_on(listing, day)}).get(listing["id"], price_on(listing, day))

    rows = [listing | {"price": "$9,999"} if listing["id"] == blocked_in_file else listing for listing in LISTINGS]
    dataset = read(write_sample(tmp_path / "listings.csv", rows), calendars=[write(nights(price=price))])
    assert dataset.target == pytest.approx(PRICES, rel=1e-4)
    assert left_out(dataset.dated.report) == [3 * len(DAYS)]


def test_placeholders_on_most_of_a_dates_listings_are_no_event(listings, write):
    most = {listing["id"] for listing in LISTINGS[:45]}
    blocked, given_away, festival = DAYS[15], DAYS[29], DAYS[43]

    def price(listing, day):
        if day == festival:
            return price_of(listing) * (12 if listing["id"] in most else 8)
        if day == blocked and listing["id"] in most:
            return 9999
        return 1 if day == given_away else price_on(listing, day)

    model = fit(read(listings, calendars=[write(nights(price=price))]), algorithm="mean")
    answers = [ask.calendar(model, {"bedrooms": 2}, read_stay(day, 1, 100)) for day in (blocked, given_away, festival)]
    assert [answer["total"] for answer in answers[:2]] == pytest.approx([100, 100], rel=0.02)
    assert answers[2]["total"] > 850, "a real event may be as large"
    assert [warning["code"] for warning in answers[1]["warnings"]] == ["no_dated_prices"]


def test_a_mistyped_year_and_a_few_nights_shape_nothing(listings, write):
    typo = nights(LISTINGS[:1], [date(2072, 3, 1)])
    few = nights(LISTINGS[:1], DAYS[:29], lambda *_: 2 * PRICES[0])
    dataset = read(listings, calendars=[write(typo + few + nights(LISTINGS[1:]))])
    assert left_out(dataset.dated.report) == [29, 1]
    assert dataset.target == pytest.approx(PRICES)


def test_a_calendar_and_a_listings_file_are_not_mixed(listings, write):
    scrape = write([{"id": 1, "last_scraped": DAYS[0], "price": 80}], "scrape.csv")
    with pytest.raises(BadOption, match="both a calendar and a listings file"):
        read(listings, calendars=[write(nights()), scrape])


def test_no_one_host_sets_a_dates_price(tmp_path, write):
    """An agency has half of the listings. One of the other hosts is far off, and two alone price another date."""
    rows = [listing | {"host_id": max(number, 29)} for number, listing in enumerate(LISTINGS)]
    agency = {listing["id"] for listing in rows[:30]}
    agencys_day, far_off_day, lonely_day = DAYS[15], DAYS[29], DAYS[43]

    def price(listing, day):
        if day == lonely_day:
            return 3 * price_of(listing) if listing in rows[-2:] else ""
        if day == agencys_day and listing["id"] in agency:
            return 2 * price_of(listing)
        return 9 * price_of(listing) if day == far_off_day and listing in rows[-6:] else price_on(listing, day)

    dataset = read(write_sample(tmp_path / "listings.csv", rows), calendars=[write(nights(rows, price=price))])
    events = fit(dataset, algorithm="mean").version.card.calendar.events
    assert [event.first_date for event in events] == [agencys_day, far_off_day]
    total_weight = math.sqrt(30) + 30
    weighted_means = [2 ** (math.sqrt(30) / total_weight), 4 ** (6 / total_weight)]
    for event, mean in zip(events, weighted_means, strict=True):  # Held-out hosts do not share them, so they shrink.
        assert math.sqrt(mean) < event.factor < mean


def test_a_private_version_quotes_no_row_and_scores_unseen_hosts(listings, write):
    draw = random.Random(0)
    noise = nights(price=lambda listing, _: round(price_of(listing) * draw.lognormvariate(0, 0.2), 2))
    calendar = write([*noise, noise[0]])
    card = fit(read(listings, calendars=[calendar]), algorithm="mean", comparables=False).version.card.calendar
    assert [(tally.count, tally.examples) for tally in card.data.rows_left_out] == [(1, [])]
    assert card.evaluation.rmse > 0.998 * card.evaluation.flat_rmse, "noise can be fitted, but not foreseen"


def test_a_small_markets_noise_is_not_listed_as_events():
    events = fit(dataset_with_calendar(sample_market(14))).version.card.calendar.events
    assert [str(event.first_date) for event in events] == ["2027-05-13", "2027-09-24", "2027-12-30"]


def test_a_moved_price_is_in_whole_cents(listings, write):
    rows = nights(LISTINGS[1:], price=lambda *night: 1.0123 * price_on(*night))
    assert read(listings, calendars=[write(rows)]).target[0] == round(1.0123 * PRICES[0], 2)


def test_the_listings_own_prices_can_be_ignored(listings, write):
    calendar = write(nights(price=lambda listing, day: 100 * price_on(listing, day)))
    dataset = read(listings, calendars=[calendar], ignore=("price",))
    assert dataset.target == pytest.approx([100 * price for price in PRICES])
    assert "price" not in dataset.schema.ignored, "the version could not be evaluated"


def test_the_calendars_currency_is_the_models(listings, write):
    dataset = read(listings, calendars=[write(nights(currency=lambda _: "USD"))])
    with pytest.raises(BadFile, match="says USD, but the model's currency is EUR"):
        stated_currency(dataset, "EUR")

    in_euros = write_sample(listings.with_name("paris.csv"), [listing | {"currency": "EUR"} for listing in LISTINGS])
    with pytest.raises(BadFile, match="several currencies between them"):
        read(in_euros, calendars=[write(nights(currency=lambda _: "USD"))])

    euros = write(nights(days=DAYS[:35], price=lambda *_: "€80"), "euros.csv")
    pounds = write(nights(days=DAYS[35:], price=lambda *_: "£80"), "pounds.csv")
    with pytest.raises(BadFile, match="different currencies"):
        read(listings, calendars=[euros, pounds])


def test_each_market_has_its_own_dates_and_level(tmp_path, write):
    rows = [listing | {"city": "AB"[number % 2]} for number, listing in enumerate(LISTINGS)]
    long_ago = [day - timedelta(weeks=300) for day in DAYS]
    calendar = write(nights(LISTINGS[2::2]) + nights(LISTINGS[3::2], long_ago, lambda *night: 2 * price_on(*night)))

    def read_markets(rows):
        spec = DatasetSpec(per="city", calendars=[str(calendar)])
        return read_dataset([str(write_sample(tmp_path / "listings.csv", rows))], spec, ReadOptions())

    dataset = read_markets(rows)
    assert dataset.target == pytest.approx([price * (1 + number % 2) for number, price in enumerate(PRICES)], rel=1e-4)
    assert dataset.dated.days.tolist() == [day.toordinal() for day in DAYS + long_ago] * 29
    assert dataset.dated.ratios.max() == pytest.approx(math.log(1.5), abs=1e-5)
    with pytest.raises(BadFile, match="different markets have the same ids"):
        read_markets([row | {"id": number // 2} for number, row in enumerate(rows)])
