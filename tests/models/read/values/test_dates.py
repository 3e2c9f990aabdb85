"""Dates as people save them. The whole column decides their order and their zone."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from pricetree_models.errors import BadFile
from pricetree_models.read.values.dates import NO_DAY, are_months, read_days

DAYS = [date(2027, 1, 1) + timedelta(day) for day in range(45)]
YEAR = [date(2027, 1, 1) + timedelta(day) for day in range(365)]


def midnight(day):
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


@pytest.mark.parametrize(
    "spell",
    [
        *(
            lambda day, pattern=pattern: day.strftime(pattern)
            for pattern in [
                *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d-%b-%y"),
                *("%d %B %Y", "%a, %b %d, %Y", "%Y-%m-%d 00:00:00", "%m/%d/%Y 3:00 PM", "%Y-%m-%dT00:00:00.000Z"),
                "%Y-%m-%dT23:00:00-05:00",
            ]
        ),
        lambda day: f"{day.month}/{day.day}/{day.year}",
        lambda day: (day - date(1899, 12, 30)).days,
        lambda day: midnight(day).timestamp(),
        lambda day: int(midnight(day).timestamp() * 1000),
        lambda day: day,
        midnight,
    ],
)
def test_dates_are_read_as_people_save_them(spell):
    cells = [*map(spell, DAYS), "", "soon", "9999-12-31"]
    assert read_days(cells, None, are_nights=True).tolist() == [day.toordinal() for day in DAYS] + [NO_DAY] * 3


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (["01/03/2027", "02/03/2027"], "01 March 2027 or 03 January 2027.*--date-order dmy or --date-order mdy"),
        (["13/03/2027", "03/14/2027"], "mix two orders: '13/03/2027'.*'03/14/2027'"),
        (["2027-03-01T23:00:00Z"], "time in UTC"),
        (["03/13/2027 3:00 PM UTC"], "time in UTC"),
    ],
)
def test_a_date_that_could_be_another_is_refused(cells, complaint):
    with pytest.raises(BadFile, match=complaint):
        read_days(cells, None, are_nights=True)


def test_the_order_can_be_given():
    assert read_days(["01/03/2027"], "dmy", are_nights=True) == date(2027, 3, 1).toordinal()
    assert read_days(["01/03/2027"], "mdy", are_nights=True) == date(2027, 1, 3).toordinal()


def shown_in(zone, days, midnight_in, hour=0):
    times = [datetime(day.year, day.month, day.day, hour, tzinfo=ZoneInfo(midnight_in)) for day in days]
    return [time.astimezone(ZoneInfo(zone)) for time in times]


ZONES = ["UTC", "America/New_York", "Pacific/Honolulu", "Europe/Paris", "Asia/Kolkata", "Pacific/Auckland"]


@pytest.mark.parametrize("listings_zone", ZONES)
@pytest.mark.parametrize("database_zone", ZONES)
@pytest.mark.parametrize("days", [DAYS, YEAR], ids=["winter", "year"])
def test_no_zone_of_a_database_moves_a_night(days, database_zone, listings_zone):
    cells = shown_in(database_zone, days, listings_zone)
    try:
        found = read_days(cells, None, are_nights=True, from_database=True)
    except BadFile as error:
        refusal = str(error)
    else:
        assert found.tolist() == [day.toordinal() for day in days]
        return
    assert listings_zone not in ("UTC", database_zone)
    assert "AT TIME ZONE" in refusal


def test_a_files_times_are_in_its_own_zone_unless_they_show_otherwise():
    def days_of(cells):
        return list(map(date.fromordinal, read_days(cells, None, are_nights=True)))

    new_york = "America/New_York"
    check_ins = [*shown_in(new_york, YEAR, new_york, hour=15), *shown_in(new_york, YEAR, new_york, hour=16)]
    assert days_of(check_ins) == YEAR * 2
    assert days_of(shown_in(new_york, YEAR, new_york, hour=19)) == YEAR
    assert days_of(shown_in(new_york, YEAR, "UTC")) == YEAR
    assert days_of([str(time).removesuffix(":00") for time in shown_in(new_york, DAYS, "UTC")]) == DAYS  # By psql.
    for doubtful in (shown_in(new_york, DAYS, "UTC"), shown_in(new_york, YEAR, "Europe/Paris")):
        with pytest.raises(BadFile, match="midnight that begins the next day"):
            days_of(doubtful)


@pytest.mark.parametrize("cell", ["2026-3", "2026/03", "03/2026", "March 2026", "2026-Mar", "202603", 202603])
def test_a_year_and_a_month_is_the_months_first_day(cell):
    assert read_days([cell], None, are_nights=True).tolist() == [date(2026, 3, 1).toordinal()]
    assert are_months([cell])
    assert not are_months([cell, "2026-03-02"])
