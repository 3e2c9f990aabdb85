"""A text file's lines, for the formats that are text."""

import codecs
from collections.abc import Callable, Iterator
from pathlib import Path

from pricetree_models.errors import BadFile, BadOption, shown

MAX_LINE = 4 * 2**20  # Characters. A file without line breaks must not fill the memory.

Lines = Callable[[], Iterator[str]]
"""Starts a pass over a file's lines."""


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        codec = "utf-8-sig" if is_utf8 else encoding  # Skips the byte-order mark that Excel writes.
        with path.open(encoding=codec) as file:
            while line := file.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise BadFile(f"A line is over the limit of {MAX_LINE:,} characters, so this is no table.")
                yield line
    except LookupError as error:
        raise BadOption(f"--encoding {shown(encoding)} is unknown. Try cp1252, latin-1 or utf-16.") from error
    except UnicodeError as error:
        raise BadFile(
            f"The file is not {encoding} text. Name its encoding, such as --encoding cp1252 or "
            "--encoding utf-16, or save it as UTF-8."
        ) from error
