"""A spreadsheet's rows of totals are passed over and named, and no listing is taken for one."""

import csv

import polars as pl
import pytest

from pricetree_models.read.formats import parquet
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.schema.listing import LISTING
from support import CASES, read

BASE = (CASES / "base.csv").read_text()
_, *ROWS = csv.reader(BASE.splitlines())
GUESTS = sum(int(row[5]) for row in ROWS)
PRICES = sum(int(row[7]) for row in ROWS)


@pytest.fixture
def saved(tmp_path):
    def save(text, as_parquet=False):
        path = tmp_path / "listings"
        path.write_text(text)
        if as_parquet:
            pl.read_csv(text.encode()).write_parquet(path)
        return path

    return save


def rows_and_notes(file):
    """The numbers of the rows that `predict` would price."""
    with open_reader(str(file), LISTING, ReadOptions(), with_target=False) as reader:
        return [number for block in reader.blocks() for number in block.numbers], reader.file.totals_notes()


@pytest.mark.parametrize(
    "last",
    [
        f"Total,,,,,{GUESTS},,{PRICES}",
        f",,,,Grand total:,,,{PRICES}",
        f",,,,,{GUESTS},,{PRICES}",
        "Average,,,,,4,2,150.5",
    ],
)
def test_a_row_of_totals_is_no_listing(last, saved):
    dataset = read(saved(f"{BASE}{last}\n\n"))
    assert dataset.target.tolist() == [float(row[7]) for row in ROWS]
    assert dataset.report.rows_read == len(ROWS)
    assert dataset.report.notes == ["listings: Passed over as totals: row 82."]


def test_subtotals_and_totals_without_a_gap(saved):
    rows = "North,a,10\nNorth,b,20\nNorth Total,,30\nSouth,a,15\nSouth,b,25\nSouth Total,,40\n"
    assert read(saved("area,kind,rent\n" + rows), target="rent").target.tolist() == [10, 20, 15, 25]
    assert read(saved("area,rent\na,10\nb,20\nc,35\nTotal,65\n"), target="rent").target.tolist() == [10, 20, 35]


def test_a_row_that_only_resembles_totals_is_kept(saved):
    rows = "Good,3,10\nAverage,2,20\nPoor,1,15\nAverage,,12\nTotal,4,30\n"
    assert len(read(saved("quality,size,rent\n" + rows), target="rent")) == 5
    assert len(read(saved(f"{BASE},,,,,4,2,150\n"))) == len(ROWS) + 1
    assert rows_and_notes(saved("id,beds\n1,1\n2,1\n3,1\n,3\n")) == ([2, 3, 4, 5], [])


@pytest.mark.parametrize("as_parquet", [False, True], ids=["CSV", "Parquet"])
@pytest.mark.parametrize(
    ("header", "each", "last", "is_totals"),
    [
        ("id,accommodates,beds", "{n},2,1", "36,16,", False),  # Even its id is a sum.
        ("latitude,longitude,accommodates,beds", "0.5,0.25,2,1", "4.0,2.0,16,", False),
        ("accommodates,bedrooms,beds", "2,1,1", "16,7,", False),
        ("accommodates,bedrooms,beds,price", "2,1,1,90", "16,8,,400", False),  # In a column that is not read.
        ("accommodates,bedrooms,beds", "2,1,1", "16,0,", False),
        ("accommodates,beds", "2,1", "16,", False),
        ("id,accommodates,beds", "{n},2,1", ",16,", True),
        ("accommodates,bedrooms,beds,profit", "2,1,1,-5", "16,8,,-40", True),
    ],
)
def test_eight_homes_for_two_and_then_a_row_for_sixteen(header, each, last, is_totals, as_parquet, saved):
    lines = [header, *(each.format(n=n) for n in range(1, 9)), last]
    numbers, notes = rows_and_notes(saved("\n".join(lines), as_parquet))
    assert len(numbers) == (8 if is_totals else 9)
    assert bool(notes) == is_totals


def test_totals_are_found_in_any_block(saved, monkeypatch):
    monkeypatch.setattr(parquet, "_BLOCK_CELLS", 30)
    rows = "loft,1.5\n" * 15 + "Total,\n" + "flat,1.5\n" * 25 + ",60.0\n"
    numbers, notes = rows_and_notes(saved("name,beds\n" + rows, as_parquet=True))
    assert numbers == [*range(1, 16), *range(17, 42)]
    assert notes == ["Passed over as totals: row 16, 42."]
