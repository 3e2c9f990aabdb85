"""Writing to the terminal. Results go to standard output, and messages to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMBER_OR_BLANK = re.compile(r"[-+]?[\d.,]+%?( \w+)?|")  # Such as 1,200, -3.5% or 80 EUR.


def without_control_characters(text: str) -> str:
    """A file's text must not move the cursor or retitle the window."""
    return _CONTROL_CHARACTER.sub("\ufffd", text)


def say(text: str) -> None:
    """A message beside the result."""
    print(without_control_characters(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    """The result."""
    print(without_control_characters(text), flush=True)


def show_result(value: Any, as_json: bool, text: str) -> None:
    """The result of a command that has `--json`."""
    if as_json:
        print(json.dumps(value, indent=2, default=lambda record: record.model_dump(mode="json")), flush=True)
    else:
        show(text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Never cut to the terminal's width, so that it can be piped. Empty columns are left out."""
    columns = []
    for title, *cells in zip(header, *rows, strict=True):
        texts = [_cell_text(cell) for cell in cells]
        if any(texts):
            columns.append(_aligned_column(str(title), texts))
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    return "\n".join(lines)


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, int):
        return f"{cell:,}"
    return str(cell)


def _aligned_column(title: str, texts: list[str]) -> list[str]:
    """Numbers to the right, and anything else to the left."""
    from rich.cells import cell_len  # The width on screen, which for East Asian characters is two.

    is_numeric = all(_NUMBER_OR_BLANK.fullmatch(text) for text in texts)
    cells = [title, *texts]
    width = max(cell_len(cell) for cell in cells)
    aligned = []
    for cell in cells:
        padding = " " * (width - cell_len(cell))
        aligned.append(padding + cell if is_numeric else cell + padding)
    return aligned
