"""One file of dated prices, to arrays with an entry for each of its usable rows."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array, count_true
from pricetree_models.encode.batch import key_code
from pricetree_models.errors import BadFile, Message, Option, listed, shown
from pricetree_models.progress import Progress
from pricetree_models.read.blocks import Block
from pricetree_models.read.calendars.columns import ID, PRICES, CalendarColumns
from pricetree_models.read.calendars.homes import home_cells, joined, plainly_spaced
from pricetree_models.read.calendars.nights import Nights
from pricetree_models.read.calendars.statuses import Status, read_status
from pricetree_models.read.calendars.stays import (
    PricePer,
    count_nights,
    decide_basis,
    longest_stay,
    named_basis,
    nights_of,
)
from pricetree_models.read.read_report import MAX_EXAMPLES, Tallies
from pricetree_models.read.report_builder import MAX_BROKEN, MAX_UNREADABLE
from pricetree_models.read.sources.locations import Origin
from pricetree_models.read.table_file import TableFile
from pricetree_models.read.values.cells import CellParser, is_missing
from pricetree_models.read.values.conventions import learn_conventions
from pricetree_models.read.values.currencies import currency_of
from pricetree_models.read.values.dates import NO_DAY, DateOrder, are_months, read_days
from pricetree_models.schema.columns import Cells, as_coded, as_list, take
from pricetree_models.schema.listing import LISTING

_CACHED_CELLS = 2**18  # Ids and prices keep coming back. This bounds the memory where they do not.
_UNKNOWN_LISTING = -1
_NO_PRICE = -math.inf
_UNREADABLE = math.nan

NO_PRICE = "no price"
NOT_AVAILABLE = "the night is not available"
UNKNOWN_LISTING = "of a listing that is not among the listings"
_BROKEN = "cannot be split into cells"
_BAD_PRICE = "the price is unreadable"
_BAD_DATE = "the date is missing or unreadable"
_BAD_AVAILABILITY = "availability is unreadable"
_PLACEHOLDER = "a placeholder price: zero, negative or out of range"
_BAD_LENGTH = "the stay's length is missing, unreadable or under one night"
_LEFT_OUT = {
    Status.NO_STAY: "no stay, but a payout, an adjustment or the like",
    Status.CANCELLED: "cancelled, or never confirmed",
    Status.BLOCKED: "blocked",
    Status.SEVERAL_ROOMS: "for several rooms, so its price may be for all of them",
}
_MID_MONTH_DAYS = 14
_CENT = 0.01
_MAX_STATUSES = 8


class _Rows(NamedTuple):
    """Arrays of (rows,). Dates are still the codes of their cells."""

    listings: Array
    dates: Array
    log_prices: Array
    available: Array
    ends: Array = np.zeros(0)
    """Only stays have these two. An end is the departure, or the count of nights."""
    fees: Array = np.zeros(0)


class CalendarFile:
    """Reads the rows a block at a time, and each distinct cell once: there are millions of rows, but few values."""

    def __init__(
        self, file: TableFile, columns: CalendarColumns, row_of_id: dict[float, int], left_out: Tallies
    ) -> None:
        """`row_of_id` is by the fingerprint of a listing's id."""
        self.file = file
        self.rows_read = 0
        self.stays_of_rows = np.zeros(0, np.int32)
        """(stays,): the listing of each that was used."""
        self.currencies: set[str] = set()
        """What a currency column says."""
        self.columns = columns
        self._row_of_id = row_of_id
        self._left_out = left_out
        self._own_left_out = Tallies()
        self._notes: list[str] = []
        self._kept_statuses: set[str] = set()
        self._date_codes: dict[Any, int] = defaultdict(count().__next__)  # In the order of their first rows.

        fields = {columns.price: PRICES.target}
        if columns.cleaning_fee:
            fields[columns.cleaning_fee] = replace(PRICES.target, name="cleaning_fee")
        sample = file.survey(list(fields))
        self.conventions = learn_conventions(PRICES, fields, sample, file.options.decimal, file.table.delimiter)
        self._first_price = next((cell for cell in sample[columns.price] if not is_missing(cell)), "")
        if columns.of_stays and named_basis("", self._first_price) == "stay":
            parsers = self.conventions.parsers
            parsers[columns.price] = replace(parsers[columns.price], is_total=True)
        cached = lru_cache(_CACHED_CELLS)
        self._cached_row = cached(self._row)
        self._cached_nights = cached(count_nights)
        self._cached_amounts = {column: cached(partial(self._amount, column)) for column in fields}
        self._cached_statuses = {column: cached(partial(self._status, column)) for column in columns.statuses}

    def read(self, date_order: DateOrder | None, price_per: PricePer | None, progress: Progress) -> Nights:
        step = f"Reading {self.file.name}"
        parts = []
        for block in self.file.blocks(self.columns.names(), identifying=self.columns.home or ()):
            parts.append(self._read_block(block))
            self.rows_read += len(block.numbers)
            progress(step, self.rows_read, None)
        if not parts:
            raise BadFile("The file has a header, but no rows.")
        progress(step, self.rows_read, self.rows_read)
        rows = _Rows(*map(np.concatenate, zip(*parts, strict=True)))
        parts.clear()

        day_of_code = self._days(date_order)
        nights = Nights(rows.listings, day_of_code[rows.dates], rows.log_prices, rows.available)
        has_day = nights.days != NO_DAY
        cells = list(self._date_codes)
        examples = [shown(cells[code]) for code in np.unique(rows.dates[~has_day])[:MAX_EXAMPLES]]
        self._count(_BAD_DATE, count_true(~has_day), examples)
        if not self.columns.of_stays:
            self._refuse_if_unreadable(rows_used=count_true(has_day))
            return nights.take(has_day)
        lengths = day_of_code[rows.ends.astype(int)] - nights.days if self.columns.departure else rows.ends
        return self._nights_of_stays(nights.take(has_day), lengths[has_day], rows.fees[has_day], price_per)

    def passed_over(self) -> list[str]:
        """The columns that were not read. Those of a listings file are not named, as it has dozens."""
        if self.columns.from_scrapes:
            return []
        return [column for column in self.file.table.header if column and column not in self.columns.names()]

    def notes(self) -> list[str]:
        """How the file was understood."""
        return [*self.file.table.notes, *self.conventions.notes, *self.file.totals_notes(), *self._notes]

    def _read_block(self, block: Block) -> _Rows:
        columns = self.columns
        homes = home_cells(block, columns, self.file.name)
        listings = _convert(self._cached_row, homes, np.int32)
        price_cells = block.columns[columns.price]
        prices = _convert(self._cached_amounts[columns.price], price_cells, np.float64)
        dates = _convert(self._date_codes.__getitem__, joined(block, columns.date, " "), np.int32)
        statuses = np.zeros(len(listings), np.int8)
        status_cells = {column: block.columns[column] for column in columns.statuses}
        by_column = {name: _convert(read, status_cells[name], np.int8) for name, read in self._cached_statuses.items()}
        for of_column in by_column.values():
            statuses = np.maximum(statuses, of_column)
        if columns.currency:
            self.currencies.update(filter(None, map(currency_of, as_coded(block.columns[columns.currency]).values)))

        def with_status(status: Status, reason: str) -> list[tuple[str, Array, Cells]]:
            applies = statuses == status
            return [(reason, applies & (by_column[name] == status), cells) for name, cells in status_cells.items()]

        is_broken = np.zeros(len(listings), bool)
        is_broken[list(block.broken)] = True
        is_used = np.ones(len(listings), bool)
        for reason, applies, cells in (
            (_BROKEN, is_broken, homes),
            *(rule for status, why in _LEFT_OUT.items() for rule in with_status(status, why)),
            *(with_status(Status.UNAVAILABLE, NOT_AVAILABLE) if columns.of_stays else ()),
            (NO_PRICE, prices == _NO_PRICE, price_cells),
            (_BAD_PRICE, np.isnan(prices), price_cells),
            (UNKNOWN_LISTING, listings == _UNKNOWN_LISTING, homes),
            (_PLACEHOLDER, (prices <= 0) | (prices >= PRICES.target.maximum), price_cells),
            *with_status(Status.UNREADABLE, _BAD_AVAILABILITY),
        ):
            places = np.flatnonzero(applies & is_used).tolist()
            is_used &= ~applies
            self._count(reason, len(places), [_example(block, cells, place) for place in places[:MAX_EXAMPLES]])
        log_prices = np.log(prices[is_used]).astype(np.float32)
        rows = _Rows(listings[is_used], dates[is_used], log_prices, statuses[is_used] != Status.UNAVAILABLE)
        return self._with_lengths(rows, block, is_used) if columns.of_stays else rows

    def _with_lengths(self, rows: _Rows, block: Block, is_used: Array) -> _Rows:
        columns = self.columns
        if columns.departure:
            ends = _convert(self._date_codes.__getitem__, block.columns[columns.departure], np.int32)
        else:
            ends = np.sum([_convert(self._cached_nights, block.columns[one], np.float32) for one in columns.nights], 0)
        fees = np.zeros(len(ends), np.float32)
        if fee := columns.cleaning_fee:
            fees = _convert(self._cached_amounts[fee], block.columns[fee], np.float32)
        return rows._replace(ends=ends[is_used], fees=np.where(fees > 0, fees, 0)[is_used])

    def _days(self, date_order: DateOrder | None) -> Array:
        """For each code. Prices for several nights may have no dates, and then show no season."""
        cells = list(self._date_codes)
        if not self.columns.date:
            return np.ones(len(cells), np.int32)
        are_nights = not (self.columns.from_scrapes or self.columns.of_stays)
        days = read_days(cells, date_order, are_nights, from_database=self.file.origin is Origin.QUERY)
        if not self.columns.of_stays and are_months(cells):  # A month's price is that of its middle.
            days[days != NO_DAY] += _MID_MONTH_DAYS
        return days

    def _nights_of_stays(self, stays: Nights, lengths: Array, fees: Array, price_per: PricePer | None) -> Nights:
        """`stays` has each one's first night. `lengths` and `fees` are (stays,)."""
        has_length = lengths >= 1
        self._count(_BAD_LENGTH, count_true(~has_length), [])
        self._refuse_if_unreadable(rows_used=count_true(has_length))
        longest = longest_stay(lengths[has_length]) if self.columns.date else math.inf
        is_used = has_length & (lengths <= longest)
        too_long = f"a stay of over {longest} nights, which has a rate of its own"
        self._count(too_long, count_true(has_length & ~is_used), [])
        stays = stays.take(is_used)
        lengths = lengths[is_used].astype(np.int32)

        if self._basis(stays, lengths, price_per) == "stay":
            rents = np.exp(stays.log_prices) - fees[is_used]
            has_rent = rents >= _CENT
            self._count("the total is no more than the cleaning fee", count_true(~has_rent), [])
            lengths = lengths[has_rent]
            stays = stays.take(has_rent)._replace(log_prices=np.log(rents[has_rent] / lengths))
        self.stays_of_rows = stays.rows
        if self._kept_statuses:
            self._notes.append(f"Counted as stays: {listed(map(shown, sorted(self._kept_statuses)), _MAX_STATUSES)}.")
        return nights_of(stays, lengths if self.columns.date else np.ones_like(lengths))

    def _basis(self, stays: Nights, lengths: Array, price_per: PricePer | None) -> PricePer:
        columns = self.columns
        named = named_basis(columns.price, self._first_price)
        if price_per:
            basis, reason = price_per, "as asked"
        elif lengths.max(initial=1) == 1:
            return "night"
        else:
            basis, reason = decide_basis(columns.price, named, stays, lengths)
        source = " and ".join(map(shown, [*columns.date, *columns.nights, *filter(None, [columns.departure])]))
        what = "one night" if basis == "night" else "the whole stay"
        note = f"Read stays from {source}. {shown(columns.price)} is for {what}, {reason}."
        if basis == "stay" and columns.cleaning_fee:
            note += f" {shown(columns.cleaning_fee)} was taken off it."
        self._notes.append(note)
        return basis

    def _count(self, reason: str, rows: int, examples: list[str]) -> None:
        self._own_left_out.add_many(reason, rows, examples)
        self._left_out.add_many(reason, rows, [f"{self.file.name} {example}" for example in examples])

    def _refuse_if_unreadable(self, rows_used: int) -> None:
        limits = {
            _BROKEN: (MAX_BROKEN, "Mend the file."),
            _BAD_PRICE: (MAX_UNREADABLE, "Mend the file."),
            _BAD_DATE: (MAX_UNREADABLE, "Write dates as YYYY-MM-DD."),
            _BAD_LENGTH: (MAX_UNREADABLE, "Give each stay its departure, or its count of nights."),
            _BAD_AVAILABILITY: (
                MAX_UNREADABLE,
                Message("Write yes or no, or add ", Option("ignore", list(self.columns.statuses), quoted=True), "."),
            ),
        }
        for tally in self._own_left_out.all():
            limit, way_out = limits.get(tally.reason, (1.0, ""))
            total = tally.count + rows_used
            if tally.count > limit * total:
                finding = f"{tally.count:,} of {total:,} rows are unusable ({tally.reason})"
                example = f", as in {tally.examples[0]}" if tally.examples else ""
                raise BadFile(f"{finding}{example}. ", way_out)

    def _row(self, cell: Any) -> int:
        listing_id = CellParser(LISTING.by_name[ID]).parse_cell(cell)
        codes = [] if listing_id is None else map(key_code, (listing_id, plainly_spaced(listing_id)))
        return next((self._row_of_id[code] for code in codes if code in self._row_of_id), _UNKNOWN_LISTING)

    def _amount(self, column: str, cell: Any) -> float:
        if is_missing(cell):
            return _NO_PRICE
        price = self.conventions.parsers[column].parse_cell(cell)
        return price if isinstance(price, float) else _UNREADABLE

    def _status(self, column: str, cell: Any) -> Status:
        role = self.columns.statuses[column]
        status = read_status(cell, role, self.columns.of_stays)
        if status is Status.OPEN and role in ("status", "type") and not is_missing(cell):
            self._kept_statuses.add(str(cell))
        return status


def _convert(value_of: Callable[[Any], float], cells: Cells, dtype: type) -> Array:
    coded = as_coded(cells)
    # JSON Lines and Parquet can hold lists and objects, which have no hash.
    distinct = (str(cell) if isinstance(cell, list | dict) else cell for cell in coded.values)
    return coded.spread(map(value_of, distinct), value_of(None), dtype)


def _example(block: Block, cells: Cells, place: int) -> str:
    [cell] = as_list(take(cells, np.array([place])))
    row = f"row {block.numbers[place]}"
    detail = block.broken.get(place) or (None if is_missing(cell) else shown(cell))
    return f"{row}: {detail}" if detail else row
