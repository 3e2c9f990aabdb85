"""What a FILE argument stands for: a path, an http(s) URL, `-`, a prediction log, or a database's URL with a query."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pricetree_models.errors import BadOption, Option
from pricetree_service.prediction_log.folder import log_at

if TYPE_CHECKING:
    from pricetree_models.read.sources.locations import Location

STANDARD_INPUT = "-"
_DATABASE_URL = re.compile(r"\s*(sqlite|postgres|postgresql)(\+\w+)?://")


def locate(file: str, query: str | None, query_option: str = "query", model: str | None = None) -> "Location":
    """`model` is the name whose traffic a prediction log gives."""
    return locate_all([file], query, query_option, model)[0]


def locate_all(
    files: Sequence[str], query: str | None, query_option: str = "query", model: str | None = None
) -> "list[Location]":
    """Nothing is read yet. The query goes to each database among the files."""
    require_one_standard_input(files)
    if query is not None and not any(map(_DATABASE_URL.match, files)):
        raise BadOption(
            Option(query_option),
            " needs the URL of an SQLite or PostgreSQL database in place of the file, such as "
            "sqlite:///my.db or postgresql://user@host/database. From any other database, export the rows.",
        )
    return [_location(file, query, query_option, model) for file in files]


def require_one_standard_input(files: Sequence[str]) -> None:
    if files.count(STANDARD_INPUT) > 1:
        raise BadOption("- is given twice, but standard input can be read only once. Save one of the two as a file.")


def path_behind(file: str) -> Path:
    """The file on this machine that would be read, so that no output replaces it. It need not exist."""
    if file == STANDARD_INPUT:
        return Path("/dev/stdin")
    if _DATABASE_URL.match(file):
        from pricetree_service.registry.database_url import is_sqlite, parse_url

        url = parse_url(file, "The URL")
        file = str(url.database) if is_sqlite(url) else ""
    return Path(file).expanduser()


def _location(file: str, query: str | None, query_option: str, model: str | None) -> "Location":
    if file == STANDARD_INPUT:
        from pricetree_models.read.sources.local_file import piped

        if sys.stdin is None or sys.stdin.isatty():
            raise BadOption("- reads standard input, but nothing is piped in. Pipe a file in, or give its path.")
        return piped("stdin", sys.stdin.buffer)
    if _DATABASE_URL.match(file):
        if not query or not query.strip():
            raise BadOption(
                "A database needs a query for its rows, such as ", Option(query_option, "SELECT * FROM listings"), "."
            )
        from pricetree_service.sql import query_rows

        return query_rows(file, query)
    if log := log_at(file):
        from pricetree_service.prediction_log.reader import logged_listings

        return logged_listings(log, model)
    return file
