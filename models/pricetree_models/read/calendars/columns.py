"""Which columns a file of dated prices has, and how it shares `--column` and `--ignore` with the listings."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from pricetree_models.errors import BadFile, Message, Option, listed, shown
from pricetree_models.read.checks.calendar_as_listings import DATE_NAMES, USE_SNAPSHOTS
from pricetree_models.read.matching import list_columns, match_columns, require_column, with_names
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location
from pricetree_models.read.table_file import TableFile, open_file
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.currencies import currency_column
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import FLAGS, name_key, plain

ID = "id"
_DATE = "date"
_AVAILABLE = "available"
_SCRAPED = "last_scraped"
_OTHER_IDS = ("property_id", "rental_id", "unit_id", "room_id")

_CALENDAR = Schema(
    target=LISTING.target,
    fields=(
        # Beside a listing's id, a bare `id` is the row's own.
        Field(ID, "key", sources=("listing_id", *_OTHER_IDS, ID)),
        Field(_DATE, "label", sources=(*DATE_NAMES, _SCRAPED)),
        Field(_AVAILABLE, "flag", sources=(_AVAILABLE, "is_available", "availability", "status")),
    ),
)
_AVAILABILITY = FLAGS | {
    **dict.fromkeys(["available", "open", "free", "vacant"], True),
    **dict.fromkeys(["unavailable", "not available", "blocked", "closed"], False),
    **dict.fromkeys(["booked", "reserved", "occupied", "sold out"], False),
}


class CalendarColumns(NamedTuple):
    """By their names in the file."""

    schema: Schema
    id: str
    date: str
    price: str
    available: str | None
    currency: str | None

    @property
    def from_scrapes(self) -> bool:
        """Whether the file is one of listings, dated by the day on which each was scraped."""
        return name_key(self.date) == name_key(_SCRAPED)

    def names(self) -> list[str]:
        return list(filter(None, [self.id, self.date, self.price, self.available, self.currency]))


def open_calendar(location: Location, options: ReadOptions) -> AbstractContextManager[TableFile]:
    schema = _schema_with(options)
    return open_file(location, options, is_known=lambda name: schema.find(name) is not None)


def _schema_with(options: ReadOptions) -> Schema:
    """`--ignore id` or `--ignore price` is about the listings: a calendar is nothing without them."""
    renames = {theirs: ours for theirs, ours in options.columns.items() if _CALENDAR.find(ours)}
    ignore = tuple(name for name in options.ignore if name_key(name) not in (ID, _CALENDAR.target.name))
    return with_names(_CALENDAR, renames, ignore)


def find_columns(file: TableFile) -> CalendarColumns:
    schema = _schema_with(file.options)
    header = file.table.header
    candidates = [column for column in header if schema.find(column)]  # A listings file has many near misses.
    columns_of: dict[str, list[str]] = defaultdict(list)  # By field, the best first.
    for column, field in match_columns(schema, candidates).fields.items():
        columns_of[field.name].append(column)
    best = {name: columns[0] for name, columns in columns_of.items()}
    price = schema.target.name
    _require_columns([name for name in (ID, _DATE, price) if name not in best], header)
    _require_one_id(columns_of[ID])
    columns = CalendarColumns(
        schema, best[ID], best[_DATE], best[price], best.get(_AVAILABLE), currency_column(schema, header)
    )
    # In a listings file, a status is the listing's, not a night's.
    return columns._replace(available=None) if columns.from_scrapes else columns


def _require_columns(missing: list[str], header: list[str]) -> None:
    if not missing:
        return
    mappings = Message.joining(" ", (Option("column", {"THEIRS": name}) for name in missing))
    if missing == [_CALENDAR.target.name]:
        other_way: str = USE_SNAPSHOTS
    else:
        other_way = "A table with a column for each date or listing must first be unpivoted into such rows."
    raise BadFile(
        f"A calendar needs a listing's id, a date and a price in each row, and this has no {' or '.join(missing)} "
        "column. If it goes by another name, add ",
        mappings,
        ". ",
        other_way,
        f" The columns are {list_columns(header)}.",
    )


def _require_one_id(columns: list[str]) -> None:
    """A property may be a listing, or a building of many units."""
    rivals = [column for column in columns if name_key(column) in map(name_key, _OTHER_IDS)]
    if len(rivals) > 1 and columns[0] in rivals:
        raise BadFile(
            f"Each of {listed(map(shown, rivals))} could be the listing's id. Name it with ",
            Option("column", {"THEIRS": "id"}),
            ".",
        )


def ignores_listed_prices(options: ReadOptions) -> bool:
    return _CALENDAR.target.name in map(name_key, options.ignore)


def options_for_listings(
    options: ReadOptions, listings: Sequence[TableFile], calendars: Sequence[TableFile]
) -> ReadOptions:
    """Without what is about the calendars alone. `--ignore price` goes too, as the version would remember it."""
    if not calendars:
        return options
    for theirs in options.columns:
        require_column("column", theirs, [column for file in (*listings, *calendars) for column in file.table.header])
    only_in_calendars = _column_keys(calendars) - _column_keys(listings)
    renames = {
        theirs: ours
        for theirs, ours in options.columns.items()
        if name_key(theirs) not in only_in_calendars and not _is_calendars_own(ours)
    }
    ignore = tuple(name for name in options.ignore if name_key(name) not in {*only_in_calendars, _CALENDAR.target.name})
    return replace(options, columns=renames, ignore=ignore)


def _is_calendars_own(name: str) -> bool:
    match = _CALENDAR.find(name)
    return match is not None and match.field.name in (_DATE, _AVAILABLE)


def _column_keys(files: Sequence[TableFile]) -> set[str]:
    return {name_key(column) for file in files for column in file.table.header}


def is_available(cell: Any) -> float:
    """1 or 0; NaN if it is unreadable. A gap says nothing against the night, and a number counts the units left."""
    if is_missing(cell):
        return 1.0
    with suppress(ValueError):
        return float(float(str(cell)) > 0)
    return _AVAILABILITY.get(plain(str(cell)), math.nan)
