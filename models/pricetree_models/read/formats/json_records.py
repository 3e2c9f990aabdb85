"""JSON Lines, or one JSON array: an object for each row, with keys of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.raw_table import (
    MAX_COLUMNS,
    RawBlock,
    RawTable,
    Row,
    list_blocks,
    without_layout_rows,
)
from pricetree_models.read.formats.text import read_lines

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


def open_json_lines(path: Path, encoding: str) -> JsonTable:
    return JsonTable(lambda: map(_parse_line, read_lines(path, encoding)))


def open_json_array(text: str) -> JsonTable:
    try:
        items = from_json(text)
    except ValueError as error:
        raise BadFile(f"The file starts as a JSON array, but is not one ({error}). Fetch or write it again.") from error
    return JsonTable(lambda: map(_as_record, items))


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
