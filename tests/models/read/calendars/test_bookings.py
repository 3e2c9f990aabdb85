"""Tables of stays, files that are their own calendar, and nights that are booked or blocked."""

import csv
import math
import random
from datetime import date, timedelta

import pytest

import ask
from pricetree_models.errors import BadFile, BadOption, CannotTrain
from pricetree_models.read.calendars.statuses import Status, read_status
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.sample import write_sample
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.stay import read_stay
from support import CASES, fit, read

FIRST = date(2026, 1, 5)
RATES = {f"Flat {number}": 60 + 10 * number for number in range(12)}
CASE_RATES = [88, 126, 189, 215, 95, 137, 175, 209, 84, 154]


def summer(day):
    return 1.5 if day.month in (7, 8) else 1


def stays(rates=RATES, factor=lambda _: 1, weeks=range(20)):
    """Each is its home, arrival, nights and total."""
    draw = random.Random(0)
    for home, rate in rates.items():
        for week in weeks:
            arrival = FIRST + timedelta(7 * week + draw.randrange(2))
            nights = draw.randint(1, 6)
            yield home, arrival, nights, sum(rate * factor(arrival + timedelta(night)) for night in range(nights))


def bookings(*options, **more):
    return [
        {"listing": home, "check_in": arrival, "check_out": arrival + timedelta(nights), "price": total}
        for home, arrival, nights, total in stays(*options, **more)
    ]


@pytest.fixture
def write(tmp_path):
    def write(rows, name="stays.csv"):
        return write_sample(tmp_path / name, rows)

    return write


def typical(dataset):
    return dict(zip(dataset.ids, dataset.target, strict=True))


def left_out(dataset):
    return {tally.reason.split(",")[0]: tally.count for tally in dataset.dated.report.rows_left_out}


def test_a_stays_total_becomes_its_nightly_rate():
    dataset = read(CASES / "stay-totals.csv")
    assert dataset.target[:10].tolist() == CASE_RATES
    assert dataset.values("bedrooms")[:4].tolist() == [1, 2, 3, 4]
    assert read(CASES / "mixed-qualifier.csv").target[:10].tolist() == CASE_RATES


def test_stays_are_a_calendar_beside_their_listings(write):
    homes = write([{"id": home, "bedrooms": 1} for home in RATES], "homes.csv")
    assert typical(read(homes, calendars=[write(bookings())])) == RATES


def test_a_booking_of_several_rooms_is_no_rooms_price(write):
    rows = [
        {
            "Room types": home,
            "Check in date": arrival,
            "Length of stay (nights)": nights,
            "Subtotal amount (including tax)": total * rooms,
            "Extras total amount": 15,
            "Number of Rooms": rooms,
        }
        for rooms in (1, 3)
        for home, arrival, nights, total in stays()
    ]
    dataset = read(write(rows))
    assert typical(dataset) == RATES
    assert left_out(dataset) == {"for several rooms": len(rows) / 2}


def test_a_homes_own_count_of_rooms_leaves_no_stay_out(write):
    assert typical(read(write([row | {"rooms": RATES[row["listing"]] // 50} for row in bookings()]))) == RATES


def test_a_qualifier_in_any_record_gives_its_prices_nights(write):
    rows = [
        {
            "bedrooms": 1,
            "hit.price.qualifier": f"for {nights} nights",
            "hit.price.discount": total / 2,
            "hit.price.amount": total,
        }
        for _, _, nights, total in stays({"Flat": 90}, weeks=range(40))
    ]
    with pytest.raises(BadFile, match=r"add --column 'hit.price.amount=price'$"):
        read(write(rows))
    named = [{"price.total.amount": 0, "price.unit.amount": row.pop("hit.price.amount")} | row for row in rows]
    assert set(read(write(named)).target) == {90}


def test_a_rooms_number_is_no_kind_of_home(write):
    rows = [{"room_number": RATES[row.pop("listing")]} | row for row in bookings()]
    dataset = read(write(rows))
    assert typical(dataset) == {str(rate): rate for rate in RATES.values()}
    assert "property_type" not in " ".join(dataset.report.notes)


def test_a_no_break_space_makes_no_second_home(write):
    rows = bookings()
    for row in rows[::3]:
        row["listing"] = row["listing"].replace(" ", "\xa0")
    dataset = read(write(rows))
    assert typical(dataset) == RATES
    assert dataset.dated.report.rows_used == len(rows)


def test_a_hosts_earnings_count_only_stays_and_no_cleaning(write):
    rows = [
        {
            "Date": f"{arrival + timedelta(1):%m/%d/%Y}",
            "Type": "Reservation",
            "Status": "Past guest",
            "Start date": f"{arrival:%m/%d/%Y}",
            "Nights": nights,
            "Listing": home,
            "Amount": total + 40,
            "Cleaning fee": 40,
        }
        for home, arrival, nights, total in stays()
    ]
    others = [{"Type": "Payout", "Listing": "", "Nights": ""}, {"Status": "Annulée"}, {"Status": "ownerStay"}]
    dataset = read(write([*rows, *(row | other | {"Amount": 5000} for other in others for row in rows)]))
    assert typical(dataset) == RATES
    assert left_out(dataset) == dict.fromkeys(["no stay", "cancelled", "blocked"], len(rows))
    assert dataset.dated.report.rows_used == len(rows)


def test_a_hotels_room_types_are_its_homes_and_its_guests_no_features(write):
    rates = {"Double": 80, "Suite": 200}
    rows = [
        {
            "id": f"{room}{arrival}{change}",
            "is_canceled": int(change == 9),
            "arrival_date_year": arrival.year,
            "arrival_date_month": f"{arrival:%B}",
            "arrival_date_day_of_month": arrival.day,
            "stays_in_weekend_nights": 1,
            "stays_in_week_nights": nights - 1,
            "room_type": room,
            "adr": rates[room] * change,
            "guests": 2,
            "cots": int(nights == 6),
            "city": f"Town {nights}",
        }
        for room, arrival, nights, _ in stays(rates)
        for change in (0.5, 2, 9)
    ]
    dataset = read(write(rows))
    assert typical(dataset) == rates
    assert len(dataset.dated.days) == sum(nights for _, _, nights, _ in stays(rates))
    with_values = [name for name in LISTING.by_name if not math.isnan(dataset.values(name)[0])]
    assert not dataset.report.columns_passed_over, "nor are they offered as features"
    assert with_values == ["property_type", "id"]


def test_a_price_that_could_be_either_is_asked_about(write):
    rows = [row | {"check_out": row["check_in"] + timedelta(2), "price": RATES[row["listing"]]} for row in bookings()]
    with pytest.raises(BadFile, match=r"unclear whether 'price'.*--price-per stay or --price-per night"):
        read(write(rows))
    assert typical(read(write(rows), price_per="night")) == RATES
    assert typical(read(write(rows), price_per="stay")) == {home: rate / 2 for home, rate in RATES.items()}
    with pytest.raises(BadOption, match="needs each stay's length"):
        read(CASES / "base.csv", price_per="stay")


def test_the_prices_show_a_rate_and_overrule_no_name(write):
    rows = [row | {"price": RATES[row["listing"]]} for row in bookings()]
    assert typical(read(write(rows))) == RATES
    with pytest.raises(BadFile, match="unclear whether 'total'"):
        read(write([{"total": row.pop("price")} | row for row in rows]))


def test_stays_in_an_unknown_language_are_read_after_one_line(write):
    names = ["Wapi", "Kufika", "Kuondoka", "Jumla"]
    file = write([dict(zip(names, row.values(), strict=True)) for row in bookings()])
    with pytest.raises(BadFile) as refusal:
        read(file)
    line = next(part for part in refusal.value.message.parts if getattr(part, "name", "") == "column")
    assert line.value == {"Kufika": "arrival", "Kuondoka": "departure", "Jumla": "price", "Wapi": "id"}
    assert typical(read(file, columns=line.value)) == RATES


def test_a_calendar_in_an_unknown_language_is_read_after_one_line(write):
    rows = [
        {"Wapi": home, "Siku": FIRST + timedelta(day), "Bei": rate, "check_in": "t"}
        for home, rate in RATES.items()
        for day in range(40)
    ]
    with pytest.raises(BadFile, match=r"--column 'Siku=date' --column 'Wapi=id' --column 'Bei=price'$"):
        read(calendars=[write(rows)])
    assert typical(read(calendars=[write(rows)], columns={"Siku": "date", "Wapi": "id", "Bei": "price"})) == RATES
    assert typical(read(write([{"date": row["Siku"], "rate": row["Bei"]} for row in rows[:40]]))) == {"home": 60}


def test_a_sum_for_nights_that_no_column_counts_is_refused(write):
    payouts = [{"date": arrival, "listing": home, "amount": total} for home, arrival, _, total in stays()]
    with pytest.raises(BadFile, match="'amount' may be for several nights"):
        read(write(payouts))


def test_an_empty_column_is_neither_a_home_nor_a_length(write):
    assert typical(read(write([{"listing_id": "", "nights": ""} | row for row in bookings()]))) == RATES


def test_cancelled_stays_are_found_under_any_name(write):
    rows = [row | {"Hali": "Sawa"} for row in bookings()]
    rows[3] |= {"Hali": "Cancelled by guest"}
    assert left_out(read(write(rows))) == {"cancelled": 1}


def test_a_listing_that_left_in_summer_has_no_level_of_its_own(write):
    rows = [
        {"id": home, "month": f"2026-{month}", "bedrooms": 1, "price": rate * summer(date(2026, month, 1))}
        for home, rate in RATES.items()
        for month in range(1, 9 if rate < 100 else 13)
    ]
    assert set(read(write(rows)).days) == {date(2026, 12, 1).toordinal()}


@pytest.mark.parametrize("status", ["confermata", "Non-refundable", "Not_Canceled", "Checked out", "Closed", "2"])
def test_a_stay_counts_unless_its_status_says_otherwise(status):
    assert read_status(status, "status", of_stays=True) is Status.OPEN


def test_a_listings_hours_and_seasons_are_no_stay(write):
    listings = [{"id": home, "bedrooms": 1, "price": rate} for home, rate in RATES.items()]
    for more in ({"check_in": "15:00", "check_out": "11:00"}, {"start": "2026-04-01", "end": "2026-10-31"}):
        assert typical(read(write([listing | more for listing in listings]))) == RATES


def test_no_other_command_takes_a_total_for_a_night():
    stays_file = str(CASES / "stay-totals.csv")
    with pytest.raises(BadFile, match="table of stays"), open_reader(stays_file, LISTING, ReadOptions(), True):
        pass


def test_a_home_that_sold_only_in_summer_is_not_dear_all_year(write):
    rows = bookings(factor=summer, weeks=range(52)) + bookings({"New": 100}, summer, weeks=range(26, 33))
    assert typical(read(write(rows)))["New"] == pytest.approx(100, rel=0.04)


def test_one_homes_stays_price_its_dates(write):
    dataset = read(write([{key: row[key] for key in list(row)[1:]} for row in bookings({"": 100}, summer, range(52))]))
    model = fit(dataset)
    answers = [ask.calendar(model, {}, read_stay(day, 1, 200)) for day in ("2026-03-10", "2026-07-28")]
    assert [answer["total"] for answer in answers] == pytest.approx([200, 300], rel=0.05)
    assert "dates_only" not in [warning["code"] for warning in answers[0]["warnings"]]
    prediction = model.predict({})
    assert prediction["price"]["estimate"] == pytest.approx(100, rel=0.1)
    assert [warning["code"] for warning in prediction["warnings"]] == ["dates_only"]
    assert model.version.card.calendar.listings == 1
    assert model.version.comparables.ids == ("home",)
    with pytest.raises(CannotTrain, match="Only 1 rows"):
        fit(dataset, comparables=False)


def test_the_range_holds_one_homes_nights_although_a_date_has_one_price(write):
    draw = random.Random(1)
    rows = bookings({"Flat": 100}, weeks=range(52))
    rows = [row | {"price": round(row["price"] * draw.lognormvariate(0, 0.2))} for row in rows]
    scores = fit(read(write(rows), price_per="stay")).version.card.calendar.evaluation
    assert 0.7 < scores.coverage_with_base_price < 0.92
    assert scores.rmse < 1.1 * scores.flat_rmse, "noise is no season"


def test_a_calendar_alone_prices_dates_around_a_base_price(cli):
    calendar = CASES / "calendar-only.csv"
    for files, calendars in (([calendar], [calendar]), ([calendar], []), ([], [calendar])):
        dataset = read(*files, calendars=calendars)
        assert dataset.target.tolist() == CASE_RATES
        assert dataset.dated.report.rows_read == 60
    assert "no better" not in cli("train", "--calendar", calendar, "--name", "alone", "--promote").out
    options = ("--start", "2026-06-04", "--nights", 2, "--base-price", 100)
    nights = list(csv.DictReader(cli("calendar", "alone", CASES / "calendar-ids.csv", *options).out.splitlines()))
    assert [float(night["estimate"]) for night in nights] == pytest.approx([100, 140] * 10, rel=0.01)


@pytest.mark.parametrize("columns", [{}, {"blocked": "available"}])
def test_blocked_nights_are_left_out(columns):
    dataset = read(CASES / "blocked-homes.csv", calendars=[CASES / "blocked-calendar.csv"], columns=columns)
    assert dataset.target.tolist() == CASE_RATES
    assert left_out(dataset) == {"blocked": 15}


@pytest.mark.parametrize(("column", "booked", "other"), [("status", "Booked", ""), ("booked", "t", "f")])
def test_a_booked_night_counts_and_one_that_is_only_unavailable_does_not(write, column, booked, other):
    rows = [
        {"id": home, "date": FIRST + timedelta(day), "price": rate, "available": "t", column: other}
        for home, rate in RATES.items()
        for day in range(40)
    ]
    rows[0] |= {"available": "f", column: booked}
    rows[1] |= {"available": "f"}
    dataset = read(write(rows))
    assert left_out(dataset) == {"the night is not available": 1}
    assert dataset.dated.days[:2].tolist() == [FIRST.toordinal(), FIRST.toordinal() + 2]


@pytest.mark.parametrize("months", [range(1, 13), (1, 4, 7, 10)])
def test_only_snapshots_of_a_years_months_give_a_season(write, months):
    rows = [
        {
            "unified_id": home,
            "Reporting Month": f"2026-{month}",
            "bedrooms": 1,
            "stay length": 2,
            "nightly rate": rate * summer(date(2026, month, 1)),
        }
        for home, rate in RATES.items()
        for month in months
    ]
    file = write(rows)
    dataset = read(file)
    assert (len(dataset), bool(dataset.dated)) == ((len(RATES), True) if len(months) == 12 else (len(rows), False))
    asked = read(file, calendars=[file])
    assert typical(asked) == RATES
    assert asked.dated.days[: len(months)].tolist() == [date(2026, month, 15).toordinal() for month in months]
