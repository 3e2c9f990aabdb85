"""`--output` writes what its ending says."""

import csv
import io
import json
import math
from datetime import date

import numpy as np
import polars as pl
import pytest

from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.columns import as_list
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


@pytest.mark.parametrize("numbers", [[0.0001, 80.0, -0.0, 0.1 + 0.2, 9e15, math.nan], [1e-5, 1.0], [1e16, math.inf]])
def test_numbers_are_written_as_python_writes_them(numbers):
    column = np.array(numbers)
    rendered = TableWriter({"a": float, "b": float}, "csv").render_columns({"a": column, "b": column})
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows([number, number] for number in as_list(column))
    assert rendered.decode() == expected.getvalue()
