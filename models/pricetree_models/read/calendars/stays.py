"""From stays to nights: how long each stay is, and whether its price is for one night or for all."""

import math
import re
from typing import Any, Literal

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.calendars.nights import Nights
from pricetree_models.read.names.meanings import english_words
from pricetree_models.read.values.cells import is_missing

PricePer = Literal["night", "stay"]

_YEAR_NIGHTS = 366
_MONTH_NIGHTS = 31
_MIN_LONG_NIGHTS = 28
_COUNT = re.compile(r"\d+(?:[.,]\d+)?")
_NIGHTLY_WORDS = {"night", "day"}
_TOTAL_WORDS = {"total", "revenue", "payout", "fare", "stay"}

# The slope of log price on log length is about 1 for totals and 0 for rates. Fees and discounts lower both.
_MIN_SLOPE_OF_TOTALS = 0.5
_MAX_SLOPE_OF_RATES = 0.3
_STANDARD_ERRORS = 3
_MIN_COMPARISONS = 8  # Between stays of one home. With fewer, different homes are compared.


def count_nights(cell: Any) -> float:
    """`3`, `for 3 nights`, or 1 for `per night`. NaN if it says no such thing."""
    if is_missing(cell):
        return math.nan
    text = str(cell)
    words = english_words(text) & {*_NIGHTLY_WORDS, "week", "month"}
    counts = _COUNT.findall(text)
    if not words <= _NIGHTLY_WORDS or len(counts) > 1 or text.startswith("-"):
        return math.nan
    if not counts:
        return 1 if words else math.nan
    count = float(counts[0].replace(",", "."))
    return count if count.is_integer() else math.nan


def is_a_qualifier(column: str) -> bool:
    """Whether it says which nights a price is for, in whatever record the two lie."""
    words = english_words(column)
    return "qualifier" in words or {"price", "period"} <= words


def longest_stay(lengths: Array) -> int:
    """A stay of months has its own rate, and is often paid in parts. It counts only where most stays are so long."""
    return _YEAR_NIGHTS if len(lengths) and np.median(lengths) >= _MIN_LONG_NIGHTS else _MONTH_NIGHTS


def named_basis(column: str, cell: Any = "") -> PricePer | None:
    """What the name of a column of prices says, or the words in one of its cells."""
    for words in (english_words(str(cell)), english_words(column)):
        if words & _NIGHTLY_WORDS:
            return "night"
        if words & _TOTAL_WORDS and not words & {"rate", "average"}:
            return "stay"
    return None


def decide_basis(column: str, named: PricePer | None, stays: Nights, lengths: Array) -> tuple[PricePer, str]:
    """With the reason. Raises BadFile unless the name or the prices say it, and neither says the opposite."""
    measured = _measured_basis(stays, lengths)
    if named and measured in (named, None):
        return named, "as it says"
    if measured and not named:
        return measured, f"as it {'grows' if measured == 'stay' else 'does not grow'} with the stay's length"
    longest = lengths.argmax()
    price = math.exp(stays.log_prices[longest])
    raise BadFile(
        f"It is unclear whether {shown(column)} is for one night or for the whole stay: a stay of {lengths[longest]} "
        f"nights has {price:,.2f}. Add ",
        Option("price_per", "stay", advised=True),
        " or ",
        Option("price_per", "night"),
        ".",
    )


def _measured_basis(stays: Nights, lengths: Array) -> PricePer | None:
    _, homes = np.unique(stays.rows, return_inverse=True)
    if len(homes) - homes.max() <= _MIN_COMPARISONS:
        homes[:] = 0
    log_lengths = _centred(np.log(lengths), homes)
    log_prices = _centred(stays.log_prices, homes)
    spread = log_lengths @ log_lengths
    freedom = len(homes) - homes.max() - 2
    if freedom < _MIN_COMPARISONS - 1 or math.isclose(spread, 0, abs_tol=1e-9):
        return None
    slope = log_lengths @ log_prices / spread
    residuals = log_prices - slope * log_lengths
    margin = _STANDARD_ERRORS * math.sqrt(residuals @ residuals / freedom / spread)
    if slope - margin > _MIN_SLOPE_OF_TOTALS:
        return "stay"
    return "night" if slope + margin < _MAX_SLOPE_OF_RATES else None


def _centred(values: Array, groups: Array) -> Array:
    return np.asarray(values - (np.bincount(groups, values) / np.bincount(groups))[groups])


def nights_of(stays: Nights, lengths: Array) -> Nights:
    """`stays` has each one's first night. A hotel sells a kind of room many times a night, which gives their mean."""
    starts = (lengths.cumsum() - lengths).repeat(lengths)
    days = stays.days.repeat(lengths) + (np.arange(len(starts)) - starts)
    span = days.max(initial=0) + 1
    keys, night_of = np.unique(stays.rows.repeat(lengths) * span + days, return_inverse=True)
    log_prices = np.bincount(night_of, stays.log_prices.repeat(lengths)) / np.bincount(night_of)
    rows, days = np.divmod(keys, span)
    return Nights(rows.astype(np.int32), days.astype(np.int32), log_prices.astype(np.float32), np.ones(len(keys), bool))
