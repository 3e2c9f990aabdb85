"""Some of a file's first rows, and what their values show of a column."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile
from pricetree_models.read.calendars.columns import Roles, date_columns
from pricetree_models.read.calendars.stays import count_nights
from pricetree_models.read.table_file import TableFile
from pricetree_models.read.values.cells import is_missing
from pricetree_models.read.values.dates import NO_DAY, read_days
from pricetree_models.read.values.numbers import is_number

MIN_SHARE = 0.8
"""Of the rows, for what a column holds."""
_JUDGED_DATES = 30


@dataclass(frozen=True)
class Sample:
    cells: dict[str, Sequence[Any]]
    """By column, all of one length."""

    @staticmethod
    def glance(file: TableFile, header: list[str]) -> "Sample":
        """So few rows that every file can afford it."""
        return Sample._filled(header, dict(file.table.first_cells(header)))

    @staticmethod
    def survey(file: TableFile, header: list[str]) -> "Sample":
        """Parquet may have a column of a type that cannot be read. That is no fault until something needs it."""
        with suppress(BadFile):
            return Sample(file.survey(header))
        cells: dict[str, Sequence[Any]] = {}
        for column in header:
            with suppress(BadFile):
                cells |= file.survey([column])
        return Sample._filled(header, cells)

    @staticmethod
    def _filled(header: list[str], cells: dict[str, Sequence[Any]]) -> "Sample":
        gaps = [None] * max(map(len, cells.values()), default=0)
        return Sample({column: cells.get(column, gaps) for column in header})

    def __len__(self) -> int:
        return len(next(iter(self.cells.values()), ()))

    def texts(self, columns: Sequence[str]) -> list[str]:
        """Each row's cells in these columns, as one."""
        if not columns:
            return [""] * len(self)
        return [" ".join(map(str, row)) for row in zip(*(self.cells[column] for column in columns), strict=True)]

    def count(self, columns: Sequence[str]) -> int:
        """Of the distinct rows of these columns."""
        return len(set(self.texts(columns)))

    def has_values(self, column: str) -> bool:
        return not all(map(is_missing, self.cells[column]))

    def holds_numbers(self, column: str) -> bool:
        return all(is_missing(cell) or is_number(str(cell)) for cell in self.cells[column])

    def has_amounts(self, column: str) -> bool:
        """Exports fill an unused column of money with zeros."""
        return any(digit in str(cell) for cell in self.cells[column] for digit in "123456789")

    def repeats(self, column: str) -> bool:
        given = [str(cell) for cell in self.cells[column] if not is_missing(cell)]
        return 0 < len(set(given)) <= len(given) / 2

    def days(self, columns: Sequence[str]) -> Array:
        """(rows,): ordinals or NaN, in whichever order reads more. The whole file decides that later."""
        distinct, codes = np.unique(np.array(self.texts(columns), str), return_inverse=True)
        readings = [read_days(distinct.tolist(), order, are_nights=False) for order in ("dmy", "mdy")]
        days = max(readings, key=np.count_nonzero)[codes]
        return np.where(days == NO_DAY, np.nan, days)

    def holds_dates(self, column: str) -> bool:
        """A bare number may be a spreadsheet's date, but is likelier a price."""
        texts = [str(cell) for cell in self.cells[column] if not is_missing(cell)][:_JUDGED_DATES]
        if not texts or any(map(is_number, texts)):
            return False
        return bool(np.mean(~np.isnan(Sample({column: texts}).days([column]))) >= MIN_SHARE)

    def lengths(self, roles: Roles) -> Array:
        """(rows,): each stay's nights, or NaN. Where no column gives them, a row is one night."""
        if counts := roles["nights"][:1] or roles["week_nights"]:
            return np.asarray(np.sum([list(map(count_nights, self.cells[column])) for column in counts], axis=0))
        if roles["departure"]:
            return np.asarray(self.days(roles["departure"][:1]) - self.days(date_columns(roles)))
        return np.ones(len(self))
