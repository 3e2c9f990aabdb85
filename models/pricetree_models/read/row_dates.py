"""The day on which each listing's price was seen, where a file says so."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, Option
from pricetree_models.read.values.dates import NO_DAY, DateOrder, read_days
from pricetree_models.schema.fields import ROW_DATE, Schema
from pricetree_models.schema.spelling import name_key

SCRAPE_DAYS = 20
"""The days of one scrape lie at most so far from its busiest."""

# Not the day on which a listing was created or edited: its price is today's however long ago that was.
_NAMES = (
    *(ROW_DATE, "scraped", "scraped_at", "scraped_on", "scraped_date", "scrape_date", "date_scraped", "crawled_at"),
    *("crawl_date", "snapshot", "snapshot_date", "exported_at", "export_date", "as_of"),
)
_ALSO_OF_NIGHTS = ("price_date", "date", "month")


def date_column(schema: Schema, unmatched: list[str], may_have_nights: bool) -> str | None:
    """Of the columns that are no field."""
    if not schema.policy.target_is_price:
        return None
    mapped = [theirs for theirs, ours in schema.columns.items() if ours == ROW_DATE]
    ignored = set(map(name_key, schema.ignored))
    by_key = {name_key(column): column for column in unmatched if name_key(column) not in ignored}
    names = (*mapped, *_NAMES, *(() if may_have_nights else _ALSO_OF_NIGHTS))
    return next((by_key[key] for key in map(name_key, names) if key in by_key), None)


def days_of(cells: Sequence[Any], column: str, order: DateOrder | None) -> Array:
    """(cells,): ordinals, from one file. A cell that is no date gets the median. With no date, all are NaN."""
    distinct, codes = np.unique(np.array(list(map(str, cells))), return_inverse=True)
    days = _read(distinct.tolist(), column, order)[codes]
    is_given = days != NO_DAY
    # No price was seen in the future. A few such dates are typos, and would pass for the latest period.
    is_future = days > date.today().toordinal() + SCRAPE_DAYS
    if 2 * is_future.sum() < is_given.sum():
        is_given &= ~is_future
    usual = np.quantile(days[is_given], 0.5, method="lower") if is_given.any() else np.nan
    return np.where(is_given, days, usual).astype(float)


def _read(cells: list[str], column: str, order: DateOrder | None) -> Array:
    """One scrape's few dates, such as 06/07/2024, may not show which number is the day. It can do without them."""
    try:
        return read_days(cells, order, are_nights=False)
    except BadFile as error:
        readings = [read_days(cells, tried, are_nights=False) for tried in ("dmy", "mdy")]
        if any(days.any() and np.ptp(days[days != NO_DAY]) <= SCRAPE_DAYS for days in readings):
            return np.full(len(cells), NO_DAY)
        way_out = Option("ignore", column, quoted=True)
        raise BadFile(error.message, " To take all prices as of one time, add ", way_out, ".") from None
