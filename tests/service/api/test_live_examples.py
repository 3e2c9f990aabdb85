"""The spec's examples come from the registry's own models, for those who may read them."""

import json

import pytest

from pricetree_service.errors import Unavailable
from pricetree_service.registry import Registry
from support import ROOT, store, store_table, trained, try_examples

PLAIN_SPEC = json.loads((ROOT / "docs" / "openapi.json").read_text())


@pytest.fixture
def registry(sqlite_url):
    return Registry(sqlite_url)


def admin(registry):
    return {"Authorization": f"Bearer {registry.keys.create('docs', 'admin')}"}


def test_each_route_gets_a_model_that_can_answer_it(registry, connect):
    store_table(registry, "a-table", comparables=False)
    store(registry, "town", "auto", calendar=True)
    headers = admin(registry)
    client = connect(registry)
    answers = try_examples(client, client.get("/openapi.json", headers=headers).json(), headers)
    assert {path: answer.text for path, answer in answers.items() if not answer.is_success} == {}
    assert answers["/v1/models/{ref}/predict"].json()["model"] == "a-table"
    assert answers["/v1/models/{ref}/what-if"].json()["scenarios"]
    assert answers["/v2/models/{ref}/infer"].json()["parameters"]["refused_listings"] == 0
    assert answers["/v1/models/{name}/aliases/{alias}"].json()["alias"] == "example"


def test_a_model_that_will_not_load_gives_no_example(registry, connect):
    registry.versions.add("damaged", trained("linear").card, b"no archive", "tester")
    store(registry, "town")
    client = connect(registry)
    answers = try_examples(client, client.get("/openapi.json").json(), {})
    assert answers["/v1/models/{ref}/predict"].json()["model"] == "town"


def test_a_caller_whom_the_api_refuses_gets_the_plain_spec(registry, connect):
    store(registry, "secret-town")
    client = connect(registry)
    assert "secret-town" in client.get("/openapi.json").text
    assert client.get("/openapi.json").headers["Cache-Control"] == "no-store"
    assert client.get("/openapi.json", headers={"X-Forwarded-For": "192.0.2.1"}).json() == PLAIN_SPEC

    headers = admin(registry)
    client = connect(registry)
    assert "secret-town" in client.get("/openapi.json", headers=headers).text
    for refused in ({}, {"Authorization": "Bearer wrong"}):
        assert client.get("/openapi.json", headers=refused).json() == PLAIN_SPEC


@pytest.mark.parametrize("error", [Unavailable("The database is away."), ValueError("The card is not JSON.")])
def test_the_spec_is_served_when_the_registry_fails(registry, connect, monkeypatch, error):
    def fail(_):
        raise error

    store(registry, "town")
    client = connect(registry)
    monkeypatch.setattr(registry.versions, "details", fail)
    assert client.get("/openapi.json").json() == PLAIN_SPEC
