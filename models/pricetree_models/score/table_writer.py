"""Writes rows of typed columns as CSV, JSON Lines or Parquet, in bounded memory.

Rendering and writing are separate steps, so that worker processes can render while one process writes.
"""

import csv
import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import orjson

OutputFormat = Literal["csv", "jsonl", "parquet"]
Row = Sequence[Any]
"""A value or None for each column, in order."""
Write = Callable[[bytes], object]

# What a spreadsheet would run: a leading =, +, - or @, even after spaces, or a leading tab or carriage return.
# A plain negative number is harmless.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class TableWriter:
    columns: dict[str, type]
    """By name: `str`, `float`, `int`, `bool` or `datetime.date`."""
    format: OutputFormat

    def render(self, rows: Iterable[Row]) -> bytes:
        """A block of rows, for the function that `writing` gives."""
        if self.format == "csv":
            return _csv_lines(map(self._without_formulas, rows))
        return json_lines(dict(zip(self.columns, row, strict=True)) for row in rows)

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

    @staticmethod
    def _without_formulas(row: Row) -> Row:
        """A text that a spreadsheet would run gets an apostrophe in front."""
        return [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]


def json_lines(records: Iterable[object]) -> bytes:
    return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records)


def _csv_lines(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


@contextmanager
def _writing_parquet(columns: dict[str, type], file: IO[bytes]) -> Iterator[Write]:
    """Polars cannot append to Parquet, but it streams a conversion. So the rows wait on disk, as JSON Lines."""
    import polars as pl

    with tempfile.TemporaryDirectory(prefix="pricetree-") as scratch:
        parts: list[Path] = []

        def write(block: bytes) -> None:
            if block:  # Each in a file of its own, as Polars maps a whole file into memory.
                parts.append(Path(scratch, f"{len(parts)}.jsonl"))
                parts[-1].write_bytes(block)

        yield write
        empty = pl.DataFrame(schema=columns)
        table = pl.scan_ndjson(parts, schema=empty.schema) if parts else empty.lazy()
        table.sink_parquet(file)
