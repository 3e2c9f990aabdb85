"""What serves is never lost to versions that will not load."""

import hashlib

import pytest

from pricetree_service.errors import Conflict
from pricetree_service.refs import Ref
from pricetree_service.registry import Registry, tables
from pricetree_service.registry.aliases import move_alias
from support import SHORT, served_model, store, trained

PREDICT = "/v1/models/demo/predict"


def replace_archive(registry, number, archive=b"damaged"):
    change = tables.versions.update().where(tables.versions.c.version == number)
    with registry.database.writing() as connection:
        connection.execute(change.values(archive=archive, checksum=hashlib.sha256(archive).hexdigest()))


def point_live_at(registry, *numbers):
    """Without a check, as when the damage comes after the promotion."""
    with registry.database.writing() as connection:
        for number in numbers:
            move_alias(connection, "demo", "live", number, "promote", "ada")


@pytest.fixture
def fallen_back(registry):
    """Versions 1 to 4 were live in turn, and the last two are damaged."""
    for _ in range(4):
        store(registry)
    point_live_at(registry, 2, 3, 4)
    replace_archive(registry, 3)
    replace_archive(registry, 4)
    return registry


def test_a_version_that_does_not_load_is_not_promoted(registry, cli, connect):
    store(registry)
    replace_archive(registry, store(registry))
    assert "demo:2 will not load" in cli("promote", "demo:2", code=1).err
    admin = {"Authorization": f"Bearer {registry.keys.create('admin', 'admin')}"}
    answer = connect(registry).put("/v1/models/demo/aliases/staging", json={"version": 2}, headers=admin)
    assert answer.status_code == 409
    assert registry.versions.models()[0].aliases == {"live": 1}


def test_prune_and_delete_spare_the_version_that_serves(fallen_back, connect):
    assert fallen_back.versions.prune("demo", keep=2) == [1]
    with pytest.raises(Conflict, match="serves as live, because demo:4 will not load"):
        fallen_back.versions.delete(Ref("demo", 2))
    assert fallen_back.versions.delete(Ref("demo", 3)) == 3
    assert connect(fallen_back).post(PREDICT, json=SHORT).json()["version"] == 2


def test_rollback_passes_over_versions_that_do_not_load(fallen_back):
    assert fallen_back.aliases.rollback("demo", "live", "ada").version == 2
    replace_archive(fallen_back, 1)
    with pytest.raises(Conflict, match="No stored version that loads"):
        fallen_back.aliases.rollback("demo", "live", "ada")


def test_during_a_fallback_the_version_that_predicts_is_described(fallen_back, connect):
    client = connect(fallen_back)
    assert client.get("/v1/models/demo").json()["version"] == 2
    assert client.post(PREDICT, json=SHORT).json()["version"] == 2
    assert client.get("/v1/models/demo:4").json()["version"] == 4


def test_a_discarded_model_does_not_serve_under_a_reused_number(sqlite_url, connect):
    registry = Registry(sqlite_url)
    store(registry)
    client = connect(registry)
    assert client.post(PREDICT, json=SHORT).is_success

    replace_archive(registry, 1)
    client.service.model_cache.refresh()
    assert client.post(PREDICT, json=SHORT).status_code == 503

    # Nor is one archive's failure held against the next under its number.
    replace_archive(registry, 1, trained("tree").archive)
    assert client.post(PREDICT, json=SHORT).json()["price"] == served_model("tree").predict(SHORT)["price"]
