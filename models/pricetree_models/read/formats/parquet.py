"""Parquet. Polars is slow to import, so only these functions import it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pricetree_models.errors import BadFile, shown
from pricetree_models.read.formats.raw_table import RawTable, Row

if TYPE_CHECKING:
    import polars as pl

_BATCH_ROWS = 10_000  # Bounds the memory that a large file takes.
_MOST_DECIMAL_DIGITS = 38  # Polars has no decimal256.


def open_parquet(path: Path) -> RawTable:
    # Otherwise Polars cannot even list the columns of a file with a time zone such as +05:30. No zone is used here.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    import polars as pl

    frame = pl.scan_parquet(path, glob=False)
    with _refusing_damage():
        types = frame.collect_schema()

    def rows_of(columns: Sequence[str]) -> Iterator[Row]:
        selected = frame.select(_as_cells(name, types) for name in columns)
        with _refusing_damage():
            for batch in selected.collect_batches(chunk_size=_BATCH_ROWS):
                yield from batch.iter_rows()

    header = types.names()
    return RawTable(header, first_row=1, rows=partial(rows_of, header), rows_of=rows_of)


def _as_cells(name: str, types: "pl.Schema") -> "pl.Expr":
    """The column, in a type that Python can hold every value of."""
    import polars as pl

    column = pl.nth(types.names().index(name))  # Polars would take a name such as * for a pattern.
    dtype = types[name]
    if dtype == pl.Float32:  # Through its shortest text, or 42.35 would become 42.349998.
        return column.cast(pl.String).cast(pl.Float64)
    if isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MOST_DECIMAL_DIGITS:
        raise BadFile(
            f"The column {shown(name)} is a decimal of {dtype.precision} digits, and at most {_MOST_DECIMAL_DIGITS} "
            f"can be read. Write it as a float, or add --ignore {shown(name)}."
        )
    if isinstance(dtype, pl.Datetime):
        in_utc = column.to_physical().cast(pl.Datetime(dtype.time_unit)).dt.cast_time_unit("ms")
        return pl.when(in_utc.is_between(datetime.min, datetime.max)).then(in_utc)
    if dtype == pl.Date:  # Databases write infinity for "never".
        return pl.when(column.is_between(date.min, date.max)).then(column)
    if dtype == pl.Duration:
        return column.dt.total_seconds()
    holds_texts = isinstance(dtype, pl.List | pl.Array) and dtype.inner in (pl.Categorical, pl.Enum)
    if dtype.is_nested() and not holds_texts:  # Any dates inside become numbers.
        return column.to_physical()
    return column


@contextmanager
def _refusing_damage() -> Iterator[None]:
    from polars.exceptions import PanicException, PolarsError

    try:
        yield
    except (PolarsError, PanicException) as error:
        raise BadFile(f"The Parquet file is damaged ({error}). Fetch or write it again.") from error
