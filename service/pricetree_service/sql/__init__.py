"""A user's own query as a FILE. It runs once and read-only, and the models get its rows as Parquet."""

from functools import partial
from pathlib import Path

import sqlalchemy as sa

from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Origin, Spool
from pricetree_service.registry.database_url import is_sqlite, parse_url
from pricetree_service.sql.parts import Parts

NAME = "query"
"""Stands for the rows in messages and the provenance. Both the URL and the SQL may hold a secret."""


def query_rows(url: str, query: str) -> Spool:
    return Spool(NAME, partial(_write_rows, parse_url(url, "The URL"), query), Origin.QUERY)


def _write_rows(url: sa.URL, query: str, target: Path, options: ReadOptions) -> None:
    """Only the driver that is needed is imported."""
    parts = Parts(target, options.max_file_bytes)
    if is_sqlite(url):
        from pricetree_service.sql.sqlite_query import run_on_sqlite

        run_on_sqlite(url, query, parts)
    else:
        from pricetree_service.sql.postgres_query import run_on_postgres

        run_on_postgres(url, query, parts)
    parts.join()
