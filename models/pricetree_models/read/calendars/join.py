"""Reads the files of dated prices, and joins them to the listings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.errors import BadFile, BadOption, Option, listed, shown
from pricetree_models.progress import Progress
from pricetree_models.read.calendars.calendar_file import NO_PRICE, NOT_AVAILABLE, UNKNOWN_LISTING, CalendarFile
from pricetree_models.read.calendars.columns import USE_SNAPSHOTS, CalendarColumns
from pricetree_models.read.calendars.dated_prices import DatedPrices
from pricetree_models.read.calendars.nights import Nights
from pricetree_models.read.calendars.stays import PricePer
from pricetree_models.read.calendars.typical_nights import find_typical_nights
from pricetree_models.read.calendars.usable_nights import are_on_offer, distinct_nights
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import MAX_EXAMPLES, ReadReport, Tallies, Tally
from pricetree_models.read.report_builder import source_of
from pricetree_models.read.row_dates import SCRAPE_DAYS
from pricetree_models.read.table_file import TableFile, naming
from pricetree_models.read.values.currencies import SYMBOLS
from pricetree_models.read.values.dates import DateOrder

_MAX_MOVED_SHARE = 0.05  # Of listings. Between monthly files, a few may cross a market's border.
_MIN_FITTED_SHARE = 0.25  # Of the stays' nights.
_MIN_DAYS_APART = 6
_LATER_DAYS = 182
_YEAR_DAYS = 365.25
_SEASON_REACH_DAYS = 17  # Five whole weeks, so that every weekday counts alike.
_MAX_SEASON = 1.5  # Of log price. Beyond it lie placeholders.
_CENT_DECIMALS = 2
_PRICE_DIGITS = 6  # The logarithms are float32, and the digits that they lack would part equal prices.


class Calendar(NamedTuple):
    """A file of nights, snapshots or stays."""

    file: TableFile
    columns: CalendarColumns


def with_calendars(
    dataset: Dataset,
    calendars: Sequence[Calendar],
    order: DateOrder | None,
    price_per: PricePer | None,
    per: str | None,
    progress: Progress,
) -> Dataset:
    """The listings with their dated prices, and with their typical nights as the target.

    The dataset may hold listings without a price. Those that the calendars have none for either are left out.
    `per` is the column that parts the listings into markets, each of which has its own dates and level of prices.
    """
    _require_ids(dataset, per)
    dataset = _with_one_row_each(dataset)
    row_of_id = {listing_id: row for row, listing_id in enumerate(dataset.listing_ids().tolist())}
    left_out = Tallies()
    readers = []
    parts = []
    for file, columns in calendars:
        with naming(file.name):
            reader = CalendarFile(file, columns, row_of_id, left_out)
            parts.append(reader.read(order, price_per, progress))
            readers.append(reader)
    from_scrapes = _are_scrapes(readers)
    dataset = _in_one_currency(dataset, readers)

    of_stays = any(reader.columns.of_stays for reader in readers)
    stay_counts = None
    if all(reader.columns.of_stays for reader in readers):
        stay_counts = np.bincount(np.concatenate([reader.stays_of_rows for reader in readers]), minlength=len(dataset))

    markets = _markets_of(dataset, per)
    night_count = sum(len(part.rows) for part in parts)
    all_nights = _join_files(parts, left_out)
    last_night = int(all_nights.days.max())
    by_market = _split_by_market(all_nights, markets)
    del all_nights  # It may take gigabytes.
    # A price that was seen long after the calendar's end is at another level, which the fit follows.
    is_later = (dataset.days > last_night + _LATER_DAYS) & ~np.isnan(dataset.target)
    # A stay is one row but several nights, so those are counted apart.
    nights_left_out = Tallies() if of_stays else left_out
    log_prices = np.where(is_later, np.nan, np.log(dataset.target))
    from_calendar = np.zeros(len(dataset), bool)
    to_fit = []
    for market in list(by_market):
        nights = distinct_nights(by_market.pop(market), from_scrapes, of_stays, dataset.ids, nights_left_out)
        is_on_offer = are_on_offer(nights)
        nights_left_out.add_many(NOT_AVAILABLE, count_true(~is_on_offer), [])
        rows = markets == market
        typical = find_typical_nights(nights, is_on_offer, np.where(rows, log_prices, np.nan), stay_counts)
        log_prices[rows] = typical.log_prices[rows]
        from_calendar |= typical.from_calendar
        to_fit.append(typical.nights_to_fit(nights, is_on_offer, dataset.ids, nights_left_out))
    fitted = sum(len(nights.rows) for nights in to_fit)
    if not (fitted or of_stays):
        raise _too_few_dates(readers, from_scrapes)

    report = _report(dataset, readers, left_out)
    must_vary = not of_stays and not np.isnan(dataset.target).all()
    amounts = np.exp(log_prices)
    amounts[is_later] = dataset.target[is_later] / _seasons_on(dataset.days[is_later], to_fit, log_prices)
    prices = np.array(list(map(_as_price, amounts.tolist())))
    from_calendar &= ~is_later
    calendar_day = _day_of_calendar(dataset.days, is_later, last_night)
    left_long_ago = dataset.days < calendar_day - _YEAR_DAYS
    days = np.where(from_calendar & ~left_long_ago, calendar_day, dataset.days)
    dataset = replace(dataset, target=prices, days=days).noting(_origin_note(prices, from_calendar))
    if not of_stays or _show_a_season(to_fit, night_count):
        if of_stays:
            notes = [f"{tally.count:,} nights shape no curve: {tally.reason}." for tally in nights_left_out.all()]
            report = report.model_copy(update={"notes": [*report.notes, *notes]})
        dataset = replace(dataset, dated=_dated_prices(to_fit, log_prices, report, must_vary))
    else:
        dataset = _without_season(dataset, report)
    return _without(dataset, np.isnan(prices), "no price, in the calendar either")


def _day_of_calendar(days: Array, is_later: Array, last_night: int) -> float:
    """The date of the typical nights. Each has its season taken out, so all are of one period. NaN without dates."""
    if np.isnan(days).all():
        return np.nan
    with_calendar = days[~is_later & ~np.isnan(days)]
    if not len(with_calendar):
        return last_night
    of_last_scrape = with_calendar[with_calendar >= with_calendar.max() - SCRAPE_DAYS]
    return float(np.quantile(of_last_scrape, 0.5, method="lower"))


def _seasons_on(days: Array, parts: list[Nights], log_prices: Array) -> Array:
    """(days,): the usual price at each one's time of year, over the typical night. 1 where the calendar has none."""
    factors = np.ones(len(days))
    for day in np.unique(days):
        ratios = []
        for nights in parts:
            near = nights.take((nights.days - day + _SEASON_REACH_DAYS) % _YEAR_DAYS <= 2 * _SEASON_REACH_DAYS)
            ratios.append(near.log_prices - log_prices[near.rows])
        near_ratios = np.concatenate(ratios).clip(-_MAX_SEASON, _MAX_SEASON)
        factors[days == day] = np.exp(near_ratios.mean()) if len(near_ratios) else 1
    return factors


def _require_ids(dataset: Dataset, per: str | None) -> None:
    ids = dataset.listing_ids()
    has_id = ~np.isnan(ids)
    if not has_id.any():
        raise BadFile(
            "The listings have no id, or only ids that a spreadsheet has rounded, so a calendar cannot be joined to "
            "them. Name their id's column with ",
            Option("column", {"THEIRS": "id"}),
            ".",
        )
    listings = np.unique(np.column_stack([ids, _markets_of(dataset, per)])[has_id], axis=0)
    if len(listings) > (1 + _MAX_MOVED_SHARE) * len(np.unique(ids[has_id])):
        raise BadFile(
            "Listings of different markets have the same ids, so a calendar's rows could be those of either. Train "
            "each market from its own files, without ",
            Option("per"),
            ".",
        )


def _with_one_row_each(dataset: Dataset) -> Dataset:
    """Monthly files, and a calendar that is joined to its listings, repeat them. The latest with a price counts."""
    ids = dataset.listing_ids()
    best_first = np.lexsort((np.nan_to_num(dataset.days), ~np.isnan(dataset.target)))[::-1]
    _, firsts = np.unique(ids[best_first], return_index=True)
    is_repeat = ~np.isnan(ids)
    is_repeat[best_first[firsts]] = False
    return _without(dataset, is_repeat, "repeated, with the id of another row")


def _are_scrapes(readers: list[CalendarFile]) -> bool:
    kinds = {reader.columns.from_scrapes for reader in readers}
    if len(kinds) > 1:
        raise BadOption(
            Option("calendar"),
            " has both a calendar and a listings file, whose last_scraped is no night that could be booked. Give "
            "only calendars, or only listings files of different months.",
        )
    return kinds.pop()


def _in_one_currency(dataset: Dataset, readers: list[CalendarFile]) -> Dataset:
    """The listings take the currency that the calendars state. With several markets, they must state their own."""
    signs = sorted({sign for reader in readers for sign in reader.conventions.currencies})
    of_calendars = {currency for reader in readers for currency in reader.currencies}
    of_listings = set() if dataset.currencies is None else set(filter(None, dataset.currencies))
    if len(signs) > 1 and len(of_listings) <= 1:
        raise BadFile(f"The calendars' prices are in different currencies ({listed(signs)}). Convert them to one.")
    both = of_calendars | of_listings
    if _symbols(of_calendars) - _symbols(of_listings) and len(_symbols(both)) > 1:
        raise BadFile(
            f"The calendar and the listings have several currencies between them ({listed(sorted(both))}). "
            "Convert the prices. If they are converted already, pass the currency's column to ",
            Option("ignore"),
            ".",
        )
    if of_calendars and not of_listings:
        return replace(dataset, currencies=np.full(len(dataset), max(of_calendars), object))  # A code sorts after `$`.
    return dataset


def _symbols(currencies: set[str]) -> set[str]:
    return {SYMBOLS.get(currency, currency) for currency in currencies}


def _markets_of(dataset: Dataset, per: str | None) -> Array:
    """(rows,): numbers from 0."""
    match = dataset.schema.find(per) if per else None
    if match is None:
        return np.zeros(len(dataset), np.int32)
    return np.unique(dataset.values(match.field.name), return_inverse=True)[1].astype(np.int32)


def _split_by_market(nights: Nights, markets: Array) -> dict[int, Nights]:
    """By market, for those that have nights."""
    if not markets.any():
        return {0: nights}
    of_nights = markets[nights.rows]
    groups = np.split(np.argsort(of_nights, kind="stable"), np.bincount(of_nights).cumsum())
    return {market: nights.take(group) for market, group in enumerate(groups) if len(group)}


def _join_files(parts: list[Nights], left_out: Tallies) -> Nights:
    """The calendar that begins last comes last, as its prices replace those of an earlier one. Empties `parts`."""
    usable = sorted((part for part in parts if len(part.days)), key=lambda part: part.days.min())
    parts.clear()
    if usable:
        return Nights.join(usable)
    for tally in left_out.all():
        if tally.reason == UNKNOWN_LISTING:
            raise BadFile(
                f"No price in the calendar belongs to one of the listings, as in {tally.examples[0]}. Give the "
                "calendar of these listings, or name the right column with ",
                Option("column", {"THEIRS": "id"}),
                ".",
            )
        if tally.reason != NO_PRICE:
            example = f", as in {tally.examples[0]}" if tally.examples else ""
            raise BadFile(f"No row of the calendar can be used ({tally.reason}){example}.")
    raise BadFile("No row of the calendar has a price. ", USE_SNAPSHOTS)


def _too_few_dates(readers: list[CalendarFile], from_scrapes: bool) -> BadFile:
    finding = "No listing has prices on enough dates to show a season."
    if from_scrapes:
        return BadFile(
            f"{finding} A listings file shows one month. Give listings files of different months, each after its own ",
            Option("calendar"),
            ": of a pattern such as *.csv, it takes only the first.",
        )
    home, date = (listed(map(shown, names or ())) for names in (readers[0].columns.home, readers[0].columns.date))
    return BadFile(
        f"{finding} The listing was read from {home}, and the date from {date}. If one "
        "is the wrong column, name the right one with ",
        Option("column", {"THEIRS": "id"}),
        " or ",
        Option("column", {"THEIRS": "date"}),
        ". If the file has one month's prices, add those of other months, each after its own ",
        Option("calendar"),
        ".",
    )


def _show_a_season(to_fit: list[Nights], night_count: int) -> bool:
    """Stays may be mostly of different homes, as in a search's results, or all of the same dates."""
    days = np.concatenate([nights.days for nights in to_fit])
    return bool(len(days) >= _MIN_FITTED_SHARE * night_count and np.ptp(days) >= _MIN_DAYS_APART)


def _without_season(dataset: Dataset, of_stays: ReadReport) -> Dataset:
    """There is then no card of the calendar, so the listings' report tells what became of the stays."""
    left_out = [f"Stays left out: {tally.count:,} ({tally.reason})." for tally in of_stays.rows_left_out]
    return dataset.noting(*of_stays.notes, *left_out, "Too few homes have prices on different dates to show a season.")


def _report(dataset: Dataset, readers: list[CalendarFile], left_out: Tallies) -> ReadReport:
    rows_read = sum(reader.rows_read for reader in readers)
    of_listings = {source.name for source in dataset.report.files}
    passed_over = dict.fromkeys(
        column
        for reader in readers
        for column in reader.passed_over()
        if not (reader.file.name in of_listings and _is_of_the_listings(dataset, column))
    )
    return ReadReport(
        files=[source_of(reader.file, reader.rows_read) for reader in readers],
        rows_read=rows_read,
        rows_used=rows_read - sum(tally.count for tally in left_out.all()),
        rows_left_out=left_out.all(),
        columns_passed_over=list(passed_over),
        notes=[f"{reader.file.name}: {note}" for reader in readers for note in reader.notes()],
    )


def _is_of_the_listings(dataset: Dataset, column: str) -> bool:
    """Whether their report accounts for it, where one file gives both."""
    if column in dataset.report.columns_passed_over:
        return True
    match = dataset.schema.find(column)
    name = match.field.name if match else ""
    return name in dataset.schema.slots and not np.isnan(dataset.values(name)).all()


def _dated_prices(parts: list[Nights], log_prices: Array, report: ReadReport, must_vary: bool) -> DatedPrices:
    """`parts` has each market's nights, sorted by row. `log_prices` is (rows,): the typical nights."""
    nights = parts[0]
    if len(parts) > 1:
        nights = Nights.join(parts)
        nights = nights.take(np.argsort(nights.rows, kind="stable"))
    return DatedPrices(
        bounds=np.searchsorted(nights.rows, np.arange(len(log_prices) + 1)),
        days=nights.days,
        ratios=nights.log_prices - log_prices.astype(np.float32)[nights.rows],
        report=report,
        must_vary=must_vary,
    )


def _as_price(amount: float) -> float:
    """Comparables and bands show it, so it has no fraction of a cent."""
    price = float(f"{amount:.{_PRICE_DIGITS}g}")
    return round(price, _CENT_DECIMALS) if price >= 1 else price


def _origin_note(prices: Array, from_calendar: Array) -> str:
    medians = count_true(from_calendar)
    whose = "1 listing, the median of its" if medians == 1 else f"{medians:,} listings, the median of their"
    note = f"The price is the typical night: for {whose} dated prices."
    others = count_true(~np.isnan(prices)) - medians
    if others:
        note += f" The other {others:,} keep their own price, moved by as much as those were."
    return note


def _without(dataset: Dataset, is_left_out: Array, reason: str) -> Dataset:
    if not is_left_out.any():
        return dataset
    examples = [f"listing {listing_id}" for listing_id in dataset.ids[is_left_out][:MAX_EXAMPLES]]
    tally = Tally(reason=reason, count=count_true(is_left_out), examples=examples)
    return dataset.keeping(np.flatnonzero(~is_left_out), tally)
