"""A caller's table to a location that the reader opens, and an answer back to the caller's kind of table.

Frames take the way of a Parquet file, so that they are read exactly as the command reads one.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import polars as pl
from narwhals.dependencies import get_pyarrow, is_pandas_dataframe
from narwhals.exceptions import DuplicateError

from pricetree._frames import from_columns, from_pandas, spooled, to_pandas
from pricetree._messages import FRAME
from pricetree_models.errors import BadFile, BadOption, Option, listed, shown
from pricetree_models.read.sources.locations import Location
from pricetree_service.file_arguments import locate, locate_all

FilePath = str | os.PathLike[str]


class Table(NamedTuple):
    location: Location
    like_input: Callable[[pl.DataFrame], Any]
    """Turns an answer into the kind of table that was given."""
    pandas_index: Any = None
    is_empty_list: bool = False
    """That has no columns either, which the reader would refuse."""

    def give_back(self, answer: pl.DataFrame, rows_each: int) -> Any:
        """`answer` has so many rows for each of this table's."""
        result = self.like_input(answer)
        if self.pandas_index is not None:
            result.index = self.pandas_index.copy() if rows_each == 1 else self.pandas_index.repeat(rows_each)
        return result


class InMemory(NamedTuple):
    frame: pl.DataFrame | pl.LazyFrame
    like_input: Callable[[pl.DataFrame], Any]


def as_table(data: Any, query: str | None = None, model: str | None = None) -> Table:
    """`model` is the name whose traffic a prediction log gives."""
    if isinstance(data, str | os.PathLike):
        return Table(locate(os.fspath(data), query, model=model), _unchanged)
    _refuse_query(query, "query")
    frame, like_input = in_memory(data)
    index = data.index if is_pandas_dataframe(data) else None
    return Table(spooled(frame), like_input, index, is_empty_list=isinstance(data, list | tuple) and not data)


def in_memory(data: Any) -> InMemory:
    if isinstance(data, Mapping):
        return InMemory(_from_mapping(data), lambda answer: answer.to_dict(as_series=False))
    if isinstance(data, list | tuple):
        return InMemory(_from_records(data), pl.DataFrame.to_dicts)
    if isinstance(data, pl.LazyFrame):
        return InMemory(data, pl.DataFrame.lazy)
    if is_pandas_dataframe(data):
        return InMemory(from_pandas(data), to_pandas)
    if isinstance(data, pl.DataFrame):
        return InMemory(data, _unchanged)
    pyarrow = get_pyarrow()  # None unless the caller has imported it.
    if pyarrow and isinstance(data, pyarrow.RecordBatch):
        return InMemory(_from_arrow(data), _to_record_batch)
    if pyarrow and isinstance(data, pyarrow.RecordBatchReader):
        return InMemory(_from_arrow(data.read_all()), lambda answer: answer.to_arrow().to_reader())
    frame = _collected(data)
    backend = frame.implementation
    return InMemory(_from_arrow(frame.to_arrow()), lambda answer: nw.from_arrow(answer, backend=backend).to_native())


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


def _from_arrow(table: Any) -> pl.DataFrame:
    return from_columns(table.column_names, table.columns)


def _to_record_batch(answer: pl.DataFrame) -> Any:
    table = answer.to_arrow()
    return get_pyarrow().record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)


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
    return _from_mapping({name: [record.get(name) for record in records] for name in names})


def _from_mapping(columns: Mapping[Any, Any]) -> pl.DataFrame:
    for name, values in columns.items():
        if not is_column(values):
            raise BadOption(f"A dict of columns needs a list for {shown(name)}, not {shown(values)}.")
    if len(set(map(len, columns.values()))) > 1:
        lengths = listed(f"{name} has {len(values):,}" for name, values in columns.items())
        raise BadOption(f"The columns must be of one length, but {lengths}.")
    return from_columns(columns, columns.values())
