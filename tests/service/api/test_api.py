"""The HTTP contract."""

import csv
import hashlib
import json
import logging
import threading
from types import SimpleNamespace

import pytest

from pricetree_models.sample import sample_market, write_sample
from pricetree_models.served import ServedModel
from pricetree_service.api.logs import Log
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry, tables
from pricetree_service.registry.aliases import move_alias
from support import FULL, SHORT, requests, served_model, store, trained

PREDICT = "/v1/models/demo/predict"


def log_lines(log, capfd):
    log.flush()
    return [json.loads(line) for line in capfd.readouterr().err.splitlines()]


def fail_with_a_secret(*arguments, **options):
    raise RuntimeError("a listing's secret")


def test_the_answer_has_the_documented_shape(client):
    answer = client.post(PREDICT, json=SHORT | {"id": 2**62 + 1}).json()
    assert answer == {"model": "demo", "version": 1, **served_model().predict(SHORT), "id": 2**62 + 1}
    assert list(answer["price"]) == ["estimate", "low", "high", "coverage", "currency"]
    wider = client.post(f"{PREDICT}?coverage=0.95", json=SHORT).json()["price"]
    assert wider["low"] < answer["price"]["low"] < answer["price"]["high"] < wider["high"]


@pytest.mark.parametrize(
    "change",
    [
        {"bedrooms": 2.0},
        {"bedrooms": " 2"},
        {"beds": None, "name": "", "amenities": [], "property_type": "N/A"},
        {"room_type": " entire HOME/apt"},
        {"accommodates": None, "guests": 4, "lat": SHORT["latitude"]},
        {"id": "12", "host_id": "someone"},
    ],
)
def test_other_spellings_get_the_same_price(client, change):
    assert client.post(PREDICT, json=SHORT | change).json()["price"] == served_model().predict(SHORT)["price"]


def test_bathrooms_are_read_from_their_text():
    with_both = SHORT | {"bathrooms": 2, "bathrooms_text": "2 baths"}
    assert (
        served_model().predict(with_both | {"bathrooms": None})["price"] == served_model().predict(with_both)["price"]
    )


def test_a_row_gets_one_price_as_json_in_a_batch_and_from_a_file(client, cli, tmp_path):
    rows = sample_market(20) + sample_market(20, seed=3)
    file = write_sample(tmp_path / "rows.csv", rows)
    as_text = list(csv.DictReader(file.read_text().splitlines()))
    alone = [client.post(PREDICT, json=listing).json()["price"]["estimate"] for listing in requests(rows)]
    batch = client.post(f"{PREDICT}/batch?ignore_unknown=true", json={"listings": as_text}).json()["predictions"]
    assert alone == [one["price"]["estimate"] for one in batch]
    assert alone == [float(row["estimate"]) for row in csv.DictReader(cli("predict", "demo", file).out.splitlines())]


@pytest.mark.parametrize(
    ("body", "field", "words"),
    [
        ('{"bedrooms": NaN}', "bedrooms", "not NaN"),
        ('{"bedrooms": 1e999}', "bedrooms", "not inf"),
        ('{"bedrooms": -1}', "bedrooms", "from 0 to 200, not -1"),
        ('{"bedrooms": true}', "bedrooms", "not True"),
        ('{"bedrooms": 1' + "0" * 400 + "}", "bedrooms", "whole number"),
        ('{"review_scores_rating": 95}', "review_scores_rating", "from 0 to 5, not 95"),
        ('{"latitude": 40}', "latitude", "half a position"),
        ('{"latitude": -29.998, "longitude": 40}', "latitude", "market is around latitude"),
        ('{"bedroms": 2}', "bedroms", "Did you mean 'bedrooms'"),
        ('{"guests": 2, "accommodates": 3}', "accommodates", "differ"),
        ('{"room_type": "Tent"}', "room_type", "one of Entire home/apt, Private room"),
        ('{"amenities": [1]}', "amenities", "a list"),
        (json.dumps({"description": "x" * 20_001}), "description", "at most 20,000"),
        ("{}", None, "no usable field"),
        ('{"id": 5, "property_type": "Igloo"}', None, "no usable field"),
        ("[]", None, "must be a JSON object"),
        ("", None, "not JSON"),
        ('{"bedrooms": 2', None, "not JSON"),
        ("[" * 100_000, None, "not JSON"),
        ('{"name": "\\ud800"}', None, "not JSON"),
        (b'{"name": "\xff"}', None, "not JSON"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_a_problem_document(client, body, field, words):
    response = client.post(PREDICT, content=body)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["errors"][0]["field"] == field
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"property_type": "Igloo"}, "unseen_value"),
        ({"neighbourhood": "Atlantis"}, "unseen_value"),
        ({"bedrooms": 40}, "outside_training"),
        ({"latitude": 40.3}, "far_from_listings"),
        ({"beds": 2}, "from_prior"),
        ({"city": "Atlantis"}, "unused_field"),
        ({"minimum_nigths": 2, "colour": "red"}, "misspelt_field"),
    ],
)
def test_a_doubtful_value_gets_a_warning(client, change, code):
    answer = client.post(f"{PREDICT}?ignore_unknown=true", json=SHORT | change).json()
    assert [warning["code"] for warning in answer["warnings"]] == [code]
    if code == "unseen_value":
        assert answer["price"] == served_model().predict(SHORT | dict.fromkeys(change))["price"]


def test_a_bad_listing_in_a_batch_gets_an_error_in_its_place(client):
    found = client.post(f"{PREDICT}/batch", json={"listings": [SHORT, {"bedrooms": -1}, 7, FULL]}).json()["predictions"]
    assert ["error" in one for one in found] == [False, True, True, False]
    assert found[3] == served_model().predict(FULL)
    assert client.post(f"{PREDICT}/batch", json={"listings": []}).json()["predictions"] == []


def test_limits(client):
    assert "at most 10000" in client.post(f"{PREDICT}/batch", json={"listings": [{}] * 10_001}).json()["detail"]
    assert client.post("/v1/models/demo/what-if", json={"listing": SHORT, "changes": [{}] * 201}).status_code == 422
    assert client.post(PREDICT, content=(b" " * 2**16 for _ in range(17))).status_code == 413
    assert "'coverge' is not known" in client.post(f"{PREDICT}?coverge=0.9", json=SHORT).json()["detail"]


@pytest.mark.parametrize(("route", "mebibytes"), [("predict", 1), ("what-if", 1), ("predict/batch", 32)])
def test_each_route_has_its_body_limit(client, route, mebibytes):
    at_limit = b"[]".ljust(mebibytes * 2**20)
    assert client.post(f"/v1/models/demo/{route}", content=at_limit).status_code == 422  # It was read and parsed.
    assert client.post(f"/v1/models/demo/{route}", content=at_limit + b" ").status_code == 413


def test_one_server_holds_many_names_and_versions(local, client):
    store(local)
    store(local, "other")
    assert (
        client.post("/v1/models/demo:2/predict", json=SHORT).json()["price"]
        == served_model("linear").predict(SHORT)["price"]
    )
    assert [model["name"] for model in client.get("/v1/models").json()["models"]] == ["demo", "other"]
    assert [one["aliases"] for one in client.get("/v1/models/demo/versions").json()["versions"]] == [["live"], []]
    assert client.get("/v1/models/other").json()["schema"]["target"]["name"] == "price"
    missing = client.post("/v1/models/paris/predict", json=SHORT)
    assert missing.status_code == 404
    assert "demo, other" in missing.json()["detail"]


def test_a_version_that_will_not_load_leaves_the_old_one_serving(local, client, connect, capfd):
    store(local)
    store(local)
    with local.database.writing() as connection:
        connection.execute(tables.versions.update().where(tables.versions.c.version > 1).values(archive=b"junk"))
    for number in (2, 3):
        with local.database.writing() as connection:  # `promote` would refuse it.
            move_alias(connection, "demo", "live", number, "promote", "ada")
        client.service.model_cache.refresh()
    for worker in (client, connect(local)):
        assert worker.post(PREDICT, json=SHORT).json()["version"] == 1
    assert client.post("/v1/models/demo:2/predict", json=SHORT).status_code == 503
    assert 'pricetree_load_failures_total{model="demo"} 2.0' in client.get("/metrics").text
    client.service.log.flush()
    assert '"load_failed"' in capfd.readouterr().err


def test_a_version_that_cannot_explain_still_predicts(local, connect, monkeypatch, capfd):
    monkeypatch.setattr("pricetree_models.explain.shap.TreeShap.values", fail_with_a_secret)
    client = connect(local)
    assert client.post(PREDICT, json=SHORT).json()["price"] == served_model().predict(SHORT)["price"]
    assert client.post("/v1/models/demo/explain", json=SHORT).status_code == 500
    lines = log_lines(client.service.log, capfd)
    failures = {(line["model"], line["version"], line["error"]) for line in lines if line["event"] == "warm_up_failed"}
    assert failures == {("demo", 1, "RuntimeError")}


def test_a_restored_number_serves_its_own_archive(local, client):
    store(local, algorithm="linear")
    assert client.post("/v1/models/demo:2/predict", json=SHORT).is_success
    archive = trained("auto").archive
    second = tables.versions.update().where(tables.versions.c.version == 2)
    with local.database.writing() as connection:
        connection.execute(second.values(archive=archive, checksum=hashlib.sha256(archive).hexdigest()))
    client.service.model_cache.refresh()
    assert (
        client.post("/v1/models/demo:2/predict", json=SHORT).json()["price"] == served_model().predict(SHORT)["price"]
    )


def test_a_deleted_version_stops_answering(local, client):
    store(local)
    assert client.post("/v1/models/demo:2/predict", json=SHORT).is_success
    local.versions.delete(Ref("demo", 2))
    client.service.model_cache.refresh()
    assert client.post("/v1/models/demo:2/predict", json=SHORT).status_code == 404


def test_loaded_versions_have_a_memory_bound(local, connect):
    for number in range(8):
        store(local, f"market-{number}")
    client = connect(local, cache_megabytes=3)
    assert all(client.post(f"/v1/models/market-{number}/predict", json=SHORT).is_success for number in range(8))
    assert 0 < len(client.service.model_cache) < 5


def test_versions_without_an_alias_are_evicted_first(sqlite_url, connect):
    registry = Registry(sqlite_url)
    for _ in range(8):
        store(registry)
    cache = connect(registry, cache_megabytes=3).service.model_cache
    for number in range(2, 9):
        cache.get_or_load(f"demo:{number}")
    assert cache.get("demo:2") is None
    assert cache.get("demo").version == 1  # Although it is the least recently used.


def test_callers_cannot_grow_the_metrics_or_get_into_the_log(client, capfd):
    client.post(PREDICT, json=SHORT | {"neighbourhood": "intruder"}, headers={"X-Request-ID": "trace-7"})
    for path in ("/v1/models/intruder/predict", "/intruder", "/v1/models/demo:intruder/predict?intruder=1"):
        client.post(path, json={"intruder": 1}, headers={"Authorization": "Bearer intruder"})
    metrics = client.get("/metrics").text
    lines = log_lines(client.service.log, capfd)
    assert "intruder" not in metrics + json.dumps(lines)
    assert 'pricetree_warnings_total{code="unseen_value",model="demo",route="/v1/models/{ref}/predict"} 1.0' in metrics
    assert [line["status"] for line in lines if line.get("request_id") == "trace-7"] == [200]


@pytest.mark.parametrize("request_id", ["x" * 65, "two words"])
def test_an_unsafe_request_id_is_replaced(client, request_id):
    response = client.get("/health/live", headers={"X-Request-ID": request_id})
    assert response.headers["x-request-id"] != request_id


@pytest.mark.parametrize(("method", "route"), [("POST", "predict"), ("GET", "rules")])
def test_a_crash_is_logged_under_its_request_id_without_its_text(client, method, route, monkeypatch, capfd):
    monkeypatch.setattr(ServedModel, "predict", fail_with_a_secret)
    monkeypatch.setattr(ServedModel, "task", fail_with_a_secret)
    response = client.request(method, f"/v1/models/demo/{route}", json=SHORT)
    lines = log_lines(client.service.log, capfd)
    assert response.status_code == 500
    assert [line["request_id"] for line in lines if line["event"] == "crash"] == [response.headers["x-request-id"]]
    assert "secret" not in response.text + json.dumps(lines)


def test_a_log_that_nobody_reads_keeps_its_newest_lines(monkeypatch):
    blocked = threading.Event()
    reading = threading.Event()
    written = []

    def write(descriptor, data):
        blocked.set()
        reading.wait()
        written.extend(json.loads(line) for line in data.splitlines())
        return len(data)

    monkeypatch.setattr("pricetree_service.api.logs.os", SimpleNamespace(write=write))
    monkeypatch.setattr("pricetree_service.api.logs.MAX_QUEUED_LINES", 3)
    log = Log()
    log.handle(logging.makeLogRecord({"levelname": "ERROR", "msg": "from %s", "args": ("uvicorn",)}))
    assert blocked.wait(60)
    for number in range(10):
        log.write("info", "test", message=number)
    reading.set()
    log.flush()
    assert [line.get("message") for line in written] == ["from uvicorn", None, 7, 8, 9]
    assert (written[1]["event"], written[1]["lines"]) == ("log_dropped", 7)


def test_a_retired_model_has_no_live_version(local, client):
    local.aliases.remove("demo", "live", "ada")
    client.service.model_cache.refresh()
    assert client.post(PREDICT, json=SHORT).status_code == 404
    assert 'pricetree_live_version{model="demo"} 0.0' in client.get("/metrics").text
