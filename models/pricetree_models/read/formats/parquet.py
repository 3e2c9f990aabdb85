"""Parquet, of which only the columns that are asked for are read. Frames and queries take this way too."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.formats.frame_block import FrameBlock
from pricetree_models.read.formats.raw_table import FIRST_ROWS, RawBlock, RawTable, Row
from pricetree_models.read.sources.python_values import text_of_bytes
from pricetree_models.schema.columns import Cells, as_list

_BLOCK_CELLS = 250_000  # Bounds the memory that a large file takes.
_ONE_DAY = timedelta(1)
_MAX_DECIMAL_DIGITS = 38  # Polars has no decimal256.
_UUID_BYTES = 16
_FIXED_OFFSET = re.compile(r"(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)")
# Without these, Polars cannot even list the columns of a file that has an INTERVAL, or a time zone such as +05:30.
_POLARS_SETTINGS = ("POLARS_IMPORT_INTERVAL_AS_STRUCT", "POLARS_IGNORE_TIMEZONE_PARSE_ERROR")


class ParquetTable(RawTable):
    def __init__(self, path: Path) -> None:
        for name in _POLARS_SETTINGS:
            if name not in os.environ:
                os.environ[name] = "1"
                pl.Config.reload_env_vars()
        self._frame = pl.scan_parquet(path, glob=False)
        with _refusing_damage():
            self._types = self._frame.collect_schema()
        self.header = self._types.names()
        self._first_cells: dict[str, list[Any]] = {}

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        """An empty row stays, as it may have values in other columns. Without `columns`, they are all simple ones."""
        if columns is None:
            columns = [name for name, dtype in self._types.items() if not (dtype.is_nested() or _is_too_wide(dtype))]
        selected = self._frame.select(map(self._readable, columns))
        first_number = 1
        with _refusing_damage():
            for frame in selected.collect_batches(chunk_size=max(_BLOCK_CELLS // max(len(columns), 1), 1)):
                if frame.height:
                    yield _ParquetBlock(columns, first_number + np.arange(frame.height), frame)
                first_number += frame.height

    def first_cells(self, columns: Sequence[str]) -> dict[str, list[Any]]:
        """Polars may fail on a type, and then only that column is left out."""
        if unread := [name for name in columns if name not in self._first_cells]:
            try:
                with _refusing_damage():
                    frame = self._frame.head(FIRST_ROWS).select(map(self._readable, unread)).collect()
                top = _ParquetBlock(unread, np.arange(frame.height), frame)
                self._first_cells |= {name: as_list(top.column(name)) for name in unread}
            except BadFile:
                for name in unread if len(unread) > 1 else ():
                    self.first_cells([name])
        return {name: self._first_cells[name] for name in columns if name in self._first_cells}

    def may_nest(self, column: str) -> bool:
        dtype = self._types[column]
        return not (dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean)

    def _readable(self, name: str) -> pl.Expr:
        """The column, in a type that Python can hold every value of."""
        column = pl.nth(self.header.index(name))  # Polars would take a name such as * for a pattern.
        dtype = self._types[name]
        if isinstance(dtype, pl.BaseExtension):  # Such as JSON, which is stored as text.
            column = column.ext.storage()
            dtype = pl.Series(dtype=dtype).ext.storage().dtype
        if isinstance(dtype, pl.Decimal) and _is_too_wide(dtype):
            raise BadFile(
                f"The column {shown(name)} is a decimal of {dtype.precision} digits, and at most "
                f"{_MAX_DECIMAL_DIGITS} can be read. Write it as a float, or add ",
                Option("ignore", name, quoted=True),
                ".",
            )
        if dtype == pl.Float32:  # Through its shortest text, or 42.35 would become 42.349998.
            return column.cast(pl.String).cast(pl.Float64)
        if isinstance(dtype, pl.Datetime):
            return _local_times(column, dtype)
        if dtype == pl.Date:  # Databases write infinity for "never".
            return pl.when(column.is_between(date.min, date.max)).then(column)
        if dtype == pl.Duration:
            return column.dt.total_seconds()
        if isinstance(dtype, pl.List | pl.Array) and dtype.inner in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            return column.cast(pl.List(pl.String)).list.drop_nulls()  # Grouping after a left join leaves [null].
        if dtype.is_nested():  # Any dates inside become numbers, and a map becomes a list of keys and values.
            return column.to_physical()
        return column


@dataclass(frozen=True)
class _ParquetBlock(FrameBlock):
    def column(self, name: str) -> Cells:
        dtype = self.frame.dtypes[self.names.index(name)]
        with _refusing_damage():
            cells = super().column(name)
        if dtype == pl.Binary or (dtype.is_nested() and dtype != pl.List(pl.String)):
            return list(map(_decoded, as_list(cells)))
        return cells

    def rows_at(self, places: Array) -> list[Row]:
        with _refusing_damage():
            return super().rows_at(places)


def _is_too_wide(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MAX_DECIMAL_DIGITS


def _local_times(column: pl.Expr, dtype: pl.Datetime) -> pl.Expr:
    """In the column's own zone, since a night's date is the one there."""
    in_utc = column.to_physical().cast(pl.Datetime(dtype.time_unit)).dt.cast_time_unit("ms")
    times = pl.when(in_utc.is_between(datetime.min + _ONE_DAY, datetime.max - _ONE_DAY)).then(in_utc)
    if dtype.time_zone is None:
        return times
    if offset := _FIXED_OFFSET.fullmatch(dtype.time_zone):  # Polars cannot convert to it, so the times become texts.
        shifted = times.dt.offset_by("{sign}{hours}h{minutes}m".format(**offset.groupdict()))
        return shifted.dt.strftime(f"%Y-%m-%d %H:%M:%S{dtype.time_zone}")
    zone = dtype.time_zone if dtype.time_zone in available_timezones() else "UTC"
    return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def _decoded(value: Any) -> Any:
    """Polars gives JSON, UUIDs and some programs' texts as bytes, and a map as a list of its entries."""
    if isinstance(value, bytes):
        text = text_of_bytes(value)
        if text is not None:
            return text
        return str(UUID(bytes=value)) if len(value) == _UUID_BYTES else value
    if isinstance(value, dict):
        return {key: _decoded(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_decoded(item) for item in value if item is not None]
    if items and all(isinstance(item, dict) and item.keys() == {"key", "value"} for item in items):
        return {str(entry["key"]): entry["value"] for entry in items}
    return items


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise BadFile(
            f"The Parquet file is damaged, or has a VARIANT or list-view column ({error}). "
            "Fetch it again, or write it without such columns."
        ) from error
