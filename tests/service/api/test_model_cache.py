"""Which versions a worker holds, as the registry changes.

One that is let go must free its memory at once, since a worker collects garbage too rarely to leave it to that.
"""

import gc
import hashlib
import re
import time
import weakref
from datetime import date

import pytest

import ask
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry, tables
from pricetree_service.registry.aliases import move_alias
from support import FULL, SHORT, served_model, store, trained

PREDICT = "/v1/models/demo/predict"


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


def test_a_retired_model_has_no_live_version(local, client):
    local.aliases.remove("demo", "live", "ada")
    client.service.model_cache.refresh()
    assert client.post(PREDICT, json=SHORT).status_code == 404
    assert 'pricetree_live_version{model="demo"} 0.0' in client.get("/metrics").text


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def ask_everything(model):
    assert model.warm() == []
    model.predict(FULL | {"minimum_nigths": 2}, ignore_unknown=True, percentiles=True)
    model.price([SHORT, {"bedroms": 2}]).answers()
    ask.what_if(model, FULL, [{"add_amenities": ["Sauna"]}])
    for task in ("price", "category"):
        ask.explain(model, FULL, task)
        ask.decision_path(model, FULL, task)
        assert model.outline(task).rules


def classes_left_in_cycles():
    gc.set_debug(gc.DEBUG_SAVEALL)
    gc.collect()
    gc.set_debug(0)
    classes = set(map(type, gc.garbage))
    gc.garbage.clear()
    return {found.__name__ for found in classes if str(found.__module__).startswith("pricetree")}


@pytest.mark.parametrize("algorithm", ["auto", "tree", "linear", "knn"])
def test_a_version_that_has_answered_everything_is_in_no_cycle(algorithm, no_collector):
    archive = trained(algorithm).archive
    ask_everything(ServedModel(unpack(archive)))  # Compiling a kernel leaves cycles, once.
    gc.collect()
    ask_everything(ServedModel(unpack(archive)))
    assert classes_left_in_cycles() == set()


def test_evicted_versions_are_freed(sqlite_url, connect, no_collector):
    registry = Registry(sqlite_url)
    for _ in range(12):
        store(registry)
    client = connect(registry, cache_megabytes=3)
    cache = client.service.model_cache
    versions = []
    for number in range(2, 13):
        for route in ("predict", "explain", "decision-path"):
            assert client.post(f"/v1/models/demo:{number}/{route}", json=FULL).is_success
        assert client.post(f"/v1/models/demo:{number}/predict", json={"bedroms": 2}).status_code == 422
        assert client.post(f"/v1/models/demo:{number}/predict/batch", json={"listing": FULL}).status_code == 422
        assert client.get(f"/v1/models/demo:{number}/rules").is_success
        assert client.get(f"/v1/models/demo:{number}/rules?target=none").status_code == 422
        versions.append(weakref.ref(cache.get(f"demo:{number}").served.version))
    assert len(cache) < 6
    assert sum(version() is not None for version in versions) <= len(cache)


def test_a_metric_gives_the_age_of_the_live_prices(client):
    model = client.service.model_cache.get("demo")
    client.service.model_cache.refresh()
    [age] = re.findall(r'pricetree_live_age_seconds{model="demo"} (.+)', client.get("/metrics").text)
    assert float(age) == pytest.approx(time.time() - model.card.provenance.trained_at.timestamp(), abs=60)
    assert float(age) > 0
    assert model.card.model_copy(update={"prices_as_of": date(2020, 1, 1)}).age().days > 365
