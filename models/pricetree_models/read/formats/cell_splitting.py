"""Splits CSV into cells as Python's `csv` does, but makes a Python object only of each distinct one."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hash_table import EMPTY, KEY, VALUE, slot_for, table_size
from pricetree_models.kernels import inline, kernel
from pricetree_models.read.formats.raw_table import Row
from pricetree_models.schema.columns import Cells, Coded

_QUOTE = ord('"')
_SPACE = ord(" ")
_LINE_FEED = ord("\n")
_RETURN = ord("\r")
_LONGEST_LABEL_BYTES = 40  # On average. Longer cells are texts and lists, which do not repeat.
_HASH_FACTOR = 1_000_003
_HASH_BITS = 2**62 - 1  # Keeps a key positive.


@dataclass(frozen=True)
class SplitRows:
    text: bytes
    """The cells one after another, without their quotes."""
    cell_bounds: Array
    """(cells + 1,): where each begins in `text`."""
    row_bounds: Array
    """(rows + 1,): each one's first cell."""

    def __len__(self) -> int:
        return len(self.row_bounds) - 1

    def rows_at(self, places: Array) -> list[Row]:
        return [self._texts(np.arange(*self.row_bounds[place : place + 2])) for place in places.tolist()]

    def column(self, place: int) -> Cells:
        """Only where every row has this cell."""
        cells = self.row_bounds[:-1] + place
        starts = self.cell_bounds[cells]
        stops = self.cell_bounds[cells + 1]
        if (stops - starts).mean() > _LONGEST_LABEL_BYTES:
            return self._texts(cells)
        table = np.full((table_size(len(cells)), 2), EMPTY, np.int64)
        codes = np.empty(len(cells), np.int64)
        examples = np.empty(len(cells), np.int64)
        count = _code_cells(np.frombuffer(self.text, np.uint8), starts, stops, table, codes, examples)
        return Coded(codes, self._texts(cells[examples[:count]]))

    def _texts(self, cells: Array) -> list[str]:
        text = self.text
        bounds = zip(self.cell_bounds[cells].tolist(), self.cell_bounds[cells + 1].tolist(), strict=True)
        return [text[start:stop].decode() for start, stop in bounds]


def split_rows(lines: Array, delimiter: str, width: int) -> tuple[SplitRows, int]:
    """The whole rows at the start of `lines`, bytes that end in a line feed, and how many of those they took.

    It stops before a row that is cut off, and before one whose quotes may not pair up as they were meant to.
    `width` is the header's.
    """
    text = np.empty(len(lines), np.uint8)
    cell_bounds = np.empty(len(lines) + 1, np.int32)
    row_bounds = np.empty(len(lines) + 1, np.int32)
    rows, taken = _split(lines, ord(delimiter), width, text, cell_bounds, row_bounds)
    cells = row_bounds[rows]
    cell_texts = text[: cell_bounds[cells]].tobytes()
    return SplitRows(cell_texts, cell_bounds[: cells + 1].copy(), row_bounds[: rows + 1].copy()), taken


@kernel
def _split(
    data: Array, delimiter: int, width: int, text: Array, cell_bounds: Array, row_bounds: Array
) -> tuple[int, int]:
    """Fills the last three. Counts the rows, and the bytes of `data` that they took."""
    cell_bounds[0] = 0
    row_bounds[0] = 0
    cells = 0
    rows = 0
    taken = 0
    read = 0
    written = 0
    spans_lines = False
    while read < len(data):
        while data[read] == _SPACE:
            read += 1
        if data[read] == _QUOTE:
            read, written, line_ends, delimiters = _copy_quoted(data, read + 1, text, written, delimiter)
            if read == len(data) or not _ends_cell(data[read], delimiter):
                break
            if line_ends:
                spans_lines = True
                if delimiters == line_ends * (width - 1):  # It may hold whole rows.
                    break
        else:
            while not _ends_cell(data[read], delimiter):
                text[written] = data[read]
                written += 1
                read += 1
        cells += 1
        cell_bounds[cells] = written
        if data[read] != delimiter:
            if data[read] == _RETURN and data[read + 1] == _LINE_FEED:
                read += 1
            if spans_lines and cells - row_bounds[rows] != width:
                break
            spans_lines = False
            rows += 1
            row_bounds[rows] = cells
            taken = read + 1
        read += 1
    return rows, taken


@inline
def _ends_cell(byte: int, delimiter: int) -> bool:
    return byte in (delimiter, _LINE_FEED, _RETURN)


@inline
def _copy_quoted(data: Array, read: int, text: Array, written: int, delimiter: int) -> tuple[int, int, int, int]:
    """Gives the two places after the cell, and how many line breaks and delimiters it has."""
    line_ends = 0
    delimiters = 0
    while read < len(data):
        byte = data[np.uint64(read)]  # An unsigned index spares Numba the check for a negative one.
        read += 1
        if byte == _QUOTE:
            if data[read] != _QUOTE:
                break
            read += 1
        elif byte == _RETURN:  # As a file in text mode has it, each kind of line break becomes a line feed.
            if data[read] == _LINE_FEED:
                continue
            byte = _LINE_FEED
        line_ends += 1 if byte == _LINE_FEED else 0
        delimiters += 1 if byte == delimiter else 0
        text[np.uint64(written)] = byte
        written += 1
    return read, written, line_ends, delimiters


@kernel
def _code_cells(text: Array, starts: Array, stops: Array, table: Array, codes: Array, examples: Array) -> int:
    """Dictionary-encodes pieces of `text`, and counts the codes. `examples` gets a cell that has each."""
    count = 0
    for cell in range(len(starts)):
        key = 0
        for place in range(starts[cell], stops[cell]):
            key = (key * _HASH_FACTOR + text[np.uint64(place)] + 1) & _HASH_BITS
        slot = slot_for(table, key)
        code = table[slot, VALUE]
        if code == EMPTY or not _are_equal(text, starts, stops, cell, examples[code]):
            code = count
            count += 1
            examples[code] = cell
            table[slot, KEY] = key
            table[slot, VALUE] = code
        codes[cell] = code
    return count


@inline
def _are_equal(text: Array, starts: Array, stops: Array, cell: int, other: int) -> bool:
    length = stops[cell] - starts[cell]
    if length != stops[other] - starts[other]:
        return False
    differences = 0
    for place in range(length):
        differences |= text[np.uint64(starts[cell] + place)] ^ text[np.uint64(starts[other] + place)]
    return differences == 0
