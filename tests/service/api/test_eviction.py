"""A version that is let go frees its memory at once. A worker collects garbage too rarely to leave it to that."""

import gc
import weakref

import pytest

import ask
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_service.registry import Registry
from support import FULL, SHORT, store, trained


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
