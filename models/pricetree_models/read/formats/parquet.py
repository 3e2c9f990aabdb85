"""Parquet. Polars is slow to import, so only these functions import it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.raw_table import RawTable, Row

_BATCH_ROWS = 10_000  # Bounds the memory that a large file takes.


def open_parquet(path: Path) -> RawTable:
    import polars as pl

    frame = pl.scan_parquet(path, glob=False)

    def rows() -> Iterator[Row]:
        # A float32 goes through its shortest text, or 42.35 would become 42.349998.
        widened = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        with _refusing_damage():
            for batch in widened.collect_batches(chunk_size=_BATCH_ROWS):
                yield from batch.iter_rows()

    with _refusing_damage():
        header = frame.collect_schema().names()
    return RawTable(header, first_row=1, rows=rows)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    from polars.exceptions import PolarsError

    try:
        yield
    except PolarsError as error:
        raise BadFile(f"The Parquet file is damaged ({error}). Fetch or write it again.") from error
