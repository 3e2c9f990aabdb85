"""A query's rows, to one Parquet file in bounded memory.

A column's type is known only once all its values are. So the rows first wait in parts, each a small file with types of
its own, and those are joined at the end.
"""

import pickle
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from pricetree_models.errors import BadFile
from pricetree_models.read.sources.python_values import distinct_names, typed_column

MAX_PART_ROWS = 10_000  # Fewer would make too many parts of a calendar's millions of rows.
MAX_PART_BYTES = 2**22  # For wide rows, such as those with a document or a photo.
ROWS_AT_A_TIME = 49
_MEASURED_EVERY = 7  # Rows. Measuring them all would slow a calendar down.
ONLY_READING = "The query must be one SELECT, and may change nothing."

Row = Sequence[Any]


class Parts:
    def __init__(self, target: Path, max_bytes: int) -> None:
        self._target = target
        self._max_bytes = max_bytes
        self._paths: list[Path] = []
        self._row_counts: list[int] = []

    def save(self, description: Sequence[Any] | None, rows: Iterator[Row]) -> None:
        """`description` is the cursor's. There is always a part, though it may have no rows."""
        if not description:
            raise BadFile(f"It gives no columns. {ONLY_READING}")
        names = distinct_names(column[0] for column in description)
        size = 0
        while (part := _next_part(rows)) or not self._paths:
            path = self._target.with_name(f"part-{len(self._paths)}")
            columns = {name: typed_column([row[place] for row in part]) for place, name in enumerate(names)}
            pl.DataFrame(columns).write_parquet(path, statistics=False)
            self._paths.append(path)
            self._row_counts.append(len(part))
            size += path.stat().st_size
            if size > self._max_bytes:
                raise BadFile(
                    f"Its rows are over the limit of {self._max_bytes:,} bytes. "
                    "Select fewer, or raise PRICETREE_MAX_FILE_BYTES."
                )

    def join(self) -> None:
        # Polars holds whole row groups in memory, so they are no larger than the smallest full part.
        group_rows = min(self._row_counts[:-1], default=MAX_PART_ROWS)
        frames = [pl.scan_parquet(path, glob=False) for path in self._paths]
        pl.concat(frames, how="vertical_relaxed").sink_parquet(
            self._target, row_group_size=group_rows, statistics=False
        )
        for path in self._paths:
            path.unlink()


def _next_part(rows: Iterator[Row]) -> list[Row]:
    part: list[Row] = []
    size = 0
    while size < MAX_PART_BYTES and (some := list(islice(rows, min(ROWS_AT_A_TIME, MAX_PART_ROWS - len(part))))):
        part += some
        # Pickling is a quick measure that takes in nested values. Nothing is unpickled.
        size += _MEASURED_EVERY * len(pickle.dumps(some[::_MEASURED_EVERY]))
    return part
