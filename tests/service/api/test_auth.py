"""Safe by default."""

import pytest
import uvicorn

from support import SHORT, eventually, store

ALIAS = "/v1/models/demo/aliases/live"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_without_keys_only_direct_local_reading_is_open(local, client, connect):
    assert client.get("/v1/models").is_success
    assert client.put(ALIAS, json={"version": 1}).status_code == 401
    for headers in (
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=x"},
        {"Via": "1.1 proxy"},
        {"Host": "localhost.example"},
    ):
        assert client.get("/v1/models", headers=headers).status_code == 401
    assert connect(local, peer="192.0.2.1").get("/metrics").status_code == 401
    anyone = connect(local, "prices.example", "192.0.2.1", allow_anonymous=True)
    assert anyone.get("/v1/models").is_success
    assert anyone.put(ALIAS, json={"version": 1}).status_code == 401


def test_the_first_key_closes_the_service_for_good(local, connect, cli):
    client = connect(local, allow_anonymous=True)
    key = cli("keys", "create", "site", "--json").json()["key"]
    eventually(lambda: client.get("/v1/models").status_code == 401)
    assert client.get("/metrics").status_code == 401
    assert all(client.get(path).is_success for path in ("/", "/docs", "/openapi.json", "/health/live", "/health/ready"))
    assert client.post("/v1/models/demo/predict", json=SHORT, headers=bearer(key)).is_success
    assert key not in cli("keys", "list", "--json").out
    cli("keys", "revoke", "site")
    eventually(lambda: client.get("/v1/models", headers=bearer(key)).status_code == 401)
    assert connect(local).get("/v1/models").status_code == 401


def test_a_new_key_works_before_the_next_poll(local, connect, monkeypatch):
    monkeypatch.setattr("pricetree_service.api.service.POLL_SECONDS", 3600)
    monkeypatch.setattr("pricetree_service.api.auth._MIN_REFRESH_SECONDS", -1)
    local.keys.create("first", "read")
    client = connect(local)
    key = local.keys.create("second", "read")
    assert client.get("/v1/models", headers=bearer(key)).is_success


def test_writing_needs_an_admin_key(local, connect):
    store(local)
    reader = local.keys.create("site", "read")
    admin = local.keys.create("deploy", "admin")
    client = connect(local)
    assert client.put(ALIAS, json={"version": 2}, headers=bearer(reader)).status_code == 403
    assert client.put(ALIAS, json={"version": 9}, headers=bearer(admin)).status_code == 404
    assert client.put(ALIAS, json={"version": 2}, headers=bearer(admin)).json()["actor"] == "key:deploy"
    assert client.post("/v1/models/demo/predict", json=SHORT, headers=bearer(reader)).json()["version"] == 2


def test_serve_refuses_the_network_without_a_key(cli, monkeypatch):
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: pytest.fail("it went on to listen"))
    assert "--allow-anonymous" in cli("serve", "--host", "0.0.0.0", code=1).err


def test_cross_origin_access_is_off_unless_configured(local, client, connect):
    origin = "https://app.example"
    header = "access-control-allow-origin"
    assert header not in client.get("/v1/models", headers={"Origin": origin}).headers
    configured = connect(local, cors_origins=origin)
    assert configured.get("/v1/models", headers={"Origin": origin}).headers[header] == origin


def test_a_page_on_another_origin_may_read_the_headers_that_answers_rely_on(local, connect):
    response = connect(local, cors_origins="https://app.example").get("/v2", headers={"Origin": "https://app.example"})
    exposed = set(response.headers["access-control-expose-headers"].split(", "))
    assert exposed >= {"Inference-Header-Content-Length", "X-Request-ID", "Retry-After"}


def test_a_later_host_header_opens_nothing(client):
    """Other ASGI servers add a chunked body's trailers to the headers."""
    assert client.get("/v1/models", headers=[("Host", "prices.example"), ("Host", "localhost")]).status_code == 401
