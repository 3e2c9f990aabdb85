"""What a FILE argument is, and how much of it may be repeated.

Nearly any part of a URL can hold a secret, and in a malformed one no parser can say which. So nothing is taken out of
a URL to make it safe: only a plain file name is ever let through.
"""

import os
import re
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from enum import Enum, auto
from pathlib import Path
from urllib.parse import unquote

from pricetree_models.read.options import ReadOptions
from pricetree_models.scratch import scratch_folder

UNNAMED = "download"
"""Stands for a URL that does not end in a plain file name."""

_FILE_NAME = re.compile(r"(?P<stem>.{1,64}?)(\.(csv|tsv|txt|parquet|jsonl?|ndjson|xlsx?|ods|gz|zip))+", re.IGNORECASE)
_WORD_SEPARATORS = re.compile(r"[-_. ]+")
# A word with perhaps a year, or a date. A token is longer, or mixes its letters and digits.
_WORD = re.compile(r"[^\W\d]{1,16}\d{0,4}|\d{1,8}")
_URL_PUNCTUATION = re.compile(r"[:@?#;]")
_HOST_THEN_PATH = re.compile(r"\W*[\w-]+(\.[\w-]+)+(?=/)")


class Origin(Enum):
    """What wrote a table's rows, which decides how they are read."""

    FILE = auto()
    """Any program or person. Only such a table can have rows of totals."""
    FRAME = auto()
    QUERY = auto()
    """Its times are in the database's zone, which need not be the listings'."""
    REQUESTS = auto()
    """A prediction log. Its values are read as the server read them, with no conventions to learn."""
    HOMES = auto()
    """The homes of a calendar or of a table of stays. They have no prices of their own, and need no fields."""


class Spool:
    """Rows that come from no file: standard input, a query's answer, a data frame or a prediction log.

    The reader makes several passes, so they are written to a private temporary file when they are first opened.
    The file is removed with this object, or as the program ends.
    """

    def __init__(self, name: str, write: Callable[[Path, ReadOptions], object], origin: Origin = Origin.FILE) -> None:
        """`write` puts the rows at the path, in any format that a file may have. Its folder is free for scratch."""
        self.name = name
        """For messages and the stored provenance."""
        self.origin = origin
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


Location = str | Spool
"""Where a table comes from: a path, an http(s) URL, or rows that are in no file."""


def is_url(location: str) -> bool:
    """Whether it can be downloaded. A pasted URL may have spaces around it."""
    return location.strip().lower().startswith(("http://", "https://"))


def may_be_url(location: str) -> bool:
    """Also true of another scheme's URL and of a mistyped one, unless a file has that name."""
    if is_url(location):
        return True
    if location.startswith("~") or os.path.lexists(location):
        return False
    _, without_drive = os.path.splitdrive(location)
    if _URL_PUNCTUATION.search(without_drive):
        return True
    host = _HOST_THEN_PATH.match(location)
    return host is not None and not os.path.lexists(host.group())


def display_name(location: Location) -> str:
    """The bare file name: a URL's other parts and a path's folders are nobody else's business."""
    if isinstance(location, Spool):
        return location.name
    if not may_be_url(location):
        return Path(location).name
    _, _, after_scheme = location.strip().partition("://")
    authority, *_ = re.split(r"[/?#]", after_scheme)
    after_authority = after_scheme.removeprefix(authority)
    if "@" in after_authority:  # A password with a slash in it may reach this far.
        return UNNAMED
    path, *_ = re.split(r"[;?#]", after_authority)
    name = unquote(path.rpartition("/")[2])
    return name if _is_plain_file_name(name) else UNNAMED


def _is_plain_file_name(name: str) -> bool:
    match = _FILE_NAME.fullmatch(name)
    if match is None:
        return False
    words = _WORD_SEPARATORS.split(match["stem"])
    return all(_WORD.fullmatch(word) and _has_a_words_case(word) for word in words)


def _has_a_words_case(word: str) -> bool:
    after_initial = word[1:]
    return after_initial in (after_initial.lower(), after_initial.upper())
