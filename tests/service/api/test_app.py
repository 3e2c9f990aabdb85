"""The app inside another app, and in processes that another server forks."""

import json
import subprocess
import sys

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from pricetree_service.api.app import from_environment
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from support import SHORT, eventually, python_block, store

PREDICT = "/prices/v1/models/demo/predict"
# What `gunicorn --preload` does: one process builds the app, and its forks serve it.
FORKING = """
import os, sys
from fastapi.testclient import TestClient
from pricetree_service.api.app import from_environment

app = from_environment()
for _ in range(2):
    if not os.fork():
        with TestClient(app, "http://localhost", client=("127.0.0.1", 1)) as client:
            client.post("/v1/models/demo/predict", json={"bedrooms": 2}).raise_for_status()
        os._exit(0)
    assert os.wait()[1] == 0
"""


@pytest.fixture
def registry(sqlite_url):
    registry = Registry(sqlite_url)
    store(registry)
    store(registry)
    return registry


def bearer(registry, name):
    return {"Authorization": f"Bearer {registry.keys.create(name, 'read')}"}


def test_mounted_without_its_lifespan_it_follows_keys_and_promotions(registry):
    early = bearer(registry, "early")
    late = bearer(registry, "late")
    pricing = from_environment()
    host = FastAPI()
    host.mount("/prices", pricing)
    registry.keys.revoke("early")
    registry.aliases.promote(Ref("demo", 2), "live", "ada")
    with TestClient(host) as client:
        assert client.post(PREDICT, json=SHORT, headers=early).status_code == 401
        assert client.post(PREDICT, json=SHORT, headers=late).json()["version"] == 2
        assert client.get("/prices/v1/models", headers=late).is_success
        registry.keys.revoke("late")
        eventually(lambda: client.post(PREDICT, json=SHORT, headers=late).status_code == 401)
    with TestClient(pricing):  # Its own lifespan ends its threads.
        pass


def test_the_manuals_app_writes_its_last_predictions_as_it_stops(registry, tmp_path, monkeypatch):
    monkeypatch.setenv("PRICETREE_PREDICTION_LOG", str(tmp_path / "log"))
    monkeypatch.setattr("pricetree_service.prediction_log.writer._PAUSE_SECONDS", 3600)
    key = bearer(registry, "site")
    names = {}
    exec(python_block("operations.md"), names)
    with TestClient(names["app"]) as client:
        client.post(PREDICT, json=SHORT | {"id": "last"}, headers=key).raise_for_status()
    [file] = (tmp_path / "log").rglob("*.jsonl")
    assert '"last"' in file.read_text()


def test_forked_workers_each_write_their_log_and_have_their_own_request_ids(registry):
    done = subprocess.run([sys.executable, "-W", "ignore", "-c", FORKING], stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, done.stderr
    lines = list(map(json.loads, done.stderr.splitlines()))
    assert [line["event"] for line in lines] == ["serving", "request", "request"]
    assert lines[1]["request_id"] != lines[2]["request_id"]
