"""One listing, as a Python caller gives it, to a request."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from narwhals.dependencies import is_pandas_series

from pricetree._arguments import as_names, as_texts
from pricetree._tables import is_column
from pricetree_models.read.sources.python_values import plain_value
from pricetree_models.read.values.cells import CellParser, is_missing
from pricetree_models.read.values.currencies import other_currency_beside
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key
from pricetree_models.schema.stay import TERM_FIELDS
from pricetree_models.store.card import Card


class Request(NamedTuple):
    values: dict[str, Any]
    ignore_unknown: bool


def is_listing(data: Any, schema: Schema) -> bool:
    """A dict whose every value is a list is a table, unless those are the listing's own lists, its amenities."""
    if not isinstance(data, Mapping):
        return is_pandas_series(data)
    if not all(map(is_column, data.values())):
        return True
    return all(_is_own_list(name, values, schema) for name, values in data.items())


def as_listing(
    data: Any, ignore_unknown: bool, columns: Mapping[str, str] | None = None, ignore: Iterable[str] = ()
) -> Request:
    """A frame's row has its frame's other columns, so their names are no mistake."""
    renames = as_texts("columns", columns)
    ignored = as_names(ignore)
    given = {str(name): plain_value(value) for name, value in data.items()}
    if is_pandas_series(data):
        given = _with_paths(given)
    values = {renames.get(name, name): value for name, value in given.items() if name not in ignored}
    return Request(values, ignore_unknown or is_pandas_series(data))


def _with_paths(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A row's records become dotted paths, as in its frame. An object of amenities is one value."""
    values: dict[str, Any] = {}
    for name, value in record.items():
        match = LISTING.find(name)
        if isinstance(value, dict) and not (match and match.field.kind == "tags"):
            values |= _with_paths(value, f"{prefix}{name}.")
        else:
            values[f"{prefix}{name}"] = value
    return values


def take_price(values: dict[str, Any], card: Card) -> Any:
    """Removes the asking price from the listing."""
    target = card.fields.target
    names = [name for name in values if (match := card.fields.find(name)) and match.field == target]
    return _as_cell(values.pop(names[0]), target, card) if names else None


def take_terms(values: dict[str, Any], card: Card) -> dict[str, Any]:
    """Removes the listing's own base price and rules, as a table's row gives them."""
    terms = {}
    for term in TERM_FIELDS:
        for name in [name for name in values if name_key(name) == name_key(term.name)]:
            cell = values[name] if term.name in card.fields.by_name else values.pop(name)
            if not is_missing(cell):
                terms[term.name] = _as_cell(cell, term, card)
    return terms


def _as_cell(value: Any, field: Field, card: Card) -> Any:
    """A text such as `$1,200.00` is read as a file's would be. One in another currency stays, and is refused."""
    if not isinstance(value, str) or other_currency_beside(value, card.currency):
        return value
    return CellParser(field).parse_cell(value)


def _is_own_list(name: object, values: Iterable[object], schema: Schema) -> bool:
    match = schema.find(str(name))
    return match is not None and match.field.kind == "tags" and all(isinstance(tag, str) for tag in values)
