"""A location, to a local file that is unpacked and within the limits."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.download import download
from pricetree_models.read.sources.locations import Location, Spool, is_url, may_be_url
from pricetree_models.read.sources.unpack import read_pieces, unpack, write_limited
from pricetree_models.scratch import scratch_folder


@contextmanager
def local_file(location: Location, options: ReadOptions) -> Iterator[Path]:
    """A plain file that can be read several times. Any copy that this takes is gone afterwards."""
    if isinstance(location, Spool):
        location = str(location.path(options))
    if may_be_url(location) and not is_url(location):
        raise BadFile(
            "There is no such file, and only a URL that starts with http:// or https:// can be downloaded. "
            "It is not repeated here, as it may hold a secret."
        )
    with scratch_folder() as scratch:
        try:
            path = _fetch(location, scratch / "fetched", options)
            path = unpack(path, scratch, options)
        except OSError as error:
            raise BadFile(f"{error.strerror}: {error.filename or scratch}") from error
        yield path


def piped(name: str, pipe: IO[bytes]) -> Spool:
    """A stream that is open already, such as standard input."""

    def write(target: Path, options: ReadOptions) -> None:
        if hasattr(signal, "siginterrupt"):  # Under Polars' handler, Ctrl-C would not end the wait for a silent pipe.
            signal.siginterrupt(signal.SIGINT, True)
        _save_pipe(pipe, target, options)

    return Spool(name, write)


def _fetch(location: str, target: Path, options: ReadOptions) -> Path:
    """An ordinary file stays where it is."""
    if is_url(location):
        return download(location.strip(), target, options)
    path = Path(location).expanduser()
    if path.is_file():
        return path
    with path.open("rb") as pipe:  # A named pipe can be read only once.
        return _save_pipe(pipe, target, options)


def _save_pipe(pipe: IO[bytes], target: Path, options: ReadOptions) -> Path:
    return write_limited(read_pieces(pipe), target, lambda: options.max_file_bytes)
