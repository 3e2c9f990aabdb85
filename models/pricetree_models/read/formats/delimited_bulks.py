"""A large CSV file in UTF-8, read in bulk. Whatever is in doubt is left to the `csv` module, which words the errors."""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.formats.cell_splitting import SplitRows, split_rows
from pricetree_models.read.formats.raw_table import Bulk, RawTable, Row
from pricetree_models.read.formats.text_lines import MAX_LINE

WORTH_A_KERNEL_BYTES = 2**23  # A smaller file is split before the kernels would have been compiled.
_PIECE_BYTES = MAX_LINE - 1  # So a line that is over the limit is never in a piece.
_LAST_ASCII = 0x7F


def with_bulks(table: RawTable, path: Path, encoding: str) -> RawTable:
    """The table of this file, with the quicker pass if that is worth it."""
    if codecs.lookup(encoding).name != "utf-8" or path.stat().st_size < WORTH_A_KERNEL_BYTES:
        return table
    return replace(table, parts=partial(_parts, table, path))


def _parts(table: RawTable, path: Path) -> Iterator[Row | Bulk]:
    assert table.delimiter is not None
    width = len(table.header)
    rows_above = table.first_row - 1  # The header among them.
    rows_done = 0
    for split in _split_pieces(path, table.delimiter, width):
        if split is None:
            yield from islice(table.rows(), rows_done, None)
            return
        skipped = min(rows_above, len(split))
        rows_above -= skipped
        rows = replace(split, row_bounds=split.row_bounds[skipped:])
        rows_done += len(rows)
        bulk = Bulk(len(rows), rows.column, rows.rows_at)
        if len(rows) and (np.diff(rows.row_bounds) == width).all():
            yield bulk
        else:
            yield from bulk.rows()


def _split_pieces(path: Path, delimiter: str, width: int) -> Iterator[SplitRows | None]:
    """Ends with None where the rest of the file cannot be split here."""
    with path.open("rb") as file:
        rest = file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while piece := rest + file.read(_PIECE_BYTES - len(rest)):
            is_last = not file.peek(1)
            if is_last and not piece.endswith(b"\n"):
                piece += b"\n"
            end = piece.rfind(b"\n") + 1
            lines = np.frombuffer(piece, np.uint8, end)
            rows, taken = split_rows(lines, delimiter, width)
            if not taken or not _is_utf8(lines):
                yield None
                return
            yield rows
            rest = piece[taken:]


def _is_utf8(data: Array) -> bool:
    """Only the bytes beyond ASCII are decoded, each run of them with the byte after it."""
    is_kept = data > _LAST_ASCII
    is_kept[1:] |= is_kept[:-1]
    try:
        data[is_kept].tobytes().decode()
    except UnicodeError:
        return False
    return True
