"""JSON Lines, or one JSON array: an object for each row, with keys of its own."""

from collections.abc import Callable, Iterator
from typing import Any

from pydantic_core import from_json

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.raw_table import MAX_COLUMNS, BrokenRow, RawTable, Row
from pricetree_models.read.formats.text_lines import Lines

_MAX_REASON = 200  # Characters. The reason quotes the line, which may be long.

_Record = dict[str, Any] | BrokenRow


def open_json_lines(lines: Lines) -> RawTable:
    return _table(lambda: map(_parse_line, lines()))


def open_json_array(text: str) -> RawTable:
    try:
        items = from_json(text)
    except ValueError as error:
        raise BadFile(f"The file starts as a JSON array, but is not one ({error}). Fetch or write it again.") from error
    return _table(lambda: map(_as_record, items))


def _table(records: Callable[[], Iterator[_Record]]) -> RawTable:
    header = _all_keys(records())

    def rows() -> Iterator[Row]:
        for record in records():
            yield record if isinstance(record, BrokenRow) else list(map(record.get, header))

    return RawTable(header, first_row=1, rows=rows, sparse=True)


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
        return BrokenRow("The row has no values.")
    return record


def _no_object(found: object) -> BrokenRow:
    reason = f"The row is no JSON object: {found}"
    return BrokenRow(reason[:_MAX_REASON])
