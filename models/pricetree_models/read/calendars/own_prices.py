"""Which files describe the listings and which have their dated prices. One file may do both."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from pricetree_models.read.calendars.columns import ID, PRICE, date_columns
from pricetree_models.read.calendars.homes import homes_of
from pricetree_models.read.calendars.join import Calendar
from pricetree_models.read.calendars.layout import Layout
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.table_file import TableFile, naming

_MIN_MONTHS = 11  # Of the year's twelve. With fewer, a season cannot be told from a change of level.
_MIN_ROWS_EACH = 2


def listings_and_calendars(
    files: Sequence[TableFile], given: Sequence[TableFile], is_also_file: list[bool], of_listings: bool
) -> tuple[list[TableFile], list[Calendar]]:
    """`given` are the files of `--calendar`, each with its `is_also_file`. Only listings are searched for stays."""
    if files and not of_listings:
        return list(files), list(map(_beside_listings, given))
    listings = []
    calendars = []
    for file in files or given:
        with naming(file.name):
            layout = Layout(file)
            if files and not (layout.of_stays or (layout.roles[PRICE] and layout.date_of_nights)):
                listings.append(layout.as_listings())
                continue
            columns = layout.columns(with_listings=False)
            listings.append(homes_of(layout, columns))
            calendars.append(Calendar(file, columns))
    own_names = {calendar.file.name for calendar in calendars}
    for file, is_file in zip(given, is_also_file, strict=True):
        if files and not (is_file and file.name in own_names):
            calendars.append(_beside_listings(file))
    return listings, calendars


def snapshots_of_a_year(dataset: Dataset, files: Sequence[TableFile]) -> list[Calendar]:
    """The files as calendars, if they repeat their listings through a year's months. Fewer months give only levels."""
    listings = len(np.unique(dataset.values_of_role("id"), equal_nan=False))
    if not dataset.schema.policy.target_is_price or len(dataset) < _MIN_ROWS_EACH * listings:
        return []
    layouts = list(map(Layout, files))
    if not all(one.roles[ID] and one.roles[PRICE] and date_columns(one.roles) for one in layouts):
        return []
    days = dataset.days
    if np.isnan(days).all():  # As with a year and a month in two columns.
        days = np.concatenate([one.sample.days(date_columns(one.roles)) for one in layouts])
    months = {date.fromordinal(int(day)).month for day in np.unique(days[~np.isnan(days)])}
    return list(map(_beside_listings, files)) if len(months) >= _MIN_MONTHS else []


def _beside_listings(file: TableFile) -> Calendar:
    with naming(file.name):
        return Calendar(file, Layout(file).columns(with_listings=True))
