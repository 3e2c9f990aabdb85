"""Rows that come from no file: standard input, a query's answer or a data frame."""

import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from pricetree_models.read.options import ReadOptions
from pricetree_models.scratch import scratch_folder


class Spool:
    """The reader makes several passes, so such rows are fetched once, into a private temporary file.

    That happens when they are first opened. The file is removed with this object, or as the program ends.
    """

    def __init__(self, name: str, write: Callable[[Path, ReadOptions], object], holds_requests: bool = False) -> None:
        """`write` puts the rows at the path, in any format that a file may have. Its folder is free for scratch."""
        self.name = name
        """For messages and the stored provenance."""
        self.holds_requests = holds_requests
        """Then they are read as requests are: they have no conventions to learn, and no rows of totals."""
        self._write = write
        self._path: Path | None = None

    def path(self, options: ReadOptions) -> Path:
        if self._path is None:
            stack = ExitStack()
            weakref.finalize(self, stack.close)
            path = stack.enter_context(scratch_folder()) / "rows"
            self._write(path, options)
            self._path = path
        return self._path
