"""What every format is opened as."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_COLUMNS = 10_000  # Bounds the work on a file that is no table.

Row = Sequence[Any]
Rows = Callable[[], Iterator[Row]]


class BrokenRow(NamedTuple):
    """Stands in for a row that could not be split into cells."""

    reason: str


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    first_row: int
    """The number that a spreadsheet shows beside the first row under the header."""
    rows: Rows
    """Starts a pass over those rows. Cells are text, or typed where the format has types."""
    delimiter: str | None = None
    sparse: bool = False
    """Whether each row names its own fields."""
    rows_of: Callable[[Sequence[str]], Iterator[Row]] | None = None
    """Starts a pass over only these columns, where the format can leave the others unread."""
    notes: tuple[str, ...] = ()
    """What the user should know of how the file was understood."""
