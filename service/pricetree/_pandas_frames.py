"""What is particular to pandas: its index, its columns of mixed objects, and that pyarrow may not be installed."""

from typing import Any

import numpy as np
import polars as pl

from pricetree_models.arrays import Array
from pricetree_models.read.sources.python_values import distinct_names, typed_column

_NUMBER_KINDS = "biuf"  # NumPy's letters for flags, whole numbers and floats.


def from_pandas(frame: Any) -> pl.DataFrame:
    """An index with a name counts as a column: without its `id`, a listing would get another estimate."""
    index_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [frame.index.get_level_values(name).to_series() for name in index_names]
    columns += [column for _, column in frame.items()]
    names = distinct_names([*index_names, *frame.columns])
    return pl.DataFrame(dict(zip(names, map(from_pandas_column, columns), strict=True)))


def from_pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        return _decoded(column.cat.codes.to_numpy(), from_pandas_column(dtype.categories.to_series()))
    if _is_held_in_arrow(dtype):
        return pl.Series(column.array.__arrow_array__())
    if isinstance(dtype, np.dtype):
        return from_array(column.to_numpy())
    if dtype.kind == "M":  # With a time zone. Each distinct time becomes a text, with its own offset.
        codes, times = column.factorize()
        return _decoded(codes, typed_column(times.tolist()))
    if dtype.kind in _NUMBER_KINDS and hasattr(dtype, "numpy_dtype"):  # Nullable. As floats, large ids would change.
        values = pl.Series(column.to_numpy(dtype.numpy_dtype, na_value=0))
        return values.set(pl.Series(column.isna().to_numpy()), None)
    return typed_column(column.to_numpy(object, na_value=None).tolist())


def from_array(values: Array) -> pl.Series:
    if values.ndim == 1 and values.dtype.kind in _NUMBER_KINDS:
        return pl.Series(values)
    if values.dtype.kind == "M":  # Polars has no dates in days or seconds.
        return pl.Series(values.astype("datetime64[us]"))
    return typed_column(list(values))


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


def _decoded(codes: Array, values: pl.Series) -> pl.Series:
    """pandas gives a gap the code -1."""
    return values.gather(pl.Series(codes).replace(-1, None))


def _is_held_in_arrow(dtype: Any) -> bool:
    return getattr(dtype, "storage", None) in ("pyarrow", "pyarrow_numpy")
