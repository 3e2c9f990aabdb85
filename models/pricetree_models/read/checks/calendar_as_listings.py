"""Tells a calendar or a table of stays from a file of listings, where a command takes each row for a listing."""

from pricetree_models.errors import BadFile, Command, Option, shown
from pricetree_models.read.calendars.columns import ID, PRICE
from pricetree_models.read.calendars.layout import Layout
from pricetree_models.read.calendars.stays import named_basis
from pricetree_models.read.table_file import TableFile
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.schema.policy import CALENDAR_FIELDS


def refuse_calendar(file: TableFile, schema: Schema, fields: dict[str, Field], with_target: bool) -> None:
    """`fields` is by column name. Rows that describe their homes can be priced, but their prices are not typical."""
    describes_homes = any(field.name not in CALENDAR_FIELDS for field in fields.values())
    if not schema.policy.target_is_price or (describes_homes and not with_target):
        return
    layout = Layout(file, schema.ignored)
    if with_target and layout.of_stays and "night" not in map(named_basis, layout.roles[PRICE][:1]):
        raise BadFile(
            "This is a table of stays, whose prices may be for several nights. Only ",
            Command("train"),
            " reads those; give a file of listings with their typical nights. If each price is for one night, add ",
            Option("ignore", layout.length_columns, quoted=True),
            ".",
        )
    if layout.roles[ID] and (date := layout.date_of_nights):
        raise BadFile(
            f"This is a calendar, with a row for each {shown(date)} of a listing. Give a file with a row for each "
            "listing instead; ",
            Command("train"),
            " takes calendars beside it, each after its own ",
            Option("calendar"),
            ". If each row is a listing after all, add ",
            Option("ignore", date, quoted=True),
            ".",
        )
