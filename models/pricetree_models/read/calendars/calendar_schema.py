"""Which columns a file of dated prices has, and how it shares `--column` and `--ignore` with the listings."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

from pricetree_models.errors import BadFile
from pricetree_models.read.cells import is_missing
from pricetree_models.read.currencies import currency_column
from pricetree_models.read.files import TableFile, open_file
from pricetree_models.read.locations import Location
from pricetree_models.read.matching import list_columns, match_columns, with_names
from pricetree_models.read.nights import DATE_NAMES, USE_SNAPSHOTS
from pricetree_models.read.options import ReadOptions
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import FLAGS, name_key, plain

ID = "id"
_DATE = "date"
_AVAILABLE = "available"
_SCRAPED = "last_scraped"

_CALENDAR = Schema(
    target=LISTING.target,
    fields=(
        # Beside a listing's id, a bare `id` is the row's own.
        Field(ID, "key", sources=("listing_id", "property_id", "rental_id", "unit_id", "room_id", ID)),
        Field(_DATE, "label", sources=(*DATE_NAMES, _SCRAPED)),
        Field(_AVAILABLE, "flag", sources=(_AVAILABLE, "is_available", "availability")),
    ),
)
_AVAILABILITY = FLAGS | {
    **dict.fromkeys(["available", "open", "free", "vacant"], True),
    **dict.fromkeys(["unavailable", "not available", "booked", "reserved", "blocked", "closed"], False),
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
        """Whether the file is one of listings, dated by the day on which each was copied."""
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
    best: dict[str, str] = {}
    for column, field in match_columns(schema, candidates).fields.items():
        best.setdefault(field.name, column)
    price = schema.target.name
    for name in (ID, _DATE, price):
        if name not in best:
            raise BadFile(
                f"A calendar needs a listing's id, a date and a price in each row, and this has no {name} column. "
                f"Its columns are {list_columns(header)}. Name the right one with --column THEIRS={name}."
                + (f" {USE_SNAPSHOTS}" if name == price else "")
            )
    return CalendarColumns(
        schema, best[ID], best[_DATE], best[price], best.get(_AVAILABLE), currency_column(schema, header)
    )


def options_for_listings(
    options: ReadOptions, listings: Sequence[TableFile], calendars: Sequence[TableFile]
) -> ReadOptions:
    """Without what is about the calendars alone."""
    if not calendars:
        return options
    only_theirs = _column_keys(calendars) - _column_keys(listings)
    renames = {
        theirs: ours
        for theirs, ours in options.columns.items()
        if name_key(theirs) not in only_theirs and name_key(ours) not in (_DATE, _AVAILABLE)
    }
    ignore = tuple(name for name in options.ignore if name_key(name) not in only_theirs)
    return replace(options, columns=renames, ignore=ignore)


def _column_keys(files: Sequence[TableFile]) -> set[str]:
    return {name_key(column) for file in files for column in file.table.header}


def is_available(cell: Any) -> float:
    """1 or 0; NaN if it is unreadable. A gap says nothing against the night."""
    return 1.0 if is_missing(cell) else _AVAILABILITY.get(plain(str(cell)), math.nan)
