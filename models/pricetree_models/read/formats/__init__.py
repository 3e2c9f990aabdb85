"""CSV, Parquet, JSON and workbooks, each as a header and rows of cells. A file's content says which it is."""

import re
from functools import partial
from pathlib import Path

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.delimited import open_delimited
from pricetree_models.read.formats.header import IsKnown
from pricetree_models.read.formats.json_records import open_json_array, open_json_lines
from pricetree_models.read.formats.parquet import open_parquet
from pricetree_models.read.formats.raw_table import RawTable
from pricetree_models.read.formats.text_lines import open_text, read_lines
from pricetree_models.read.formats.workbook import open_workbook
from pricetree_models.read.sources.local_file import PARQUET_MAGIC, XLS_MAGIC, ZIP_MAGIC, starts_with

_OPENING_CHARACTERS = 1_000  # Enough to get past any blank lines to a JSON array's first object.
_JSON_ARRAY = re.compile(r"\s*\[\s*[{\]]")  # A CSV header may start with a bracket too, as in [id],[price].


def open_table(path: Path, encoding: str, is_known: IsKnown) -> RawTable:
    if starts_with(path, PARQUET_MAGIC):
        return open_parquet(path)
    if starts_with(path, ZIP_MAGIC) or starts_with(path, XLS_MAGIC):  # Any other zip has been unpacked by now.
        return open_workbook(path, is_known)
    with open_text(path, encoding) as file:
        opening = file.read(_OPENING_CHARACTERS)
        if _JSON_ARRAY.match(opening):
            return open_json_array(opening + file.read())
    lines = partial(read_lines, path, encoding)
    first_line = next((line.strip() for line in lines() if line.strip()), None)
    if first_line is None:
        raise BadFile("The file is empty.")
    if first_line.startswith("{"):
        return open_json_lines(lines)
    return open_delimited(path, encoding, is_known)
