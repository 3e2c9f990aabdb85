"""What a user may say about how a file is read."""

from dataclasses import dataclass, field
from typing import Literal

_GIB = 2**30


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    decimal: str | None = None
    """The decimal mark, for columns that do not show it themselves."""
    columns: dict[str, str] = field(default_factory=dict)
    """The file's own column names, and the fields that they stand for."""
    ignore: tuple[str, ...] = ()
    max_file_bytes: int = 8 * _GIB
    """Of the unpacked file."""
    max_download_seconds: float = 600
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """For a table's dates, where they do not show it themselves."""
    mixes_currencies: bool = False
    """For a file of several markets, whose rows are each held against their own."""
