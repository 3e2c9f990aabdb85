"""Learns how a file writes its values: each column's decimal mark, the ratings' scale and the currency."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pricetree_models.errors import BadFile, listed, shown
from pricetree_models.read.checks.log_prices import refuse_logarithms
from pricetree_models.read.values.cells import CellParser, count_cells
from pricetree_models.read.values.currencies import SYMBOLS
from pricetree_models.read.values.decimal_mark import NumberColumn
from pricetree_models.read.values.numbers import read_unit
from pricetree_models.read.values.ratings import TODAYS_SCALE, conversion_notes, rating_scales
from pricetree_models.schema.fields import Field, Schema

_MAX_EXAMPLES = 3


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
    given_mark: str | None,
    delimiter: str | None,
) -> Conventions:
    """`fields` and `sample` are by column name, and `sample` holds the columns of numbers."""
    policy = schema.policy
    columns = [NumberColumn(name, fields[name], count_cells(cells)) for name, cells in sample.items()]
    prices = [column for column in columns if policy.target_is_price and column.field is schema.target]

    file_marks = _marks_in_file(columns, delimiter)
    marks = {column.name: column.decide_mark(given_mark, file_marks, column in prices) for column in columns}
    for column in prices:
        refuse_logarithms(column.name, _count_values(column, marks[column.name]))

    ratings = [column for column in columns if column.field.name in policy.ratings]
    scores = {column.field.name: _count_values(column, marks[column.name]) for column in ratings}
    scales = rating_scales(scores)

    parsers = {}
    for name, field in fields.items():
        parsers[name] = CellParser(
            field,
            mark=marks.get(name),
            rating_scale=scales.get(field.name, TODAYS_SCALE),
            zero_is_missing=policy.zero_is_missing.get(field.name) in fields,
        )
    currencies = {currency for column in prices for currency in _currencies(column)}
    return Conventions(parsers, currencies, conversion_notes(scores, scales))


def _marks_in_file(columns: list[NumberColumn], delimiter: str | None) -> set[str]:
    marks = set(filter(None, (column.shown_mark() for column in columns)))
    if not marks and delimiter == ",":
        return {"."}  # Where the decimal mark is a comma, programs part cells with something else.
    return marks


def _count_values(column: NumberColumn, mark: str | None) -> Counter[float]:
    parser = CellParser(column.field, mark)
    counts: Counter[float] = Counter()
    for cell, count in column.counts.items():
        value = parser.parse_cell(cell)
        if isinstance(value, float):
            counts[value] += count
    return counts


def _currencies(column: NumberColumn) -> set[str]:
    """The currency that a price column is written in, if it shows one. Two are refused."""
    by_spelling = {written.unit: written.example for written in map(read_unit, column.texts) if written}
    by_currency = {SYMBOLS.get(unit, unit): example for unit, example in by_spelling.items()}
    if len(by_currency) > 1:
        examples = listed(map(shown, by_currency.values()), _MAX_EXAMPLES)
        raise BadFile(f"The column {shown(column.name)} mixes currencies ({examples}). Convert them to one.")
    return set(by_currency)
