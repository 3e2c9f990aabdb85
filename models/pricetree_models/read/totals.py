"""Recognises the rows of totals that spreadsheets and reports put among or under their rows."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from pricetree_models.read.formats.raw_table import Bulk, Row
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.numbers import MARKS, is_number, read_number

NumberedRows = Iterator[tuple[int, Row]]
NumberedParts = Iterator[tuple[int, Row | Bulk]]
"""A bulk has the number of its first row."""

_CAPTION = re.compile(
    r"""
    \s* (?: .{1,60} [ ] | sub-? )?    # Grand Total, or Harbour Total as Excel's subtotals have it.
    (?: totals? | totale | totaal | sum | summe | suma | somme | gesamt | gesamtergebnis | average | mean | median )
    (?: [ ] général | [ ] general | [ ] \( .{1,30} \) )? [\s:]*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_COMPARED_ROWS = 200  # Enough to show what an ordinary row is like.
_USUAL_SHARE = 0.9  # What so many of a column's cells are, all of them are expected to be.
# Fewer numbers add up to the next one by chance. A caption makes chance less likely.
_MIN_ADDENDS = 8
_MIN_CAPTIONED_ADDENDS = 2
_ROUNDING = 1e-4  # Of a sum that was taken before its cells were rounded.


class TotalsFilter:
    """A pass over a file's rows without its totals. Their row numbers are added to `found`."""

    def __init__(self, parts: Callable[[], NumberedParts], found: set[int]) -> None:
        self._parts = parts
        self._found = found
        self._verdicts: dict[tuple[int, str, tuple[int, ...]], bool] = {}  # A label such as Average keeps coming.

    def __iter__(self) -> NumberedParts:
        last = None  # Each part is held back until the next shows that it is not the last.
        for numbered in self._without_captioned_totals():
            if last:
                yield last
            last = numbered
        if last is None:
            return
        number, part = last
        if not isinstance(part, Bulk):
            last_row = (number, part)
        else:
            last_row = (number + part.count - 1, part.rows_at(np.array([part.count - 1]))[0])
        if self._holds_a_sum(*last_row):
            self._found.add(last_row[0])
            yield from list(rows_of([last]))[:-1]
        else:
            yield last

    def _without_captioned_totals(self) -> NumberedParts:
        for numbered in self._parts():
            part = numbered[1]
            if not isinstance(part, Bulk):
                if not self._is_total(*numbered):
                    yield numbered
            elif any(map(_has_caption, part.rows_starting(_is_gap_or_caption))):
                yield from (one for one in rows_of([numbered]) if not self._is_total(*one))
            else:
                yield numbered

    def _is_total(self, number: int, row: Any) -> bool:
        is_total = _has_caption(row) and self._is_out_of_place(row)
        if is_total:
            self._found.add(number)
        return is_total

    def _rows(self) -> NumberedRows:
        return rows_of(self._parts())

    @cached_property
    def _first_rows(self) -> list[Row]:
        return [row for _, row in islice(self._rows(), _COMPARED_ROWS)]

    def _is_out_of_place(self, row: Row) -> bool:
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
        namesakes = [row for row in rows if row[place] == caption]
        never_filled = [gap for gap in gaps if not any(_is_filled(row, gap) for row in namesakes)]
        return any(_is_usual([_is_filled(row, gap) for row in plain_rows]) for gap in never_filled)

    def _holds_a_sum(self, last_number: int, last: Row) -> bool:
        """Whether the last row has nothing but a caption or gaps beside its numbers, and one is its column's sum."""
        has_caption = _has_caption(last)
        if not has_caption and not (any(map(is_missing, last)) and _are_numbers(last)):
            return False
        totals = {(place, mark): _number(cell, mark) for place, cell in enumerate(last) for mark in MARKS}
        sums = {key: 0.0 for key, total in totals.items() if total > 0}
        addends = dict.fromkeys(sums, 0)
        for number, row in self._rows():
            if not sums or number == last_number:
                break
            if number in self._found:
                continue
            for place, mark in list(sums):
                if place < len(row) and (addend := _number(row[place], mark)):
                    sums[place, mark] += addend
                    addends[place, mark] += 1
                if sums[place, mark] > totals[place, mark] * (1 + _ROUNDING):  # Soon so for an ordinary row.
                    del sums[place, mark]
        least = _MIN_CAPTIONED_ADDENDS if has_caption else _MIN_ADDENDS
        return any(addends[key] >= least and math.isclose(sums[key], totals[key], rel_tol=_ROUNDING) for key in sums)


def rows_of(parts: Iterable[tuple[int, Row | Bulk]]) -> NumberedRows:
    for number, part in parts:
        if isinstance(part, Bulk):
            yield from enumerate(part.rows(), number)
        else:
            yield number, part


def _is_caption(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.isdigit() and bool(_CAPTION.fullmatch(cell))


def _is_gap_or_caption(cell: Any) -> bool:
    return not cell or _is_caption(cell)


def _has_caption(row: Row) -> bool:
    """Whether the row is a word such as Total, and then only numbers. Every row is asked, so this must be quick."""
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
