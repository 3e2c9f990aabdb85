"""JSON Lines: one object a line, each with keys of its own."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.raw_table import MAX_COLUMNS, BrokenRow, RawTable, Row
from pricetree_models.read.formats.text_lines import Lines

_MAX_REASON = 200  # Characters. The reason quotes the line, which may be long.


def open_json_lines(lines: Lines) -> RawTable:
    header = _all_keys(lines)

    def rows() -> Iterator[Row]:
        for record in map(_parse_line, lines()):
            yield record if isinstance(record, BrokenRow) else list(map(record.get, header))

    return RawTable(header, first_row=1, rows=rows, sparse=True)


def _all_keys(lines: Lines) -> list[str]:
    """In the order in which they first appear."""
    merged: dict[str, Any] = {}
    for record in map(_parse_line, lines()):
        if isinstance(record, dict):
            merged.update(record)
        if len(merged) > MAX_COLUMNS:
            raise BadFile(f"The file has over the limit of {MAX_COLUMNS:,} different keys.")
    if not merged:
        raise BadFile("No line holds a whole JSON object. Write JSON Lines: one listing a line.")
    return list(merged)


def _parse_line(line: str) -> dict[str, Any] | BrokenRow:
    if not line.strip():
        return {}
    try:
        record = from_json(line)
    except ValueError as error:
        return _no_object(error)
    if not isinstance(record, dict):
        return _no_object(record)
    if all(value in (None, "") for value in record.values()):
        return BrokenRow("The line has no values.")
    return record


def _no_object(found: object) -> BrokenRow:
    reason = f"The line is no JSON object: {found}"
    return BrokenRow(reason[:_MAX_REASON])
