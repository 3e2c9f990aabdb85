"""Writes rows of typed columns as CSV, JSON Lines or Parquet, in bounded memory.

Rendering and writing are separate steps, so that worker processes can render while one process writes.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import numpy as np
import orjson

from pricetree_models.arrays import Array
from pricetree_models.schema.columns import Cells, Coded, Columns, as_list, holds_numbers
from pricetree_models.scratch import scratch_folder

if TYPE_CHECKING:
    import polars as pl

    from pricetree_models.tables.job import Answer

OutputFormat = Literal["csv", "jsonl", "parquet"]
Row = Sequence[Any]
"""A value or None for each column, in order."""
Write = Callable[[bytes], object]

# What a spreadsheet would run: a leading =, +, - or @, even after spaces, or a leading tab or carriage return.
# A plain negative number is harmless.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")
# Python writes a float outside these with an exponent.
_EXPONENT_UNDER = 1e-4
_EXPONENT_FROM = 1e16


@dataclass(frozen=True)
class TableWriter:
    columns: dict[str, type]
    """By name: `str`, `float`, `int`, `bool` or `datetime.date`."""
    format: OutputFormat

    def render(self, rows: Iterable[Row]) -> bytes:
        """A block of rows, for the function that `writing` gives."""
        by_column = list(zip(*rows, strict=True)) or [() for _ in self.columns]
        return self.render_columns(dict(zip(self.columns, by_column, strict=True)))

    def render_columns(self, table: Columns) -> bytes:
        """The same, from the cells of each column."""
        columns = [table[name] for name in self.columns]
        if self.format == "csv":
            return _csv_lines(zip(*map(_csv_cells, columns), strict=True))
        if self.format == "parquet":
            return as_frame(table, self.columns).write_ipc(None).getvalue()
        rows = zip(*map(as_list, columns), strict=True)
        return json_lines(dict(zip(self.columns, row, strict=True)) for row in rows)

    def render_answer(self, answer: "Answer") -> bytes:
        if self.format == "jsonl" and answer.records is not None:
            return json_lines(answer.records)
        return self.render_columns(answer.table)

    @contextmanager
    def writing(self, file: IO[bytes]) -> Iterator[Write]:
        """Gives the function that takes rendered blocks, in order. The file is whole once the context ends."""
        if self.format == "parquet":
            with _writing_parquet(self.columns, file) as write:
                yield write
            return
        if self.format == "csv":
            file.write(self.render([list(self.columns)]))
        yield file.write


def as_frame(table: Columns, types: dict[str, type]) -> "pl.DataFrame":
    import polars as pl

    def as_series(cells: Cells, dtype: Any) -> pl.Series:
        if isinstance(cells, Coded):
            choices = pl.Series([*cells.values, None], dtype=dtype)  # MISSING_CODE picks the last.
            return choices.gather(cells.codes)
        return pl.Series(cells, dtype=dtype, nan_to_null=True)

    return pl.DataFrame({name: as_series(table[name], dtype) for name, dtype in types.items()})


def json_lines(records: Iterable[object]) -> bytes:
    return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def _csv_cells(cells: Cells) -> list[Any]:
    if isinstance(cells, Coded):
        return cells.map(_without_formula).tolist()
    if holds_numbers(cells):
        return _number_texts(cells)
    return list(map(_without_formula, cells))


def _without_formula(cell: Any) -> Any:
    """A text that a spreadsheet would run gets an apostrophe in front."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _number_texts(numbers: Array) -> list[Any]:
    """As Python writes them. orjson is ten times as fast, but spells an exponent in another way."""
    sizes = np.abs(numbers)
    has_exponent = (sizes >= _EXPONENT_FROM) | ((sizes > 0) & (sizes < _EXPONENT_UNDER))
    if not len(numbers) or has_exponent.any():
        return as_list(numbers)
    text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return text[1:-1].replace("null", "").split(",")


def _csv_lines(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


@contextmanager
def _writing_parquet(columns: dict[str, type], file: IO[bytes]) -> Iterator[Write]:
    """Polars cannot append to Parquet, but it streams a conversion. So the rows wait on disk, as Arrow files."""
    import polars as pl

    with scratch_folder() as scratch:
        parts: list[Path] = []

        def write(block: bytes) -> None:
            # Each in a file of its own, as Polars maps a whole file into memory.
            parts.append(Path(scratch, f"{len(parts)}.arrow"))
            parts[-1].write_bytes(block)

        yield write
        table = pl.scan_ipc(parts, glob=False) if parts else pl.LazyFrame(schema=columns)
        table.sink_parquet(file)
