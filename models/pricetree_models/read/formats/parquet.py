"""Parquet. Polars is slow to import, so only these functions import it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import available_timezones

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.formats.raw_table import Bulk, RawTable, Row
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded

if TYPE_CHECKING:
    import polars as pl

_BATCH_CELLS = 250_000  # Bounds the memory that a large file takes.
_JUDGED_CELLS = 500  # Enough to tell labels from ids and descriptions.
_ONE_DAY = timedelta(1)
_MAX_DECIMAL_DIGITS = 38  # Polars has no decimal256.


def open_parquet(path: Path) -> RawTable:
    # Otherwise Polars cannot even list the columns of a file with a time zone such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    import polars as pl

    frame = pl.scan_parquet(path, glob=False)
    with _refusing_damage():
        types = frame.collect_schema()

    def bulks_of(columns: Sequence[str]) -> Iterator[Bulk]:
        selected = frame.select(_as_cells(name, types) for name in columns)
        rows = max(_BATCH_CELLS // max(len(columns), 1), 1)
        with _refusing_damage():
            for batch in selected.collect_batches(chunk_size=rows):
                if batch.height:
                    yield Bulk(batch.height, partial(_column, batch), partial(_rows_at, batch))

    def rows() -> Iterator[Row]:
        return chain.from_iterable(bulk.rows() for bulk in bulks_of(header))

    header = types.names()
    return RawTable(header, first_row=1, rows=rows, bulks_of=bulks_of)


def _rows_at(batch: "pl.DataFrame", places: Array) -> list[Row]:
    with _refusing_damage():
        return list(batch[places].rows())


def _column(batch: "pl.DataFrame", place: int) -> Cells:
    """Numbers stay in arrays, and a label becomes a Python value only once."""
    import polars as pl

    series = batch.to_series(place)
    with _refusing_damage():
        if series.dtype == pl.Float64:
            return series.to_numpy()
        if series.dtype.is_integer() and series.dtype not in (pl.Int128, pl.UInt128):  # NumPy has none so wide.
            if not series.has_nulls():
                return series.to_numpy()
            # Not as floats with NaN, in which a large id would lose digits.
            is_given = series.is_not_null().to_numpy()
            return Coded(np.where(is_given, is_given.cumsum() - 1, MISSING_CODE), series.drop_nulls().to_numpy())
        if series.dtype in (pl.String, pl.Categorical, pl.Enum) and _repeats(series):
            texts = series.cast(pl.String)
            labels = texts.drop_nulls().unique()
            codes = texts.cast(pl.Enum(labels)).to_physical().cast(pl.Int32).fill_null(MISSING_CODE)
            return Coded(codes.to_numpy(), labels.to_list())
        return series.to_list()


def _repeats(series: "pl.Series") -> bool:
    top = series.head(_JUDGED_CELLS)
    return top.n_unique() <= len(top) / 2


def _as_cells(name: str, types: "pl.Schema") -> "pl.Expr":
    """The column, in a type that Python can hold every value of."""
    import polars as pl

    column = pl.nth(types.names().index(name))  # Polars would take a name such as * for a pattern.
    dtype = types[name]
    if dtype == pl.Float32:  # Through its shortest text, or 42.35 would become 42.349998.
        return column.cast(pl.String).cast(pl.Float64)
    if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MAX_DECIMAL_DIGITS:
        raise BadFile(
            f"The column {shown(name)} is a decimal of {dtype.precision} digits, and at most {_MAX_DECIMAL_DIGITS} "
            "can be read. Write it as a float, or add ",
            Option("ignore", name, quoted=True),
            ".",
        )
    if isinstance(dtype, pl.Datetime):
        in_utc = column.to_physical().cast(pl.Datetime(dtype.time_unit)).dt.cast_time_unit("ms")
        times = pl.when(in_utc.is_between(datetime.min + _ONE_DAY, datetime.max - _ONE_DAY)).then(in_utc)
        if dtype.time_zone is None:
            return times
        # A night's date is that of its own zone.
        zone = dtype.time_zone if dtype.time_zone in available_timezones() else "UTC"
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    if dtype == pl.Date:  # Databases write infinity for "never".
        return pl.when(column.is_between(date.min, date.max)).then(column)
    if dtype == pl.Duration:
        return column.dt.total_seconds()
    if isinstance(dtype, pl.List | pl.Array) and dtype.inner in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.List(pl.String)).list.drop_nulls()  # Grouping after a left join leaves [null].
    if dtype.is_nested():  # Any dates inside become numbers.
        return column.to_physical()
    return column


@contextmanager
def _refusing_damage() -> Iterator[None]:
    from polars.exceptions import PanicException, PolarsError

    try:
        yield
    except (PolarsError, PanicException) as error:
        raise BadFile(f"The Parquet file is damaged ({error}). Fetch or write it again.") from error
