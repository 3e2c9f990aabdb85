"""The regular rows at the start of a CSV file in UTF-8, split by Polars as the `csv` module would split them.

A row is regular if it has a cell for each column, and its quotes enclose whole cells. Polars would pad a short row and
guess at a stray quote, so it gets only text that a regular expression has shown to be such rows.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl

from pricetree_models.arrays import count_true
from pricetree_models.read.formats.frame_block import FrameBlock
from pricetree_models.read.formats.text import MAX_LINE

_READ_BYTES = MAX_LINE // 2  # A line that is over the limit must never fit. More is little faster, and costs memory.
_KEPT_SPACE = "\0"  # Stands in for a space that must not be stripped. No regular row holds this character.


@dataclass(frozen=True)
class CsvBlock(FrameBlock):
    line_count: int
    """More than the rows, where cells have line breaks."""
    end: int
    """The byte of the file at which the next row starts."""

    def cells_with_line_breaks(self) -> list[str]:
        if self.line_count == len(self):
            return []
        cells = pl.concat(self.frame.get_columns())
        return cells.filter(cells.str.contains("\n", literal=True)).to_list()


def regular_blocks(path: Path, delimiter: str, header: list[str], named_width: int) -> Iterator[CsvBlock]:
    """From the top of the file up to the first row that is not regular. Cells beyond `named_width` must be empty."""
    pattern = _regular_rows_pattern(delimiter, len(header), named_width)
    first_number = 1
    with path.open("rb") as file:
        start = len(codecs.BOM_UTF8) if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else 0
        while True:
            file.seek(start)
            text = _matching_start(file.read(_READ_BYTES), pattern)
            if not text:
                return
            start += len(text)
            frame = _split(text, delimiter, len(header))
            line_count = count_true(np.frombuffer(text, np.uint8) == ord("\n"))
            if line_count > frame.height:  # As in a file in text mode, a cell's line breaks are line feeds.
                frame = _replace_in_cells(frame, "\r\n", "\n")
            yield CsvBlock(header, first_number + np.arange(frame.height), frame, line_count, start)
            first_number += frame.height


def _regular_rows_pattern(delimiter: str, width: int, named_width: int) -> str:
    bare_cell = rf'[^"{delimiter}\r\n\x00]*'
    quoted_cell = r'(?:"(?:[^"\r\x00]|\r\n)*")+'  # A doubled quote inside it looks like an end and a new start.
    cell = f"(?:{quoted_cell}|{bare_cell})"
    row = rf"{cell}(?:[{delimiter}]{cell}){{{named_width - 1}}}[{delimiter}]{{{width - named_width}}}\r?\n"
    return f"^(?:{row})*"


def _matching_start(data: bytes, pattern: str) -> bytes:
    whole_lines = data[: data.rfind(b"\n") + 1]
    try:
        rest = pl.Series([whole_lines]).cast(pl.String).str.replace(pattern, "")
    except pl.exceptions.PolarsError:  # It is not UTF-8, or has too many columns for a pattern.
        return b""
    return whole_lines[: len(whole_lines) - rest.str.len_bytes().item()]


def _split(text: bytes, delimiter: str, width: int) -> pl.DataFrame:
    """The `csv` module strips the spaces that a cell starts with, unless they are within its quotes. So does this."""
    # With a header of our own, Polars cannot take the first cell for a byte-order mark or for compressed data.
    names = [f"column{place}" for place in range(width)]
    text = f"{delimiter.join(names)}\n".encode() + text
    opening_quote_and_space = f'" (?<=[{delimiter}\n]" )'  # In this order, the search is for a literal, and quick.
    text = re.sub(opening_quote_and_space.encode(), f'" {_KEPT_SPACE}'.encode(), text)
    frame = pl.read_csv(text, separator=delimiter, schema=dict.fromkeys(names, pl.String))
    frame = frame.rechunk().fill_null("")
    padded = _columns_where(frame, pl.all().str.starts_with(" "))
    return frame.with_columns(padded.str.strip_chars_start(" ").str.replace(_KEPT_SPACE, " ", literal=True))


def _replace_in_cells(frame: pl.DataFrame, old: str, new: str) -> pl.DataFrame:
    columns = _columns_where(frame, pl.all().str.contains(old, literal=True))
    return frame.with_columns(columns.str.replace_all(old, new, literal=True))


def _columns_where(frame: pl.DataFrame, test: pl.Expr) -> pl.Expr:
    """Those in which any cell passes the test. Leaving the others alone saves copying them."""
    return pl.col(list(compress(frame.columns, frame.select(test.any()).row(0))))
