"""Columns of pandas, NumPy, Arrow or plain Python to a Polars frame, and that to a Parquet file for the reader.

Which columns will be used is not known yet, so no type may fail here. One that Polars or Parquet lacks goes through its
Python values. pyarrow need not be installed.
"""

import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_index, is_pandas_series

from pricetree._messages import FRAME
from pricetree_models.arrays import Array
from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Origin, Spool
from pricetree_models.read.sources.python_values import distinct_names, typed_column

_NUMBER_KINDS = "biuf"  # NumPy's letters for flags, whole numbers and floats.
_MAX_NUMBER_BYTES = 8


def spooled(frame: pl.DataFrame | pl.LazyFrame) -> Spool:
    def write(target: Path, _options: ReadOptions) -> None:
        schema = frame.collect_schema()
        if not schema:
            raise BadFile("It has no columns.")
        if all(map(_fits_parquet, schema.dtypes())):
            frame.lazy().sink_parquet(target, compression="uncompressed", statistics=False)
            return
        columns = frame.lazy().collect().get_columns()
        fitting = {one.name: one if _fits_parquet(one.dtype) else typed_column(one.to_list()) for one in columns}
        pl.DataFrame(fitting).write_parquet(target)

    return Spool(FRAME, write, Origin.FRAME)


def from_columns(names: Iterable[object], columns: Iterable[Any]) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(distinct_names(names), map(_from_column, columns), strict=True)))


def from_pandas(frame: Any) -> pl.DataFrame:
    """An index with a name counts as a column: without its `id`, a listing would get another estimate."""
    levels = [level for level, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    columns = [frame.index.get_level_values(level) for level in levels]
    names = [column.name for column in columns]
    columns += [column for _, column in frame.items()]
    return from_columns([*names, *frame.columns], columns)


def to_pandas(answer: pl.DataFrame) -> Any:
    """Texts get the type that this pandas gives them by default, even in a column that is all gaps."""
    import pandas as pd

    text_dtype = pd.Series(["text"]).dtype
    columns = {}
    for column in answer.get_columns():
        if column.dtype != pl.String:
            columns[column.name] = pd.Series(column.to_numpy(writable=True))
        elif _is_held_in_arrow(text_dtype):
            columns[column.name] = pd.Series(text_dtype.__from_arrow__(column.to_arrow()))
        else:
            columns[column.name] = pd.Series(column.to_numpy(), dtype=text_dtype)
    return pd.DataFrame(columns, copy=False)


def _fits_parquet(dtype: pl.DataType) -> bool:
    """Objects do not, nor a struct without fields at any depth."""
    if not dtype.is_nested():
        return dtype != pl.Object
    try:
        pl.DataFrame(schema={"trial": dtype}).write_parquet(io.BytesIO())
    except pl.exceptions.PolarsError:
        return False
    return True


def _from_column(values: Any) -> pl.Series:
    if is_pandas_series(values):
        return _from_pandas_column(values)
    if is_pandas_index(values):
        return _from_pandas_column(values.to_series())
    if isinstance(values, np.ndarray):
        return _from_array(values)
    if hasattr(values, "to_pylist"):
        return _from_arrow(values)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pl.Series(values)
    return typed_column(list(values))


def _from_pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        return _decoded(column.cat.codes.to_numpy(), _from_column(dtype.categories))
    if _is_held_in_arrow(dtype):
        return _from_arrow(column.array.__arrow_array__())
    if isinstance(dtype, np.dtype):
        return _from_array(column.to_numpy())
    if dtype.kind == "M":  # With a time zone. Each distinct time becomes a text, with its own offset.
        codes, times = column.factorize()
        return _decoded(codes, typed_column(times.tolist()))
    if dtype.kind in _NUMBER_KINDS and hasattr(dtype, "numpy_dtype"):  # Nullable. As floats, large ids would change.
        values = pl.Series(column.to_numpy(dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    return typed_column(column.to_numpy(object, na_value=None).tolist())


def _from_array(values: Array) -> pl.Series:
    dtype = values.dtype
    if values.ndim == 1 and dtype.kind in _NUMBER_KINDS and dtype.isnative and dtype.itemsize <= _MAX_NUMBER_BYTES:
        return pl.Series(values)
    if values.ndim == 1 and dtype.kind == "M":  # Polars has no dates in days or seconds.
        return pl.Series(values.astype("datetime64[us]"))
    return typed_column(list(values))


def _from_arrow(array: Any) -> pl.Series:
    if "decimal256" not in str(array.type):  # Polars would panic, and print that.
        with suppress(pl.exceptions.PolarsError):
            return pl.Series(array)
    return typed_column(array.to_pylist())


def _decoded(codes: Array, values: pl.Series) -> pl.Series:
    """pandas gives a gap the code -1."""
    return values.gather(pl.Series(codes).replace(-1, None))


def _is_held_in_arrow(dtype: Any) -> bool:
    return getattr(dtype, "storage", None) in ("pyarrow", "pyarrow_numpy")
