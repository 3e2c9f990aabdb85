"""Cells that hold several values, as columns of their own: `price.amount`, or `details[bedrooms]`.

A dotted name is a path into nested records. A name in brackets is a field that the cell's own text shows, as
`40.01, -30.02` and `4 guests · 2 bedrooms` do.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import orjson

from pricetree_models.arrays import Array
from pricetree_models.read.formats.raw_table import MAX_COLUMNS, RawBlock, RawTable, Row
from pricetree_models.read.names.meanings import english_words
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.measures import measure
from pricetree_models.read.values.numbers import split_words
from pricetree_models.schema.columns import Cells, as_list
from pricetree_models.schema.listing import LISTING

_GLANCED_CELLS = 10  # Most columns are ruled out by so many.
_MAX_DEPTH = 6
_MAX_KEYS = 200
_MAX_RECORD_LENGTH = 100_000  # Of a record that is written as text.
_MAX_SUMMARY_LENGTH = 200
_MAX_SUMMARY_ITEMS = 10
_MAX_LATITUDE = 90
_DEGREES = r"(-?\d{1,3}\.\d+)°?"
_PAIR = re.compile(rf"(?P<point>POINT ?)?[(\[]? ?{_DEGREES} ?[,; ] ?{_DEGREES} ?[)\]]?", re.IGNORECASE)
_MIN_PAIR_LENGTH = len("1.234,1.234")  # Shorter numbers are too coarse for a position.
_LONGITUDE_FIRST = re.compile(r"(?:lon|lng).*lat", re.IGNORECASE)
_LINK_TO_LISTING = re.compile(r"[^\s?]{0,50}/rooms/(\d+)")
_SUMMARY_SEPARATOR = re.compile(r"""[·•|;\n\[\]"']|,(?!\d)| - """)
_COUNTED = [LISTING.by_name[name] for name in ("accommodates", "bedrooms", "beds", "bathrooms")]


class _Shown(dict[str, Any]):
    """What a cell's text shows, by the name of the field."""


class _Part(NamedTuple):
    column: str
    keys: tuple[str, ...]
    is_shown: bool = False


def with_parts(table: RawTable) -> RawTable:
    """The same table, if its first rows have no such cell."""
    parts: dict[str, _Part] = {}
    candidates = [name for name in table.header if _may_have_parts(name) and table.may_nest(name)]
    for column, cells in table.first_cells(candidates).items():
        parts |= _find_parts(column, _Part(column, ()), cells)
    parts = {name: part for name, part in parts.items() if name not in table.header}
    return _NestedTable(table, dict(list(parts.items())[:MAX_COLUMNS])) if parts else table


def _may_have_parts(name: str) -> bool:
    """An object of amenities is one value."""
    match = LISTING.find(name)
    return bool(name) and (match is None or match.field.kind != "tags")


def _find_parts(name: str, part: _Part, cells: Sequence[Any]) -> dict[str, _Part]:
    """Those under this one, which has these cells."""
    if not any(_opened(cell, name) for cell in islice(_may_hold_parts(cells), _GLANCED_CELLS)):
        return {}
    given = list(_may_hold_parts(cells))
    records = [record for cell in given if (record := _opened(cell, name)) is not None]
    if LISTING.find(name):  # Its text is the field's own value.
        records = [record for record in records if not isinstance(record, _Shown)]
    keys = {key: isinstance(record, _Shown) for record in records for key in record}
    is_map = len(keys) > _MAX_KEYS or all(str(key)[:1].isdigit() for key in keys)  # Such as one of dates.
    if len(records) <= len(given) / 2 or is_map or len(part.keys) >= _MAX_DEPTH:
        return {}
    parts = {}
    for key, is_shown in keys.items():
        child_name = f"{name}[{key}]" if is_shown else f"{name}.{key}"
        child = _Part(part.column, (*part.keys, key), is_shown)
        values = [record.get(key) for record in records]
        deeper = {} if is_shown or not _may_have_parts(str(key)) else _find_parts(child_name, child, values)
        if not deeper or not any(isinstance(value, dict) for value in values):
            parts[child_name] = child
        parts |= deeper
    return parts


def _may_hold_parts(cells: Sequence[Any]) -> Iterator[Any]:
    return (cell for cell in cells if cell and isinstance(cell, str | dict | list) and not is_missing(cell))


def _opened(cell: Any, name: str) -> dict[str, Any] | None:
    """The cell's parts, if it has any."""
    if isinstance(cell, dict):
        if cell.get("type") == "Point" and (position := _position(str(cell.get("coordinates")), "lon lat")):
            return position  # GeoJSON.
        return cell
    if isinstance(cell, list) and len(cell) <= _MAX_SUMMARY_ITEMS:
        cell = str(cell)
    if not isinstance(cell, str):
        return None
    if cell.startswith(('{"', "{'")) and len(cell) <= _MAX_RECORD_LENGTH:
        record = _parse_record(cell)
        return _opened(record, name) if isinstance(record, dict) else None
    if link := _LINK_TO_LISTING.match(cell):
        return _Shown(id=link[1])
    return (_position(cell, name) or _counts(cell)) if len(cell) <= _MAX_SUMMARY_LENGTH else None


def _parse_record(text: str) -> object:
    """JSON, or a dict as pandas writes one into a CSV file."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    return None


def _position(text: str, name: str) -> _Shown | None:
    """People write the latitude first, and map software the longitude. A bare list may be by either."""
    pair = _PAIR.fullmatch(text.strip())
    if not pair or len(text) < _MIN_PAIR_LENGTH:
        return None
    first, second = map(float, pair.groups()[1:])
    if pair["point"] or _LONGITUDE_FIRST.search(name) or abs(first) > _MAX_LATITUDE:
        return _Shown(latitude=second, longitude=first)
    if text.startswith("[") and abs(second) <= _MAX_LATITUDE and "lat" not in name.lower():
        return _Shown(first=first, second=second)
    return _Shown(latitude=first, longitude=second)


def _counts(text: str) -> _Shown | None:
    counts = _Shown()
    for item in _SUMMARY_SEPARATOR.split(text):
        worded = split_words(item) if " " in item.strip() or "tudio" in item else None
        if worded and english_words(worded.words):
            fields = [field for field in _COUNTED if measure(field, 1, worded.words)]
            if len(fields) == 1:
                counts.setdefault(fields[0].name, worded.amount)
    return counts or None


class _NestedTable(RawTable):
    def __init__(self, table: RawTable, parts: dict[str, _Part]) -> None:
        self._table = table
        self._parts = parts
        self.notes = table.notes
        self.delimiter = table.delimiter
        self.sparse = table.sparse
        self.shown_parts = frozenset(name for name, part in parts.items() if part.is_shown)
        self.records = frozenset(part.column for part in parts.values() if not part.is_shown)
        # `price` is no price where it holds `price.amount`.
        holders = set(filter(LISTING.find, self.records))
        self.header = [*(name for name in table.header if name not in holders), *parts]

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        for block in self._table.blocks(None if columns is None else self._sources(columns)):
            yield _NestedBlock(block.names, block.numbers, block, self._parts, broken=block.broken)

    def first_cells(self, columns: Sequence[str]) -> dict[str, list[Any]]:
        cells = self._table.first_cells(self._sources(columns))
        parts = {name: self._parts.get(name, _Part(name, ())) for name in columns}
        return {name: _follow(part, cells[part.column]) for name, part in parts.items() if part.column in cells}

    def _sources(self, columns: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self._parts[name].column if name in self._parts else name for name in columns))


def _follow(part: _Part, cells: list[Any], depth: int = 0) -> list[Any]:
    """From the cells that lie so many keys down its path."""
    for place in range(depth, len(part.keys)):
        name = ".".join(map(str, (part.column, *part.keys[:place])))
        cells = [(_opened(cell, name) or {}).get(part.keys[place]) for cell in cells]
    return cells


@dataclass(frozen=True)
class _NestedBlock(RawBlock):
    """Its rows are those of the file, without the parts."""

    whole: RawBlock
    parts: dict[str, _Part]

    def column(self, name: str) -> Cells:
        if name not in self.parts:
            return self.whole.column(name)
        part = self.parts[name]
        if part.column not in self._records:
            cells = as_list(self.whole.column(part.column))
            self._records[part.column] = [_opened(cell, part.column) or {} for cell in cells]
        return _follow(part, [record.get(part.keys[0]) for record in self._records[part.column]], depth=1)

    @cached_property
    def _records(self) -> dict[str, list[dict[str, Any]]]:
        """By column, so that a text is parsed once for all its parts."""
        return {}

    def rows_at(self, places: Array) -> list[Row]:
        return self.whole.rows_at(places)

    def keeping(self, is_kept: Array) -> Self:
        return replace(self, numbers=self.numbers[is_kept], whole=self.whole.keeping(is_kept))
