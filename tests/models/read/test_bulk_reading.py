"""Reading and writing by column give what going cell by cell gives."""

import csv
import io
import math
from random import Random

import numpy as np
import polars as pl
import pytest

from pricetree_models.errors import BadFile
from pricetree_models.read.formats import delimited_bulks, parquet
from pricetree_models.read.formats.raw_table import Bulk
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.table_file import open_file
from pricetree_models.read.values.cells import CellParser
from pricetree_models.schema.columns import Coded, as_list
from pricetree_models.schema.listing import LISTING
from pricetree_models.tables.writer import TableWriter

HEADER = ["name", "beds", "city"]
CELLS = ["1", "2", "3.5", "", " x ", "Total", "é😀", '""', '"a,b"', ' "a;""b"""', '5" nail', '"a\r\nb\rc"', "y" * 90]
ODD_LINES = ["", " ", ",,", "name,beds,city", "1,2", "1,2,3,4", "1,2,3,", "Total,9,", ",,Sum", '"a\nb"', "\0,\0,\0"]
BAD_LINES = ['"a"b,1,2', '"never closed,1,2', '1,"2,3\n4,5",6', '"1\n2,3",4', "\udcff,1,2", "1,\udcc3,\udca9"]


def read_all(path, columns=HEADER, **options):
    """Each row's number, cells and fault, and the notes. Or else the error."""
    rows = []
    try:
        with open_file(str(path), ReadOptions(**options), HEADER.__contains__) as file:
            for block in file.blocks(columns):
                cells = zip(*map(as_list, block.columns.values()), strict=True)
                rows += [(block.numbers[place], row, block.broken.get(place)) for place, row in enumerate(cells)]
            return rows, file.totals_notes()
    except BadFile as error:
        return str(error)


def dirty_csv(random):
    cells = random.sample(CELLS, random.randint(1, len(CELLS)))
    lines = [",".join(random.choices(cells, k=3)) for _ in range(random.randint(0, 80))]
    for line in random.sample(ODD_LINES, random.choice([0, 1, 3])) + random.sample(BAD_LINES, random.choice([0, 0, 1])):
        lines.insert(random.randint(0, len(lines)), line)
    top = random.choice([[], [], ["My listings", ""]])
    header = random.choice(["name,beds,city", '"name","beds","city"', "name,beds,city,"])
    line_break = random.choice(["\n", "\r\n", "\r"])
    text = random.choice(["", "\ufeff"]) + line_break.join([*top, header, *lines]) + random.choice(["", line_break])
    return text.replace(",", random.choice(",;\t")).encode(errors="surrogateescape")


def test_a_csv_file_reads_the_same_in_bulk(tmp_path, monkeypatch):
    random = Random(0)
    path = tmp_path / "in.csv"
    for _ in range(300):
        path.write_bytes(dirty_csv(random))
        expected = read_all(path)
        with monkeypatch.context() as patch:
            patch.setattr(delimited_bulks, "WORTH_A_KERNEL_BYTES", 0)
            patch.setattr(delimited_bulks, "_PIECE_BYTES", random.choice([50, 300, 10_000]))
            assert read_all(path) == expected, path.read_bytes()


@pytest.mark.parametrize("bad_bytes", [b"\xff,1,2", b"1,\xc3,\xa9"])
def test_a_large_file_goes_in_bulk_and_a_late_fault_of_encoding_is_found(tmp_path, monkeypatch, bad_bytes):
    monkeypatch.setattr(delimited_bulks, "WORTH_A_KERNEL_BYTES", 0)
    path = tmp_path / "in.csv"
    path.write_bytes(b"name,beds,city\r\n" + '"a\r\n""é",2,x\r\n'.encode() * 5_000)
    with open_file(str(path), ReadOptions(), HEADER.__contains__) as file:
        [bulk] = file.table.parts()
    assert isinstance(bulk, Bulk)
    assert bulk.column(0).values == ['a\n"é']

    path.write_bytes(path.read_bytes() + bad_bytes)
    assert "not utf-8" in read_all(path, ["city"])


# A Thue-Morse word and its complement have the same polynomial hash.
COLLIDING = ["".join(letters[number.bit_count() % 2] for number in range(2048)) for letters in ("ab", "ba")]


@pytest.mark.parametrize(
    ("text", "encoding", "names"),
    [
        ('\ufeff"my\nnote",name,beds,city\nx,a,1,c\nx,b,2,c\n', "utf-8", ["a", "b"]),
        ("name,beds,city\nÃ©,1,c\n", "cp1252", ["Ã©"]),  # Its bytes are also UTF-8.
        ('"name","beds","city"\n' + '"a \\", b",1,"c"\n"a \\"b\\" c",2,"c"\n', "utf-8", ['a ", b', 'a "b" c']),
        ('"name","beds","city"\n"a",1,x\\"y\n', "utf-8", ["a"]),
        ("name,beds,city\n" + ",1,c\n".join([*COLLIDING, *"a" * 200, ""]), "utf-8", [*COLLIDING, *"a" * 200]),
    ],
    ids=["mark before a quote", "another encoding", "R's quotes", "R's quotes in a bare cell", "equal hashes"],
)
def test_rare_files_read_the_same_in_bulk(tmp_path, monkeypatch, text, encoding, names):
    path = tmp_path / "in.csv"
    path.write_text(text, encoding)
    expected = read_all(path, encoding=encoding)
    assert [cells[0] for _, cells, _ in expected[0]] == names
    monkeypatch.setattr(delimited_bulks, "WORTH_A_KERNEL_BYTES", 0)
    assert read_all(path, encoding=encoding) == expected


def test_parquet_keeps_its_values_and_loses_its_totals(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 30)
    rows = [(["loft", "flat", None][number % 3], 2**60 + number if number % 4 else None, 1.5) for number in range(40)]
    path = tmp_path / "in.parquet"
    with_totals = [*rows[:15], ("Total", None, None), *rows[15:], (None, None, 60.0)]
    pl.DataFrame(with_totals, HEADER, orient="row").write_parquet(path)
    found, notes = read_all(path)
    assert [cells for _, cells, _ in found] == rows
    assert [number for number, _, _ in found] == [*range(1, 16), *range(17, 42)]
    assert notes == ["Passed over as totals: row 16, 42."]


@pytest.mark.parametrize("name", ["review_scores_rating", "id", "name", "city", "instant_bookable", "amenities"])
def test_a_column_is_parsed_as_each_of_its_cells_is(name):
    random = Random(0)
    texts = ["", "0", "7", "95", "-3", "4.5", "1.250", "1,5", "٣", " 80 ", "-", "NaN", "t", "9" * 400, "#REF!"]
    numbers = [0.0, 7.0, 95.0, 4.5, math.nan, math.inf, 1e301]
    for _ in range(300):
        settings = (random.choice([None, ".", ","]), random.choice([5, 10, 100]), random.random() < 0.5)
        parser = CellParser(LISTING.by_name[name], *settings)
        some_texts = random.sample(texts, 2)
        columns = [
            some_texts * 2,
            Coded(np.array([1, -1, 0]), some_texts),
            np.array(random.sample(numbers, 2)),
            np.array(random.sample([0, 7, 95, 2**60], 2)),
            [1, 1.0, True, None, "1"],
        ]
        for cells in columns:
            assert repr(as_list(parser.parse(cells))) == repr(list(map(parser.parse_cell, as_list(cells))))


@pytest.mark.parametrize("numbers", [[0.0001, 80.0, -0.0, 0.1 + 0.2, 9e15, math.nan], [1e-5, 1.0], [1e16, math.inf]])
def test_numbers_are_written_as_python_writes_them(numbers):
    column = np.array(numbers)
    rendered = TableWriter({"a": float, "b": float}, "csv").render_columns({"a": column, "b": column})
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows([number, number] for number in as_list(column))
    assert rendered.decode() == expected.getvalue()
