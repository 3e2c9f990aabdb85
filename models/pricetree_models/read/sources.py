"""A path or URL, to a local file that is unpacked and within the limits."""

import gzip
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import urlsplit

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.options import ReadOptions

# Real listings pack about tenfold, so a file that is past both of these is not listings.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20
_TABLES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".gz")
_BLOCK = 2**20


def is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def display_name(location: str) -> str:
    """The bare file name: a URL's credentials and a path's folders are nobody else's business."""
    return PurePosixPath(urlsplit(location).path).name or "download" if is_url(location) else Path(location).name


@contextmanager
def local_file(location: str, options: ReadOptions) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pricetree-") as scratch:
        path = Path(location).expanduser()
        try:
            if is_url(location):
                path = _download(location, Path(scratch, "download"), options)
            elif not path.is_file():  # A pipe can be read only once.
                with path.open("rb") as pipe:
                    path = _copy(_blocks(pipe), Path(scratch, "piped"), lambda: options.max_file_bytes)
            for layer in range(2):  # Browsers and mail programs zip a gzip file.
                path = _unpack(path, Path(scratch, f"unpacked-{layer}"), options)
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError) as error:
            raise BadFile(f"The file cannot be unpacked ({error}). Fetch or pack it again.") from error
        except OSError as error:
            raise BadFile(f"{error.strerror}: {error.filename or path}") from error
        yield path


def magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _download(url: str, target: Path, options: ReadOptions) -> Path:
    import httpx

    deadline = time.monotonic() + options.max_download_seconds

    def in_time(blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("too slow")
            yield block

    timeout = min(60, options.max_download_seconds)
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=timeout) as response:
            if response.is_error:
                raise BadFile(f"The server answered {response.status_code} {response.reason_phrase}.")
            return _copy(in_time(response.iter_bytes()), target, lambda: options.max_file_bytes)
    except httpx.TimeoutException as error:
        raise BadFile(
            f"The download stalled or took over {options.max_download_seconds:g} seconds. "
            "Fetch the file first, or raise PRICETREE_MAX_DOWNLOAD_SECONDS."
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise BadFile(f"The download failed: {error}") from error


def _unpack(path: Path, target: Path, options: ReadOptions) -> Path:
    size = path.stat().st_size
    _check_size(size, options.max_file_bytes)

    def limit(packed_bytes: int) -> int:
        return min(options.max_file_bytes, max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * packed_bytes))

    if magic(path).startswith(b"\x1f\x8b"):
        with path.open("rb") as file, gzip.open(file) as packed:
            return _copy(
                _blocks(packed), target, lambda: limit(file.tell())
            )  # Of what is read so far, to refuse early.
    if magic(path) != b"PK\x03\x04":
        return path
    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), limit(size))
        if "xl/workbook.xml" in archive.namelist():
            return path
        with archive.open(_only_table(archive.namelist())) as member:
            return _copy(_blocks(member), target, lambda: limit(size))


def _only_table(names: list[str]) -> str:
    names = [name for name in names if not (name.endswith("/") or PurePosixPath(name).name.startswith("."))]
    tables = [name for name in names if name.lower().endswith(_TABLES)] or names
    if len(tables) != 1:
        raise BadFile(f"The zip holds {len(tables)} tables ({listed(tables, 8)}). Unpack it and name the files.")
    return tables[0]


def _blocks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK), b"")


def _copy(blocks: Iterable[bytes], target: Path, limit: Callable[[], int]) -> Path:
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
