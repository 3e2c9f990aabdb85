"""The homes of a file that repeats them on every stay or night, as a small table of listings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pricetree_models.errors import listed, shown
from pricetree_models.read.blocks import Block
from pricetree_models.read.calendars.columns import ID, CalendarColumns
from pricetree_models.read.calendars.layout import GUEST_WORDS, Layout, is_a_trait
from pricetree_models.read.formats.raw_table import BLOCK_ROWS, ListBlock, RawBlock, RawTable, Row
from pricetree_models.read.names.meanings import english_words
from pricetree_models.read.sources.locations import Origin
from pricetree_models.read.table_file import TableFile
from pricetree_models.read.values.cells import CellParser, is_missing
from pricetree_models.read.values.numbers import is_number
from pricetree_models.schema.columns import Cells, as_coded, as_list, take
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import name_key

_ONLY_HOME = "home"
_MAX_CHANGING_SHARE = 0.3  # Of the changes between rows of any homes. A title is edited now and then.
_CAPACITY_WORDS = {"maximum", "capacity"}
_parse_key = CellParser(LISTING.by_name[ID]).parse_cell


@dataclass
class _HomesTable(RawTable):
    header: list[str]
    numbers: list[int]
    """Of each home's first row in the file."""
    rows: list[Row]
    delimiter: str | None = None
    notes: tuple[str, ...] = ()

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        for start in range(0, len(self.rows), BLOCK_ROWS):
            part = slice(start, start + BLOCK_ROWS)
            yield ListBlock(self.header, np.array(self.numbers[part]), self.rows[part])


def joined(block: Block, columns: Sequence[str], separator: str) -> Cells:
    """Several columns' cells as one text, such as a hotel and its room type, or the parts of a date."""
    if len(columns) == 1:
        return block.columns[columns[0]]
    if not columns:
        return [""] * len(block.numbers)
    parts = [as_list(as_coded(block.columns[column]).map(_parse_key)) for column in columns]
    return [separator.join(str(cell) for cell in cells if cell is not None) for cells in zip(*parts, strict=True)]


def home_cells(block: Block, columns: CalendarColumns, file_name: str) -> Cells:
    """What names each row's home."""
    if columns.home is None:
        return [f"{file_name} row {number}" for number in block.numbers.tolist()]
    return joined(block, columns.home, ", ") if columns.home else [_ONLY_HOME] * len(block.numbers)


def plainly_spaced(home: Any) -> Any:
    """A no-break space, or a second space, does not make another home."""
    return " ".join(home.split()) if isinstance(home, str) else home


def homes_of(layout: Layout, columns: CalendarColumns) -> TableFile:
    """Each home's first row, with only the columns that are about the home."""
    file = layout.file
    about_rows = _columns_about_rows(layout, columns)
    lookalikes = [column for column in about_rows if (match := LISTING.find(column)) and match.field.kind != "key"]
    names = _names_of_keys(layout, columns)
    own = {*columns.names(), *layout.length_columns} - set(columns.home or ())
    if not layout.has_traits:  # A home's other name says nothing of it.
        own |= set(layout.roles[ID]) - set(columns.home or ())
    with_values = filter(layout.sample.has_values, layout.sample.cells)
    header = [column for column in with_values if column not in own and column not in about_rows]
    has_id = ID in names.values()
    if not has_id:
        other_ids = {ID, *(name_key(theirs) for theirs, ours in file.options.columns.items() if ours == ID)}
        header = [column for column in header if name_key(column) not in other_ids or column in names]

    numbers, rows = _first_rows(file, columns, header)
    notes = _notes(columns, len(numbers), lookalikes)
    table = _HomesTable(header if has_id else [*header, ID], numbers, rows, file.table.delimiter, notes)
    options = replace(file.options, columns=file.options.columns | names)
    return TableFile(file.name, file.path, table, options, Origin.HOMES)


def _first_rows(file: TableFile, columns: CalendarColumns, header: list[str]) -> tuple[list[int], list[Row]]:
    """Their numbers, and their cells under `header` with the home's name after them."""
    seen: set[str] = set()
    names: set[str] = set()
    numbers: list[int] = []
    rows: list[Row] = []
    for block in file.blocks(list(dict.fromkeys([*header, *(columns.home or ()), columns.price]))):
        new: dict[str, int] = {}
        for place, home in enumerate(as_list(home_cells(block, columns, file.name))):
            if str(home) not in seen and not is_missing(home) and place not in block.broken:
                seen.add(str(home))
                if (name := plainly_spaced(str(home))) not in names:
                    names.add(name)
                    new[name] = place
        if new:
            places = np.fromiter(new.values(), np.intp)
            numbers += block.numbers[places].tolist()
            cells = {column: as_list(take(block.columns[column], places)) for column in header}
            for column in cells.keys() & (columns.home or ()):
                cells[column] = list(map(plainly_spaced, cells[column]))
            rows += zip(*(cells[column] for column in header), new, strict=True)
    return numbers, rows


def _names_of_keys(layout: Layout, columns: CalendarColumns) -> dict[str, str]:
    """The fields that the home's columns give. A hotel's room type is none of Airbnb's four, but is a kind of home."""
    room_type = LISTING.by_name["room_type"]
    choices = set(map(room_type.key, room_type.choices))
    names = {}
    for column in layout.roles["room"]:
        labels = {room_type.key(str(cell)) for cell in layout.sample.cells[column] if not is_missing(cell)}
        are_room_numbers = all(map(is_number, labels)) and "type" not in english_words(column)
        if column in (columns.home or ()) and not labels <= choices and not are_room_numbers:
            names[column] = "property_type"
    if columns.home and len(columns.home) == 1 and not names:
        match = LISTING.find(columns.home[0])
        if match is None or match.field.name == ID:
            names[columns.home[0]] = ID
    return names


def _columns_about_rows(layout: Layout, columns: CalendarColumns) -> list[str]:
    """A booking's `guests` is no capacity, nor its `name` a title. They are told by changing within one home."""
    if not columns.date or columns.from_scrapes:
        return []
    sample = layout.sample
    homes = np.arange(len(sample)) if columns.home is None else np.array(sample.texts(columns.home), str)
    order = np.lexsort((np.random.default_rng(0).random(len(homes)), homes))  # Rows in a row are often alike.
    is_same_home = homes[order][1:] == homes[order][:-1]
    about_rows = []
    for column in sample.cells:
        _, codes, counts = np.unique(list(map(hash, sample.texts([column]))), return_inverse=True, return_counts=True)
        changes = np.count_nonzero(np.diff(codes[order])[is_same_home])
        by_chance = np.count_nonzero(is_same_home) * (1 - np.sum((counts / len(sample)) ** 2))
        words = english_words(column)
        is_about_guests = columns.of_stays and words & GUEST_WORDS and not words & _CAPACITY_WORDS
        if changes > _MAX_CHANGING_SHARE * by_chance or is_about_guests:
            about_rows.append(column)
    return [column for column in about_rows if column not in columns.names() and not is_a_trait(column)]


def _notes(columns: CalendarColumns, count: int, about_rows: list[str]) -> tuple[str, ...]:
    notes = []
    if columns.home:
        homes = "1 home" if count == 1 else f"{count:,} homes"
        notes.append(f"The rows are of {homes}, by {' and '.join(map(shown, columns.home))}. Each is one listing.")
    elif columns.home is not None:
        notes.append("No column names a home, so all rows are taken for one.")
    if about_rows:
        notes.append(f"Not about the home, and so no features: {listed(about_rows)}.")
    return tuple(notes)
