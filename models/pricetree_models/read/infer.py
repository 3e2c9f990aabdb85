"""A schema for a table that is not listings, or for a column that the listing schema lacks."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, time
from typing import Any

from pricetree_models.errors import BadFile, shown
from pricetree_models.read.cells import count_cells, is_missing
from pricetree_models.read.numbers import read_number
from pricetree_models.schema.fields import MAX_LABEL, NOT_GIVEN, Field, Kind
from pricetree_models.schema.spelling import FLAGS, name_key, plain, split_tags

MAX_CLASSES = 100
_ID = re.compile(r"(?i:^|[\s_.\-])(?i:id|uuid|guid)$|[a-z](Id|ID)$")
_ROW_NUMBER = re.compile(r"#|no|nr|index|idx|row|row(number|num|no)|unnamed:\d+|serial(no|number)?")
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?")


def infer_target(name: str, cells: Sequence[Any]) -> Field:
    counts = _given(cells)
    if not counts:
        raise BadFile(f"No row has a value for the target {shown(name)}.")
    kind = _kind(counts)
    if kind != "number" and len(counts) > MAX_CLASSES:
        raise BadFile(
            f"The target {shown(name)} has {len(counts):,} different labels, such as {shown(next(iter(counts)))}; "
            f"a classifier takes at most {MAX_CLASSES}. Group them, or choose another --target."
        )
    if kind == "number" and len(counts) != 2:
        return Field(name, "number")
    return Field(name, "label", spelling="flag" if kind == "flag" else "plain")


def infer_field(name: str, cells: Sequence[Any], asked_for: bool) -> Field | str:
    """The column as a field, or why it is none. One that was `asked_for` is never passed over."""
    counts = _given(cells)
    if not counts:
        return "empty"
    kind = _kind(counts)
    if name == NOT_GIVEN:
        return "a name that explanations use; rename it with --column"
    if any(
        isinstance(cell, dict) or (isinstance(cell, list) and not all(isinstance(tag, str) for tag in cell))
        for cell in cells
    ):
        return "nested values"
    if asked_for:
        return Field(name, kind)
    if name_key(name) == "hostid":
        return Field(name, "key", role="host")
    rows, distinct = counts.total(), len(counts)
    if (_ID.search(name) or _ROW_NUMBER.fullmatch(name_key(name))) and distinct > rows / 2:
        return Field(name, "key", role="id")
    if _ID.search(name):
        return "an id"
    if kind == "number" and _counts_up(cells):
        return "row numbers"
    if sum(n for cell, n in counts.items() if _is_date(cell)) > rows / 2:
        return "dates"
    if kind == "label" and distinct > max(10, 0.9 * rows):
        return "a different label in nearly every row"
    return Field(name, kind)


def _given(cells: Sequence[Any]) -> Counter[Any]:
    return Counter({cell: count for cell, count in count_cells(cells).items() if not is_missing(cell)})


def _kind(counts: Counter[Any]) -> Kind:
    rows = counts.total()
    if len(counts) <= 20 and all(plain(str(cell)) in FLAGS for cell in counts):
        return "flag"
    # Mostly is enough: the rest are then reported as unreadable, not taken for labels.
    words = [count for cell, count in counts.items() if not _is_number(cell)]
    if sum(words) < 0.2 * rows and not (len(counts) <= 10 and max(words, default=0) > 2):  # As in 2, 3, 4, "5more".
        return "number"
    texts = [str(cell) for cell in counts]
    if all(
        text.startswith(("[", "{")) and all(isinstance(tag, str) for tag in split_tags(text) or ()) for text in texts
    ):
        return "tags"
    wordy = sum(text.count(" ") for text in texts) > 3 * len(texts) and len(texts) > max(20, rows / 4)
    return "text" if wordy or max(map(len, texts)) > MAX_LABEL else "label"


def _is_number(cell: Any) -> bool:
    return any(read_number(str(cell), mark) is not None for mark in ".,")


def _is_date(cell: Any) -> bool:
    return isinstance(cell, date | time) or _DATE.fullmatch(str(cell)) is not None


def _counts_up(cells: Sequence[Any]) -> bool:
    numbers = [read_number(str(cell), ".") for cell in cells]
    return len(numbers) > 2 and any(numbers == list(range(start, start + len(numbers))) for start in (0, 1))
