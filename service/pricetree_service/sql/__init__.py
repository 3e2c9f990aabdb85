"""A user's own query as a FILE. It runs once and read-only, and the models get its rows as Parquet."""

from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

import polars as pl
import sqlalchemy as sa

from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Spool
from pricetree_models.read.sources.python_values import distinct_names, typed_column
from pricetree_service.registry.database_url import is_sqlite, parse_url
from pricetree_service.sql.batches import BATCH_ROWS, RowBatch

NAME = "query"
"""Stands for the rows in messages and the provenance. Both the URL and the SQL may hold a secret."""


def query_rows(url: str, query: str) -> Spool:
    return Spool(NAME, partial(_write_rows, parse_url(url, "The URL"), query))


def _write_rows(url: sa.URL, query: str, target: Path, options: ReadOptions) -> None:
    """Each batch waits in a file of its own, since a column's type is known only once all its values are."""
    parts: list[Path] = []
    size = 0
    with closing(_batches(url, query)) as batches:
        for batch in batches:
            part = target.with_name(f"part-{len(parts)}")
            _as_frame(batch).write_parquet(part)
            parts.append(part)
            size += part.stat().st_size
            if size > options.max_file_bytes:
                raise BadFile(
                    f"Its rows are over the limit of {options.max_file_bytes:,} bytes. "
                    "Select fewer, or raise PRICETREE_MAX_FILE_BYTES."
                )
    frames = [pl.scan_parquet(part, glob=False) for part in parts]
    pl.concat(frames, how="vertical_relaxed").sink_parquet(target, row_group_size=BATCH_ROWS)
    for part in parts:
        part.unlink()


def _batches(url: sa.URL, query: str) -> Generator[RowBatch, None, None]:
    """At least one, which may have no rows. Only the driver that is needed is imported."""
    if is_sqlite(url):
        from pricetree_service.sql.sqlite_query import run_on_sqlite

        return run_on_sqlite(url, query)
    from pricetree_service.sql.postgres_query import run_on_postgres

    return run_on_postgres(url, query)


def _as_frame(batch: RowBatch) -> pl.DataFrame:
    columns = {}
    for place, name in enumerate(distinct_names(batch.names)):
        columns[name] = typed_column([row[place] for row in batch.rows])
    return pl.DataFrame(columns)
