"""A query's rows, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pricetree_models.errors import BadFile

BATCH_ROWS = 10_000  # Bounds the memory. Fewer would make too many parts of a calendar's millions of rows.
ONLY_READING = "The query must be one SELECT, and may change nothing."


class RowBatch(NamedTuple):
    names: list[str]
    rows: Sequence[Sequence[Any]]


def fetch_batches(description: Any, fetch: Callable[[int], Sequence[Sequence[Any]]]) -> Iterator[RowBatch]:
    """From a cursor's `description` and `fetchmany`. The last batch is short, and may be empty."""
    if not description:
        raise BadFile(f"It gives no columns. {ONLY_READING}")
    names = [column[0] for column in description]
    while True:
        rows = fetch(BATCH_ROWS)
        yield RowBatch(names, rows)
        if len(rows) < BATCH_ROWS:
            return
