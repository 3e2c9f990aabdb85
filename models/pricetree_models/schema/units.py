"""What a number measures: a unit that stands beside it, or for a date its place in the years."""

import re
from calendar import isleap, month_name
from datetime import date

from pricetree_models.schema.spelling import plain

_NOT_OF_A_UNIT = re.compile(r"^per\b|[\s.^/]|(?<=[a-z]{2})s$")
# By what is measured: each unit's spellings, and its size.
_SIZES: dict[str, dict[str, float]] = {
    "area": {
        "m2 sqm mq qm sqmt sqmeter squaremeter squaremetre": 1,
        "ft2 sqft sf sqfeet squarefeet squarefoot": 0.09290304,
        "sqyd sqyard": 0.83612736,
        "acre": 4046.8564224,
        "ha hectare": 10_000,
    },
    "length": {"m meter metre": 1, "km kilometer kilometre": 1_000, "mi mile": 1609.344, "feet": 0.3048},
    "bedrooms": {"bedroom bed br bd bdrm bhk": 1},
}
_UNITS = {
    unit: (measured, size)
    for measured, sizes in _SIZES.items()
    for units, size in sizes.items()
    for unit in units.split()
}
_MONTHS = tuple(month_name)


def unit_key(words: str) -> str:
    """`Sq. Ft.` and `sqft` share a key, and so do `per month` and `/month`."""
    return _NOT_OF_A_UNIT.sub("", plain(words))


def converted(number: float, words: str, unit: str) -> float | None:
    """The number that has these words beside it, in the unit with this key. None if they measure something else."""
    key = unit_key(words)
    measured, size = _UNITS.get(key, (key, 1))
    wanted, wanted_size = _UNITS.get(unit, (unit, 1))
    return number * (size / wanted_size) if measured == wanted else None


def in_years(day: date) -> float:
    """Such as 2025.5 for the start of July. Four decimals tell the days apart."""
    return round(day.year + (day.timetuple().tm_yday - 0.5) / _days_in(day.year), 4)


def day_of(years: float) -> date:
    year = int(years)
    return date.fromordinal(date(year, 1, 1).toordinal() + int((years - year) * _days_in(year)))


def month_of(years: float) -> str:
    return _MONTHS[day_of(years).month]


def _days_in(year: int) -> int:
    return 365 + isleap(year)
