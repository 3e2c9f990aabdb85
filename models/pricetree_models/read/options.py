"""What a user may say about how a file is read."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    decimal: str | None = None
    """The decimal mark, for columns that do not show it themselves."""
    columns: dict[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    max_file_bytes: int = 8 * 2**30
    max_download_seconds: float = 600
