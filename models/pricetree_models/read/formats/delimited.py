"""CSV, with any of the usual delimiters."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.header import IsKnown, find_header
from pricetree_models.read.formats.raw_table import RawTable, Row
from pricetree_models.read.formats.text_lines import MAX_LINE, Lines

_DELIMITERS = (",", ";", "\t", "|")  # The first wins a tie.


def open_delimited(lines: Lines, is_known: IsKnown) -> RawTable:
    """The delimiter is the one that gives the best header."""
    csv.field_size_limit(MAX_LINE)
    headers = {delimiter: find_header(_trial_rows(lines, delimiter), is_known) for delimiter in _DELIMITERS}
    best = max(headers, key=lambda delimiter: headers[delimiter].score)
    return headers[best].table(partial(_checked_rows, lines, best), best)


def _trial_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    """As many rows as can be read with a delimiter that may be the wrong one."""
    with suppress(csv.Error):
        yield from csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)


def _checked_rows(lines: Lines, delimiter: str) -> Iterator[Row]:
    # Strict, because a quote that never closes would swallow the listings after it.
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    first_line = 1  # Of the row that is being read.
    try:
        for row in reader:
            spans_lines = reader.line_num > first_line
            if spans_lines and any(_holds_whole_rows(cell, len(row), delimiter) for cell in row):
                raise csv.Error(f"a cell that starts in line {first_line:,} holds whole rows")
            first_line = reader.line_num + 1
            yield row
    except csv.Error as error:
        raise BadFile(
            f"The quotes do not pair up by line {reader.line_num:,} ({error}). The file is cut off, or "
            'a cell has a stray ": quote that cell whole, and double the quotes inside it.'
        ) from error


def _holds_whole_rows(cell: str, row_width: int, delimiter: str) -> bool:
    """Two stray quotes in one column make a single cell of everything between them.

    Such a cell has one row's worth of delimiters for each line break. Prose may too, but has no bare number in it.
    """
    delimiters = cell.count(delimiter)
    if delimiters == 0 or delimiters != cell.count("\n") * (row_width - 1):
        return False
    parts = cell.replace("\n", delimiter).split(delimiter)
    return any(part.isdigit() for part in parts)
