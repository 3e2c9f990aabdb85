"""Workbooks: xlsx, xls, xlsb and ods."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.formats.raw_table import (
    Header,
    IsKnown,
    RawBlock,
    RawTable,
    Row,
    find_header,
    list_blocks,
    without_layout_rows,
)

# A sheet with more than this share of the best sheet's known names could be the table too.
_RIVAL_SHARE = 0.5


class WorkbookTable(RawTable):
    def __init__(self, path: Path, is_known: IsKnown) -> None:
        sheets, hidden = _read_sheets(path)
        headers = {name: find_header(rows, is_known) for name, rows in sheets.items()}
        best = _choose_sheet(headers, hidden)
        self._rows = sheets[best]
        self._header_number = headers[best].row_number
        self.header = headers[best].names
        if others := [f"{name} (hidden)" if name in hidden else name for name in sheets if name != best]:
            self.notes = (f"Read the sheet {best}, and not {listed(others)}.",)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[RawBlock]:
        rows = islice(self._rows, self._header_number, None)
        return map(without_layout_rows, list_blocks(self.header, rows, self._header_number + 1))


def _choose_sheet(headers: dict[str, Header], hidden: set[str]) -> str:
    """The one with the best header. A hidden one counts only if no other has a known column."""
    visible = {name: header for name, header in headers.items() if name not in hidden}
    if any(header.score.known_names for header in visible.values()):
        headers = visible
    best = max(headers, key=lambda name: headers[name].score)
    most_known = headers[best].score.known_names
    rivals = [name for name, header in headers.items() if header.score.known_names > _RIVAL_SHARE * most_known]
    if len(rivals) > 1:
        raise BadFile(f"The sheets {listed(rivals)} all look like the table. Save each as a file of its own.")
    return best


def _read_sheets(path: Path) -> tuple[dict[str, list[Row]], set[str]]:
    """Each sheet's rows by its name, and the names of the hidden ones."""
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    sheets: dict[str, list[Row]] = {}
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                # Empty rows at the top stay, so that row numbers are those that Excel shows.
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                # An error such as #DIV/0! becomes its text, as in a CSV file.
                sheets[name] = [[cell.value if isinstance(cell, CellError) else cell for cell in row] for row in rows]
            hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    except CalamineError as error:
        raise BadFile(f"The workbook cannot be read ({error}). Save it again as xlsx or CSV.") from error
    return sheets, hidden
