"""`--output` writes what its ending says."""

import io
import json
from datetime import date

import polars as pl
import pytest

from pricetree_models.sample import sample_market, write_sample
from pricetree_models.tables.writer import TableWriter
from pricetree_service.registry import Registry
from support import store

COLUMNS = {"id": str, "night": date, "price": float, "guests": int, "fair": bool}
ROWS = [("007", date(2027, 1, 2), 0.1 + 0.2, 2, True), ("=1+1", None, 80.0, None, False)]


def written(file_format, *blocks):
    file = io.BytesIO()
    writer = TableWriter(COLUMNS, file_format)
    with writer.writing(file) as write:
        for rows in blocks:
            write(writer.render(rows))
    return file.getvalue()


@pytest.fixture
def predict(cli, sqlite_url, tmp_path):
    store(Registry(sqlite_url))
    rows = sample_market(20)
    rows[3]["bedrooms"] = "many"
    file = write_sample(tmp_path / "in.csv", rows)
    return lambda *options, code=0: cli("predict", "demo", file, *options, code=code)


def test_parquet_keeps_each_columns_type_and_value():
    frame = pl.read_parquet(written("parquet", ROWS[:1], [], ROWS[1:]))
    assert frame.rows() == ROWS
    assert frame.schema.to_python() == COLUMNS
    assert pl.read_parquet(written("parquet")).schema == frame.schema


def test_only_csv_guards_against_formulas():
    assert written("csv", ROWS).decode().splitlines() == [
        "id,night,price,guests,fair",
        "007,2027-01-02,0.30000000000000004,2,True",
        "'=1+1,,80.0,,False",
    ]
    last = json.loads(written("jsonl", ROWS).splitlines()[-1])
    assert last == {"id": "=1+1", "night": None, "price": 80, "guests": None, "fair": False}


def test_every_format_holds_the_same_prices(predict, tmp_path):
    for name in ("out.csv", "out.PARQUET", "out.jsonl"):
        predict("-o", tmp_path / name)
    frame = pl.read_parquet(tmp_path / "out.PARQUET")
    assert frame.rows() == pl.read_csv(tmp_path / "out.csv", schema=frame.schema).rows()
    assert frame["error"].count() == 1
    answers = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [answer.get("price", {}).get("estimate") for answer in answers] == frame["estimate"].to_list()


@pytest.mark.parametrize(("name", "options"), [("a.txt", []), ("a", []), ("a.txt", ["--json"]), ("a.json", ["--json"])])
def test_an_ending_that_names_no_other_format_gets_what_standard_output_does(predict, tmp_path, name, options):
    predict("-o", tmp_path / name, *options)
    assert (tmp_path / name).read_text() == predict(*options).out


@pytest.mark.parametrize(("name", "options"), [("a.xlsx", []), ("a.csv.gz", []), ("a.json", []), ("a.csv", ["--json"])])
def test_no_file_is_written_under_another_formats_ending(predict, tmp_path, name, options):
    assert ".jsonl" in predict("-o", tmp_path / name, *options, code=1).err
    assert not (tmp_path / name).exists()
