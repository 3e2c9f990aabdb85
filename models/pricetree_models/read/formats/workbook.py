"""Excel workbooks."""

from functools import partial
from pathlib import Path

from pricetree_models.errors import BadFile, listed
from pricetree_models.read.formats.header import IsKnown, find_header
from pricetree_models.read.formats.raw_table import RawTable, Row

# A sheet with more than this share of the best sheet's known names could be the table too.
_RIVAL_SHARE = 0.5


def open_workbook(path: Path, is_known: IsKnown) -> RawTable:
    """The table is the sheet with the best header."""
    sheets = _read_sheets(path)
    headers = {name: find_header(rows, is_known) for name, rows in sheets.items()}
    best = max(headers, key=lambda name: headers[name].score)
    most_known = headers[best].score.known_names
    rivals = [name for name, header in headers.items() if header.score.known_names > _RIVAL_SHARE * most_known]
    if len(rivals) > 1:
        raise BadFile(f"The sheets {listed(rivals)} all look like the table. Save each as a file of its own.")
    return headers[best].table(partial(iter, sheets[best]))


def _read_sheets(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets: dict[str, list[Row]] = {}
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                # Empty rows at the top stay, so that row numbers are those that Excel shows.
                sheets[name] = list(sheet.to_python(skip_empty_area=False))
    except CalamineError as error:
        raise BadFile(f"The workbook cannot be read ({error}). Save it again as xlsx or CSV.") from error
    return sheets
