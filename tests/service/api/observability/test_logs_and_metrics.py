"""What the log and the metrics hold, and what callers cannot get into them."""

import json
import logging
import os
import threading
from types import SimpleNamespace

import pytest

from pricetree_models.served import ServedModel
from pricetree_service.api.observability import metric_files
from pricetree_service.api.observability.logs import Log
from pricetree_service.registry import Registry
from support import SHORT, served_model

PREDICT = "/v1/models/demo/predict"


def log_lines(log, capfd):
    log.flush()
    return [json.loads(line) for line in capfd.readouterr().err.splitlines()]


def fail_with_a_secret(*arguments, **options):
    raise RuntimeError("a listing's secret")


def test_a_version_that_cannot_explain_still_predicts(local, connect, monkeypatch, capfd):
    monkeypatch.setattr("pricetree_models.explain.shap.tree_shap.TreeShap.values", fail_with_a_secret)
    client = connect(local)
    assert client.post(PREDICT, json=SHORT).json()["price"] == served_model().predict(SHORT)["price"]
    assert client.post("/v1/models/demo/explain", json=SHORT).status_code == 500
    lines = log_lines(client.service.log, capfd)
    failures = {(line["model"], line["version"], line["error"]) for line in lines if line["event"] == "warm_up_failed"}
    assert failures == {("demo", 1, "RuntimeError")}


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
    monkeypatch.setattr(ServedModel, "price", fail_with_a_secret)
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

    monkeypatch.setattr("pricetree_service.api.observability.logs.os", SimpleNamespace(write=write, getpid=os.getpid))
    monkeypatch.setattr("pricetree_service.api.observability.logs.MAX_QUEUED_LINES", 3)
    log = Log()
    log.handle(logging.makeLogRecord({"levelname": "ERROR", "msg": "from %s", "args": ("uvicorn",)}))
    assert blocked.wait(60)
    for number in range(10):
        log.write("info", "test", message=number)
    reading.set()
    log.flush()
    assert [line.get("message") for line in written] == ["from uvicorn", None, 7, 8, 9]
    assert (written[1]["event"], written[1]["lines"]) == ("log_dropped", 7)


def test_lines_that_cannot_be_written_are_counted(sqlite_url, connect, monkeypatch):
    def disk_is_full(descriptor, data):
        raise OSError

    client = connect(Registry(sqlite_url))
    client.service.log.flush()
    monkeypatch.setattr("pricetree_service.api.observability.logs.os", SimpleNamespace(write=disk_is_full))
    for _ in range(3):
        client.get("/health/live")
    client.service.log.flush()
    assert "pricetree_dropped_log_lines_total 3.0" in client.get("/metrics").text


def test_a_worker_that_dies_before_it_counts_leaves_files_that_any_client_reads(tmp_path, monkeypatch):
    monkeypatch.setenv(metric_files.FOLDER_VARIABLE, str(tmp_path))
    assert metric_files.reserve_files()
    metric_files.shrink_files(os.getpid())
    assert [file.read_bytes() for file in tmp_path.glob("*.db")] == [bytes(8)] * 3  # Before 0.27, it needs the header.
