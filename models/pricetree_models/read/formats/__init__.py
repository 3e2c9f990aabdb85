"""CSV, Parquet, JSON and workbooks, each opened as a `RawTable`. A file's content says which it is."""

import re
from pathlib import Path

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.delimited import DelimitedTable
from pricetree_models.read.formats.json_records import open_json_array, open_json_objects
from pricetree_models.read.formats.raw_table import IsKnown, RawTable
from pricetree_models.read.formats.text import open_text, read_lines
from pricetree_models.read.formats.workbook import WorkbookTable
from pricetree_models.read.sources.unpack import ZIP_MAGIC, starts_with

# The bytes that these kinds of file start with.
_PARQUET_MAGIC = b"PAR1"
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"

_OPENING_CHARACTERS = 1_000  # Enough to get past any blank lines to a JSON array's first object.
_JSON_ARRAY = re.compile(r"\s*\[\s*[{\]]")  # A CSV header may start with a bracket too, as in [id],[price].


def open_table(path: Path, encoding: str, is_known: IsKnown) -> RawTable:
    if starts_with(path, _PARQUET_MAGIC):
        from pricetree_models.read.formats.parquet import ParquetTable  # Polars is slow to import.

        return ParquetTable(path)
    if starts_with(path, ZIP_MAGIC) or starts_with(path, _XLS_MAGIC):  # Any other zip has been unpacked by now.
        return WorkbookTable(path, is_known)
    with open_text(path, encoding) as file:
        opening = file.read(_OPENING_CHARACTERS)
        if _JSON_ARRAY.match(opening):
            return open_json_array(opening + file.read())
    if opening.lstrip().startswith("{"):
        return open_json_objects(path, encoding, is_known)
    if not any(map(str.strip, read_lines(path, encoding))):
        raise BadFile("The file is empty.")
    return DelimitedTable(path, encoding, is_known)
