"""Recognises the rows of totals that spreadsheets and reports put among or under their rows."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from pricetree_models.read.cells import is_missing
from pricetree_models.read.formats.raw_table import Row
from pricetree_models.read.numbers import MARKS, is_number, read_number

_CAPTION = re.compile(
    r"""
    \s* (?: .{1,60} [ ] | sub-? )?    # Grand Total, or Harbour Total as Excel's subtotals have it.
    (?: totals? | totale | totaal | sum | summe | suma | somme | gesamt | gesamtergebnis | average | mean | median )
    (?: [ ] général | [ ] general )? [\s:]*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_USUAL_SHARE = 0.9  # What so many of a column's cells are, all of them are expected to be.
_LEAST_ADDENDS = 3  # Fewer numbers add up to the next one by chance.
_ROUNDING = 1e-4  # Of a sum that was taken before its cells were rounded.


def has_caption(row: Row) -> bool:
    """Whether the row is a word such as Total, and then only numbers. Every row is asked, so this must be quick."""
    filled = filter(None, row)
    first = next(filled, None)
    return isinstance(first, str) and _CAPTION.fullmatch(first) is not None and _are_numbers(filled)


def is_out_of_place(row: Row, others: Sequence[Row]) -> bool:
    """Whether a row with a caption is unlike those without one. Average may also be a grade, and Total a brand."""
    place = next(place for place, cell in enumerate(row) if cell)
    plain_rows = [other for other in others if len(other) > place and not has_caption(other)]
    if not plain_rows:
        return False
    if _is_usual([is_number(str(other[place])) for other in plain_rows]):
        return True
    namesakes = [other for other in others if len(other) > place and other[place] == row[place]]
    for gap, cell in enumerate(row):
        is_expected = is_missing(cell) and _is_usual([_is_filled(other, gap) for other in plain_rows])
        if is_expected and not any(_is_filled(other, gap) for other in namesakes):
            return True
    return False


def may_be_sums(row: Row) -> bool:
    """Whether a file's last row is worth a second pass to add up those above it."""
    return has_caption(row) or (is_missing(row[0]) and _are_numbers(row))


def holds_a_sum(row: Row, above: Iterable[Row]) -> bool:
    """Whether any of its numbers is the sum of its column."""
    totals = {(place, mark): _number(cell, mark) for place, cell in enumerate(row) for mark in MARKS}
    sums = {key: 0.0 for key, total in totals.items() if total}
    addends = dict.fromkeys(sums, 0)
    for other in above:
        for place, mark in sums:
            if place < len(other) and (number := _number(other[place], mark)):
                sums[place, mark] += number
                addends[place, mark] += 1
    return any(
        addends[key] >= _LEAST_ADDENDS and math.isclose(sums[key], totals[key], rel_tol=_ROUNDING) for key in sums
    )


def _number(cell: Any, mark: str) -> float:
    return read_number(str(cell), mark) or 0.0


def _is_filled(row: Row, place: int) -> bool:
    return place < len(row) and not is_missing(row[place])


def _are_numbers(cells: Iterable[Any]) -> bool:
    return all(is_missing(cell) or is_number(str(cell)) for cell in cells)


def _is_usual(answers: list[bool]) -> bool:
    return answers.count(True) >= _USUAL_SHARE * len(answers)
