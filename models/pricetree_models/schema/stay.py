"""What a caller says of a stay: its dates, perhaps a base price, and the host's own rules."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pricetree_models.errors import MAX_ECHOED, BadListing, Fault, listed, nearest, shown
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.validate import MAX_FAULTS
from pricetree_models.wording import in_full

MAX_NIGHTS = 730
WEEK_NIGHTS = 7
MONTH_NIGHTS = 28
_MAX_DATE_PRICES = 2_000
_MIN_PRICE = 0.01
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


IsoDate = Annotated[date, BeforeValidator(_iso_date)]
Nights = Annotated[int, Field(ge=1, le=MAX_NIGHTS), BeforeValidator(_no_flag)]
Price = Annotated[float, Field(ge=_MIN_PRICE, le=LISTING.target.maximum), BeforeValidator(_no_flag)]
_Fee = Annotated[float, Field(ge=0, le=LISTING.target.maximum), BeforeValidator(_no_flag)]
_Share = Annotated[float, Field(ge=0, lt=1), BeforeValidator(_no_flag)]
_CONFIG = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True)


class Rules(BaseModel):
    """The host's own controls, which apply in this order."""

    model_config = _CONFIG

    min_price: Price | None = None
    """No night is priced lower."""
    max_price: Price | None = None
    """No night is priced higher."""
    date_prices: dict[IsoDate, Price] | None = Field(None, max_length=_MAX_DATE_PRICES)
    """A price for each of these dates, whatever the two limits say. Dates outside the stay are passed over."""
    weekly_discount: _Share | None = None
    """The share taken off a stay of 7 nights or more: 0.1 is 10%."""
    monthly_discount: _Share | None = None
    """The share taken off a stay of 28 nights or more, instead of the weekly one."""
    stay_fee: _Fee | None = None
    """Added once, such as for cleaning. It is not discounted."""


class Stay(BaseModel):
    model_config = _CONFIG

    start: IsoDate
    nights: Nights
    base_price: Price | None = None
    rules: Rules | None = None


_A_DATE = "a date that exists, written as YYYY-MM-DD"
_A_PRICE = f"a price of at least {_MIN_PRICE}"
_A_SHARE = "a share from 0 to below 1, such as 0.1 for 10%"
_EXPECTED = {
    "start": _A_DATE,
    "nights": f"a whole number from 1 to {MAX_NIGHTS}",
    "base_price": _A_PRICE,
    "rules": f"an object with any of {listed(Rules.model_fields)}",
    "min_price": _A_PRICE,
    "max_price": _A_PRICE,
    "date_prices": f'an object of at most {_MAX_DATE_PRICES:,} dates and prices, such as {{"2027-12-31": 400}}',
    "weekly_discount": _A_SHARE,
    "monthly_discount": _A_SHARE,
    "stay_fee": "an amount of 0 or more",
}


def read_stay(start: Any, nights: Any, base_price: Any = None, rules: Any = None) -> Stay:
    """From the values as the caller sent them. Raises BadListing."""
    if isinstance(rules, dict):
        _refuse_unknown_rules(rules)
    try:
        stay = Stay(start=start, nights=nights, base_price=base_price, rules=rules)
    except ValidationError as error:
        raise BadListing(*map(_fault, error.errors()[:MAX_FAULTS])) from None
    if stay.start.toordinal() + stay.nights > date.max.toordinal():
        message = f"A stay of {stay.nights} nights from start {stay.start} would end after the year 9999."
        raise BadListing(Fault("start", "invalid_value", message, str(stay.start)))
    if stay.rules:
        _require_ordered_limits(stay.rules)
    return stay


def _refuse_unknown_rules(rules: dict[Any, Any]) -> None:
    for name, value in rules.items():
        if name in Rules.model_fields:
            continue
        guess = nearest(str(name), Rules.model_fields)
        hint = f"Did you mean '{guess}'? " if guess else ""
        message = f"{shown(name)} is not a rule. {hint}The rules are {listed(Rules.model_fields)}."
        raise BadListing(Fault.about(f"rules.{name}"[:MAX_ECHOED], "unknown_field", message, value))
    dates = rules.get("date_prices")
    if isinstance(dates, dict) and len(dates) > _MAX_DATE_PRICES:  # Pydantic would first check every one.
        raise BadListing(_fault({"loc": ("rules", "date_prices"), "input": dates}))


def _require_ordered_limits(rules: Rules) -> None:
    if rules.min_price and rules.max_price and rules.min_price > rules.max_price:
        finding = f"rules.min_price {in_full(rules.min_price)} is above rules.max_price {in_full(rules.max_price)}"
        message = f"{finding}. Swap or drop one."
        raise BadListing(Fault("rules.min_price", "conflict", message, rules.min_price))


def _fault(detail: Mapping[str, Any]) -> Fault:
    """A location is such as (`rules`, `date_prices`, a date), with `[key]` after it if the date itself is wrong."""
    path = detail["loc"][:2]
    inside = detail["loc"][2:]
    field = ".".join(path)
    value = detail["input"]
    if not inside:
        message = f"{field} must be {_EXPECTED[path[-1]]}, not {shown(value)}."
    elif inside[-1] == "[key]":
        message = f"Each key of {field} must be {_A_DATE}, not {shown(value)}."
    else:
        message = f"{field} must give {shown(inside[0])} {_A_PRICE}, not {shown(value)}."
    return Fault.about(field, "invalid_value", message, value)
