"""Takes gzip and zip off a file, and bounds the size of all that is written on the way."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.options import ReadOptions

# Real listings pack about tenfold, so a file that is past both of these is not listings.
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20

# The bytes that each kind of file starts with.
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"

_MAX_LAYERS = 3  # Browsers and mail programs zip a gzip file, and a server may gzip that again.
_TABLE_ENDINGS = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xls", ".gz")
_WORKBOOK_MEMBERS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"})  # xlsx, xlsb and ods.
_MAX_MEMBERS_LISTED = 8
_PIECE_BYTES = 2**20
# `zipfile` raises RuntimeError for a zip that has a password.
_UNPACKING_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError)


def unpack(path: Path, folder: Path, options: ReadOptions) -> Path:
    """The file itself if it is not packed, or else a new one in the folder."""
    try:
        for layer in range(_MAX_LAYERS):
            path = _unpack_once(path, folder / f"unpacked-{layer}", options)
    except _UNPACKING_ERRORS as error:
        raise BadFile(f"The file cannot be unpacked ({error}). Fetch or pack it again.") from error
    return path


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _unpack_once(path: Path, target: Path, options: ReadOptions) -> Path:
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
        return write_limited(read_pieces(unpacked), target, lambda: _unpacked_limit(packed.tell(), options))


def _unpack_zip(path: Path, target: Path, options: ReadOptions) -> Path:
    limit = _unpacked_limit(path.stat().st_size, options)
    with zipfile.ZipFile(path) as archive:
        declared_size = sum(member.file_size for member in archive.infolist())
        _check_size(declared_size, limit)
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):  # A workbook is a zip, and is read as it is.
            return path
        with archive.open(_only_table(archive.namelist())) as member:
            return write_limited(read_pieces(member), target, lambda: limit)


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


def read_pieces(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(file.read, _PIECE_BYTES), b"")


def write_limited(pieces: Iterable[bytes], target: Path, limit: Callable[[], int]) -> Path:
    """`limit` gives the most bytes that may have been written by now."""
    with target.open("wb") as file:
        for piece in pieces:
            file.write(piece)
            _check_size(file.tell(), limit())
    return target


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadFile(
            f"The file's unpacked size is over the limit of {limit:,} bytes ({MAX_RATIO} times its packed size, "
            "and at most PRICETREE_MAX_FILE_BYTES). If it is sound, unpack or split it first."
        )
