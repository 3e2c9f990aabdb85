"""Records within records, and cells of several values."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pricetree._listings import as_listing
from pricetree_models.schema.validate import Validator
from support import CASES, dataset_of, read

RECORDS = list(map(json.loads, (CASES / "nested.jsonl").read_text().splitlines()))
BASE = dataset_of(
    [
        {name: row[name] for name in ("id", "roomType", "bedrooms")}
        | {"host_id": row["host"]["id"], "price": row["price"]["amount"], **row["location"]}
        for row in RECORDS
    ]
)
WRITERS = {
    "lines": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
    "an API's answer": lambda path: path.write_text(json.dumps({"status": "ok", "data": {"results": RECORDS}})),
    "by region": lambda path: path.write_text(json.dumps({"north": RECORDS[:20], "south": RECORDS[20:]}, indent=1)),
    "by id": lambda path: path.write_text(json.dumps({record["id"]: record for record in RECORDS})),
    "structs": lambda path: pl.DataFrame(RECORDS).write_parquet(path),
    "as pandas saves": lambda path: pl.DataFrame([{k: str(v) for k, v in r.items()} for r in RECORDS]).write_csv(path),
}


@pytest.mark.parametrize("form", WRITERS)
def test_nested_records_read_like_a_flat_file(form, tmp_path):
    WRITERS[form](tmp_path / "homes")
    dataset = read(tmp_path / "homes")
    for name in ("latitude", "longitude", "host_id", "id", "bedrooms", "room_type"):
        np.testing.assert_array_equal(dataset.values(name), BASE.values(name))
    np.testing.assert_array_equal(dataset.target, BASE.target)
    assert set(dataset.currencies) == {"EUR"}


def test_a_frames_row_has_the_paths_that_its_frame_has():
    request = as_listing(pd.DataFrame(RECORDS).iloc[0], ignore_unknown=False)
    listing = Validator(read(CASES / "nested.jsonl").schema).check(*request)
    assert (listing["latitude"], listing["host_id"]) == (39.99295, 500)


def test_a_path_can_be_named():
    dataset = read(CASES / "nested.jsonl", columns={"host.id": "price"}, ignore=("location",))
    assert dataset.target[0] == 500
    assert np.isnan(dataset.positions()).all()


def test_a_lone_listing_is_not_taken_for_its_photos(tmp_path):
    (tmp_path / "one.json").write_text(json.dumps(RECORDS[0] | {"photos": [{"id": 1}, {"id": 2}]}))
    assert read(tmp_path / "one.json").target.tolist() == [88]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("where", "40.0123, -30.0456"),
        ("where", "(40.0123,-30.0456)"),
        ("lng_lat", "-30.0456 40.0123"),
        ("geometry", "POINT (-30.0456 40.0123)"),
        ("geometry", '{"type": "Point", "coordinates": [-30.0456, 40.0123]}'),
    ],
)
@pytest.mark.parametrize("target", [None, "rent"])
def test_a_position_in_one_cell(name, cell, target):
    rows = [{name: cell, "bedrooms": 1, target or "price": 90 + number} for number in range(3)]
    assert dataset_of(rows, target=target).positions()[0].tolist() == [40.0123, -30.0456]


def test_a_bare_list_of_two_degrees_is_not_guessed():
    assert np.isnan(dataset_of([{"where": "[-30.0456, 40.0123]", "bedrooms": 1, "price": 90}]).positions()).all()


def test_a_summary_and_a_link_give_their_fields():
    row = {"facts": "4 guests · Studio · 2 beds · 1.5 shared baths", "url": "/rooms/12?adults=1", "price": 90}
    dataset = dataset_of([row])
    assert [dataset.values(name)[0] for name in ("accommodates", "bedrooms", "beds", "bathrooms")] == [4, 0, 2, 1.5]
    assert dataset.ids.tolist() == ["12"]


def test_lines_that_a_spreadsheet_quoted_whole(tmp_path):
    (tmp_path / "homes.csv").write_text('"bedrooms,""name"",""price"""\n"2,""Loft, top"",""88,50 €"""\n')
    assert read(tmp_path / "homes.csv").target.tolist() == [88.5]
