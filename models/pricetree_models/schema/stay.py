"""What a caller says of a stay: its dates, perhaps a base price, and the host's own rules."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, ValidationError

from pricetree_models.errors import MAX_ECHOED, BadListing, Fault, listed, nearest, shown
from pricetree_models.schema import fields
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.validate import MAX_FAULTS
from pricetree_models.wording import in_full

MAX_NIGHTS = 730
WEEK_NIGHTS = 7
MONTH_NIGHTS = 28
OWN_PRICES = ("base_price", "min_price", "max_price", "stay_fee")
OWN_SHARES = ("weekly_discount", "monthly_discount")
OWN_TERMS = (*OWN_PRICES, *OWN_SHARES)
"""The columns in which a table's row may give its listing's own."""
MAX_PRICE = LISTING.target.maximum
TERM_FIELDS = tuple(
    fields.Field(name, "number", minimum=0, maximum=1 if name in OWN_SHARES else MAX_PRICE) for name in OWN_TERMS
)
Weekday = Literal["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
WEEKDAYS = get_args(Weekday)
_MAX_ENTRIES = {"adjustments": 500, "last_minute": 100, "date_prices": 2_000}
_MAX_FACTOR = 100
_MIN_PRICE = 0.01
_RATIO_DECIMALS = 6  # So that 0.3 is three times 0.1.
_WEEKDAY_SPELLINGS = {spelling.lower(): name for name in WEEKDAYS for spelling in (name, name[: len("Mon")])}
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def _iso_date(value: object) -> date:
    """Pydantic alone would also take a number for a timestamp."""
    if isinstance(value, datetime):
        return value.date()
    if isinstance(value, date):
        return value
    if isinstance(value, str) and _ISO_DATE.fullmatch(value.strip()):
        return date.fromisoformat(value.strip())
    raise ValueError("not a date")


def _no_flag(value: object) -> object:
    """Pydantic would take true for 1."""
    if isinstance(value, bool):
        raise ValueError("not a number")
    return value


def _whole_cents(price: float) -> float:
    if round(price / _MIN_PRICE, _RATIO_DECIMALS) % 1:
        raise ValueError("a fraction of a cent")
    return price


def _weekday(value: object) -> object:
    """Never from a number, since programs differ on which day is the first."""
    return _WEEKDAY_SPELLINGS.get(value.strip().lower(), value) if isinstance(value, str) else value


IsoDate = Annotated[date, BeforeValidator(_iso_date)]
Nights = Annotated[int, Field(ge=1, le=MAX_NIGHTS), BeforeValidator(_no_flag)]
Price = Annotated[float, Field(ge=_MIN_PRICE, le=MAX_PRICE), BeforeValidator(_no_flag)]
_Fee = Annotated[float, Field(ge=0, le=MAX_PRICE), BeforeValidator(_no_flag)]
_Share = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_no_flag)]
_Weekday = Annotated[Weekday, BeforeValidator(_weekday)]
_CONFIG = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True)


class Adjustment(BaseModel):
    """A known event, or a pattern of the host's own. Where several cover a night, their factors multiply."""

    model_config = _CONFIG

    first: IsoDate = Field(alias="from")
    """The first night."""
    to: IsoDate
    """The last night, included."""
    factor: Annotated[float, Field(ge=1 / _MAX_FACTOR, le=_MAX_FACTOR), BeforeValidator(_no_flag)]
    """Multiplies each night's price: 1.3 adds 30%."""
    weekdays: Annotated[list[_Weekday], Field(min_length=1, max_length=len(WEEKDAYS))] | None = None
    """Only these nights of the week."""
    replaces_event: StrictBool = False
    """Whether the factor stands in for the event that the version knows on those nights, instead of adding to it."""


class LastMinute(BaseModel):
    model_config = _CONFIG

    within_days: Annotated[int, Field(ge=0, le=MAX_NIGHTS), BeforeValidator(_no_flag)]
    """For the nights from `as_of` to so many days after it."""
    discount: _Share
    """The share taken off each: 0.1 is 10%."""


class Rules(BaseModel):
    """The host's own controls, which apply in this order."""

    model_config = _CONFIG

    adjustments: list[Adjustment] | None = Field(default=None, max_length=_MAX_ENTRIES["adjustments"])
    """Factors for ranges of dates."""
    as_of: IsoDate | None = None
    """The day of booking, from which `last_minute` counts. No answer depends on the clock."""
    last_minute: list[LastMinute] | None = Field(default=None, max_length=_MAX_ENTRIES["last_minute"])
    """A night gets the discount of the shortest `within_days` that reaches it."""
    min_price: Price | None = None
    """No night is priced lower."""
    max_price: Price | None = None
    """No night is priced higher."""
    round_to: Annotated[Price, AfterValidator(_whole_cents)] | None = None
    """Each night's price is the nearest multiple of this within the two limits."""
    date_prices: dict[IsoDate, Price] | None = Field(default=None, max_length=_MAX_ENTRIES["date_prices"])
    """A price for each of these dates, whatever the rules above say. Dates outside the stay are passed over."""
    weekly_discount: _Share | None = None
    """The share taken off a stay of 7 nights or more: 0.1 is 10%."""
    monthly_discount: _Share | None = None
    """The share taken off a stay of 28 nights or more. Unless it is 0, it replaces the weekly one."""
    stay_fee: _Fee | None = None
    """Added once, such as for cleaning. It is not discounted."""

    def multiples(self) -> tuple[float, float]:
        """The fewest and the most times `round_to` that lie within the limits."""
        assert self.round_to is not None
        lowest = round((self.min_price or self.round_to) / self.round_to, _RATIO_DECIMALS)
        highest = round((self.max_price or MAX_PRICE) / self.round_to, _RATIO_DECIMALS)
        return math.ceil(lowest), math.floor(highest)


class Stay(BaseModel):
    model_config = _CONFIG

    start: IsoDate
    nights: Nights
    base_price: Price | None = None
    rules: Rules | None = None


_A_DATE = "a date that exists, written as YYYY-MM-DD"
_A_PRICE = f"a price of at least {_MIN_PRICE} and at most {MAX_PRICE:,.0f}"
_A_SHARE = "a share from 0 to below 1, such as 0.1 for 10%"
_AN_ADJUSTMENT = '{"from": "2027-07-09", "to": "2027-07-11", "factor": 1.3}'
_A_LAST_MINUTE = '{"within_days": 3, "discount": 0.1}'
_EXPECTED = {
    **dict.fromkeys(["start", "as_of", "from", "to"], _A_DATE),
    **dict.fromkeys(["base_price", "min_price", "max_price"], _A_PRICE),
    **dict.fromkeys(["weekly_discount", "monthly_discount", "discount"], _A_SHARE),
    "nights": f"a whole number from 1 to {MAX_NIGHTS}",
    "rules": f"an object with any of {listed(Rules.model_fields)}",
    "adjustments": f"a list of at most {_MAX_ENTRIES['adjustments']} objects such as {_AN_ADJUSTMENT}",
    "factor": f"a number from {1 / _MAX_FACTOR} to {_MAX_FACTOR}, such as 1.3 for 30% more",
    "weekdays": 'a list of the names of weekdays, such as ["Friday", "Saturday"]',
    "replaces_event": "true or false",
    "last_minute": f"a list of at most {_MAX_ENTRIES['last_minute']} objects such as {_A_LAST_MINUTE}",
    "within_days": f"a whole number from 0 to {MAX_NIGHTS}",
    "round_to": "a price in whole cents, such as 5",
    "date_prices": (
        f'an object of at most {_MAX_ENTRIES["date_prices"]:,} dates and prices, such as {{"2027-12-31": 400}}'
    ),
    "stay_fee": f"an amount of 0 or more, and at most {MAX_PRICE:,.0f}",
}
_KEYS_OF: dict[str, type[BaseModel]] = {"rules": Rules, "adjustments": Adjustment, "last_minute": LastMinute}


def read_stay(start: Any, nights: Any, base_price: Any = None, rules: Any = None) -> Stay:
    """From the values as the caller sent them. Raises BadListing."""
    if isinstance(rules, dict):
        _refuse_long_or_unknown_rules(rules)
    stay = _validated(start=start, nights=nights, base_price=base_price, rules=rules)
    if stay.start.toordinal() + stay.nights > date.max.toordinal():
        message = f"A stay of {stay.nights} nights from start {stay.start} would end after the year 9999."
        raise BadListing(Fault("start", "invalid_value", message, str(stay.start)))
    if stay.rules:
        _require_sound_limits(stay.rules)
        _require_sound_entries(stay.rules)
    return stay


def with_own_terms(stay: Stay, terms: dict[str, Any]) -> Stay:
    """The stay with one listing's own values, by the names of `OWN_TERMS`. Raises BadListing."""
    own_rules = {name: value for name, value in terms.items() if name != "base_price"}
    if own_rules.get("min_price") == 0:  # As exports write "no minimum".
        own_rules["min_price"] = None
    base_price = terms.get("base_price", stay.base_price)
    own = _validated(start=stay.start, nights=stay.nights, base_price=base_price, rules=own_rules)
    rules = (stay.rules or Rules()).model_copy(update={name: getattr(own.rules, name) for name in own_rules})
    _require_sound_limits(rules)
    return own.model_copy(update={"rules": rules})


def _validated(**values: Any) -> Stay:
    try:
        return Stay(**values)
    except ValidationError as error:
        raise BadListing(*map(_fault, error.errors()[:MAX_FAULTS])) from None


def _refuse_long_or_unknown_rules(rules: dict[Any, Any]) -> None:
    """Pydantic would first check every entry and key."""
    _refuse_unknown_keys(("rules",), rules)
    for name, max_entries in _MAX_ENTRIES.items():
        entries = rules.get(name)
        if isinstance(entries, dict | list) and len(entries) > max_entries:
            raise BadListing(_fault({"loc": ("rules", name), "input": entries}))
        for place, entry in enumerate(entries if isinstance(entries, list) and name in _KEYS_OF else []):
            if isinstance(entry, dict):
                _refuse_unknown_keys(("rules", name, place), entry)


def _refuse_unknown_keys(path: tuple[Any, ...], given: dict[Any, Any]) -> None:
    owner = _last_name(path)
    known = [field.alias or name for name, field in _KEYS_OF[owner].model_fields.items()]
    for key, value in given.items():
        if key not in known:
            guess = nearest(str(key), known)
            hint = f"Did you mean '{guess}'? " if guess else ""
            message = f"{shown(key)} is not a key of {_spelled(path)}. {hint}Its keys are {listed(known)}."
            raise BadListing(Fault.about(f"{_spelled(path)}.{key}"[:MAX_ECHOED], "unknown_field", message, value))


def _require_sound_limits(rules: Rules) -> None:
    if rules.min_price and rules.max_price and rules.min_price > rules.max_price:
        finding = f"rules.min_price {in_full(rules.min_price)} is above rules.max_price {in_full(rules.max_price)}"
        raise _conflict("rules.min_price", f"{finding}. Swap or drop one.", rules.min_price)
    if rules.round_to:
        fewest, most = rules.multiples()
        if fewest > most:
            finding = f"No multiple of rules.round_to {in_full(rules.round_to)} lies from min_price to max_price"
            raise _conflict("rules.round_to", f"{finding}. Lower it, or widen them.", rules.round_to)


def _require_sound_entries(rules: Rules) -> None:
    for place, adjustment in enumerate(rules.adjustments or []):
        if adjustment.to < adjustment.first:
            entry = f"rules.adjustments[{place}]"
            message = f"{entry} ends on {adjustment.to}, before it begins on {adjustment.first}. Swap them."
            raise _conflict(f"{entry}.to", message, str(adjustment.to))
    reaches = [entry.within_days for entry in rules.last_minute or []]
    if reaches and rules.as_of is None:
        raise _conflict("rules.as_of", "rules.last_minute counts from the day of booking. Give that as rules.as_of.")
    for place, days in enumerate(reaches):
        if days in reaches[:place]:
            field = f"rules.last_minute[{place}].within_days"
            raise _conflict(field, f"{field} is {days}, as an earlier entry's is. Drop one.", days)


def _conflict(field: str, message: str, value: str | float | None = None) -> BadListing:
    return BadListing(Fault(field, "conflict", message, value))


def _fault(detail: Mapping[str, Any]) -> Fault:
    path = detail["loc"]
    value = detail["input"]
    if path[1:2] == ("date_prices",) and path[2:]:  # A date follows, and then `[key]` if the date itself is wrong.
        field = _spelled(path[:2])
        if path[-1] == "[key]":
            message = f"Each key of {field} must be {_A_DATE}, not {shown(value)}."
        else:
            message = f"{field} must give {shown(path[2])} {_A_PRICE}, not {shown(value)}."
        return Fault.about(field, "invalid_value", message, value)
    field = _spelled(path)
    expected = _EXPECTED[_last_name(path)]
    if detail.get("type") == "missing":
        return Fault(field, "invalid_value", f"{field} is missing. It must be {expected}.")
    if isinstance(path[-1], int):
        message = f"{_spelled(path[:-1])} must be {expected}, but {field} is {shown(value)}."
    else:
        message = f"{field} must be {expected}, not {shown(value)}."
    return Fault.about(field, "invalid_value", message, value)


def _spelled(path: tuple[Any, ...]) -> str:
    """Such as `rules.adjustments[2].factor`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def _last_name(path: tuple[Any, ...]) -> str:
    return next(part for part in reversed(path) if isinstance(part, str))
