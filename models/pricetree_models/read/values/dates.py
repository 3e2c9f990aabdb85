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
_LONGEST_DATE = 64
_MAX_DAYS_SPANNED = 15 * 365  # 01/10/15 to 31/10/15 would span thirty years, if the year came first.
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_TIMESTAMP_UNITS = (1, 1e3, 1e6, 1e9)  # In a second.
_FIRST_TIMESTAMP = timegm((_YEARS.start, 1, 1, 0, 0, 0))
_LAST_TIMESTAMP = timegm((_YEARS.stop, 1, 1, 0, 0, 0))
_MIDNIGHT_SOMEWHERE_FROM = 10  # From this hour on in UTC, the next day has begun in some time zone.

_MONTHS = "january february march april may june july august september october november december"
_MIN_MONTH_LETTERS = 3
_NUMBER = re.compile(r"\d+(\.\d+)?")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_TIME = re.compile(
    r"""
    (?: t | ,? \s+ ) (?P<hour> \d{1,2} ) : \d\d (?: : \d\d (?: [.,] \d+ )? )? \s* (?: [ap]m )? \s*
    (?: (?P<utc> z | utc | gmt | \+00 (?: :? 00 )? ) | [+-] \d\d (?: :? \d\d )? )? $
    """,
    re.VERBOSE,
)
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")


class _Cell(NamedTuple):
    readings: dict[DateOrder, date]
    """The date under each order that gives one. A cell that leaves no doubt has the same under all."""
    is_late_in_utc: bool = False


def read_days(cells: Sequence[Any], given_order: DateOrder | None, are_nights: bool) -> Array:
    """(cells,): ordinals, or NO_DAY. `cells` are a column's distinct ones."""
    parsed = list(map(_parse, cells))
    if are_nights:
        _refuse_shifted_midnights(cells, parsed)
    order = given_order or _decide_order(cells, parsed)
    days = [one.readings[order].toordinal() if order in one.readings else NO_DAY for one in parsed]
    return np.array(days, np.int32)


def _refuse_shifted_midnights(cells: Sequence[Any], parsed: list[_Cell]) -> None:
    for cell, one in zip(cells, parsed, strict=True):
        if one.is_late_in_utc and one.readings:
            raise BadFile(
                f"The date {shown(str(cell))} is a time in UTC, which may be the midnight that begins the next day "
                "where the listing is. Write each night's own date, such as 2027-12-31."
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
                    Option("date_order", best),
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
    if len(text) > _LONGEST_DATE:
        return _Cell({})
    if _NUMBER.fullmatch(text):
        return _from_number(float(text))
    time = _TIME.search(text)
    is_late_in_utc = time is not None and time["utc"] is not None and int(time["hour"]) >= _MIDNIGHT_SOMEWHERE_FROM
    without_time = text[: time.start()] if time else text
    parts = [number or word for number, word in _PART.findall(_WEEKDAY.sub("", without_time))]
    return _Cell(_readings(parts) if len(parts) == len("dmy") else {}, is_late_in_utc)


def _readings(parts: list[str]) -> dict[DateOrder, date]:
    readings = {order: found for order in _ORDERS if (found := _date(**dict(zip(order, parts, strict=True))))}
    names_month = not all(part.isdigit() for part in parts)
    starts_with_year = len(parts[0]) == len("yyyy")
    if readings and (names_month or starts_with_year):  # 03-Oct-15 is how spreadsheets write the third.
        return _certain(next(iter(readings.values())))
    return readings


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
    """20271231, a spreadsheet's count of days, or a Unix timestamp. In these years their sizes never overlap."""
    digits = f"{number:.0f}"
    if len(digits) == len("yyyymmdd"):
        return _Cell(_readings([digits[:4], digits[4:6], digits[6:]]))
    if number < (date(_YEARS.stop, 1, 1) - _SPREADSHEET_EPOCH).days:
        found = _SPREADSHEET_EPOCH + timedelta(int(number))
        return _Cell(_certain(found) if found.year in _YEARS else {})
    for unit in _TIMESTAMP_UNITS:
        if _FIRST_TIMESTAMP <= number / unit < _LAST_TIMESTAMP:
            time = datetime.fromtimestamp(number / unit, UTC)
            return _Cell(_certain(time.date()), is_late_in_utc=time.hour >= _MIDNIGHT_SOMEWHERE_FROM)
    return _Cell({})


def _certain(day: date) -> dict[DateOrder, date]:
    return dict.fromkeys(_ORDERS, day)
