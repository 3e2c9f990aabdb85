"""CSV, Parquet, JSON Lines and workbooks, each as a header and rows of cells."""

import codecs
import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from pricetree_models.errors import BadFile, BadOption, listed, shown
from pricetree_models.read.sources import magic

MAX_LINE = 4 * 2**20
MAX_COLUMNS = 10_000
HEADER_WITHIN = 50
_DELIMITERS = ",;\t|"

Row = Sequence[Any]
Rows = Callable[[], Iterator[Row]]


class BrokenRow(tuple[str]):
    """Stands in for a row that could not be split into cells, and holds the reason."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    first_row: int
    """The number that a spreadsheet shows beside the first row under the header."""
    rows: Rows
    """Starts a pass over those rows. Cells are text, or typed where the format has types."""
    delimiter: str | None = None
    sparse: bool = False
    """Whether each row names its own fields."""


def open_table(path: Path, encoding: str, is_known: Callable[[str], bool]) -> Table:
    """`is_known` says which names to expect, which tells the header from a title above it."""
    if magic(path) == b"PAR1":
        return _parquet(path)
    if magic(path) == b"PK\x03\x04":
        return _workbook(path, is_known)
    lines = partial(_lines, path, encoding)
    start = next((line.lstrip() for line in lines() if line.strip()), None)
    if start is None:
        raise BadFile("The file is empty.")
    if start.startswith("{"):
        return _json_lines(lines)
    if start.rstrip() == "[" or start.startswith("[{"):
        raise BadFile("The file is one JSON array. Write it as JSON Lines: one listing a line, no brackets.")
    return _delimited(lines, is_known)


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with path.open(encoding=codec) as file:
            for line in iter(partial(file.readline, MAX_LINE), ""):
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


def _find_header(top: Iterator[Row], is_known: Callable[[str], bool]) -> tuple[tuple[int, int], int, list[str]]:
    """The row that is most like a header: its score, its place and its names."""
    rows = [["" if cell is None else str(cell).strip() for cell in row] for row in islice(top, HEADER_WITHIN)]
    scores = [(sum(map(is_known, set(row[:MAX_COLUMNS]))), sum(map(bool, row))) for row in rows]
    if not scores:
        return (0, 0), 0, []
    place = scores.index(max(scores))
    return scores[place], place, rows[place]


def _under_header(rows: Rows, place: int, header: list[str], delimiter: str | None = None) -> Table:
    return Table(header, place + 2, lambda: islice(rows(), place + 1, None), delimiter)


def _delimited(lines: Callable[[], Iterator[str]], is_known: Callable[[str], bool]) -> Table:
    csv.field_size_limit(MAX_LINE)

    def rows(delimiter: str, strict: bool = True) -> Iterator[Row]:
        # Strict, because a quote that never closes would swallow the listings after it.
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            line = 0
            for row in reader:
                if strict and reader.line_num > line + 1 and _swallows_rows(row, delimiter):
                    raise csv.Error(f"a cell that starts in line {line + 1:,} holds whole rows")
                line = reader.line_num
                yield row
        except csv.Error as error:
            if strict:
                raise BadFile(
                    f"The quotes do not pair up by line {reader.line_num:,} ({error}). The file is cut off, or "
                    'a cell has a stray ": quote that cell whole, and double the quotes inside it.'
                ) from error

    found = {delimiter: _find_header(rows(delimiter, strict=False), is_known) for delimiter in _DELIMITERS}
    best = max(found, key=lambda delimiter: (found[delimiter][0][0], found[delimiter][0][1]))
    _, place, header = found[best]
    return _under_header(partial(rows, best), place, header, best)


def _swallows_rows(row: Row, delimiter: str) -> bool:
    """Two stray quotes in one column make a single cell of everything between them."""
    return len(row) > 1 and any(
        0 < cell.count(delimiter) == cell.count("\n") * (len(row) - 1)
        and any(part.isdigit() for part in cell.replace("\n", delimiter).split(delimiter))
        for cell in row
    )


def _workbook(path: Path, is_known: Callable[[str], bool]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise BadFile(f"The workbook cannot be read ({error}). Save it again as xlsx or CSV.") from error
    found = {name: _find_header(iter(rows), is_known) for name, rows in sheets.items()}
    best = max(found, key=lambda name: found[name][0])
    most_known = found[best][0][0]
    if len(alike := [name for name in found if 2 * found[name][0][0] > most_known]) > 1:
        raise BadFile(f"The sheets {listed(alike)} all look like the table. Save each as a file of its own.")
    return _under_header(partial(iter, sheets[best]), *found[best][1:])


def _parquet(path: Path) -> Table:
    import polars as pl

    frame = pl.scan_parquet(path, glob=False)

    def read(step: Callable[[], Any]) -> Any:
        try:
            return step()
        except pl.exceptions.PolarsError as error:
            raise BadFile(f"The Parquet file is damaged ({error}). Fetch or write it again.") from error

    def rows() -> Iterator[Row]:
        # A float32 goes through its shortest text, or 42.35 would become 42.349998.
        typed = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        batches = read(lambda: iter(typed.collect_batches(chunk_size=10_000)))
        while (batch := read(partial(next, batches, None))) is not None:
            yield from batch.iter_rows()

    return Table(read(frame.collect_schema).names(), 1, rows)


def _json_lines(lines: Callable[[], Iterator[str]]) -> Table:
    def records() -> Iterator[dict[str, Any] | BrokenRow]:
        for line in lines():
            try:
                record = from_json(line) if line.strip() else {}
            except ValueError as error:
                record = error
            if line.strip() and isinstance(record, dict) and all(value in (None, "") for value in record.values()):
                yield BrokenRow(["The line has no values."])
                continue
            yield (record if isinstance(record, dict) else BrokenRow([f"The line is no JSON object: {record}"[:200]]))

    keys: dict[str, Any] = {}
    for record in records():
        if isinstance(record, dict):
            keys.update(record)
        if len(keys) > MAX_COLUMNS:
            raise BadFile(f"The file has over the limit of {MAX_COLUMNS:,} different keys.")
    if not keys:
        raise BadFile("No line holds a whole JSON object. Write JSON Lines: one listing a line.")
    header = list(keys)
    return Table(
        header, 1, lambda: (list(map(r.get, header)) if isinstance(r, dict) else r for r in records()), sparse=True
    )
