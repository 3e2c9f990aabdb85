"""Rows that come from no file: standard input, a query's answer or a data frame."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

from pricetree_models.read.options import ReadOptions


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
            folder = tempfile.mkdtemp(prefix="pricetree-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            path = Path(folder, "rows")
            self._write(path, options)
            self._path = path
        return self._path
