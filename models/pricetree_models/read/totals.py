"""Recognises the rows of totals that spreadsheets and reports put among or under their rows."""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

import numpy as np

from pricetree_models.read.formats.raw_table import RawBlock, RawTable, Row
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.numbers import DECIMAL_MARKS, is_number, read_number
from pricetree_models.schema.columns import as_list

_CAPTION = re.compile(
    r"""
    \s* (?: .{1,60} [ ] | sub-? )?    # Grand Total, or Harbour Total as Excel's subtotals have it.
    (?: totals? | totale | totaal | sum | summe | suma | somme | gesamt | gesamtergebnis | average | mean | median )
    (?: [ ] général | [ ] general | [ ] \( .{1,30} \) )? [\s:]*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_COMPARED_ROWS = 200  # Enough to show what an ordinary row is like.
_USUAL_SHARE = 0.9  # If this share of a column's cells are numbers, or are filled, then all are expected to be.
# Fewer numbers add up to the next one by chance. A caption makes chance less likely.
_MIN_ADDENDS = 8
_MIN_CAPTIONED_ADDENDS = 2
_MAX_CHANCE_SUM = 50  # A count of guests or beds equals the sum of those above it by chance.
_ROUNDING = 1e-4  # Of a sum that was taken before its cells were rounded.


class TotalsFilter:
    """One pass over a table's rows without its totals, which are of two kinds.

    - Anywhere: a caption such as Total before nothing but numbers, in a row that is unlike the others.
    - As the last row: sums of the columns above.
    """

    def __init__(self, table: RawTable, columns: Sequence[str], identifying: Sequence[str]) -> None:
        """`identifying` are those of the columns that hold an id or a coordinate."""
        self.found: list[int] = []
        """The numbers of the rows that have been left out so far."""
        self._table = table
        self._columns = columns
        self._identifying = identifying
        self._verdicts: dict[tuple[int, str, tuple[int, ...]], bool] = {}  # A label such as Average may recur.

    def other_rows(self) -> Iterator[RawBlock]:
        held = None  # A block that may end in sums waits, until the next shows that it is not the last.
        for block in filter(len, map(self._without_captioned_totals, self._table.blocks(self._columns))):
            if held:
                yield held
            held = block if self._may_end_in_sums(block) else None
            if not held:
                yield block
        if held:
            yield self._leaving_out(held, [int(held.numbers[-1])]) if self._ends_in_sums(held) else held

    def _leaving_out(self, block: RawBlock, numbers: list[int]) -> RawBlock:
        self.found += numbers
        return block.without(numbers)

    def _without_captioned_totals(self, block: RawBlock) -> RawBlock:
        candidates = block.rows_starting(_is_caption)
        totals = [number for number, row in candidates if _has_caption(row) and self._is_unlike_others(row)]
        return self._leaving_out(block, totals)

    def _is_unlike_others(self, row: Row) -> bool:
        """Whether a row with a caption is unlike those without one. Average may also be a grade, and Total a brand."""
        place = next(place for place, cell in enumerate(row) if cell)
        gaps = tuple(gap for gap, cell in enumerate(row) if is_missing(cell))
        shape = (place, row[place], gaps)
        if shape not in self._verdicts:
            self._verdicts[shape] = self._is_unusual(*shape)
        return self._verdicts[shape]

    def _is_unusual(self, place: int, caption: str, gaps: tuple[int, ...]) -> bool:
        """Whether the caption stands among numbers, or its rows never fill a column that the others do."""
        rows = [row for row in self._first_rows if len(row) > place]
        plain_rows = [row for row in rows if not _has_caption(row)]
        if _is_usual([is_number(str(row[place])) for row in plain_rows]):
            return True
        captioned_alike = [row for row in rows if row[place] == caption]
        never_filled = [gap for gap in gaps if not any(_is_filled(row, gap) for row in captioned_alike)]
        return any(_is_usual([_is_filled(row, gap) for row in plain_rows]) for gap in never_filled)

    @cached_property
    def _first_rows(self) -> list[Row]:
        return [row for _, row in islice(self._numbered_rows(self._columns), _COMPARED_ROWS)]

    def _may_end_in_sums(self, block: RawBlock) -> bool:
        """Judges the last row on its own. Without a caption it needs a gap, and can have no id or position."""
        row = _last_row(block)
        if _has_caption(row):
            return True
        if not any(map(is_missing, row)) or not _are_numbers(row):
            return False
        if self._identifying:
            return all(is_missing(as_list(block.column(name))[-1]) for name in self._identifying)
        filled = [cell for cell in row if not is_missing(cell)]
        return len(filled) > 1 or any(
            _number(cell, mark) > _MAX_CHANCE_SUM for cell in filled for mark in DECIMAL_MARKS
        )

    def _ends_in_sums(self, block: RawBlock) -> bool:
        """After a caption, one sum is enough. Without one, every number must be a sum."""
        row = _last_row(block)
        number = int(block.numbers[-1])
        if _has_caption(row):
            return _has_a_sum(row, self._rows_above(number, self._columns), _MIN_CAPTIONED_ADDENDS)
        if not _has_a_sum(row, self._rows_above(number, self._columns), _MIN_ADDENDS):
            return False
        # Few files come this far, so it can cost two more passes, which take in the columns that were left unread.
        [(_, whole_row)] = deque(takewhile(lambda numbered: numbered[0] <= number, self._numbered_rows(None)), 1)
        return _are_numbers(whole_row) and _has_only_sums(whole_row, self._rows_above(number, None))

    def _numbered_rows(self, columns: Sequence[str] | None) -> Iterator[tuple[int, Row]]:
        for block in self._table.blocks(columns):
            yield from block.numbered_rows()

    def _rows_above(self, last_number: int, columns: Sequence[str] | None) -> Iterator[Row]:
        """Without the subtotals."""
        subtotals = set(self.found)
        for number, row in self._numbered_rows(columns):
            if number == last_number:
                return
            if number not in subtotals:
                yield row


def _has_a_sum(last: Row, rows: Iterator[Row], min_addends: int) -> bool:
    """Whether a positive number of the last row is its column's sum, with either decimal mark."""
    totals = {(place, mark): _number(cell, mark) for place, cell in enumerate(last) for mark in DECIMAL_MARKS}
    sums = {key: 0.0 for key, total in totals.items() if total > 0}
    addends = dict.fromkeys(sums, 0)
    for row in rows:
        for place, mark in list(sums):
            if place < len(row) and (addend := _number(row[place], mark)):
                sums[place, mark] += addend
                addends[place, mark] += 1
            if sums[place, mark] > totals[place, mark] * (1 + _ROUNDING):
                del sums[place, mark]
        if not sums:  # A listing's numbers are exceeded within a few rows, which ends the pass.
            break
    return any(addends[key] >= min_addends and _are_equal(sums[key], totals[key]) for key in sums)


def _has_only_sums(last: Row, rows: Iterator[Row]) -> bool:
    filled = [place for place, cell in enumerate(last) if not is_missing(cell)]
    totals = {(place, mark): read_number(str(last[place]), mark) for place in filled for mark in DECIMAL_MARKS}
    sums = dict.fromkeys(totals, 0.0)
    for row in rows:
        for place, mark in sums:
            sums[place, mark] += _number(row[place], mark) if place < len(row) else 0
    summed = {key[0] for key, total in totals.items() if total is not None and _are_equal(sums[key], total)}
    return len(summed) == len(filled)


def _are_equal(computed_sum: float, written_sum: float) -> bool:
    return math.isclose(computed_sum, written_sum, rel_tol=_ROUNDING)


def _last_row(block: RawBlock) -> Row:
    return block.rows_at(np.array([len(block) - 1]))[0]


def _is_caption(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.isdigit() and bool(_CAPTION.fullmatch(cell))


def _has_caption(row: Row) -> bool:
    """Whether the row is a word such as Total, and then only numbers."""
    filled = filter(None, row)
    return _is_caption(next(filled, None)) and _are_numbers(filled)


def _number(cell: Any, mark: str) -> float:
    return read_number(str(cell), mark) or 0.0


def _is_filled(row: Row, place: int) -> bool:
    return place < len(row) and not is_missing(row[place])


def _are_numbers(cells: Iterable[Any]) -> bool:
    return all(is_missing(cell) or is_number(str(cell)) for cell in cells)


def _is_usual(answers: list[bool]) -> bool:
    return bool(answers) and answers.count(True) >= _USUAL_SHARE * len(answers)
