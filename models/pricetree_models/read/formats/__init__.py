"""CSV, Parquet, JSON Lines and workbooks, each as a header and rows of cells. A file's content says which it is."""

from functools import partial
from pathlib import Path

from pricetree_models.errors import BadFile
from pricetree_models.read.formats.delimited import open_delimited
from pricetree_models.read.formats.header import IsKnown
from pricetree_models.read.formats.json_lines import open_json_lines
from pricetree_models.read.formats.parquet import open_parquet
from pricetree_models.read.formats.raw_table import RawTable
from pricetree_models.read.formats.text_lines import read_lines
from pricetree_models.read.formats.workbook import open_workbook
from pricetree_models.read.sources import PARQUET_MAGIC, ZIP_MAGIC, starts_with


def open_table(path: Path, encoding: str, is_known: IsKnown) -> RawTable:
    if starts_with(path, PARQUET_MAGIC):
        return open_parquet(path)
    if starts_with(path, ZIP_MAGIC):  # Any other zip has been unpacked by now.
        return open_workbook(path, is_known)
    lines = partial(read_lines, path, encoding)
    first_line = next((line.strip() for line in lines() if line.strip()), None)
    if first_line is None:
        raise BadFile("The file is empty.")
    if first_line.startswith("{"):
        return open_json_lines(lines)
    if first_line == "[" or first_line.startswith("[{"):
        raise BadFile("The file is one JSON array. Write it as JSON Lines: one listing a line, no brackets.")
    return open_delimited(lines, is_known)
