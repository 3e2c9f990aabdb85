"""Numbers as people write them. A whole column shares one decimal mark and one scale."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from unicodedata import normalize

from pricetree_models.errors import BadFile, listed, shown
from pricetree_models.schema.fields import Field

_CODES = (
    "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EUR GBP HKD HUF IDR ILS INR ISK JPY KRW MAD MXN MYR NOK NZD "
    "PHP PLN RON SEK SGD THB TRY TWD USD VND ZAR"
)
_UNIT = rf"(?i:[a-z]{{0,3}}\$|[€£¥₹₩₺₪฿₱₫₽%]|kr\.?|zł|kč|ft|fr\.|euros?|{_CODES.replace(' ', '|')})"
_WRITTEN = re.compile(rf"([+\-\u2212]?)\s*({_UNIT})?\s*([+\-\u2212]?)([\d.,].*?)(?:[.,]-)?\s*({_UNIT})?")
_ACCOUNTING = re.compile(r"^\((.+)\)$|^(.*\d)-$")
_SAME_UNIT = {"EUR": "€", "EURO": "€", "EUROS": "€", "GBP": "£", "USD": "$", "US$": "$"}


def _digits(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{group}\s'\u2019]\d\d)*[{group}\s'\u2019]\d{{3}})+"
    return re.compile(rf"(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_CLEAN = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}
_PLAIN = re.compile(r"-?\d+\.?\d*").fullmatch


def _parts(text: str) -> re.Match[str] | None:
    """A sign, a unit, a sign, the digits and a unit. Accountants write -5 as (5) or 5-."""
    if len(text) > 64:
        return None
    return _WRITTEN.fullmatch(_ACCOUNTING.sub(r"-\1\2", normalize("NFKC", text).strip()))


def read_number(text: str, mark: str) -> float | None:
    """`$1,250.00` where `mark` is a point, `1.250,00 €` where it is a comma. None if it is no number."""
    if _PLAIN(text):  # Most cells.
        if mark == "." or "." not in text:
            return float(text)
        if text[-4:-3] != ".":
            return None
    match = _parts(text)
    if not match or (match[1] and match[3]) or not _DIGITS[mark].fullmatch(match[4]):
        return None
    number = float("".join(match[4].translate(_CLEAN[mark]).split()))
    return -number if (match[1] + match[3]).strip("+") else number


@dataclass(frozen=True)
class Evidence:
    """What a column's cells show about its decimal mark."""

    cells: Counter[Any]

    @cached_property
    def readings(self) -> dict[str, dict[str, float | None]]:
        texts = (cell for cell in self.cells if isinstance(cell, str) and not cell.isdigit())
        return {text: {mark: read_number(text, mark) for mark in ".,"} for text in texts}

    @cached_property
    def only(self) -> dict[str, list[str]]:
        """For each mark, the cells that make sense with it and not with the other."""
        return {
            mark: [text for text, read in self.readings.items() if read[mark] is not None and read[other] is None]
            for mark, other in (".,", ",.")
        }

    @cached_property
    def ambiguous(self) -> list[str]:
        """The cells, such as `1,250`, that are a different number with each mark."""
        return [t for t, read in self.readings.items() if None not in read.values() and read["."] != read[","]]

    @cached_property
    def mark(self) -> str | None:
        counts = {mark: sum(self.cells[text] for text in texts) for mark, texts in self.only.items()}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def decide_mark(
    column: str, field: Field, evidence: Evidence, given: str | None, elsewhere: set[str], is_price: bool
) -> str | None:
    """The column's decimal mark, or None if no cell so far has one. `elsewhere` holds the file's other marks."""
    if not evidence.ambiguous:
        return evidence.mark or given
    if not all(evidence.only.values()) and (mark := evidence.mark or given):
        return mark
    sample = evidence.ambiguous[0]
    if evidence.mark:
        if given:
            return given
        cause = f"mixes {shown(evidence.only['.'][0])} with {shown(evidence.only[','][0])}, so {shown(sample)}"
    else:
        marks = {m for m in ".," if all(_allowed(field, evidence.readings[t][m]) for t in evidence.ambiguous)}
        marks = marks if len(marks) == 1 else elsewhere
        # A price of 1.250 beside a latitude of 48.85 is likelier grouped by hand than priced in thousandths.
        if len(marks) == 1 and not (is_price and min(marks) in sample):
            return min(marks)
        cause = f"does not show its decimal mark, so {shown(sample)}"
    point, comma = evidence.readings[sample].values()
    raise BadFile(
        f"The column {shown(column)} {cause} is ambiguous: {point:g} or {comma:g}. "
        "Name the decimal mark with --decimal . or --decimal ,"
    )


def _allowed(field: Field, number: float | None) -> bool:
    return number is not None and field.minimum <= number <= field.maximum and not (field.whole and number % 1)


def currencies(column: str, evidence: Evidence) -> set[str]:
    """The currency that a price column is written in, if it shows one. Two are refused."""
    matches = (_parts(text) for text in evidence.readings)
    written = {unit.upper(): match[0] for match in matches if match and (unit := match[2] or match[5])}
    units = {_SAME_UNIT.get(unit, unit): sample for unit, sample in written.items()}
    if len(units) > 1:
        samples = listed(map(shown, units.values()), 3)
        raise BadFile(f"The column {shown(column)} mixes currencies ({samples}). Convert them to one.")
    return set(units)


def rating_divisors(ratings: dict[str, list[tuple[float, int]]]) -> dict[str, int]:
    """What brings each score to 0-5, given its values and their counts.

    Until 2021 the overall rating was out of 100 and the others out of 10. A few high values are
    mistakes rather than a scale, and stay as they are, to be refused.
    """

    counts = {name: sum(count for value, count in values if value > 0) for name, values in ratings.items()}

    def over(name: str, limit: float) -> bool:
        return sum(count for value, count in ratings[name] if value > limit) > 0.9 * counts[name]

    overall, high = "review_scores_rating", [name for name in ratings if over(name, 5)]
    if (counts.get(overall) and overall not in high) or sum(counts[name] for name in high) < 3:
        return dict.fromkeys(ratings, 1)
    return {name: 20 if over(name, 10) else 2 if overall in high or name in high else 1 for name in ratings}
