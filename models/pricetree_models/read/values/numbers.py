"""One number as people write it: with a currency, grouped digits, and a point or a comma as its decimal mark."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

DECIMAL_MARKS = (".", ",")

_MAX_LENGTH = 64  # Longer text is no number, and could keep the patterns busy.
CURRENCY_CODES = (
    "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EUR GBP HKD HUF IDR ILS INR ISK JPY KRW MAD MXN MYR NOK NZD "
    "PHP PLN RON SEK SGD THB TRY TWD USD VND ZAR BGN EGP KES LKR NGN PEN PKR QAR RUB SAR UAH UGX"
)
_UNIT = rf"""(?i:
    [a-z]{{0,3}}\$    # $, US$ or R$
  | [€£¥₹₩₺₪฿₱₫₽元円원%]
  | kr\.? | zł | kč | ft | fr\. | euros? | rp\.? | rs\.? | rm | lei
  | {"|".join(CURRENCY_CODES.split())}
)"""
_SIGN = r"[+\-\u2212]?"
_WRITTEN = re.compile(
    rf"""
    (?P<outer_sign> {_SIGN} ) \s*
    (?P<unit_before> {_UNIT} )? \s*
    (?P<inner_sign> {_SIGN} )    # As in $-5.
    (?P<digits> [\d.,] .*? )     # Checked later, when the decimal mark is known.
    (?: [.,]- )? \s*             # 80,- is a round amount.
    (?P<unit_after> {_UNIT} )?
    """,
    re.VERBOSE,
)
_WORDED = re.compile(
    rf"""
    (?P<before> [^\W\d_] \D*? [\s:] )??
    (?P<amount>
        {_SIGN} (?: {_UNIT} \s* )?
        \d (?: \d | [.,'\u2019] (?=\d) | \s (?=\d{{3}}) )* (?: [.,]- )?
        (?: \s* {_UNIT} (?! [a-zA-Z0-9] ) )?
    )
    \+? (?P<after> [\s/(] .* | [^\W\d_] .* )?
    """,
    re.VERBOSE | re.DOTALL,
)
# A page shows the former price, struck out, before today's.
_REDUCED = re.compile(
    rf"""
    \D*? (?P<sign> {_UNIT} ) [ ]? \d[\d.,]*
    (?: [ ] | [a-z ]* price :? [ ]? )?
    (?P<current> (?P=sign) [ ]? \d .* )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_RANGE_OF_GUESTS = re.compile(r"^\d+ ?- ?(?=\d+ (?:guests|people|pers))", re.IGNORECASE)  # Its top is the capacity.
_WORDS_FOR_NUMBERS = (
    (re.compile(r"^(?:e?st[uú]dio|monolocale)$", re.IGNORECASE), "0 bedrooms"),
    (re.compile(r"^(?:shared |private )?half[- ]bath$", re.IGNORECASE), "0.5 baths"),
)
# Accountants write -5 as (5) or as 5-.
_ACCOUNTING = re.compile(r"^ \( (?P<bracketed>.+) \) $  |  ^ (?P<before_minus>.*\d) - $", re.VERBOSE)
_BARE = re.compile(r"[\d.,\s'\u2019]+")
_is_plain = re.compile(r"-?\d+\.?\d*").fullmatch
_ends_in_a_group = re.compile(r"\.\d{3}$").search


def _digits_pattern(mark: str, other_mark: str) -> re.Pattern[str]:
    separator = rf"[{other_mark}\s'\u2019]"
    # Groups have three digits. In India, all but the last have two.
    grouped = rf"[1-9]\d{{0,2}} (?: (?:{separator}\d\d)* {separator}\d{{3}} )+"
    with_whole_part = rf"(?: {grouped} | \d+ ) (?: [{mark}]\d* )?"
    only_fraction = rf"[{mark}]\d+"
    exponent = r"[eE][+-]?\d+"
    return re.compile(rf"(?: {with_whole_part} | {only_fraction} ) (?: {exponent} )?", re.VERBOSE)


# Both are by decimal mark. The second drops group separators, and makes the mark a point.
_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}


def read_number(text: str, mark: str) -> float | None:
    """`$1,250.00` where `mark` is a point, `1.250,00 €` where it is a comma. None if it is no number."""
    if _is_plain(text):  # A short cut for most cells.
        if mark == "." or "." not in text:
            return float(text)
        if not _ends_in_a_group(text):
            return None
    parts = _split(text)
    if not parts or not _DIGITS[mark].fullmatch(parts["digits"]):
        return None
    if parts["outer_sign"] and parts["inner_sign"]:
        return None
    digits = parts["digits"].translate(_TO_PYTHON[mark])
    number = float("".join(digits.split()))
    sign = parts["outer_sign"] or parts["inner_sign"]
    return number if sign in ("", "+") else -number


def read_plain_numbers(texts: Sequence[str], mark: str | None) -> list[float] | None:
    """A short cut for a column of nothing but bare numbers and empty cells, which become NaN. Otherwise None."""
    is_plain = _is_plain if mark == "." else str.isdecimal
    if not all(map(is_plain, filter(None, texts))):
        return None
    return [float(text) if text else math.nan for text in texts]


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return any(read_number(text, mark) is not None for mark in DECIMAL_MARKS)


class Worded(NamedTuple):
    amount: str
    """The number as it is written, with any currency."""
    before: str
    after: str

    @property
    def words(self) -> str:
        return f"{self.before} {self.after}".strip()


def split_words(text: str) -> Worded | None:
    """`From $88 a night`, `16+` or `Studio`. None for a bare number too."""
    if len(text) > _MAX_LENGTH or is_number(text):
        return None
    text = " ".join(normalize("NFKC", text).split())
    for pattern, number in _WORDS_FOR_NUMBERS:
        text = pattern.sub(number, text)
    if reduced := _REDUCED.fullmatch(text):
        text = reduced["current"]
    text = _RANGE_OF_GUESTS.sub("", text)
    parts = _WORDED.fullmatch(text)
    return Worded(parts["amount"], (parts["before"] or "").strip(), (parts["after"] or "").strip()) if parts else None


def without_words(text: str) -> str:
    worded = split_words(text)
    return worded.amount if worded else text


class WrittenUnit(NamedTuple):
    unit: str
    """In capitals, such as `€`, `US$` or `KR`."""
    example: str
    """The amount that shows it."""


def read_unit(text: str) -> WrittenUnit | None:
    """The currency or percent sign beside a number."""
    parts = _split(text)
    if not parts or not _BARE.fullmatch(parts["digits"]):
        parts = _split(without_words(text))
    if not parts:
        return None
    unit = parts["unit_before"] or parts["unit_after"]
    return WrittenUnit(unit.upper(), parts.group()) if unit else None


def _split(text: str) -> re.Match[str] | None:
    if len(text) > _MAX_LENGTH:
        return None
    text = normalize("NFKC", text).strip()
    text = _ACCOUNTING.sub(r"-\g<bracketed>\g<before_minus>", text)
    return _WRITTEN.fullmatch(text)
