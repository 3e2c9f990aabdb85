"""A field for a column that no schema describes, guessed from its name and a sample of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from typing import Any

from pricetree_models.errors import BadFile, shown
from pricetree_models.read.cells import count_cells, is_missing
from pricetree_models.read.numbers import is_number, read_number
from pricetree_models.schema.fields import MAX_LABEL, NOT_GIVEN, Field, Kind
from pricetree_models.schema.lexicon import FREE_TEXT
from pricetree_models.schema.spelling import FLAGS, name_key, plain, split_tags

MAX_CLASSES = 100  # A classifier's size and its training time grow with every class.

_MOST_FLAG_SPELLINGS = 20  # Saves looking at every cell of a column that has many values.
# A few words among numbers are mistakes. They are then reported as unreadable, and not taken for labels.
_MOST_WORD_SHARE = 0.2
# But in a short list such as 2, 3, 4, "5more", a word that keeps coming back is a label.
_FEW_LABELS = 10
_LEAST_LABEL_REPEATS = 3
# Free text has several words to a cell, and repeats itself far less than labels do.
_TEXT_SPACES_PER_CELL = 3
_TEXT_DISTINCT_CELLS = 20
_TEXT_DISTINCT_SHARE = 0.25
_UNIQUE_LABEL_SHARE = 0.9  # With more distinct labels than this share of the rows, there is nothing to learn.
_LEAST_ROW_NUMBERS = 3  # Two rows count up by chance.

_ID_NAME = re.compile(
    r"""
    (?: ^ | [\s_.\-] ) (?i: id | uuid | guid ) $    # id, Guest ID or order_uuid, but not paid
    | [a-z] (?: Id | ID ) $                         # guestId
    """,
    re.VERBOSE,
)
# Matched against a name's key. Pandas calls an index without a name "Unnamed: 0".
_ROW_NUMBER_NAME = re.compile(
    r"\# | no | nr | index | idx | row (?:number|num|no)? | serial (?:number|no)? | unnamed:\d+", re.VERBOSE
)
_DATE = re.compile(
    r"""
    (?: \d{4} [-/]  \d\d? [-/]  \d\d?    # 2024-05-31
      | \d\d? [-/.] \d\d? [-/.] \d{4}    # 31.05.2024 or 5/31/2024
      | \d\d?  /    \d\d?  /    \d\d     # 5/31/24
    )
    (?: [ T] .* )?                       # Any time of day.
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class LeftOut:
    """A column that makes no field."""

    reason: str
    """Words that follow "The column is"."""


def infer_target(name: str, cells: Sequence[Any]) -> Field:
    counts = _count_given(cells)
    if not counts:
        raise BadFile(f"No row has a value for the target {shown(name)}.")
    kind = _infer_kind(counts)
    if kind != "number" and len(counts) > MAX_CLASSES:
        example = next(iter(counts))
        raise BadFile(
            f"The target {shown(name)} has {len(counts):,} different labels, such as {shown(example)}; "
            f"a classifier takes at most {MAX_CLASSES}. Group them, or choose another --target."
        )
    is_binary = len(counts) == 2  # Two numbers are codes for two classes.
    if kind == "number" and not is_binary:
        return Field(name, "number")
    return Field(name, "label", spelling="flag" if kind == "flag" else "plain")


def infer_field(name: str, cells: Sequence[Any], asked_for: bool) -> Field | LeftOut:
    """A column that the user `asked_for` is left out only if it cannot be used at all."""
    counts = _count_given(cells)
    if not counts:
        return LeftOut("empty")
    if name == NOT_GIVEN:
        return LeftOut("a name that explanations use; rename it with --column")
    if any(map(_is_nested, cells)):
        return LeftOut("nested values")
    kind = _infer_kind(counts)
    if asked_for:
        return _feature(name, kind)

    rows = counts.total()
    if name_key(name) == name_key("host_id"):
        return Field(name, "key", role="host")
    named_as_id = _ID_NAME.search(name)
    named_as_row_number = _ROW_NUMBER_NAME.fullmatch(name_key(name))
    mostly_distinct = len(counts) > rows / 2
    if (named_as_id or named_as_row_number) and mostly_distinct:
        return Field(name, "key", role="id")
    if named_as_id:
        return LeftOut("an id")
    if kind == "number" and _counts_up(cells):
        return LeftOut("row numbers")
    dates = sum(count for cell, count in counts.items() if _is_date(cell))
    if dates > rows / 2:
        return LeftOut("dates")
    if kind == "label" and len(counts) > max(_FEW_LABELS, _UNIQUE_LABEL_SHARE * rows):
        return LeftOut("a different label in nearly every row")
    return _feature(name, kind)


def _count_given(cells: Sequence[Any]) -> Counter[Any]:
    return Counter({cell: count for cell, count in count_cells(cells).items() if not is_missing(cell)})


def _infer_kind(counts: Counter[Any]) -> Kind:
    texts = [str(cell) for cell in counts]
    if len(texts) <= _MOST_FLAG_SPELLINGS and all(plain(text) in FLAGS for text in texts):
        return "flag"
    if _are_numbers(counts):
        return "number"
    if all(map(_is_tag_list, texts)):
        return "tags"
    if _are_free_text(texts, counts.total()):
        return "text"
    return "label"


def _are_numbers(counts: Counter[Any]) -> bool:
    word_counts = [count for cell, count in counts.items() if not is_number(str(cell))]
    if len(counts) <= _FEW_LABELS and max(word_counts, default=0) >= _LEAST_LABEL_REPEATS:
        return False
    return sum(word_counts) < _MOST_WORD_SHARE * counts.total()


def _is_tag_list(text: str) -> bool:
    if not text.startswith(("[", "{")):
        return False
    tags = split_tags(text) or []
    return isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)


def _are_free_text(distinct_texts: list[str], rows: int) -> bool:
    if max(map(len, distinct_texts)) > MAX_LABEL:
        return True
    spaces = sum(text.count(" ") for text in distinct_texts)
    wordy = spaces > _TEXT_SPACES_PER_CELL * len(distinct_texts)
    varied = len(distinct_texts) > max(_TEXT_DISTINCT_CELLS, _TEXT_DISTINCT_SHARE * rows)
    return wordy and varied


def _is_nested(cell: Any) -> bool:
    """An object, or a list of anything but tags."""
    if isinstance(cell, list):
        return not all(isinstance(tag, str) for tag in cell)
    return isinstance(cell, dict)


def _is_date(cell: Any) -> bool:
    return isinstance(cell, date | time) or _DATE.fullmatch(str(cell)) is not None


def _counts_up(cells: Sequence[Any]) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    if len(cells) < _LEAST_ROW_NUMBERS:
        return False
    numbers = [read_number(str(cell), ".") for cell in cells]
    return any(numbers == list(range(start, start + len(numbers))) for start in (0, 1))


def _feature(name: str, kind: Kind) -> Field:
    return Field(name, kind, lexicon=FREE_TEXT if kind == "text" else None)
