"""Which requests need a key, also under a prefix."""

import pytest
from fastapi.testclient import TestClient

from pricetree_service.api.app import create_app
from pricetree_service.api.service import Service
from pricetree_service.registry import Registry
from pricetree_service.settings import Settings, load_settings
from support import SHORT, store

OPEN = ["/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/static/page.js"]
OPEN += ["/static-offline-docs/swagger-ui.css"]


@pytest.fixture
def keyed(sqlite_url):
    registry = Registry(sqlite_url)
    store(registry)
    return registry, {"Authorization": f"Bearer {registry.keys.create('site', 'read')}"}


def assert_only_open_routes_answer_without_the_key(client, prefix, key):
    assert [path for path in OPEN if not client.get(prefix + path).is_success] == []
    for path, operations in client.get(f"{prefix}/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            url = prefix + path.format(ref="demo", name="demo", alias="live", version=1)
            is_refused = client.request(method, url, json=SHORT).status_code == 401
            assert is_refused == ("security" in operation), url
            assert is_refused or "/health/" in path
    for path in ("/no-such-route", "//v1/models", "/static/%2e%2e/v1/models", "/prices/prices/v1/models"):
        assert client.get(f"http://localhost{prefix}{path}").status_code in (401, 404)
    assert client.get(f"{prefix}/no-such-route").status_code == 401
    assert client.post(f"{prefix}/v1/models/demo/comparables", json=SHORT, headers=key).is_success
    assert client.get(f"{prefix}/v1/models", headers=key).is_success


@pytest.mark.parametrize(("root_path", "sent"), [("", ""), ("/prices", ""), ("/prices", "/prices"), ("/v", "")])
def test_every_route_but_the_open_ones_needs_a_key(keyed, connect, root_path, sent):
    registry, key = keyed
    client = connect(registry, root_path=root_path)
    assert_only_open_routes_answer_without_the_key(client, sent, key)
    assert client.get(f"{sent}/openapi.json").json().get("servers") == ([{"url": root_path}] if root_path else None)


def test_a_root_path_from_the_asgi_server_opens_nothing(keyed):
    registry, key = keyed
    with TestClient(create_app(Service(Settings(), registry)), root_path="/prices") as client:
        assert_only_open_routes_answer_without_the_key(client, "/prices", key)


@pytest.mark.parametrize(("typed", "meant"), [("prices", "/prices"), (" /v1/prices/ ", "/v1/prices"), ("/", "")])
def test_a_root_path_is_read_as_people_type_it(monkeypatch, typed, meant):
    monkeypatch.setenv("PRICETREE_ROOT_PATH", typed)
    assert load_settings().root_path == meant


@pytest.mark.parametrize("typed", ["https://example.com/prices", '/a"b', "/a/../b", "/v1", "/health", "/v1/models/a"])
def test_a_root_path_that_cannot_work_is_refused(cli, monkeypatch, typed):
    monkeypatch.setenv("PRICETREE_ROOT_PATH", typed)
    error = cli("serve", code=1).err
    assert "PRICETREE_ROOT_PATH" in error
    assert typed in error
