"""The prediction log: what gets into it, what it withstands, and how it is read."""

import errno
import json
import re
import resource
import shutil
import stat
import threading
from datetime import UTC, datetime
from unittest.mock import Mock

import polars as pl
import pytest
from fastapi.testclient import TestClient

import pricetree
from pricetree_service.api.app import create_app
from pricetree_service.api.service import Service
from pricetree_service.prediction_log import writer
from pricetree_service.prediction_log.writer import LogFiles
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings
from support import FULL, SHORT, eventually, free_port, python_block, store, store_table

DEMO = "/v1/models/demo"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def worker(sqlite_url, folder):
    """Its log is whole once its `with` block has ended."""
    registry = Registry(sqlite_url)
    store(registry)
    service = Service(Settings(prediction_log=folder), registry)
    client = TestClient(create_app(service), "http://localhost", client=("127.0.0.1", 1))
    client.service = service
    return client


def rows_of(result):
    return list(map(json.loads, result.out.encode().splitlines()))


def counted(client, name):
    metrics = client.service.metrics.render().decode()
    return float(re.search(rf"^pricetree_{name}_predictions_total (.*)", metrics, re.M)[1])


def test_every_priced_listing_is_logged_with_its_answer_and_prices_the_same_again(worker, folder, cli):
    big_id = 2**63 - 1
    typed = {"guests": "3", "superhost": "yes", "amenities": "Wifi, Pool", "listing_id": big_id}
    many = [SHORT | {"id": number, "bedrooms": number % 4, "neighbourhood": "Atlantis"} for number in range(1100)]
    many[5] = {"bedrooms": -1}
    many[1050] = typed
    tensors = [
        {"name": "guests", "shape": [3], "datatype": "INT32", "data": [2, 0, 5]},
        {"name": "superhost", "shape": [3], "datatype": "BOOL", "data": [True, True, None]},
    ]
    expected = []  # Each row's request id, route, place in its batch and estimate.

    def post(route, body):
        response = worker.post(f"{DEMO}/{route}", json=body).raise_for_status()
        answers = response.json().get("predictions", [response.json()])
        for row, answer in enumerate(answers):
            if "error" not in answer:
                expected.append((response.headers["x-request-id"], route, row, answer["price"]["estimate"]))

    with worker:
        post("predict", typed)
        post("explain", FULL)
        post("review", {"listing": FULL, "price": 77})
        post("predict/batch", {"listings": [SHORT, "junk", typed]})
        post("predict/batch", {"listings": many})
        post("predict/batch", {"listings": many[100:150]})
        post("predict/batch", {"listings": ["junk"]})
        worker.post(f"{DEMO}/predict", json={"bedrooms": -1})
        worker.post(f"{DEMO}/what-if", json={"listing": SHORT, "changes": [{"bedrooms": 3}]}).raise_for_status()
        inferred = worker.post(
            "/v2/models/demo/infer", json={"id": "abc", "inputs": tensors}, headers={"X-Request-ID": "mine"}
        )
        estimates = inferred.json()["outputs"][0]["data"]
        expected += [("mine", "infer", row, estimates[row]) for row in (0, 2)]

    logged = rows_of(cli("log", folder, "--json"))
    assert [(row["request_id"], row["route"], row["row"], row["estimate"]) for row in logged] == expected
    assert {(row["model"], row["version"], row["coverage"], row["currency"]) for row in logged} == {
        ("demo", 1, 0.8, "EUR")
    }
    typed_rows = [row for row in logged if row["id"] == str(big_id)]
    assert [(row["accommodates"], row["host_is_superhost"], row["amenities"]) for row in typed_rows] == [
        (3, True, '["Wifi","Pool"]')
    ] * 3
    assert [row["asking_price"] for row in logged[:3]] == [None, None, 77]
    assert logged[5]["warnings"] == "unseen_value:neighbourhood"
    assert logged[-1]["inference_id"] == "abc"
    assert counted(worker, "logged") == len(expected)

    again = rows_of(cli("predict", "demo", folder, "--json"))
    assert [(row["price"]["estimate"], row["category"]["label"]) for row in again] == [
        (row["estimate"], row["category"]) for row in logged
    ]
    for path in (folder, *folder.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


def test_the_log_is_read_as_requests_and_not_as_a_spreadsheet(worker, folder, cli):
    oddities = [{"reviews_per_month": "1.250"}, {"property_type": "#REF!"}, {"neighbourhood": "-"}, {"id": "7.0"}]
    listings = [{"id": 1} | SHORT | oddity for oddity in oddities] + [{"id": "Total", "bedrooms": 4}]
    with worker:
        answers = worker.post(f"{DEMO}/predict/batch", json={"listings": listings}).json()["predictions"]
    assert rows_of(cli("predict", "demo", folder, "--json")) == answers


def test_nothing_but_fields_is_kept_and_no_estimate_passes_for_a_price(worker, folder, cli):
    record = SHORT | {"price": 31337, "guest_email": "someone@example.com"}
    with worker:
        worker.post(f"{DEMO}/predict?ignore_unknown=true", json=record).raise_for_status()
        worker.post(f"{DEMO}/predict/batch?ignore_unknown=true", json={"listings": [record] * 50}).raise_for_status()
        worker.post(f"{DEMO}/review", json={"listing": SHORT, "price": 250}).raise_for_status()
    [file] = folder.rglob("*.jsonl")
    assert not re.search('example|"price"', file.read_text())

    evaluation = cli("evaluate", "demo", folder, "--json").json()
    assert evaluation["overall"] is None
    assert evaluation["drift"]
    assert "no price column" in cli("train", folder / "demo", "--name", "echo", code=1).err
    assert "no price column" in cli("review", "demo", folder, code=1).err


def test_a_model_is_tried_only_on_its_own_traffic(worker, folder, cli):
    for name in ("demo", "boston", "unasked"):
        store(worker.service.registry, name)
    with worker:
        worker.post(f"{DEMO}/predict", json=SHORT | {"id": "ours"})
        worker.post("/v1/models/boston/predict", json=SHORT | {"id": "theirs"})

    assert [row["id"] for row in rows_of(cli("predict", "demo:2", folder, "--json"))] == ["ours"]
    assert pricetree.load("boston").predict(folder)["id"].to_list() == ["theirs"]
    assert cli("compare", "demo:1", "demo:2", folder, "--json").json()["file"]["rows_read"] == 1
    assert "no traffic of unasked, only of boston, demo" in cli("predict", "unasked", folder, code=1).err
    assert str(folder / "boston") in cli("compare", "demo", "boston", folder, code=1).err
    assert [row["id"] for row in rows_of(cli("predict", "unasked", folder / "boston", "--json"))] == ["theirs"]
    assert "holds no prediction log" in cli("predict", "demo", folder.parent, code=1).err


def test_a_cut_off_line_is_passed_over_and_a_damaged_one_is_named(worker, folder, cli):
    with worker:
        worker.post(f"{DEMO}/predict", json=SHORT)
    [file] = folder.rglob("*.jsonl")
    line = file.read_bytes()
    file.write_bytes(line + line[:40] + b"\n" + line + line[:-20])
    priced = rows_of(cli("predict", "demo", file, "--json"))
    assert ["price" in row for row in priced] == [True, True, False]
    assert f"Line 2 of {file.name} is damaged." in priced[2]["error"]
    table = cli("log", folder, "--json")
    assert len(rows_of(table)) == 2
    assert "Line 2 of" in table.err
    assert "Choose another name" in cli("log", folder, "--output", file, code=1).err


def test_workers_and_restarts_keep_within_the_bound_and_delete_only_their_own(folder):
    bound = 100_000
    own_name = "demo-20200101T000000.000000Z-00000000.jsonl"
    foreign = [folder / "notes.txt", folder / "demo" / f"{own_name}.gz", folder / "kept" / own_name]
    for path in foreign:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(bound))
    link = folder / "demo" / own_name
    link.symlink_to(foreign[0])

    def own_files():
        return [path for path in folder.rglob("*.jsonl") if path not in (*foreign, link)]

    for number in range(900):
        if number % 300 == 0:
            workers = [LogFiles(folder, bound) for _ in range(3)]
        workers[number % 3].append(["demo", "boston"][number % 2], b"%0299d\n" % number)
        if number % 7 == 0:
            assert sum(path.stat().st_size for path in own_files()) <= bound
    kept = {int(line) for path in own_files() for line in path.read_text().splitlines()}
    assert kept >= set(range(700, 900))
    assert all(path.exists() for path in (*foreign, link))


def test_a_new_day_begins_a_new_file(folder, monkeypatch):
    files = LogFiles(folder, 2**20)
    for day, hour in ((1, 0), (1, 23), (2, 0)):
        clock = Mock(**{"now.return_value": datetime(2030, 1, day, hour, tzinfo=UTC)})
        monkeypatch.setattr("pricetree_service.prediction_log.writer.datetime", clock)
        files.append("demo", b"line\n")
    assert [path.read_bytes().count(b"\n") for path in sorted(folder.rglob("*.jsonl"))] == [2, 1]


def test_a_full_disk_leaves_no_half_line(folder):
    files = LogFiles(folder, 2**20)
    files.append("demo", b"first\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        for model in ("demo", "boston"):
            with pytest.raises(OSError, match="too large"):
                files.append(model, b"does not fit\n")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    files.append("demo", b"last\n")
    assert [path.read_bytes() for path in folder.rglob("*.jsonl")] == [b"first\nlast\n"]


def test_requests_go_on_and_drops_are_counted_whatever_the_disk_does(worker, folder, monkeypatch, cli):
    append = LogFiles.append
    stalled = threading.Event()
    resume = threading.Event()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def stalling(*arguments):
        stalled.set()
        resume.wait()
        append(*arguments)

    def predict(times=1):
        for _ in range(times):
            worker.post(f"{DEMO}/predict", json=SHORT).raise_for_status()

    with worker:
        predict()
        eventually(lambda: counted(worker, "logged") == 1)
        shutil.rmtree(folder)
        predict()
        eventually(lambda: counted(worker, "logged") == 2)

        monkeypatch.setattr(LogFiles, "append", full)
        predict(3)
        eventually(lambda: counted(worker, "dropped") == 3)

        monkeypatch.setattr(LogFiles, "append", stalling)
        monkeypatch.setattr(writer, "MAX_WAITING_BYTES", 2000)
        predict()
        stalled.wait()
        predict(20)
        dropped = counted(worker, "dropped")
        resume.set()
    assert dropped >= 3 + 15
    assert counted(worker, "logged") + dropped == 26
    assert len(rows_of(cli("log", folder, "--json"))) == 26 - dropped - 1, "the first went with its folder"


def test_a_server_does_not_start_with_a_log_that_cannot_be_written(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PRICETREE_PREDICTION_LOG", str(tmp_path / "file"))
    assert "PRICETREE_PREDICTION_LOG" in cli("serve", "--port", free_port(), code=1).err


def test_the_manuals_join_finds_each_bookings_last_estimate(worker, folder, cli, tmp_path, monkeypatch):
    with worker:
        answers = [worker.post(f"{DEMO}/predict", json={"id": 2**60 + 1, "bedrooms": rooms}) for rooms in (1, 3)]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bookings.csv").write_text(f"id,booked_at,paid\n{2**60 + 1},2200-01-01T10:00:00Z,200\n")
    cli("log", folder, "--output", "predictions.parquet")
    names = {}
    exec(python_block("prediction-log.md"), names)
    assert names["joined"]["estimate"].to_list() == [answers[1].json()["price"]["estimate"]]


def test_values_in_any_spelling_price_the_same_again(worker, folder, cli):
    listings = [
        {"latitude": "40.001", "longitude": "-29.998", "bedrooms": "2", "room_type": "private", "id": 7.0},
        {"bedrooms": 1, "name": "Grand Total", "amenities": {"Pool": "yes"}, "neighbourhood": " ", "id": "007"},
        {"bedrooms": 3, "name": "a\u2028b\nc", "amenities": "Wifi, Pool", "review_scores_rating": 0, "id": None},
    ]
    with worker:
        for listing in listings:
            worker.post(f"{DEMO}/predict", json=listing).raise_for_status()
    logged = rows_of(cli("log", folder, "--json"))
    assert [row["id"] for row in logged] == ["7", "007", None]
    again = rows_of(cli("predict", "demo", folder, "--json"))
    assert [row["price"]["estimate"] for row in again] == [row["estimate"] for row in logged]


def test_a_calendar_is_logged_with_each_nights_estimate(worker, folder, cli):
    store(worker.service.registry, "dated", calendar=True)
    stay = {"listing": SHORT, "start": "2027-07-09", "nights": 3, "base_price": 90}
    with worker:
        answer = worker.post("/v1/models/dated/calendar", json=stay).raise_for_status().json()
    [row] = rows_of(cli("log", folder, "--json"))
    assert (row["start"], row["base"], row["total"], row["bedrooms"]) == ("2027-07-09", 90, answer["total"], 2)
    assert json.loads(row["nightly"]) == [night["estimate"] for night in answer["nights"]]
    assert "estimate" not in row


PLAIN = {"bedrooms": 2, "bathrooms": 1.5, "room_type": "Private room", "host_is_superhost": True, "amenities": ["TV"]}
AS_TYPED = {"bedrooms": "2", "bathrooms": "1.5", "room_type": "private", "host_is_superhost": "yes", "amenities": "TV"}


def assert_every_row_is_plain(cli, folder, output):
    output.touch(0o644)
    cli("log", folder, "--output", output)
    assert stat.S_IMODE(output.stat().st_mode) == 0o600
    table = pl.read_parquet(output).select(*PLAIN).drop_nulls()
    assert table.dtypes == [pl.Int64, pl.Float64, pl.String, pl.Boolean, pl.String]
    assert table.unique().rows() == [(2, 1.5, "Private room", True, '["TV"]')]


def test_the_table_is_private_and_no_caller_changes_a_columns_type_or_spelling(worker, folder, cli, tmp_path):
    store_table(worker.service.registry, "table")
    with worker:
        for listing in (PLAIN, AS_TYPED, PLAIN | {"bedrooms": 2.0}):
            worker.post(f"{DEMO}/predict", json=listing).raise_for_status()
            for copies in (1, 50):
                worker.post(f"{DEMO}/predict/batch", json={"listings": [listing, {"accommodates": 1}] * copies})
        for hidden in (3, "3"):
            worker.post("/v1/models/table/predict", json={"hidden": hidden}).raise_for_status()
    assert_every_row_is_plain(cli, folder, tmp_path / "table.parquet")
    assert pl.read_parquet(tmp_path / "table.parquet")["hidden"].drop_nulls().to_list() == [3, 3]


def test_lines_of_the_last_release_get_the_same_types_and_spellings(folder, cli, tmp_path):
    by_column = {name: [value] for name, value in (PLAIN | {"bedrooms": 2.0}).items()}
    lines = [{"route": "predict", "listings": given, "answers": [{}]} for given in ([PLAIN], [AS_TYPED], by_column)]
    file = folder / "demo" / "demo-20200101T000000.000000Z-00000000.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert_every_row_is_plain(cli, folder, tmp_path / "table.parquet")
