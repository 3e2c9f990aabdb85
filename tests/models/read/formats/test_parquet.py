"""Parquet as databases and data frames write it."""

from decimal import Decimal
from uuid import UUID

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.schema.listing import LISTING
from support import CASES, read

ID = UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")


def records(file, **options):
    with open_reader(str(file), LISTING, ReadOptions(**options), with_target=False) as reader:
        return [record for parsed in reader.parsed_blocks() for record in parsed.records]


def test_a_parquet_table_names_the_columns_that_it_cannot_use():
    with pytest.raises(BadFile, match=r"'balance' is a decimal of 50 digits.*--ignore 'balance'"):
        read(CASES / "odd-columns.parquet", target="accommodates")
    notes = read(CASES / "odd-columns.parquet", target="accommodates", ignore=("balance",)).report.notes
    assert "visits (nested or binary values), photo (nested" in notes[2]


def test_a_databases_types_are_read_and_its_unused_intervals_are_harmless():
    file = CASES / "database-types.parquet"  # UUID, BLOB, JSON, MAP, DECIMAL and INTERVAL, as DuckDB writes them.
    listing = {"id": str(ID), "room_type": "Private room", "host_is_superhost": True}
    assert records(file) == [listing | {"amenities": ["Pool", "Wifi"]}]
    from_map = records(file, columns={"features": "amenities"})
    assert from_map == [listing | {"amenities": {"Pool": True, "Wifi": False}}]


@pytest.mark.parametrize(
    ("name", "array", "expected"),
    [
        ("id", pa.array([ID.bytes], pa.uuid()), str(ID)),
        ("id", pa.array([b"sixteen letters!"]), "sixteen letters!"),
        ("amenities", pa.array(['["Pool"]'], pa.json_()), ["Pool"]),
        ("amenities", pa.array([[b"Pool", None]]), ["Pool"]),
        ("amenities", pa.array([[("Pool", "t")]], pa.map_(pa.string(), pa.string())), {"Pool": True}),
        ("name", pa.array(["Café\nloft".encode()]), "Café\nloft"),
        ("host_is_superhost", pa.array([Decimal(0)]), False),
        ("neighbourhood", pa.array([Decimal("7.0")]), "7"),
    ],
)
def test_arrows_types_are_read(name, array, expected, tmp_path):
    pq.write_table(pa.table({"beds": [1], name: array}), tmp_path / "in.parquet")
    assert records(tmp_path / "in.parquet") == [{"beds": 1, name: expected}]


def test_large_ids_with_gaps_and_repeated_labels_keep_their_values(tmp_path):
    rows = [{"name": ["loft", "flat", None][n % 3], "id": 2**60 + n if n % 4 else None, "beds": 1} for n in range(40)]
    pl.DataFrame(rows).write_parquet(tmp_path / "in.parquet")
    assert records(tmp_path / "in.parquet") == [{name: value for name, value in row.items() if value} for row in rows]
