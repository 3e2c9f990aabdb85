"""Polars splits a large CSV file into the same rows, with the same numbers and faults, as the `csv` module does."""

from random import Random

import pytest

from pricetree_models.errors import BadFile
from pricetree_models.read.formats import delimited, regular_csv
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.table_file import open_file
from pricetree_models.schema.columns import as_list

HEADER = ["name", "beds", "city"]
CELLS = [
    *["1", "2", "3.5", "", " ", " x ", "Total", "é😀", "y" * 90, "x^", "\ufeffz", "#", "a\\"],
    *['""', '"a,b"', '" a"', '"  "', '"a,"" b"', '""" "', '"a\r\nb"', '" \n"'],
]
IRREGULAR_CELLS = [' "a;""b"""', '5" nail', '"a\rb"']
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
    cells = random.sample(CELLS, random.randint(1, len(CELLS))) + random.sample(
        IRREGULAR_CELLS, random.choice([0, 0, 0, 1])
    )
    lines = [",".join(random.choices(cells, k=3)) for _ in range(random.randint(0, 80))]
    for line in random.sample(ODD_LINES, random.choice([0, 1, 3])) + random.sample(BAD_LINES, random.choice([0, 0, 1])):
        lines.insert(random.randint(0, len(lines)), line)
    top = random.choice([[], [], ["My listings", ""], ["My listings,,", ",,"]])
    header = random.choice(["name,beds,city", '"name","beds","city"', "name,beds,city,"])
    line_break = random.choice(["\n", "\n", "\r\n", "\r\n", "\r"])
    text = random.choice(["", "\ufeff"]) + line_break.join([*top, header, *lines]) + random.choice(["", line_break])
    return text.replace(",", random.choice(",;\t|")).encode(errors="surrogateescape")


def test_a_csv_file_reads_the_same_with_polars(tmp_path, monkeypatch):
    random = Random(0)
    path = tmp_path / "in.csv"
    for _ in range(200):
        path.write_bytes(dirty_csv(random))
        expected = read_all(path)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "MIN_POLARS_BYTES", 0)
            patch.setattr(regular_csv, "_READ_BYTES", random.choice([300, 1_000, 10_000]))
            assert read_all(path) == expected, path.read_bytes()


@pytest.mark.parametrize("bad_bytes", [b"\xff,1,2", b"1,\xc3,\xa9"])
def test_a_large_file_goes_to_polars_and_a_late_fault_of_encoding_is_found(tmp_path, monkeypatch, bad_bytes):
    monkeypatch.setattr(delimited, "MIN_POLARS_BYTES", 0)
    path = tmp_path / "in.csv"
    path.write_bytes(b"name,beds,city\r\n" + '"a\r\n""é",2,x\r\n'.encode() * 5_000)
    with open_file(str(path), ReadOptions(), HEADER.__contains__) as file:
        [block] = file.table.blocks()
    assert isinstance(block, regular_csv.CsvBlock)
    assert block.column("name").values == ['a\n"é']

    path.write_bytes(path.read_bytes() + bad_bytes)
    assert "not utf-8" in read_all(path, ["city"])


@pytest.mark.parametrize(
    ("text", "encoding", "names"),
    [
        ('\ufeff"my\nnote",name,beds,city\nx,a,1,c\nx,b,2,c\n', "utf-8", ["a", "b"]),
        ("name,beds,city\nÃ©,1,c\n", "cp1252", ["Ã©"]),  # Its bytes are also UTF-8.
        ('"name","beds","city"\n' + '"a \\", b",1,"c"\n"a \\"b\\" c",2,"c"\n', "utf-8", ['a ", b', 'a "b" c']),
        ('"name","beds","city"\n"a",1,x\\"y\n', "utf-8", ["a"]),
        ("name,beds,city" + "".join(f",c{n}" for n in range(9_000)) + "\na,1,c" + ",1" * 9_000 + "\n", "utf-8", ["a"]),
    ],
    ids=[
        "mark before a quote",
        "another encoding",
        "R's quotes",
        "R's quotes in a bare cell",
        "too wide for a pattern",
    ],
)
def test_rare_files_read_the_same_with_polars(tmp_path, monkeypatch, text, encoding, names):
    path = tmp_path / "in.csv"
    path.write_text(text, encoding)
    expected = read_all(path, encoding=encoding)
    assert [cells[0] for _, cells, _ in expected[0]] == names
    monkeypatch.setattr(delimited, "MIN_POLARS_BYTES", 0)
    assert read_all(path, encoding=encoding) == expected
