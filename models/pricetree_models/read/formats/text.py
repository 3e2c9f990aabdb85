"""A text file's lines, for the formats that are text."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pricetree_models.errors import BadFile, BadOption, Message, Option

_USUAL_ENCODINGS = ("cp1252", "utf-16")
MAX_LINE = 4 * 2**20  # Characters. A file without line breaks must not fill the memory.


def read_lines(path: Path, encoding: str, start: int = 0) -> Iterator[str]:
    """`start` is the byte at which to begin."""
    with open_text(path, encoding) as file:
        if start:
            file.seek(start)
        while line := file.readline(MAX_LINE):
            if len(line) == MAX_LINE:
                raise BadFile(f"A line is over the limit of {MAX_LINE:,} characters, so this is no table.")
            yield line


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name == "utf-8"


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    try:
        codec = "utf-8-sig" if is_utf8(encoding) else encoding  # Skips the byte-order mark that Excel writes.
        file = path.open(encoding=codec)
    except LookupError as error:
        raise BadOption(
            Option("encoding", encoding, quoted=True), " is unknown. Try cp1252, latin-1 or utf-16."
        ) from error
    try:
        with file:
            yield file
    except UnicodeError as error:
        others = [Option("encoding", name) for name in _USUAL_ENCODINGS if name != encoding]
        raise BadFile(
            f"The file is not {encoding} text, nor Parquet or a workbook. Name its encoding, such as ",
            Message.joining(" or ", others),
            ", or save it as UTF-8.",
        ) from error
