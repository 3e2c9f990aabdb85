"""Which of a file's unknown columns give the fields that it seems to lack. A name proposes, and the values confirm."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any, NamedTuple

from pricetree_models.read.formats.raw_table import RawTable
from pricetree_models.read.names.listing_meanings import MEANINGS
from pricetree_models.read.names.meanings import english_words, guess_column, guess_columns
from pricetree_models.read.values.cells import CellParser, is_missing
from pricetree_models.read.values.numbers import DECIMAL_MARKS, is_number, read_unit
from pricetree_models.read.values.ratings import OLD_OVERALL_SCALE
from pricetree_models.schema.amenities import RENAMES, VARIANTS
from pricetree_models.schema.fields import MAX_LABEL, Field, Schema

_MIN_FITTING_SHARE = 0.8
_MIN_KNOWN_AMENITIES = 0.5  # Of the items of a column whose name does not say that they are amenities.
# In a name that is still proposed; as a rule one. Many things have ids, and no file can do without a price.
_MAX_UNKNOWN_WORDS = {"id": 0, "price": 5}
# A record of any name may hold these. A name, a price or a rating may be that of something else in it.
_IN_ANY_RECORD = {"latitude", "longitude", "accommodates", "bedrooms", "bathrooms", "beds", "minimum_nights"}
_JUDGED_CELLS = 100
_FIELD_IN_BRACKETS = re.compile(r".+\[(\w+)\]", re.DOTALL)
_USUAL_AMENITIES = {*RENAMES.values(), *VARIANTS.values(), "kitchen"}


class Guesses(NamedTuple):
    """Fields' names, by column."""

    sure: dict[str, str]
    unsure: dict[str, str]


def with_guessed_names(schema: Schema, tables: Sequence[RawTable]) -> Schema:
    """The sure guesses become aliases, so that a version takes them in later files and in requests."""
    sure = {column: name for table in tables for column, name in guess_fields(schema, table).sure.items()}
    if not sure:
        return schema

    def with_aliases(field: Field) -> Field:
        return replace(field, aliases=(*field.aliases, *(column for column in sure if sure[column] == field.name)))

    return replace(schema, fields=tuple(map(with_aliases, schema.fields)), target=with_aliases(schema.target))


def guess_fields(schema: Schema, table: RawTable) -> Guesses:
    guesses = Guesses({}, {})
    if not schema.matches_words:
        return guesses
    taken = {match.field.name for match in map(schema.find, (*table.header, *schema.ignored)) if match}
    absent = {field.name: field for field in (schema.target, *schema.fields) if field.name not in taken}
    unknown = [column for column in table.header if column and not schema.find(column) and not schema.ignores(column)]
    proposals = [proposal for proposal in _proposals(unknown) if proposal.field in absent]
    sample = table.first_cells(list(dict.fromkeys(proposal.column for proposal in proposals))) if proposals else {}
    given = {column: list(islice(filterfalse(is_missing, cells), _JUDGED_CELLS)) for column, cells in sample.items()}

    # A column whose first rows are empty has only its name to go by, and so comes last.
    proposals.sort(key=lambda one: (not given.get(one.column), _is_second_best(one, sample.get(one.column, []))))
    for column, name, is_sure, by_values in proposals:
        if name not in absent or column in guesses.sure or column in guesses.unsure:
            continue
        cells = given.get(column)
        if cells and not is_sure and absent[name].kind == "label" and all(str(cell)[0].isdigit() for cell in cells):
            continue  # Measures, as in an `area` of 20 m², in any language.
        if cells:
            is_confirmed = _fit(absent[name], cells) and (not by_values or _show(absent[name], cells))
        else:
            is_confirmed = cells is not None and is_sure and not by_values
        if is_confirmed:
            (guesses.sure if is_sure else guesses.unsure)[column] = name
            del absent[name]
    return guesses


class _Proposal(NamedTuple):
    column: str
    field: str
    is_sure: bool
    by_values: bool = False
    """The name says nothing, so the values must be such as no other column has."""


def _proposals(columns: list[str]) -> list[_Proposal]:
    """The best first."""
    brackets = {column: match[1] for column in columns if (match := _FIELD_IN_BRACKETS.fullmatch(column))}
    shown = {column: name for column, name in brackets.items() if name in MEANINGS}
    others = [column for column in columns if column not in shown]
    by_name = [
        _Proposal(guess.column, name, not guess.is_unsure or _is_named_by_its_key(guess.column, name))
        for name, found in guess_columns(others, MEANINGS).items()
        for guess in found
        if guess.rank[0] <= _MAX_UNKNOWN_WORDS.get(name, 1) or _is_named_by_its_key(guess.column, name)
    ]
    unnamed = [column for column in others if not _is_known_as_another(column)]
    return [
        *(proposal for proposal in by_name if proposal.is_sure),
        *(_Proposal(column, name, is_sure=True) for column, name in shown.items()),
        *(_Proposal(column, name, True, by_values=True) for name in ("room_type", "amenities") for column in others),
        *(proposal for proposal in by_name if not proposal.is_sure),
        *(_Proposal(column, "price", is_sure=False, by_values=True) for column in unnamed),
    ]


def _is_second_best(proposal: _Proposal, cells: list[Any]) -> bool:
    """An amount that most rows lack is an offer or a surcharge. A title that many share is a kind of home."""
    if proposal.field == "name":
        return not proposal.is_sure or len(set(map(str, cells))) < len(cells) / 2
    return proposal.field == "price" and not proposal.is_sure and sum(map(is_missing, cells)) > len(cells) / 2


def _is_named_by_its_key(column: str, name: str) -> bool:
    """As `terms.minNights` is, whatever `terms` means."""
    guess = guess_column(re.split("[./]", column)[-1], MEANINGS[name]) if name in _IN_ANY_RECORD else None
    return guess is not None and not guess.is_unsure


def _is_known_as_another(column: str) -> bool:
    return not english_words(column).isdisjoint(MEANINGS["price"].never.split())


def _fit(field: Field, cells: list[Any]) -> bool:
    """Whether nearly all are values of the field."""
    if field.name.startswith("review_scores"):
        field = replace(field, maximum=OLD_OVERALL_SCALE)  # The reader finds the scale.
    parsers = [CellParser(field, mark) for mark in (DECIMAL_MARKS if field.kind == "number" else [None])]
    fitting = max(sum(_is_valid(field, parser.parse_cell(cell)) for cell in cells) for parser in parsers)
    return fitting > _MIN_FITTING_SHARE * len(cells)


def _is_valid(field: Field, value: Any) -> bool:
    match field.kind, value:
        case _, None:
            return True
        case "number", float():
            return field.minimum <= value <= field.maximum and (value.is_integer() or not field.whole)
        case "label", str() if field.choices:
            return field.key(value) in map(field.key, field.choices)
        case "label" | "text", str():
            is_short = field.kind == "text" or len(value) <= MAX_LABEL
            return is_short and not is_number(value) and not value.startswith("http")
        case "tags", list() | dict():
            return all(isinstance(tag, str) and not is_number(tag) for tag in value)
        case ("flag", bool()) | ("key", str() | int()):
            return True
    return False


def _show(field: Field, cells: list[Any]) -> bool:
    """Whether values that fit the field could be nothing else."""
    if field.kind == "tags":
        tags = [field.key(tag) for cell in cells for tag in _tags(field, cell)]
        known = sum(tag in _USUAL_AMENITIES for tag in tags)
        return len(tags) > len(cells) and known >= _MIN_KNOWN_AMENITIES * len(tags)
    if field.choices:  # A bare `private` or `shared` may be said of a bath or a pool.
        return "entire home/apt" in {field.key(str(cell)) for cell in cells}
    return all((written := read_unit(str(cell))) and written.unit != "%" for cell in cells)


def _tags(field: Field, cell: Any) -> list[str]:
    tags = CellParser(field).parse_cell(cell)
    return [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list | dict) else []
