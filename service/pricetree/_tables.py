"""A caller's table to a location that the reader opens, and an answer back to the caller's kind of table.

Frames take the way of a Parquet file, so that they are read exactly as the command reads one.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe, is_pandas_index, is_pandas_series
from narwhals.exceptions import DuplicateError

from pricetree._messages import FRAME
from pricetree._pandas_frames import from_array, from_pandas, from_pandas_column, to_pandas
from pricetree_models.errors import BadFile, BadOption, Option, listed, shown
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location, Spool
from pricetree_models.read.sources.python_values import distinct_names, typed_column
from pricetree_service.file_arguments import locate, locate_all

FilePath = str | os.PathLike[str]


class Table(NamedTuple):
    location: Location
    like_input: Callable[[pl.DataFrame], Any]
    """Turns an answer into the kind of table that was given."""
    pandas_index: Any = None
    is_empty_list: bool = False
    """That has no columns either, which the reader would refuse."""

    @property
    def in_memory(self) -> bool:
        return isinstance(self.location, Spool) and self.location.name == FRAME

    def give_back(self, answer: pl.DataFrame, rows_each: int) -> Any:
        """`answer` has so many rows for each of this table's."""
        result = self.like_input(answer)
        if self.pandas_index is not None:
            result.index = self.pandas_index.copy() if rows_each == 1 else self.pandas_index.repeat(rows_each)
        return result


def as_table(data: Any, query: str | None = None, model: str | None = None) -> Table:
    """`model` is the name whose traffic a prediction log gives."""
    if isinstance(data, str | os.PathLike):
        return Table(locate(os.fspath(data), query, model=model), _unchanged)
    _refuse_query(query, "query")
    if isinstance(data, Mapping):
        return Table(_spooled(_from_columns(data)), lambda answer: answer.to_dict(as_series=False))
    if isinstance(data, list | tuple):
        return Table(_spooled(_from_records(data)), pl.DataFrame.to_dicts, is_empty_list=not data)
    if isinstance(data, pl.LazyFrame):
        return Table(_spooled(data), pl.DataFrame.lazy)
    if is_pandas_dataframe(data):
        return Table(_spooled(from_pandas(data)), to_pandas, data.index)
    if isinstance(data, pl.DataFrame):
        return Table(_spooled(data), _unchanged)
    frame = _collected(data)
    # Such a frame writes itself: Polars cannot take every type of Arrow's, and the reader skips unused columns.
    spool = Spool(FRAME, lambda target, _options: frame.write_parquet(target))
    return Table(spool, lambda answer: nw.from_arrow(answer, backend=frame.implementation).to_native())


def as_locations(data: Any, query: str | None, query_option: str = "query") -> list[Location]:
    """One table, or a list of several."""
    is_several = isinstance(data, list | tuple) and data and not any(isinstance(item, Mapping) for item in data)
    tables = data if is_several else [data]
    if all(isinstance(table, str | os.PathLike) for table in tables):
        return locate_all(list(map(os.fspath, tables)), query, query_option)
    _refuse_query(query, query_option)
    return [as_table(table).location for table in tables]


def is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | set | frozenset)


def _refuse_query(query: str | None, option: str) -> None:
    if query is not None:
        raise BadOption(Option(option), " needs a database's URL in place of the frame, such as 'sqlite:///my.db'.")


def _unchanged(answer: pl.DataFrame) -> pl.DataFrame:
    return answer


def _collected(data: Any) -> nw.DataFrame[Any]:
    try:
        frame = nw.from_native(data, pass_through=True)
    except DuplicateError as error:
        raise BadFile(f"The {FRAME} has two columns of one name. Rename or drop one.") from error
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise BadOption(
            f"A {type(data).__name__} is no table with named columns. "
            "Give a data frame, an Arrow table, a dict of columns, a list of dicts or a path."
        )
    return frame


def _from_records(records: Sequence[Any]) -> pl.DataFrame:
    for record in records:
        if not isinstance(record, Mapping):
            raise BadOption(f"A list must hold a dict for each listing, not {shown(record)}.")
    names = dict.fromkeys(name for record in records for name in record)
    return _from_columns({name: [record.get(name) for record in records] for name in names})


def _from_columns(columns: Mapping[Any, Any]) -> pl.DataFrame:
    for name, values in columns.items():
        if not is_column(values):
            raise BadOption(f"A dict of columns needs a list for {shown(name)}, not {shown(values)}.")
    if len(set(map(len, columns.values()))) > 1:
        lengths = listed(f"{name} has {len(values):,}" for name, values in columns.items())
        raise BadOption(f"The columns must be of one length, but {lengths}.")
    return pl.DataFrame(dict(zip(distinct_names(columns), map(_from_column, columns.values()), strict=True)))


def _from_column(values: Any) -> pl.Series:
    if is_pandas_series(values):
        return from_pandas_column(values)
    if is_pandas_index(values):
        return from_pandas_column(values.to_series())
    if isinstance(values, np.ndarray):
        return from_array(values)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pl.Series(values)
    return typed_column(list(values))


def _spooled(frame: pl.DataFrame | pl.LazyFrame) -> Spool:
    def write(target: Path, _options: ReadOptions) -> None:
        schema = frame.collect_schema()
        if not schema:
            raise BadFile("It has no columns.")
        if pl.Object not in schema.dtypes():
            frame.lazy().sink_parquet(target, compression="uncompressed", statistics=False)
            return
        columns = frame.lazy().collect().get_columns()
        typed = {one.name: typed_column(one.to_list()) if one.dtype == pl.Object else one for one in columns}
        pl.DataFrame(typed).write_parquet(target)

    return Spool(FRAME, write)
