"""JSON Lines, or one JSON document: an object for each row, with keys of its own."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.raw_table import (
    MAX_COLUMNS,
    IsKnown,
    RawBlock,
    RawTable,
    Row,
    list_blocks,
    without_layout_rows,
)
from pricetree_models.read.formats.text import open_text, read_lines

_OPENING_CHARACTERS = 500_000  # Longer than any row.
_NEXT_OBJECT = re.compile(r"\}\s*\n\s*\{")  # Within one document, a comma would part the two.
_MIN_ROWS_BY_KEY = 8
_MAX_REASON = 200  # Characters. The reason quotes the line, which may be long.


class _Broken(NamedTuple):
    """Stands in for a row that is no object."""

    reason: str


_Record = dict[str, Any] | _Broken


class JsonTable(RawTable):
    sparse = True

    def __init__(self, read_records: Callable[[], Iterator[_Record]]) -> None:
        self._read_records = read_records
        self.header = _all_keys(read_records())

    def _unchecked_rows(self) -> Iterator[Row]:
        return (list(map(record.get, self.header)) for record in self._read_records() if isinstance(record, dict))

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        broken: dict[int, str] = {}  # Of the block that is being filled.

        def rows() -> Iterator[Row]:
            for number, record in enumerate(self._read_records(), start=1):
                if isinstance(record, _Broken):
                    broken[number] = record.reason
                    yield []
                else:
                    yield list(map(record.get, self.header))

        for block in list_blocks(self.header, rows(), first_number=1):
            yield without_layout_rows(replace(block, broken=dict(broken)))
            broken.clear()


def open_json_objects(path: Path, encoding: str, is_known: IsKnown) -> JsonTable:
    """One on each line, or a single one that holds the rows, as an API's answer does."""
    with open_text(path, encoding) as file:
        opening = file.read(_OPENING_CHARACTERS)
        document = None if _NEXT_OBJECT.search(opening) else _parse_line(opening + file.read())
    if isinstance(document, dict):
        rows = _rows_in(document, is_known)
        return JsonTable(lambda: map(_as_record, rows))
    return JsonTable(lambda: map(_parse_line, read_lines(path, encoding)))


def open_json_array(text: str) -> JsonTable:
    try:
        items = from_json(text)
    except ValueError as error:
        raise BadFile(f"The file starts as a JSON array, but is not one ({error}). Fetch or write it again.") from error
    return JsonTable(lambda: map(_as_record, items))


def _rows_in(document: dict[str, Any], is_known: IsKnown) -> list[Any]:
    """The longest list of objects, and all with the same keys. A listing's own list, as of photos, is not its rows."""
    lists = sorted(_lists_of_objects(document), key=len, reverse=True)
    if not lists or sum(map(is_known, document)) > max(1, sum(map(is_known, lists[0][0]))):
        return [document]
    keys = lists[0][0].keys()
    return [row for rows in lists if len(keys & rows[0].keys()) > len(keys) / 2 for row in rows]


def _lists_of_objects(value: Any) -> Iterator[list[dict[str, Any]]]:
    """An object of many objects, as by id, is one too."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield value
    elif isinstance(value, dict):
        members = list(value.values())
        if len(members) >= _MIN_ROWS_BY_KEY and all(isinstance(member, dict) for member in members):
            yield members
        else:
            for member in members:
                yield from _lists_of_objects(member)


def _all_keys(records: Iterator[_Record]) -> list[str]:
    """In the order in which they first appear."""
    merged: dict[str, Any] = {}
    for record in records:
        if isinstance(record, dict):
            merged.update(record)
        if len(merged) > MAX_COLUMNS:
            raise BadFile(f"The file has over the limit of {MAX_COLUMNS:,} different keys.")
    if not merged:
        raise BadFile("The file holds no whole JSON object. Write one listing a line, or one array of listings.")
    return list(merged)


def _parse_line(line: str) -> _Record:
    if not line.strip():
        return {}
    try:
        return _as_record(from_json(line))
    except ValueError as error:
        return _no_object(error)


def _as_record(record: object) -> _Record:
    if not isinstance(record, dict):
        return _no_object(record)
    if all(value in (None, "") for value in record.values()):
        return _Broken("The row has no values.")
    return record


def _no_object(found: object) -> _Broken:
    reason = f"The row is no JSON object: {found}"
    return _Broken(reason[:_MAX_REASON])
