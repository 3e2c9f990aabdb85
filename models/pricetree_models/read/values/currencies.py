"""Which currency a price is in, as a currency column or the sign beside the price says."""

import re
from typing import Any

from pricetree_models.read.names.meanings import Meaning, guess_columns
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.numbers import read_unit
from pricetree_models.schema.fields import Schema
from pricetree_models.schema.spelling import plain

SYMBOLS = {"EUR": "€", "EURO": "€", "EUROS": "€", "GBP": "£", "USD": "$", "US$": "$"}
"""What spellings of one currency have in common."""

_CODES = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "US$": "USD"}  # Many currencies are written $.
CURRENCY_CODE = re.compile("[A-Z]{3}")
_CURRENCY = Meaning("currency", allows="code price rate night listing")


def currency_column(schema: Schema, header: list[str]) -> str | None:
    """Only listings have one. In another table it is a label like any other, and the target may be no money."""
    if not schema.policy.target_is_price:
        return None
    found = guess_columns((column for column in header if not schema.ignores(column)), {"currency": _CURRENCY})
    return next((guess.column for guess in found["currency"] if not guess.is_unsure), None)


def currency_of(cell: Any) -> str:
    """Its code where that is certain, or else as it was written. Empty for a gap."""
    if is_missing(cell):
        return ""
    written = plain(str(cell)).upper()
    return _CODES.get(written, written)


def other_currency(cell: Any, expected: str | None) -> str | None:
    """The cell's code, if that is certain and is not the expected one."""
    code = currency_of(cell)
    return code if expected and code != expected and CURRENCY_CODE.fullmatch(code) else None


def other_currency_beside(price: Any, expected: str | None) -> str | None:
    """The same for the sign or the code beside a price, as in `£90` or `90 USD`."""
    written = read_unit(price) if expected and isinstance(price, str) else None
    return other_currency(written.unit, expected) if written else None
