"""A field for a column that no schema describes, guessed from its name and a sample of its cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, time, timedelta
from functools import partial
from itertools import filterfalse, islice
from typing import Any, cast

from pricetree_models.errors import BadFile, Message, Option, shown
from pricetree_models.read.values.cells import SPREADSHEET_ERRORS, CellParser, count_cells, is_missing
from pricetree_models.read.values.dates import DateOrder, find_order, read_date
from pricetree_models.read.values.numbers import DECIMAL_MARKS, is_number, read_number, split_words
from pricetree_models.schema.columns import as_list
from pricetree_models.schema.fields import LOCATION, MAX_LABEL, MAX_TAGS, MAX_TEXT, NOT_GIVEN, Field, Kind
from pricetree_models.schema.lexicon import FREE_TEXT, Lexicon
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import FLAGS, name_key, name_words, plain, split_tags
from pricetree_models.schema.units import converted, unit_key

MAX_CLASSES = 100  # A classifier's size and its training time grow with every class.

_MAX_FLAG_SPELLINGS = 20  # Saves looking at every cell of a column that has many values.
# A few words among numbers are mistakes. They are then reported as unreadable, and not taken for labels.
_MAX_WORD_SHARE = 0.2
# But in a short list such as 2, 3, 4, "5more", a word that keeps coming back is a label.
_FEW_LABELS = 10
_MIN_LABEL_REPEATS = 3
# Free text has several words to a cell, and repeats itself far less than labels do.
_TEXT_SPACES_PER_CELL = 3
_TEXT_DISTINCT_CELLS = 20
_TEXT_DISTINCT_SHARE = 0.25
_UNIQUE_LABEL_SHARE = 0.9  # With more distinct labels than this share of the rows, there is nothing to learn.
_MAX_UNITS = 3
_MAX_UNIT_WORDS = 2
_YEAR = timedelta(365)
_MAJORITY = 0.5
_MIN_ROW_NUMBERS = 3  # Two rows count up by chance.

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
# These two are searched for in a name's words, joined by spaces.
_CODE_NAME = re.compile(
    r"""
    (?: code | \b (?: zip | postal | plz | cep | fips | geoid | tract | parcel | pid | apn
                    | class | subclass | type | category | zone | district | ward | borough | region | county ) )
    (?: [ ] (?: no | nr | num | number | \d+ ) )? $
    """,
    re.VERBOSE,
)
_QUANTITY_NAME = re.compile(r"\b(?:per|of|in|by|to|from|count|mean|median|avg|total)\b|^(?:n|num)\b")
_CODE = re.compile(r"\d+(?:\.0)?")
_PADDED = re.compile(r"0\d")
_FLAG_NAME = re.compile(r"(?:^|[\s_.\-])(?i:is|has|was|can)(?:[\s_.\-]|(?=[A-Z][a-z]))|\?$")
_FOUR_DIGITS = re.compile(r"\b\d{4}\b")
_LAST_PART = re.compile(r"[.\[]")  # Of `location.lat` or `coordinates[latitude]`.
_LINK = re.compile(r"""(?:c\()?[\s\[{("']*https?://""")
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

_JUDGED_CELLS = 2_000
_MIN_DEGREES_SHARE = 0.95  # Otherwise they are something else, such as metres on a national grid.


@dataclass(frozen=True)
class LeftOut:
    """A column that makes no field."""

    reason: str
    """Words that follow "The column is"."""


def infer_target(name: str, cells: Sequence[Any], given_kind: Kind | None = None) -> Field:
    counts = _count_given(cells)
    if not counts:
        raise BadFile(f"No row has a value for the target {shown(name)}.")
    if given_kind == "number":
        return _feature(name, "number", counts)
    kind = _infer_kind(counts)
    few_codes = _are_codes(name, counts) and len(counts) <= MAX_CLASSES
    if kind == "number" and (given_kind or few_codes):
        kind = "label"
    if kind != "number" and len(counts) > MAX_CLASSES:
        example = next(iter(counts))
        raise BadFile(
            f"The target {shown(name)} has {len(counts):,} different labels, such as {shown(example)}; a classifier "
            f"takes at most {MAX_CLASSES}. Group them, or choose another ",
            Option("target"),
            ".",
        )
    is_binary = len(counts) == 2  # Two numbers are codes for two classes.
    if kind == "number" and not is_binary:
        return _feature(name, "number", counts)
    if kind == "flag":
        return Field(name, "label", spelling="flag")
    return _feature(name, "label", counts)


def infer_field(
    name: str, cells: Sequence[Any], asked_for: bool, given_kind: Kind | None = None, order: DateOrder | None = None
) -> Field | LeftOut:
    """A column that the user `asked_for`, or whose kind they gave, is left out only if it cannot be used at all."""
    counts = _count_given(cells)
    if not counts:
        return LeftOut("empty")
    if name == NOT_GIVEN:
        return LeftOut(Message("a name that explanations use; rename it with ", Option("column")))
    if any(map(_is_nested, cells)):
        return LeftOut("nested or binary values")
    if given_kind == "key":
        return Field(name, "key", role="id")
    are_dates = given_kind in (None, "number") and _share(counts, _is_date) > _MAJORITY
    if are_dates and not _ID_NAME.search(name):
        return _date_field(name, counts, order)
    if given_kind:
        return _feature(name, given_kind, counts)
    kind = _infer_kind(counts)
    if kind == "number" and _are_codes(name, counts):
        kind = "label"
    if _share(counts, partial(_is_too_long, kind)) > _MAX_WORD_SHARE:
        return LeftOut("too long to use")
    if kind == "flag" and _may_be_counts(name, counts):
        return Field(name, "number", spelling="flag")
    if asked_for:
        return _feature(name, kind, counts)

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
    if mostly_distinct and _share(counts, _is_link) > _MAJORITY:
        return LeftOut("links")
    if kind == "label" and len(counts) > max(_FEW_LABELS, _UNIQUE_LABEL_SHARE * rows):
        return LeftOut("a different label in nearly every row")
    return _feature(name, kind, counts)


def _share(counts: Counter[Any], test: Callable[[Any], bool]) -> float:
    return sum(count for cell, count in counts.items() if test(cell)) / counts.total()


def _count_given(cells: Sequence[Any]) -> Counter[Any]:
    return Counter({cell: count for cell, count in count_cells(cells).items() if not _is_gap(cell)})


def _is_gap(cell: Any) -> bool:
    """Whether a cell says nothing of its column's kind."""
    return is_missing(cell) or cell in SPREADSHEET_ERRORS


def _infer_kind(counts: Counter[Any]) -> Kind:
    texts = [str(cell) for cell in counts]
    if len(texts) <= _MAX_FLAG_SPELLINGS and all(plain(text) in FLAGS for text in texts):
        return "flag"
    if _are_numbers(counts) or _are_measures(counts):
        return "number"
    # R prints a list of one item as that item.
    if all(map(_is_tag_list, texts)) or any(text.startswith('c("') for text in texts):
        return "tags"
    if _share(counts, lambda cell: " · " in str(cell)) > _MAJORITY:
        return "tags"
    if _are_free_text(texts, counts.total()):
        return "text"
    return "label"


def _are_numbers(counts: Counter[Any]) -> bool:
    word_counts = [count for cell, count in counts.items() if not is_number(str(cell))]
    if len(counts) <= _FEW_LABELS and max(word_counts, default=0) >= _MIN_LABEL_REPEATS:
        return False
    return sum(word_counts) < _MAX_WORD_SHARE * counts.total()


def _units(counts: Counter[Any]) -> Counter[str]:
    """How many cells have each unit's key after a number. A bare number has an empty one."""
    units: Counter[str] = Counter()
    for cell, count in counts.items():
        if is_number(str(cell)):
            units[""] += count
        elif (worded := split_words(str(cell))) and not worded.before and worded.after.count(" ") < _MAX_UNIT_WORDS:
            units[unit_key(worded.after)] += count
    return units


def _usual_unit(units: Counter[str]) -> str:
    return next((unit for unit, _ in units.most_common() if unit), "")


def _are_measures(counts: Counter[Any]) -> bool:
    """Numbers with a unit. Among a few labels such as `1st` and `2nd`, or in addresses, the words are no units."""
    units = _units(counts)
    usual = _usual_unit(units)
    if not usual or units.total() <= (1 - _MAX_WORD_SHARE) * counts.total():
        return False
    others = [unit for unit in units if unit and converted(1, unit, usual) is None]
    if len(counts) <= _FEW_LABELS:
        return not others and units[""] < _MAJORITY * units.total()
    return len(others) < _MAX_UNITS  # Those of another kind are then reported as unreadable.


def _date_field(name: str, counts: Counter[Any], order: DateOrder | None) -> Field | LeftOut:
    """A number, in years."""
    try:
        order = order or find_order(list(counts))
    except BadFile:
        return LeftOut(Message("dates whose day and month need ", Option("date_order")))
    if _share(counts, lambda cell: read_date(cell, order) is None) > _MAX_WORD_SHARE:
        return LeftOut("times, or dates before 1990")
    about = "A date, such as 2027-12-31, or a year with its fraction."
    return Field(name, "number", about, minimum=1900, maximum=2200, spelling="date", lexicon=Lexicon(date_order=order))


def with_seasons(fields: list[Field], sample: dict[str, Sequence[Any]]) -> list[Field]:
    """The fields, and the month of each date that spans over a year. In less, a season is part of the trend."""
    months = []
    for field in fields:
        if field.spelling == "date" and field.lexicon:
            order = cast(DateOrder, field.lexicon.date_order)
            days = [day for cell in count_cells(sample[field.name]) if (day := read_date(cell, order))]
            if max(days) - min(days) >= _YEAR:
                about = f"Such as 'July'. It follows from {field.name}."
                months.append(Field(f"{field.name} (month)", "label", about, lexicon=Lexicon(month_of=field.name)))
    return [*fields, *months]


def _are_codes(name: str, counts: Counter[Any]) -> bool:
    """Whether numbers name things and do not measure them, as postcodes do. Their name or their zeros show it."""
    texts = [str(cell).strip() for cell in counts]
    words = " ".join(name_words(name))
    named_as_code = _CODE_NAME.search(words) is not None and _QUANTITY_NAME.search(words) is None
    if not named_as_code and not any(map(_PADDED.match, texts)):
        return False
    numbers = list(filter(is_number, texts))
    same_width = len(set(map(len, numbers))) == 1
    return all(map(_CODE.fullmatch, numbers)) and (named_as_code or same_width)


def _may_be_counts(name: str, counts: Counter[Any]) -> bool:
    """A count that held only 0 and 1 may be 2 in a request. As a number, it takes true and false too."""
    return _FLAG_NAME.search(name) is None and all(is_number(str(cell)) for cell in counts)


def _is_too_long(kind: Kind, cell: Any) -> bool:
    text = str(cell)
    if kind != "tags":
        return len(text) > MAX_TEXT
    if len(text) <= MAX_LABEL:  # Saves splitting most lists.
        return False
    tags = split_tags(text) or []
    return len(tags) > MAX_TAGS or any(len(str(tag)) > MAX_LABEL for tag in tags)


def _is_link(cell: Any) -> bool:
    return _LINK.match(str(cell)) is not None


def _is_tag_list(text: str) -> bool:
    if not text.startswith(("[", "{", "('", "array([")):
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
    """An object, bytes, or a list of anything but tags."""
    if isinstance(cell, list):
        return not all(isinstance(tag, str) for tag in cell)
    return isinstance(cell, dict | bytes)


def _is_date(cell: Any) -> bool:
    """A bare number could be one too, but as a rule is not."""
    text = str(cell)
    if isinstance(cell, date | time) or _DATE.fullmatch(text):
        return True
    return _FOUR_DIGITS.search(text) is not None and not is_number(text) and read_date(text, "dmy") is not None


def _counts_up(cells: Sequence[Any]) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    if len(cells) < _MIN_ROW_NUMBERS:
        return False
    numbers = [read_number(str(cell), ".") for cell in cells]
    return any(numbers == list(range(start, start + len(numbers))) for start in (0, 1))


def _feature(name: str, kind: Kind, counts: Counter[Any]) -> Field:
    if kind == "label" and all(_CODE.fullmatch(str(cell).strip()) for cell in counts):
        return Field(name, kind, spelling="code")
    if kind == "number" and (unit := _usual_unit(_units(counts))):
        return Field(name, kind, f"In {unit}.", lexicon=Lexicon(unit=unit))
    return Field(name, kind, lexicon=FREE_TEXT if kind == "text" else None)


def with_position(fields: list[Field], target: Field, sample: dict[str, Sequence[Any]]) -> list[Field]:
    """The fields, with a pair of coordinates under their usual names. `sample` is by field, for the candidates."""
    changed = {}
    for usual in (LISTING.roles["latitude"], LISTING.roles["longitude"]):
        field = _named_like(usual, [*fields, target])
        if field is None or field is target or not _holds_degrees(usual, sample.get(field.name, ())):
            return fields
        aliases = () if field.name == usual.name else (field.name,)
        changed[field.name] = replace(usual, aliases=aliases, short=False)
    # Explanations call the position "location", so a column of that name needs another.
    for field in fields:
        if field.name == LOCATION:
            changed[field.name] = replace(field, name=f"{LOCATION} (column)", aliases=(LOCATION,))
    return [changed.get(field.name, field) for field in fields]


def _named_like(usual: Field, fields: list[Field]) -> Field | None:
    """The field's own name wins over its aliases."""
    by_key = {name_key(_LAST_PART.split(field.name.rstrip("]"))[-1]): field for field in fields}
    by_key |= {name_key(field.name): field for field in fields}
    return next((by_key[name] for name in (usual.name, *usual.aliases) if name in by_key), None)


def _holds_degrees(usual: Field, cells: Sequence[Any]) -> bool:
    given = list(islice(filterfalse(is_missing, cells), _JUDGED_CELLS))
    for mark in DECIMAL_MARKS:
        values = as_list(CellParser(usual, mark).parse(given))
        degrees = [value for value in values if isinstance(value, float) and usual.minimum <= value <= usual.maximum]
        has_fractions = not all(value.is_integer() for value in degrees)
        if has_fractions and len(degrees) >= _MIN_DEGREES_SHARE * len(values):
            return True
    return False
