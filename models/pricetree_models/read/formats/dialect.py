"""How a CSV file is written: its delimiter, where its header is, and whether R's `write.table` wrote it."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from pricetree_models.read.formats.raw_table import HEADER_WITHIN, Header, IsKnown, Row, find_header
from pricetree_models.read.formats.text import read_lines

_DELIMITERS = (",", ";", "\t", "|")  # The first wins a tie.
_QUOTED = re.compile(r'"[^"]*"')
_WRAPPED = re.compile(r'"((?:[^"]|"")*+)";*\s*')
_MIN_WRAPPED_COMMAS = 2
_ESCAPED_QUOTE = re.compile(r'\\"[^,;|\t\r\n]')  # Unlike a backslash at the end of a quoted cell.
# Two quotes that are neither an empty cell, nor an escaped quote at the end of a cell.
_DOUBLED_QUOTE = re.compile(r'[^\s,;|\\]""|""[^\s,;|]')


class Dialect(NamedTuple):
    delimiter: str
    header: Header
    escapes_quotes: bool
    """Whether a quote in a text has a backslash before it, as R writes it. CSV doubles it instead."""
    has_row_names: bool
    """Whether each row starts with a cell that the header has none for."""
    is_wrapped: bool
    """Whether each line is in quotes as a whole, as a spreadsheet saves a file that it opened as one column."""


def find_dialect(path: Path, encoding: str, is_known: IsKnown) -> Dialect:
    """The delimiter is the one that gives the best header."""

    def lines() -> Iterator[str]:
        written = read_lines(path, encoding)
        if is_wrapped:
            return map(unwrapped, written)
        return map(with_doubled_quotes, written) if escapes_quotes else written

    written_top = list(islice(read_lines(path, encoding), HEADER_WITHIN))
    are_wrapped = (_WRAPPED.fullmatch(line) for line in written_top if line.strip())
    is_wrapped = written_top[0].count(",") >= _MIN_WRAPPED_COMMAS and all(are_wrapped)
    may_be_r = not is_wrapped and written_top[0].startswith('"') and not any(map(_DOUBLED_QUOTE.search, written_top))
    escapes_quotes = may_be_r and any(map(_ESCAPED_QUOTE.search, written_top))
    top = list(islice(lines(), HEADER_WITHIN))

    headers = {delimiter: find_header(_trial_rows(lines(), delimiter), is_known) for delimiter in _DELIMITERS}
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].score)
    header = headers[delimiter]
    if _is_parted_by_spaces(top):
        spaced = find_header(_trial_rows(top[:1], " "), is_known)
        if spaced.score.known_names >= header.score.known_names:
            delimiter = " "
            header = spaced
    has_row_names = header.row_number == 1 and _has_row_names(top, delimiter)
    return Dialect(delimiter, header, escapes_quotes or (may_be_r and has_row_names), has_row_names, is_wrapped)


def unwrapped(line: str) -> str:
    wrapped = _WRAPPED.fullmatch(line)
    return wrapped[1].replace('""', '"') + "\n" if wrapped else line


def with_doubled_quotes(line: str) -> str:
    return line.replace('\\"', '""')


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
