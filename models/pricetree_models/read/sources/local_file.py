"""A location, to a local file that is unpacked and within the limits."""

import gzip
import logging
import re
import signal
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.sources.locations import Location, Spool, is_url, may_be_url
from pricetree_models.scratch import scratch_folder

# Real listings pack about tenfold, so a file that is past both of these is not listings.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20

# The bytes that each kind of file starts with.
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
PARQUET_MAGIC = b"PAR1"
XLS_MAGIC = b"\xd0\xcf\x11\xe0"

_MAX_LAYERS = 3  # Browsers and mail programs zip a gzip file, and a server may gzip that again.
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xls", ".gz")
_WORKBOOK_MEMBERS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"})  # xlsx, xlsb and ods.
_MAX_MEMBERS_LISTED = 8
_BLOCK_BYTES = 2**20
_STALL_SECONDS = 60  # A server that sends nothing for this long is not waited for.
_HTTP_LOGGERS = ("httpx", "httpcore.connection", "httpcore.http11", "httpcore.proxy")
_QUOTED = re.compile(r"'.*'")
# `zipfile` raises RuntimeError for a zip that has a password.
_UNPACKING_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError)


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
        path = Path(scratch, "download") if is_url(location) else Path(location).expanduser()
        try:
            if is_url(location):
                path = _download(location.strip(), path, options)
            elif not path.is_file():  # A pipe can be read only once.
                with path.open("rb") as pipe:
                    path = _copy(_blocks(pipe), Path(scratch, "piped"), lambda: options.max_file_bytes)
            for layer in range(_MAX_LAYERS):
                path = _unpack(path, Path(scratch, f"unpacked-{layer}"), options)
        except _UNPACKING_ERRORS as error:
            raise BadFile(f"The file cannot be unpacked ({error}). Fetch or pack it again.") from error
        except OSError as error:
            raise BadFile(f"{error.strerror}: {error.filename or path}") from error
        yield path


def piped(name: str, pipe: IO[bytes]) -> Spool:
    """A stream that is open already, such as standard input."""

    def write(target: Path, options: ReadOptions) -> None:
        if hasattr(signal, "siginterrupt"):  # Under Polars' handler, Ctrl-C would not end the wait for a silent pipe.
            signal.siginterrupt(signal.SIGINT, True)
        _copy(_blocks(pipe), target, lambda: options.max_file_bytes)

    return Spool(name, write)


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _download(url: str, target: Path, options: ReadOptions) -> Path:
    """httpx's errors quote parts of the URL and of a redirect's target, so they are neither repeated nor chained."""
    import httpx

    deadline = time.monotonic() + options.max_download_seconds

    def in_time(blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("too slow")
            yield block

    timeout = min(_STALL_SECONDS, options.max_download_seconds)
    try:
        with _unlogged_requests(), httpx.stream("GET", url, follow_redirects=True, timeout=timeout) as response:
            if not response.is_success:
                phrase = httpx.codes.get_reason_phrase(response.status_code)  # The server's own may quote the URL.
                raise BadFile(f"The server answered {response.status_code} {phrase}.")
            # httpx unpacks only a gzip file's first member, and misses a cut-off end. So `_unpack` does it.
            is_gzip = "gzip" in response.headers.get("Content-Encoding", "").lower()
            blocks = response.iter_raw() if is_gzip else response.iter_bytes()
            return _copy(in_time(blocks), target, lambda: options.max_file_bytes)
    except httpx.TimeoutException:
        raise BadFile(
            f"The download stalled or took over {options.max_download_seconds:g} seconds. "
            "Fetch the file first, or raise PRICETREE_MAX_DOWNLOAD_SECONDS."
        ) from None
    except httpx.NetworkError as error:
        reason = _QUOTED.sub("this host", str(error))  # The system's words. Those about a certificate quote the host.
        raise BadFile(f"The download failed: {reason}") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError, OverflowError):
        raise BadFile(
            "The URL, or one that it redirects to, is not a valid http(s) URL. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        ) from None
    except httpx.HTTPError as error:
        raise BadFile(f"The download failed ({type(error).__name__}). Try again, or fetch the file first.") from None


@contextmanager
def _unlogged_requests() -> Iterator[None]:
    """httpx logs each URL whole, in any program that has turned logging on."""

    def drop(_record: logging.LogRecord) -> bool:
        return False

    loggers = [logging.getLogger(name) for name in _HTTP_LOGGERS]
    for logger in loggers:
        logger.addFilter(drop)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(drop)


def _unpack(path: Path, target: Path, options: ReadOptions) -> Path:
    """Takes off one layer of packing, if there is one."""
    _check_size(path.stat().st_size, options.max_file_bytes)
    if starts_with(path, GZIP_MAGIC):
        return _unpack_gzip(path, target, options)
    if starts_with(path, ZIP_MAGIC):
        return _unpack_zip(path, target, options)
    return path


def _unpack_gzip(path: Path, target: Path, options: ReadOptions) -> Path:
    with path.open("rb") as packed, gzip.open(packed) as unpacked:
        # The limit follows the packed bytes that have been read so far, so that a bomb is refused early.
        return _copy(_blocks(unpacked), target, lambda: _unpacked_limit(packed.tell(), options))


def _unpack_zip(path: Path, target: Path, options: ReadOptions) -> Path:
    limit = _unpacked_limit(path.stat().st_size, options)
    with zipfile.ZipFile(path) as archive:
        declared_size = sum(member.file_size for member in archive.infolist())
        _check_size(declared_size, limit)
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):  # A workbook is a zip, and is read as it is.
            return path
        with archive.open(_only_table(archive.namelist())) as member:
            return _copy(_blocks(member), target, lambda: limit)


def _unpacked_limit(packed_bytes: int, options: ReadOptions) -> int:
    plausible = max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * packed_bytes)
    return min(plausible, options.max_file_bytes)


def _only_table(members: list[str]) -> str:
    files = [name for name in members if not name.endswith("/")]
    visible = [name for name in files if not PurePosixPath(name).name.startswith(".")]  # macOS adds hidden files.
    tables = [name for name in visible if name.lower().endswith(_TABLE_ENDINGS)] or visible
    if len(tables) != 1:
        names = listed(tables, _MAX_MEMBERS_LISTED)
        raise BadFile(f"The zip holds {len(tables)} tables ({names}). Unpack it and name the files.")
    return tables[0]


def _blocks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK_BYTES), b"")


def _copy(blocks: Iterable[bytes], target: Path, limit: Callable[[], int]) -> Path:
    """`limit` gives the most bytes that may have been written by now."""
    with target.open("wb") as file:
        for block in blocks:
            file.write(block)
            _check_size(file.tell(), limit())
    return target


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadFile(
            f"The file's unpacked size is over the limit of {limit:,} bytes ({MAX_RATIO} times its packed size, "
            "and at most PRICETREE_MAX_FILE_BYTES). If it is sound, unpack or split it first."
        )
