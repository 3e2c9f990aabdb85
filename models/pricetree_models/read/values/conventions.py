"""Learns how a file writes its values: each column's decimal mark, the ratings' scale and the currency."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from pricetree_models.errors import BadFile, Option, listed, shown
from pricetree_models.read.checks.log_prices import refuse_logarithms
from pricetree_models.read.values.cells import CellParser, count_cells
from pricetree_models.read.values.currencies import SYMBOLS
from pricetree_models.read.values.dates import DateOrder, find_order
from pricetree_models.read.values.numbers import DECIMAL_MARKS, read_number, read_unit, split_words, without_words
from pricetree_models.read.values.ratings import TODAYS_SCALE, conversion_notes, rating_scales
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.stay import OWN_PRICES

_MAX_EXAMPLES = 3
_HUNDREDS = re.compile(r"[1-9]\d\d")


@dataclass(frozen=True)
class Conventions:
    """How one file writes its values."""

    parsers: dict[str, CellParser]
    """By column name. Where several columns give one field, the first that has a value wins."""
    currencies: set[str]
    notes: list[str]


def learn_conventions(
    schema: Schema,
    fields: dict[str, Field],
    sample: dict[str, Sequence[Any]],
    given_decimal_mark: str | None,
    delimiter: str | None,
    mixes_currencies: bool = False,
) -> Conventions:
    """`fields` and `sample` are by column name, and `sample` holds the columns of numbers."""
    policy = schema.policy
    dates = {name: cells for name, cells in sample.items() if fields[name].spelling == "date"}
    numbers = {name: cells for name, cells in sample.items() if name not in dates}
    columns = [_NumberColumn(name, fields[name], count_cells(cells)) for name, cells in numbers.items()]
    prices = [column for column in columns if policy.target_is_price and column.field is schema.target]
    amounts = prices + [column for column in columns if policy.target_is_price and column.field.name in OWN_PRICES]

    in_file = _decimal_marks_in_file(columns, delimiter)
    decimal_marks = {
        column.name: column.decide_decimal_mark(given_decimal_mark, in_file, column in amounts) for column in columns
    }
    for column in prices:
        refuse_logarithms(column.name, _count_values(column, decimal_marks[column.name]))

    ratings = [column for column in columns if column.field.name in policy.ratings]
    scores = {column.field.name: _count_values(column, decimal_marks[column.name]) for column in ratings}
    scales = rating_scales(scores)

    parsers = {}
    for name, field in fields.items():
        parsers[name] = CellParser(
            field,
            decimal_mark=decimal_marks.get(name),
            rating_scale=scales.get(field.name, TODAYS_SCALE),
            zero_is_missing=policy.zero_is_missing.get(field.name) in fields,
            date_order=_date_order(field, dates[name]) if name in dates else None,
        )
    currencies = {currency for column in prices if not mixes_currencies for currency in _currencies(column)}
    return Conventions(parsers, currencies, conversion_notes(scores, scales))


def _date_order(field: Field, cells: Sequence[Any]) -> DateOrder:
    """Where a file's own dates leave it open, the training file's holds."""
    usual = cast(DateOrder | None, field.lexicon.date_order if field.lexicon else None)
    return find_order(list(count_cells(cells)), usual)


class _NumberColumn:
    """A sample of a column of numbers, and what its cells show about the decimal mark."""

    def __init__(self, name: str, field: Field, counts: Counter[Any]) -> None:
        self.name = name
        self.field = field
        self.counts = counts
        """How often each cell occurs."""
        self.texts = [cell for cell in counts if isinstance(cell, str) and not cell.isdigit()]
        """The cells that may show a mark or a currency."""
        self._needs: dict[str, list[str]] = {mark: [] for mark in DECIMAL_MARKS}  # Cells that only this mark can read.
        self._ambiguous: list[str] = []  # Cells, such as 1,250, that are a different number with each mark.
        for text in self.texts:
            with_point, with_comma = _readings(text)
            if with_point == with_comma:
                continue
            if with_comma is None:
                self._needs["."].append(text)
            elif with_point is None:
                self._needs[","].append(text)
            else:
                self._ambiguous.append(text)

    def shown_mark(self) -> str | None:
        """The mark that most cells need, if any needs one."""
        votes = {mark: sum(self.counts[text] for text in texts) for mark, texts in self._needs.items()}
        if not any(votes.values()):
            return None
        return max(votes, key=votes.__getitem__)

    def decide_decimal_mark(self, given: str | None, elsewhere: set[str], is_price: bool) -> str | None:
        """The column's decimal mark, or None if no cell so far depends on one.

        `given` is the user's `--decimal`, and `elsewhere` holds the marks that the rest of the file shows.
        """
        if not self._ambiguous:
            return self.shown_mark() or given
        if all(self._needs.values()):
            if given:
                return given
            raise self._refusal(f"mixes {shown(self._needs['.'][0])} with {shown(self._needs[','][0])}")
        mark = self.shown_mark() or given or self._likely_mark(elsewhere, is_price)
        if mark is None:
            raise self._refusal("does not show its decimal mark")
        return mark

    def _likely_mark(self, elsewhere: set[str], is_price: bool) -> str | None:
        """The only mark that gives valid values, or else the only one that the file uses."""
        decimal_marks = {mark for mark in DECIMAL_MARKS if all(self._is_valid(text, mark) for text in self._ambiguous)}
        if len(decimal_marks) != 1:
            decimal_marks = elsewhere
        if len(decimal_marks) != 1:
            return None
        (mark,) = decimal_marks
        # A price of 1.250 beside a latitude of 48.85 is likelier grouped by hand than priced in thousandths.
        # So is any 1.250 in a column that has a whole 950 too.
        has_hundreds = any(isinstance(cell, str) and _HUNDREDS.fullmatch(cell) for cell in self.counts)
        if (is_price or has_hundreds) and mark in self._ambiguous[0]:
            return None
        return mark

    def _is_valid(self, text: str, mark: str) -> bool:
        number = read_number(without_words(text), mark)
        if number is None or not self.field.minimum <= number <= self.field.maximum:
            return False
        return number.is_integer() or not self.field.whole

    def _refusal(self, cause: str) -> BadFile:
        example = self._ambiguous[0]
        with_point, with_comma = _readings(example)
        return BadFile(
            f"The column {shown(self.name)} {cause}, so {shown(example)} is ambiguous: {with_point:g} or "
            f"{with_comma:g}. Name the decimal mark with ",
            Option("decimal", ".", advised="." not in example),  # Prices in thousandths are rare.
            " or ",
            Option("decimal", ",", advised="." in example),
        )


def _readings(text: str) -> tuple[float | None, float | None]:
    """With a point as the decimal mark, and with a comma."""
    with_point = read_number(text, ".")
    with_comma = read_number(text, ",")
    if with_point is None and with_comma is None and (worded := split_words(text)):
        return read_number(worded.amount, "."), read_number(worded.amount, ",")
    return with_point, with_comma


def _decimal_marks_in_file(columns: list[_NumberColumn], delimiter: str | None) -> set[str]:
    decimal_marks = set(filter(None, (column.shown_mark() for column in columns)))
    if not decimal_marks and delimiter == ",":
        return {"."}  # Where the decimal mark is a comma, programs part cells with something else.
    return decimal_marks


def _count_values(column: _NumberColumn, mark: str | None) -> Counter[float]:
    parser = CellParser(column.field, mark)
    counts: Counter[float] = Counter()
    for cell, count in column.counts.items():
        value = parser.parse_cell(cell)
        if isinstance(value, float):
            counts[value] += count
    return counts


def _currencies(column: _NumberColumn) -> set[str]:
    """The currency that a price column is written in, if it shows one. Two are refused."""
    by_spelling = {written.unit: written.example for written in map(read_unit, column.texts) if written}
    by_currency = {SYMBOLS.get(unit, unit): example for unit, example in by_spelling.items()}
    if len(by_currency) > 1:
        examples = listed(map(shown, by_currency.values()), _MAX_EXAMPLES)
        raise BadFile(f"The column {shown(column.name)} mixes currencies ({examples}). Convert them to one.")
    return set(by_currency)
