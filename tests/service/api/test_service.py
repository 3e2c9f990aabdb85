"""A running service while its database fails, its versions change and it is stopped."""

import json
import re
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pricetree_service.refs import Ref
from pricetree_service.registry import Registry
from support import FULL, SHORT, eventually, served_model, serving, store

PREDICT = "/v1/models/demo/predict"


@contextmanager
def database_down(registry, request, tmp_path):
    if registry.database.is_sqlite:
        moved = (tmp_path / "data").rename(tmp_path / "away")
        yield
        moved.rename(tmp_path / "data")
    else:
        postgres = request.getfixturevalue("postgres")
        postgres.stop()
        try:
            yield
        finally:
            postgres.start()


def test_loaded_models_outlast_the_database(registry, database_url, request, tmp_path):
    store(registry)
    store(registry)
    key = {"Authorization": f"Bearer {registry.keys.create('site', 'read')}"}
    with serving(database_url) as client:
        with database_down(registry, request, tmp_path):
            eventually(lambda: client.get("/health/ready").json()["database"] == "down")
            assert client.post(PREDICT, json=SHORT, headers=key).is_success
            assert client.post(PREDICT, json=SHORT).status_code == 401
            assert client.post("/v1/models/demo:2/predict", json=SHORT, headers=key).status_code == 503
            assert client.get("/v1/models", headers=key).status_code == 503
        registry.aliases.promote(Ref("demo", 2), "live", "ada")
        eventually(lambda: client.post(PREDICT, json=SHORT, headers=key).json()["version"] == 2)
        eventually(
            lambda: [line["event"] for line in client.log() if "database" in line["event"]][-1:] == ["database_up"]
        )
        assert not re.search(f"secret-word|{key['Authorization'][7:]}", json.dumps(client.log()))


def test_workers_follow_promotions_under_load_and_count_together(registry, database_url):
    store(registry)
    store(registry, algorithm="tree")
    expected = {number: served_model(algorithm).predict(FULL) for number, algorithm in ((1, "linear"), (2, "tree"))}
    seen = []
    done = threading.Event()
    with serving(database_url, "--workers", "2") as client, ThreadPoolExecutor(3) as pool:

        def ask():
            while not done.is_set() and len(seen) < 100_000:
                answer = client.post(PREDICT, json=FULL).json()
                seen.append(answer["version"])
                assert answer == {"model": "demo", "version": answer["version"], **expected[answer["version"]]}

        def loads():
            return [line["version"] for line in client.log() if line["event"] == "serving"]

        eventually(lambda: loads() == [1, 1])
        callers = [pool.submit(ask) for _ in range(3)]
        try:
            for number, count in ((2, 4), (1, 6)):
                registry.aliases.promote(Ref("demo", number), "live", "ada")
                eventually(lambda count=count, number=number: len(loads()) == count and set(seen[-20:]) == {number})
        finally:
            done.set()
        assert [caller.result() for caller in callers] == [None] * 3
        counted = re.search(r'requests_total\{model="demo".*"200"\} (\S+)', client.get("/metrics").text)[1]
        assert float(counted) == len(seen)


def test_sigterm_finishes_the_requests_in_flight(registry, database_url):
    store(registry)
    body = json.dumps({"listings": [SHORT] * 50}).encode()
    head = f"POST {PREDICT}/batch HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    head += f"Content-Length: {len(body)}\r\n\r\n"
    with serving(database_url) as client, socket.socket() as caller:
        address = ("127.0.0.1", client.base_url.port)

        def refuses():
            with socket.socket() as late:
                return late.connect_ex(address) != 0

        caller.connect(address)
        caller.sendall(head.encode())
        assert b"100 Continue" in caller.recv(100)
        client.process.terminate()
        eventually(refuses)
        caller.sendall(body)
        assert caller.makefile("rb").read().count(b'"estimate"') == 50
        assert client.process.wait() in (0, 128 + signal.SIGTERM)


def test_a_large_batch_does_not_hold_up_other_requests(sqlite_url, connect, monkeypatch):
    registry = Registry(sqlite_url)
    store(registry)
    client = connect(registry)
    model = client.service.model_cache.get_or_load("demo").served
    price = model.price
    started = threading.Event()
    release = threading.Event()

    def predict_once_released(listings, *arguments, **options):
        if len(listings) > 1:
            started.set()
            assert release.wait(60)
        return price(listings, *arguments, **options)

    monkeypatch.setattr(model, "price", predict_once_released)
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(client.post, f"{PREDICT}/batch", json={"listings": [SHORT] * 5_000})
        started.wait(60)
        assert client.get("/health/live").is_success
        assert client.post(PREDICT, json=SHORT).is_success
        assert not batch.done()
        release.set()
        assert len(batch.result().json()["predictions"]) == 5_000


def test_a_database_that_hangs_holds_up_no_loaded_model(local, client, monkeypatch):
    monkeypatch.setattr("pricetree_service.api.service.SILENT_SECONDS", 1)
    with local.database.reading() as connection:
        connection.exec_driver_sql("BEGIN EXCLUSIVE")
        eventually(lambda: client.get("/health/ready").json()["database"] == "down")
        assert client.post("/v1/models/other/predict", json=SHORT).status_code == 503
        assert client.post(f"{PREDICT}/batch", json={"listings": [SHORT] * 1000}).is_success
        assert "pricetree_database_up 0.0" in client.get("/metrics").text
