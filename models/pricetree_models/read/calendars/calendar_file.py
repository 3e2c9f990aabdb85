"""One file of dated prices, to arrays with an entry for each of its usable rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import key_code
from pricetree_models.errors import BadFile, Message, Option, shown
from pricetree_models.progress import Progress
from pricetree_models.read.blocks import Block
from pricetree_models.read.calendars.columns import ID, CalendarColumns, is_available
from pricetree_models.read.read_report import MAX_EXAMPLES, Tallies
from pricetree_models.read.report_builder import MAX_BROKEN, MAX_UNREADABLE
from pricetree_models.read.sources.locations import Origin
from pricetree_models.read.table_file import TableFile
from pricetree_models.read.values.cells import CellParser, is_missing
from pricetree_models.read.values.conventions import learn_conventions
from pricetree_models.read.values.currencies import currency_of
from pricetree_models.read.values.dates import NO_DAY, DateOrder, read_days
from pricetree_models.schema.columns import Cells, as_coded, as_list, take

_CACHED_CELLS = 2**18  # Ids and prices keep coming back. This bounds the memory where they do not.
_UNKNOWN_LISTING = -1
_NO_PRICE = -math.inf
_UNREADABLE = math.nan

NO_PRICE = "no price"
UNKNOWN_LISTING = "of a listing that is not among the listings"
_BROKEN = "cannot be split into cells"
_BAD_PRICE = "the price is unreadable"
_BAD_DATE = "the date is missing or unreadable"
_BAD_AVAILABILITY = "availability is unreadable"
_PLACEHOLDER = "a placeholder price: zero, negative or out of range"


class Nights(NamedTuple):
    """Four arrays of (nights,)."""

    rows: Array
    """Of each night's listing, in the dataset."""
    days: Array
    """Ordinals."""
    log_prices: Array
    available: Array

    def take(self, chosen: Array) -> "Nights":
        return Nights(*(array[chosen] for array in self))

    @staticmethod
    def join(parts: Sequence["Nights"]) -> "Nights":
        return Nights(*map(np.concatenate, zip(*parts, strict=True)))


class CalendarFile:
    """Reads the rows a block at a time, and each distinct cell once: there are millions of rows, but few values."""

    def __init__(
        self, file: TableFile, columns: CalendarColumns, row_of_id: dict[float, int], left_out: Tallies
    ) -> None:
        """`row_of_id` is by the fingerprint of a listing's id."""
        self.file = file
        self.rows_read = 0
        self.currencies: set[str] = set()
        """What a currency column says."""
        self.columns = columns
        self._row_of_id = row_of_id
        self._left_out = left_out
        self._own_left_out = Tallies()
        self._date_codes: dict[Any, int] = defaultdict(count().__next__)  # In the order of their first rows.

        fields = {columns.price: columns.schema.target}
        sample = file.survey([columns.price])
        self.conventions = learn_conventions(columns.schema, fields, sample, file.options.decimal, file.table.delimiter)
        self._cached_row = lru_cache(_CACHED_CELLS)(self._row)
        self._cached_price = lru_cache(_CACHED_CELLS)(self._price)
        self._cached_availability = lru_cache(_CACHED_CELLS)(is_available)

    def read(self, date_order: DateOrder | None, progress: Progress) -> Nights:
        step = f"Reading {self.file.name}"
        parts = []
        for block in self.file.blocks(self.columns.names(), identifying=[self.columns.id]):
            parts.append(self._read_block(block))
            self.rows_read += len(block.numbers)
            progress(step, self.rows_read, None)
        if not parts:
            raise BadFile("The file has a header, but no rows.")
        progress(step, self.rows_read, self.rows_read)
        nights = self._with_days(Nights.join(parts), date_order)
        self._refuse_if_unreadable(rows_used=len(nights.rows))
        return nights

    def passed_over(self) -> list[str]:
        """The columns that were not read. Those of a listings file are not named, as it has dozens."""
        if self.columns.from_scrapes:
            return []
        return [column for column in self.file.table.header if column and column not in self.columns.names()]

    def notes(self) -> list[str]:
        """How the file was understood."""
        return [*self.file.table.notes, *self.conventions.notes, *self.file.totals_notes()]

    def _read_block(self, block: Block) -> Nights:
        """Its `days` are still the codes of the cells."""
        columns = self.columns
        rows = _convert(self._cached_row, block.columns[columns.id], np.int32)
        prices = _convert(self._cached_price, block.columns[columns.price], np.float64)
        dates = _convert(self._date_codes.__getitem__, block.columns[columns.date], np.int32)
        available = np.ones(len(rows))
        if columns.available:
            available = _convert(self._cached_availability, block.columns[columns.available], np.float64)
        if columns.currency:
            self.currencies.update(filter(None, map(currency_of, as_coded(block.columns[columns.currency]).values)))

        is_broken = np.zeros(len(rows), bool)
        is_broken[list(block.broken)] = True
        is_used = np.ones(len(rows), bool)
        for reason, applies, column in (
            (_BROKEN, is_broken, columns.id),
            (NO_PRICE, prices == _NO_PRICE, columns.price),
            (_BAD_PRICE, np.isnan(prices), columns.price),
            (UNKNOWN_LISTING, rows == _UNKNOWN_LISTING, columns.id),
            (_PLACEHOLDER, (prices <= 0) | (prices >= columns.schema.target.maximum), columns.price),
            (_BAD_AVAILABILITY, np.isnan(available), columns.available or columns.id),
        ):
            places = np.flatnonzero(applies & is_used).tolist()
            is_used &= ~applies
            self._count(reason, len(places), [_example(block, column, place) for place in places[:MAX_EXAMPLES]])
        log_prices = np.log(prices[is_used]).astype(np.float32)
        return Nights(rows[is_used], dates[is_used], log_prices, available[is_used].astype(bool))

    def _with_days(self, nights: Nights, date_order: DateOrder | None) -> Nights:
        cells = list(self._date_codes)
        are_nights = not self.columns.from_scrapes
        day_of_code = read_days(cells, date_order, are_nights, from_database=self.file.origin is Origin.QUERY)
        days = day_of_code[nights.days]
        bad_codes = nights.days[days == NO_DAY]
        examples = [shown(cells[code]) for code in np.unique(bad_codes)[:MAX_EXAMPLES]]
        self._count(_BAD_DATE, len(bad_codes), examples)
        return nights._replace(days=days).take(days != NO_DAY)

    def _count(self, reason: str, rows: int, examples: list[str]) -> None:
        self._own_left_out.add_many(reason, rows, examples)
        self._left_out.add_many(reason, rows, [f"{self.file.name} {example}" for example in examples])

    def _refuse_if_unreadable(self, rows_used: int) -> None:
        limits = {
            _BROKEN: (MAX_BROKEN, "Mend the file."),
            _BAD_PRICE: (MAX_UNREADABLE, "Mend the file."),
            _BAD_DATE: (MAX_UNREADABLE, "Write dates as YYYY-MM-DD."),
            _BAD_AVAILABILITY: (
                MAX_UNREADABLE,
                Message("Write yes or no, or add ", Option("ignore", self.columns.available, quoted=True), "."),
            ),
        }
        for tally in self._own_left_out.all():
            limit, way_out = limits.get(tally.reason, (1.0, ""))
            total = tally.count + rows_used
            if tally.count > limit * total:
                finding = f"{tally.count:,} of {total:,} rows are unusable ({tally.reason})"
                raise BadFile(f"{finding}, as in {tally.examples[0]}. ", way_out)

    def _row(self, cell: Any) -> int:
        listing_id = CellParser(self.columns.schema.by_name[ID]).parse_cell(cell)
        return _UNKNOWN_LISTING if listing_id is None else self._row_of_id.get(key_code(listing_id), _UNKNOWN_LISTING)

    def _price(self, cell: Any) -> float:
        if is_missing(cell):
            return _NO_PRICE
        price = self.conventions.parsers[self.columns.price].parse_cell(cell)
        return price if isinstance(price, float) else _UNREADABLE


def _convert(value_of: Callable[[Any], float], cells: Cells, dtype: type) -> Array:
    coded = as_coded(cells)
    # JSON Lines and Parquet can hold lists and objects, which have no hash.
    distinct = (str(cell) if isinstance(cell, list | dict) else cell for cell in coded.values)
    return coded.spread(map(value_of, distinct), value_of(None), dtype)


def _example(block: Block, column: str, place: int) -> str:
    [cell] = as_list(take(block.columns[column], np.array([place])))
    row = f"row {block.numbers[place]}"
    detail = block.broken.get(place) or (None if is_missing(cell) else shown(cell))
    return f"{row}: {detail}" if detail else row
