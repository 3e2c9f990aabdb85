"""Reads the files of dated prices, and joins them to the listings."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.errors import BadFile, BadOption, listed
from pricetree_models.progress import Progress
from pricetree_models.read.calendars.calendar_file import NO_PRICE, UNKNOWN_LISTING, CalendarFile, Nights
from pricetree_models.read.calendars.calendar_schema import find_columns
from pricetree_models.read.calendars.dated_prices import DatedPrices
from pricetree_models.read.calendars.dates import DateOrder
from pricetree_models.read.calendars.typical_nights import find_typical_nights, nightly_prices
from pricetree_models.read.collector import source_of
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.files import TableFile, naming
from pricetree_models.read.nights import USE_SNAPSHOTS
from pricetree_models.read.read_report import MOST_EXAMPLES, ReadReport, Tallies, Tally

_LONGEST_SCRAPE_DAYS = 14
_MOST_DAYS = 3 * 366  # Earlier prices say little about the next year, and every day is stored.
_LATEST_SHARE = 0.999  # Of the rows. A few beyond it may be typos, which must not decide what is recent.
_TYPO_BEYOND_DAYS = 366
_LEAST_AVAILABLE_SHARE = 0.1


def with_calendars(
    dataset: Dataset, files: Sequence[TableFile], order: DateOrder | None, progress: Progress
) -> Dataset:
    """The listings with their dated prices, and with their typical nights as the target.

    The dataset may hold listings without a price. Those that the calendars have none for either are left out.
    """
    ids = _ids_of(dataset)
    row_of_id = {listing_id: row for row, listing_id in reversed(list(enumerate(ids.tolist())))}
    left_out = Tallies()
    readers = []
    parts = []
    kinds = set()
    for file in files:
        with naming(file.name):
            columns = find_columns(file)
            readers.append(CalendarFile(file, columns, row_of_id, left_out))
            parts.append(readers[-1].read(order, progress))
            kinds.add(columns.from_scrapes)
    from_scrapes = _are_scrapes(kinds)
    _require_the_listings_currency(dataset, readers)

    nights = _joined(parts, left_out)
    if from_scrapes:
        nights = nights._replace(days=_scrape_days(nights.days))
    nights = _without_repeats(_recent(nights, left_out), dataset, left_out)
    is_on_offer = _are_on_offer(nights)
    left_out.add_many("the night is not available", count_true(~is_on_offer), [])

    typical = find_typical_nights(nights, is_on_offer, len(dataset))
    shapes_curves = is_on_offer & typical.has_year[nights.rows]
    left_out.add_many("of a listing with too few to show its year", count_true(is_on_offer & ~shapes_curves), [])
    nights = nights.take(shapes_curves)
    dated = DatedPrices(
        bounds=np.searchsorted(nights.rows, np.arange(len(dataset) + 1)),
        days=nights.days,
        ratios=nights.log_prices - typical.log_prices[nights.rows],
        from_scrapes=from_scrapes,
        report=_report(readers, left_out, rows_used=len(nights.rows)),
    )
    first_rows = np.array([row_of_id.get(listing_id, row) for row, listing_id in enumerate(ids.tolist())])
    prices, note = nightly_prices(typical.take(first_rows), dataset.target)
    return _without_unpriced(replace(dataset, target=prices, dated=dated).noting(note))


def _ids_of(dataset: Dataset) -> Array:
    ids = dataset.listing_ids()
    if np.isnan(ids).all():
        raise BadFile(
            "The listings have no id, or only ids that a spreadsheet has rounded, so a calendar cannot be joined to "
            "them. Name their id's column with --column THEIRS=id."
        )
    return ids


def _are_scrapes(kinds: set[bool]) -> bool:
    if len(kinds) > 1:
        raise BadOption(
            "--calendar has both a calendar and a listings file, whose last_scraped is no night that could be booked. "
            "Give only calendars, or only listings files of different months."
        )
    return kinds.pop()


def _require_the_listings_currency(dataset: Dataset, readers: list[CalendarFile]) -> None:
    """With several markets, the listings name several currencies too."""
    theirs = {currency for reader in readers for currency in reader.currencies}
    ours = set() if dataset.currencies is None else set(filter(None, dataset.currencies))
    if theirs - ours and len(theirs | ours) > 1:
        raise BadFile(
            f"The calendar and the listings have several currencies between them ({listed(sorted(theirs | ours))}). "
            "Convert the prices. If they are converted already, pass the currency's column to --ignore."
        )


def _joined(parts: list[Nights], left_out: Tallies) -> Nights:
    """The calendar that begins last comes last, as its prices replace those of an earlier one. Empties `parts`."""
    usable = sorted((part for part in parts if len(part.days)), key=lambda part: part.days.min())
    parts.clear()
    if usable:
        return Nights.join(usable)
    for tally in left_out.all():
        if tally.reason == UNKNOWN_LISTING:
            raise BadFile(
                f"No price in the calendar belongs to one of the listings, as in {tally.examples[0]}. "
                "Give the calendar of these listings, or name the right column with --column THEIRS=id."
            )
        if tally.reason != NO_PRICE:
            raise BadFile(f"No row of the calendar can be used ({tally.reason}), as in {tally.examples[0]}.")
    raise BadFile(f"No row of the calendar has a price. {USE_SNAPSHOTS}")


def _scrape_days(days: Array) -> Array:
    """Copying a market takes a few days. All of one scrape's rows get its middle one."""
    scrape_days = days.copy()
    unassigned = np.unique(days)
    while len(unassigned):
        last = unassigned[0] + _LONGEST_SCRAPE_DAYS
        in_scrape = (days >= unassigned[0]) & (days <= last)
        scrape_days[in_scrape] = int(np.median(days[in_scrape]))
        unassigned = unassigned[unassigned > last]
    return scrape_days


def _recent(nights: Nights, left_out: Tallies) -> Nights:
    usual_end = np.quantile(nights.days, _LATEST_SHARE, method="lower")
    end = nights.days[nights.days <= usual_end + _TYPO_BEYOND_DAYS].max()
    is_recent = (nights.days > end - _MOST_DAYS) & (nights.days <= end)
    if is_recent.all():
        return nights
    others = nights.days[~is_recent]
    examples = [str(date.fromordinal(day)) for day in np.unique(others)[:MOST_EXAMPLES]]
    left_out.add_many(f"outside the three years up to {date.fromordinal(end)}", len(others), examples)
    return nights.take(is_recent)


def _without_repeats(nights: Nights, dataset: Dataset, left_out: Tallies) -> Nights:
    """Sorted by listing and day. The last row for a night counts."""
    keys = nights.rows.astype(np.int64) * date.max.toordinal() + nights.days
    order = np.argsort(keys, kind="stable")
    is_last = np.append(np.diff(keys[order]) != 0, True)
    repeats = order[~is_last]
    examples = [
        f"listing {dataset.ids[nights.rows[night]]} on {date.fromordinal(nights.days[night])}"
        for night in repeats[:MOST_EXAMPLES]
    ]
    left_out.add_many("repeated, with the listing and date of a later row", len(repeats), examples)
    return nights.take(order[is_last])


def _are_on_offer(nights: Nights) -> Array:
    """(nights,). A blocked night often keeps a stale price. But on a date that is past, every night is unavailable."""
    days = nights.days - nights.days.min()
    available_shares = np.bincount(days, nights.available) / np.maximum(np.bincount(days), 1)
    return np.asarray(nights.available | (available_shares < _LEAST_AVAILABLE_SHARE)[days])


def _report(readers: list[CalendarFile], left_out: Tallies, rows_used: int) -> ReadReport:
    notes = []
    for reader in readers:
        file = reader.file
        notes += [f"{file.name}: {note}" for note in (*file.table.notes, *file.totals_notes())]
    return ReadReport(
        files=[source_of(reader.file, reader.rows_read) for reader in readers],
        rows_read=sum(reader.rows_read for reader in readers),
        rows_used=rows_used,
        rows_left_out=left_out.all(),
        notes=notes,
    )


def _without_unpriced(dataset: Dataset) -> Dataset:
    is_priced = ~np.isnan(dataset.target)
    if is_priced.all():
        return dataset
    examples = [f"listing {listing_id}" for listing_id in dataset.ids[~is_priced][:MOST_EXAMPLES]]
    tally = Tally(reason="no price, in the calendar either", count=count_true(~is_priced), examples=examples)
    return dataset.keeping(np.flatnonzero(is_priced), tally)
