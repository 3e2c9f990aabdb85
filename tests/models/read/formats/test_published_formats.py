"""Files as R, pandas, databases and spreadsheets write them give the rows of a clean file."""

import csv
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import xlsxwriter

from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import split_tags
from support import CASES, read

BASE = (CASES / "base.csv").read_text()
HEADER, *ROWS = csv.reader(BASE.splitlines())


def assert_same(dataset, reference="base.csv"):
    clean = read(CASES / reference)
    np.testing.assert_array_equal(dataset.batch.values, clean.batch.values)
    assert dataset.batch.tokens.tolist() == clean.batch.tokens.tolist()
    assert dataset.target.tolist() == clean.target.tolist()
    assert dataset.report.rows_read == clean.report.rows_read


def records(file):
    with open_reader(str(file), LISTING, ReadOptions(), with_target=False) as reader:
        return [record for parsed in reader.parsed_blocks() for record in parsed.records], reader.notes


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "listings").write_text(text)
        return tmp_path / "listings"

    return save


@pytest.mark.parametrize("name", ["old-excel.xls", "array.json", "r-rownames.tsv", "entire-home.csv"])
def test_another_programs_file_reads_like_the_clean_one(name):
    assert_same(read(CASES / name))


def test_a_json_array_may_be_indented_but_not_cut_off(saved):
    text = json.dumps(json.loads((CASES / "array.json").read_text()), indent=2)
    assert_same(read(saved(text)))
    with pytest.raises(BadFile, match="starts as a JSON array"):
        read(saved(text[:-30]))


def test_parquet_columns_that_are_not_used_are_not_read():
    assert_same(read(CASES / "odd-columns.parquet"))


@pytest.mark.parametrize(
    "text",
    [
        "['Pool' \"Chef's kitchen\"\n 'Wi\\xa0Fi']",
        "['Pool', \"Chef's kitchen\", 'Wi\\xa0Fi']",
        "[u'Pool', u'Chef\\'s kitchen', u'Wi\\u00a0Fi']",
        "('Pool', \"Chef's kitchen\", 'Wi\\xa0Fi')",
        "['Pool' None \"Chef's kitchen\" 'Wi\\xa0Fi' nan]",
        "array(['Pool', \"Chef's kitchen\", 'Wi\\xa0Fi'], dtype=object)",
        "[np.str_('Pool'), np.str_(\"Chef's kitchen\"), np.str_('Wi\\xa0Fi')]",
        'c("Pool", "Chef\'s kitchen", NA, \n"Wi\\u00a0Fi")',
        'list("Pool", "Chef\'s kitchen", "Wi\xa0Fi")',
        "Pool, Chef's kitchen, Wi\xa0Fi",
    ],
)
def test_a_list_is_read_however_it_was_printed(text):
    assert split_tags(text) == ["Pool", "Chef's kitchen", "Wi\xa0Fi"]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("character(0)", []),
        ('c("Pool", "Wi', None),
        ("['Pool' 'Gym' ... 'TV']", None),
        ('{TV,"55\\" TV"}', ["TV", '55" TV']),
        ("nanny, NAS", ["nanny", "NAS"]),
        ("[NA, EU]", ["NA", "EU"]),
    ],
)
def test_the_edges_of_lists(text, tags):
    assert split_tags(text) == tags


def test_printed_lists_train_and_price_as_json_does():
    assert_same(read(CASES / "amenities-numpy.csv"), "amenities.csv")
    listings, _ = records(CASES / "amenities-new.csv")
    assert [listing["amenities"] for listing in listings] == [["Pool", "Wifi", "Kitchen"]] * 4


def test_a_table_that_r_parted_by_spaces(saved):
    dataset = read(CASES / "space-separated.txt", target="rent")
    assert (dataset.target[0], dataset.values("guests")[0], dataset.values("distance")[0]) == (198.5, 5, 2.37)
    listings, _ = records(saved('"name" "beds"\n"7" "A 55\\" TV, and more" 2\n"3" "Loft" NA\n'))
    assert listings == [{"name": 'A 55" TV, and more', "beds": 2}, {"name": "Loft"}]


def test_a_backslash_escapes_a_quote_only_in_rs_tables(saved):
    rows = "".join(f'"{number}" "Loft" 1\n' for number in range(60))
    listings, _ = records(saved(f'"name" "beds"\n{rows}"60" "55\\" TV" 2\n'))
    assert listings[-1] == {"name": '55" TV', "beds": 2}
    listings, _ = records(saved('"name","beds"\n"Loft \\","2"\n'))
    assert listings == [{"name": "Loft \\", "beds": 2}]


def test_spaces_in_a_single_column_part_nothing(saved):
    listings, _ = records(saved("room type\nPrivate room\nShared room\n"))
    assert listings == [{"room_type": "Private room"}, {"room_type": "Shared room"}]


def test_a_stray_comma_in_every_row_is_no_row_name(saved):
    with pytest.raises(BadFile, match="rows are broken"):
        read(saved("id,beds,price\n1,2,1,250\n2,1,1,100\n3,1,2,000\n"))


def test_short_rows_are_counted_alike_with_and_without_an_index_column(saved):
    rows = "".join(f"{number},90,2,30\n{number},90,2\n" for number in range(5))
    assert len(read(saved(",price,bedrooms,minimum_nights\n" + rows))) == 10


def test_a_hidden_sheet_is_no_rival():
    listings, notes = records(CASES / "hidden-sheet.xlsx")
    assert listings
    assert notes == ["Read the sheet listings, and not last year (hidden)."]


def test_a_spreadsheets_errors_are_reported(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["price", "beds", "city"], *[[90, 2, "Porto"]] * 9]):
            sheet.write_row(number, 0, row)
        sheet.write_formula(1, 1, "=1/0", value="#DIV/0!")
        sheet.write_formula(2, 2, "=#REF!", value="#REF!")
    beds, city = read(tmp_path / "book.xlsx").report.values_left_out
    assert beds.examples == ["book.xlsx row 2: '#DIV/0!'"]
    assert city.examples == ["book.xlsx row 3: '#REF!', which is a spreadsheet's error"]


def test_every_member_of_a_gzip_encoded_download_is_read():
    half = len(BASE) // 2
    packed = gzip.compress(BASE[:half].encode()) + gzip.compress(BASE[half:].encode())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(packed[:-100] if "cut" in self.path else packed)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert_same(read(f"http://127.0.0.1:{server.server_port}/whole.csv"))
        with pytest.raises(BadFile, match="cannot be unpacked"):
            read(f"http://127.0.0.1:{server.server_port}/cut.csv")
        server.shutdown()
