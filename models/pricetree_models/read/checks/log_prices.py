"""Recognises a column of log prices, which data sets made for teaching often have in place of the price."""

import re
from collections import Counter

import numpy as np

from pricetree_models.errors import BadFile, Message, Option, shown
from pricetree_models.schema.spelling import name_words

_NAME = re.compile(r"\b(?:log|ln|logged)\b|\b(?:log|ln)price|pricelog")
MAX_LOGARITHM = 20  # Of a price of 485 million.
# Without a telling name, the numbers must be unlike prices in every way: not round, and close together.
_MIN_ROWS = 20
_MIN_UNROUND_SHARE = 0.8
_MAX_SPREAD = 2  # The 90th percentile over the 10th. It is about 1.4 for log prices, and 3 or more for a market.


def is_named_as_logarithm(column: str) -> bool:
    words = " ".join(name_words(column))
    return "price" in words and _NAME.search(words) is not None


def logarithm_advice(column: str) -> str:
    return Message(
        f"{shown(column)} seems to hold logarithms of prices. Write the prices themselves to the file, or model the "
        "column as it is with ",
        Option("target", column, quoted=True),
        ".",
    )


def refuse_logarithms(column: str, counts: Counter[float]) -> None:
    """`counts` says how often each value occurs in a sample of the price column."""
    values = np.array([value for value in counts.elements() if value > 0])
    if not len(values):
        return
    low, middle, high = np.percentile(values, [10, 50, 90])
    if high > MAX_LOGARITHM:
        return
    unround_share = np.mean(2 * values != np.round(2 * values))  # Neither whole nor a half.
    unlike_prices = len(values) >= _MIN_ROWS and unround_share >= _MIN_UNROUND_SHARE and high < _MAX_SPREAD * low
    if unlike_prices or is_named_as_logarithm(column):
        raise BadFile(f"A night would cost {middle:.2f}. ", logarithm_advice(column))
