"""A column of dates as people save them. The whole column decides which number is the day; nothing is guessed."""

import re
from calendar import timegm
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, Option, shown

DateOrder = Literal["dmy", "mdy", "ymd"]
NO_DAY = 0
"""Stands for a cell that is no date. Ordinals start at 1."""

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_YEARS = range(1990, 2100)  # Beyond them lie 1900, 1970 and 9999, which databases write for "no date".
_CENTURY = 2000
_MAX_DATE_LENGTH = 64
_MAX_DAYS_SPANNED = 15 * 365  # 01/10/15 to 31/10/15 would span thirty years, if the year came first.
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_TIMESTAMP_UNITS = (1, 1e3, 1e6, 1e9)  # In a second.
_FIRST_TIMESTAMP = timegm((_YEARS.start, 1, 1, 0, 0, 0))
_LAST_TIMESTAMP = timegm((_YEARS.stop, 1, 1, 0, 0, 0))
_DAY = timedelta(1)
_EASTMOST_OFFSET = timedelta(hours=14)
_OFFSET_STEP = timedelta(minutes=15)  # Every zone's offset is a multiple of it.
_SUMMER_TIME_SHIFTS = [timedelta(hours=hours) for hours in (0, 1, 2)]  # Two, between the hemispheres.
_HALF_DAY_HOURS = 12

_MONTHS = "january february march april may june july august september october november december"
_MIN_MONTH_LETTERS = 3
_NUMBER = re.compile(r"\d+(\.\d+)?")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_TIME = re.compile(
    r"""
    (?: t | ,? \s+ ) (?P<hour> \d{1,2} ) : (?P<minute> \d\d ) (?: : (?P<second> \d\d ) (?: [.,] \d+ )? )?
    \s* (?P<half_day> [ap]m )? \s*
    (?: (?P<utc> z | utc | gmt ) | (?P<sign> [+-] ) (?P<offset_hours> \d\d ) (?: :? (?P<offset_minutes> \d\d ) )? )? $
    """,
    re.VERBOSE,
)
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")


class _ZonedTime(NamedTuple):
    clock: timedelta
    """Since midnight, as it was written."""
    offset: timedelta
    """East of UTC."""
    is_sql_style: bool = False
    """Whether the offset has no minutes, as PostgreSQL exports it: `-05`."""

    @property
    def utc_clock(self) -> timedelta:
        """Since the midnight in UTC that begins the written date."""
        return self.clock - self.offset

    @property
    def may_begin_next_day(self) -> bool:
        """Whether the same moment is a midnight further east. A written midnight is taken to be its own zone's."""
        if not self.clock or self.utc_clock + _EASTMOST_OFFSET < _DAY:
            return False
        return not self.offset or not self.utc_clock % _OFFSET_STEP


class _Cell(NamedTuple):
    readings: dict[DateOrder, date]
    """The date under each order that gives one. A cell that leaves no doubt has the same under all."""
    time: _ZonedTime | None = None


def read_days(
    cells: Sequence[Any], given_order: DateOrder | None, are_nights: bool, from_database: bool = False
) -> Array:
    """(cells,): ordinals, or NO_DAY. `cells` are a column's distinct ones. A year and a month is its first day."""
    parsed = list(map(_parse, cells))
    if are_nights:
        parsed = _in_their_own_zone(cells, parsed, from_database)
    order = given_order or _decide_order(cells, parsed)
    days = [one.readings[order].toordinal() if order in one.readings else NO_DAY for one in parsed]
    return np.array(days, np.int32)


def find_order(cells: Sequence[Any], usual: DateOrder | None = None) -> DateOrder:
    """The order of a column's distinct cells. The `usual` one holds unless one of them rules it out."""
    parsed = list(map(_parse, cells))
    if usual and all(usual in one.readings for one in parsed if one.readings):
        return usual
    return _decide_order(cells, parsed)


def read_date(cell: Any, order: DateOrder | None) -> date | None:
    """Without an order, only a cell that leaves no doubt is read."""
    readings = _parse(cell).readings
    if order:
        return readings.get(order)
    return next(iter(readings.values())) if len(set(readings.values())) == 1 else None


def _in_their_own_zone(cells: Sequence[Any], parsed: list[_Cell], from_database: bool) -> list[_Cell]:
    """A night is often stored as its midnight. Shown in a zone further west, that falls on the day before.

    UTC and a database's zone say nothing of where a listing is. Any other was chosen by the file's writer, so a late
    time in it is a check-in on that date, unless the times show that they come from another zone.
    """
    timed = [(cell, one.time) for cell, one in zip(cells, parsed, strict=True) if one.time and one.readings]
    times = [time for _, time in timed]
    from_database = from_database or any(time.is_sql_style for time in times)
    are_utc_midnights = all(not time.utc_clock % _DAY for time in times)
    were_converted = _moves_with_summer_time(parsed)
    if are_utc_midnights and (from_database or were_converted):
        return list(map(_in_utc, parsed))
    for cell, time in timed:
        is_foreign_zone = not time.offset or from_database or are_utc_midnights or were_converted
        if is_foreign_zone and time.may_begin_next_day:
            raise _doubtful_time(cell, time, from_database)
    return parsed


def _moves_with_summer_time(parsed: list[_Cell]) -> bool:
    """Whether each date has one time, which changes by an hour or two in the year. A check-in stays at its hour."""
    timed = [(tuple(one.readings.values()), one.time.clock) for one in parsed if one.time and one.readings]
    clock_by_date = dict(timed)
    clocks = set(clock_by_date.values())
    if len(clock_by_date) < len(timed) or len(clocks) < 2:
        return False
    return all(clock - min(clocks) in _SUMMER_TIME_SHIFTS for clock in clocks)


def _in_utc(cell: _Cell) -> _Cell:
    shift = timedelta(cell.time.utc_clock.days if cell.time else 0)
    return _Cell({order: day + shift for order, day in cell.readings.items()})


def _doubtful_time(cell: Any, time: _ZonedTime, from_database: bool) -> BadFile:
    zone = "UTC"
    if time.offset:
        zone = "the database's zone" if from_database else "a zone that it was converted to"
    way_out = "Write each night's own date, such as 2027-12-31."
    if from_database:
        way_out += " In PostgreSQL, select it with the listings' zone, as in (date AT TIME ZONE 'Europe/Paris')::date."
    return BadFile(
        f"The date {shown(str(cell))} is a time in {zone}, which may be the midnight that begins the next day "
        f"where the listing is. {way_out}"
    )


def _decide_order(cells: Sequence[Any], parsed: list[_Cell]) -> DateOrder:
    dates = {order: [one.readings.get(order) for one in parsed] for order in _ORDERS}
    plausible = [order for order in _ORDERS if _span(dates[order]) <= _MAX_DAYS_SPANNED] or list(_ORDERS)
    fewest_gaps = min(dates[order].count(None) for order in plausible)
    best, *rivals = [order for order in plausible if dates[order].count(None) == fewest_gaps]

    day_first = [cell for cell, one in zip(cells, parsed, strict=True) if _is_only(one, "dmy", "mdy")]
    month_first = [cell for cell, one in zip(cells, parsed, strict=True) if _is_only(one, "mdy", "dmy")]
    if day_first and month_first and best != "ymd":
        raise BadFile(
            f"The dates mix two orders: {shown(day_first[0])} has the day first, and {shown(month_first[0])} the "
            "month. A spreadsheet may have swapped some. Export them again, as YYYY-MM-DD."
        )
    for rival in rivals:
        for cell, one, other in zip(cells, dates[best], dates[rival], strict=True):
            if one and other and one != other:
                raise BadFile(
                    f"The date {shown(cell)} could be {one:%d %B %Y} or {other:%d %B %Y}, and no other date settles "
                    "which. Add ",
                    Option("date_order", best, advised=True),
                    " or ",
                    Option("date_order", rival),
                    ".",
                )
    return best


def _is_only(cell: _Cell, order: DateOrder, other: DateOrder) -> bool:
    return order in cell.readings and other not in cell.readings


def _span(dates: list[date | None]) -> int:
    """In days, without the first and last twentieth, which may be typos."""
    days = [day.toordinal() for day in dates if day]
    return int(np.ptp(np.quantile(days, [0.05, 0.95]))) if days else 0


def _parse(cell: Any) -> _Cell:
    text = str(cell).strip().lower()
    if len(text) > _MAX_DATE_LENGTH:
        return _Cell({})
    if _NUMBER.fullmatch(text):
        return _from_number(float(text))
    time = _TIME.search(text)
    without_time = text[: time.start()] if time else text
    parts = [number or word for number, word in _PART.findall(_WEEKDAY.sub("", without_time))]
    if len(parts) == len("ym"):
        return _Cell(_first_of_month(parts))
    return _Cell(_readings(parts) if len(parts) == len("dmy") else {}, _zoned_time(time) if time else None)


def _zoned_time(time: re.Match[str]) -> _ZonedTime | None:
    """None where it has no zone."""
    if not time["utc"] and not time["sign"]:
        return None
    hour = int(time["hour"])
    if time["half_day"]:
        hour = hour % _HALF_DAY_HOURS + (_HALF_DAY_HOURS if time["half_day"] == "pm" else 0)
    clock = timedelta(hours=hour, minutes=int(time["minute"]), seconds=int(time["second"] or 0))
    offset = timedelta(hours=int(time["offset_hours"] or 0), minutes=int(time["offset_minutes"] or 0))
    is_sql_style = bool(time["sign"]) and not time["offset_minutes"]
    return _ZonedTime(clock, -offset if time["sign"] == "-" else offset, is_sql_style)


def _readings(parts: list[str]) -> dict[DateOrder, date]:
    readings = {order: found for order in _ORDERS if (found := _date(**dict(zip(order, parts, strict=True))))}
    names_month = not all(part.isdigit() for part in parts)
    starts_with_year = len(parts[0]) == len("yyyy")
    if readings and (names_month or starts_with_year):  # 03-Oct-15 is how spreadsheets write the third.
        return _certain(next(iter(readings.values())))
    return readings


def _first_of_month(parts: list[str]) -> dict[DateOrder, date]:
    """`2026-1`, `01/2026` or `January 2026`. The year needs four digits, as `Jan-26` may be a day."""
    for year, month in (parts, parts[::-1]):
        if len(year) == len("yyyy") and (found := _date(year, month, "1")):
            return _certain(found)
    return {}


def are_months(cells: Sequence[Any]) -> bool:
    """Whether the dates stand for whole months: each is a year and a month, or a month's first day."""
    readings = [one.readings.values() for one in map(_parse, cells) if one.readings]
    return bool(readings) and all(any(day.day == 1 for day in days) for days in readings)


def _date(y: str, m: str, d: str) -> date | None:
    if len(y) not in (len("yy"), len("yyyy")):
        return None
    with suppress(ValueError, OverflowError):
        year = int(y) + _CENTURY if len(y) == len("yy") else int(y)
        found = date(year, _month(m), int(d))
        return found if year in _YEARS else None
    return None


def _month(text: str) -> int:
    for number, name in enumerate(_MONTHS.split(), start=1):
        if len(text) >= _MIN_MONTH_LETTERS and name.startswith(text):
            return number
    return int(text)


def _from_number(number: float) -> _Cell:
    """20271231, 202712, a spreadsheet's count of days, or a Unix timestamp. In these years, no two overlap."""
    digits = f"{number:.0f}"
    if len(digits) == len("yyyymmdd"):
        return _Cell(_readings([digits[:4], digits[4:6], digits[6:]]))
    if len(digits) == len("yyyymm"):
        return _Cell(_first_of_month([digits[:4], digits[4:]]))
    if number < (date(_YEARS.stop, 1, 1) - _SPREADSHEET_EPOCH).days:
        found = _SPREADSHEET_EPOCH + timedelta(int(number))
        return _Cell(_certain(found) if found.year in _YEARS else {})
    for unit in _TIMESTAMP_UNITS:
        if _FIRST_TIMESTAMP <= number / unit < _LAST_TIMESTAMP:
            time = datetime.fromtimestamp(number / unit, UTC)
            clock = timedelta(hours=time.hour, minutes=time.minute, seconds=time.second)
            return _Cell(_certain(time.date()), _ZonedTime(clock, offset=timedelta()))
    return _Cell({})


def _certain(day: date) -> dict[DateOrder, date]:
    return dict.fromkeys(_ORDERS, day)
