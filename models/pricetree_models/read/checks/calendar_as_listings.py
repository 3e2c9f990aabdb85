"""Tells a calendar, which has a row for each night of each listing, from a file of listings."""

from pricetree_models.errors import BadFile, Command, Message, Option, shown
from pricetree_models.read.table_file import TableFile
from pricetree_models.read.values.cells import count_cells, is_missing
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.spelling import name_key

DATE_NAMES = ("date", "stay_date", "calendar_date", "night", "day")
USE_SNAPSHOTS = Message(
    "Inside Airbnb's calendars have had no prices by date since December 2023. Give listings files of different "
    "months instead, each with its own ",
    Option("calendar"),
    ": their last_scraped and price give the season.",
)

_DATE_KEYS = set(map(name_key, DATE_NAMES))
_CALENDAR_FIELDS = {"id", "price", "minimum_nights", "maximum_nights"}
# A panel of monthly snapshots also repeats its ids beside a date, but has fewer rows for each.
_MIN_NIGHTS = 28


def refuse_calendar(file: TableFile, schema: Schema, fields: dict[str, Field], with_target: bool) -> None:
    """`fields` is by column name. A calendar that was joined to its listings can be priced, but not learned from."""
    if not schema.policy.target_is_price:
        return
    date_keys = _DATE_KEYS - set(map(name_key, schema.ignored))
    dates = [column for column in file.table.header if name_key(column) in date_keys]
    ids = [column for column, field in fields.items() if field.role == "id"]
    if not dates or not ids:
        return
    describes_homes = any(field.name not in _CALENDAR_FIELDS for field in fields.values())
    if describes_homes and not (with_target and _repeats_listings(file, ids[0])):
        return
    raise BadFile(
        f"This is a calendar, with a row for each {shown(dates[0])} of a listing. Give the listings file instead; ",
        Command("train"),
        " takes calendars beside it, each after its own ",
        Option("calendar"),
        ". If each row is a listing after all, add ",
        Option("ignore", dates[0], quoted=True),
        ".",
    )


def _repeats_listings(file: TableFile, id_column: str) -> bool:
    ids = [cell for cell in file.survey([id_column])[id_column] if not is_missing(cell)]
    says_available = "available" in map(name_key, file.table.header)
    least_rows = 2 if says_available else _MIN_NIGHTS
    return bool(ids) and len(ids) >= least_rows * len(count_cells(ids))
