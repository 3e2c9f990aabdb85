"""CSV, with any of the usual delimiters, and the tables that R writes."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median_low

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.delimited_bulks import with_bulks
from pricetree_models.read.formats.header import HEADER_WITHIN, IsKnown, find_header
from pricetree_models.read.formats.raw_table import RawTable, Row
from pricetree_models.read.formats.text_lines import MAX_LINE, Lines, read_lines

_DELIMITERS = (",", ";", "\t", "|")  # The first wins a tie.
_QUOTED = re.compile(r'"[^"]*"')
_ESCAPED_QUOTE = re.compile(r'\\"[^,;|\t\r\n]')  # Unlike a backslash at the end of a quoted cell.
# Two quotes that are neither an empty cell, nor an escaped quote at the end of a cell.
_DOUBLED_QUOTE = re.compile(r'[^\s,;|\\]""|""[^\s,;|]')


def open_delimited(path: Path, encoding: str, is_known: IsKnown) -> RawTable:
    """The delimiter is the one that gives the best header."""
    csv.field_size_limit(MAX_LINE)
    lines: Lines = partial(read_lines, path, encoding)
    top = list(islice(lines(), HEADER_WITHIN))
    # R's write.table quotes its header, and writes a quote in a text as \" where CSV doubles it.
    may_be_r = top[0].startswith('"') and not any(map(_DOUBLED_QUOTE.search, top))
    unescaped = partial(_with_doubled_quotes, lines)
    if may_be_r and any(map(_ESCAPED_QUOTE.search, top)):
        lines = unescaped
        top = list(islice(lines(), HEADER_WITHIN))
    headers = {delimiter: find_header(_trial_rows(lines(), delimiter), is_known) for delimiter in _DELIMITERS}
    best = max(headers, key=lambda delimiter: headers[delimiter].score)
    header = headers[best]
    if _is_parted_by_spaces(top):
        spaced = find_header(_trial_rows(top[:1], " "), is_known)
        if spaced.score.known_names >= header.score.known_names:
            best = " "
            header = spaced
    if header.rows_above or not _has_row_names(top, best):
        table = header.table(partial(_checked_rows, lines, best), best)
        return table if best == " " or lines is unescaped else with_bulks(table, path, encoding)
    rows = partial(_checked_rows, unescaped if may_be_r else lines, best)
    table = replace(header, names=["", *header.names]).table(rows, best)
    return replace(table, notes=("The header is one cell short, so each row's first cell was read as its name.",))


def _with_doubled_quotes(lines: Lines) -> Iterator[str]:
    return (line.replace('\\"', '""') for line in lines())


def _is_parted_by_spaces(top: list[str]) -> bool:
    """Prose has spaces too, so the first line must be a header with no other delimiter, over rows of one width."""
    if any(delimiter in _QUOTED.sub("", top[0]) for delimiter in _DELIMITERS):
        return False
    rows = [row for row in _trial_rows(top, " ") if row]
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    usual_width = median_low(len(row) for row in rows[1:])
    return usual_width - len(rows[0]) in (0, 1)  # One more, with row names.


def _has_row_names(top: list[str], delimiter: str) -> bool:
    """R's write.table starts each row with its name, and has no cell for that in the header.

    A stray delimiter in every row gives the same widths, so the names must be quoted as R does, or count up.
    """
    header, *rows = [row for row in _trial_rows(top, delimiter) if row] or [[]]
    if len(top) == HEADER_WITHIN:
        rows = rows[:-1]  # The last may be cut off at a line break in a cell.
    if not any(row[-1] for row in rows) or any(len(row) != len(header) + 1 for row in rows):
        return False
    names = [row[0] for row in rows]
    if top[0].startswith('"') and top[1].startswith('"'):
        return len(set(names)) == len(names)
    return delimiter != "," and names == [str(number) for number in range(1, len(names) + 1)]


def _trial_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """As many rows as can be read with a delimiter that may be the wrong one."""
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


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
