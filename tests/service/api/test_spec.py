"""The OpenAPI spec: that it is the committed one, that answers keep to it, and that its examples work."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pricetree_service.errors import Unavailable
from pricetree_service.registry import Registry
from support import ROOT, serving, store, store_table, trained, try_examples

SPEC = ROOT / "docs" / "openapi.json"
_FILLERS = {"the", "a", "an", "its", "of"}
PLAIN_SPEC = json.loads(SPEC.read_text())


def test_the_spec_is_the_committed_one(sqlite_url, connect):
    spec = connect(Registry(sqlite_url)).get("/openapi.json").json()
    if os.environ.get("PRICETREE_TEST_UPDATE_SPEC"):
        SPEC.write_text(json.dumps(spec, indent=1, sort_keys=True) + "\n")
    assert spec == json.loads(SPEC.read_text()), "if this change is meant, run with PRICETREE_TEST_UPDATE_SPEC=1"


@pytest.fixture
def demo(sqlite_url):
    registry = Registry(sqlite_url)
    store(registry, algorithm="auto", calendar=True)
    return registry


def test_every_example_succeeds_on_the_demo(demo, connect):
    key = {"Authorization": f"Bearer {demo.keys.create('docs', 'admin')}"}
    client = connect(demo)
    for spec in (json.loads(SPEC.read_text()), client.get("/openapi.json", headers=key).json()):
        for path, response in try_examples(client, spec, key).items():
            assert response.is_success, (path, response.text)
            if response.request.content:
                assert '"code"' not in response.text, "an example must get no warning"


def test_generated_requests_get_documented_answers(demo, sqlite_url, tmp_path):
    key = demo.keys.create("fuzz", "admin")
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.ref" = "demo"\n"path.name" = "demo"\n')
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(sqlite_url) as client:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"]
        command += ["--checks", checks, "--phases", "examples,fuzzing", "--suppress-health-check", "all"]
        command += ["--seed", "1", "--max-examples", "25", "-H", f"Authorization: Bearer {key}"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, "\n".join(line[:300] for line in result.stdout.splitlines())


def described_things(node):
    """Each property and parameter at any depth, as its name and its description."""
    if isinstance(node, list):
        for child in node:
            yield from described_things(child)
    elif isinstance(node, dict):
        if node.get("type") == "object":
            yield from ((name, schema.get("description", "")) for name, schema in node.get("properties", {}).items())
        if node.get("in") in ("path", "query", "header"):
            yield node["name"], node.get("description", "")
        yield from described_things(list(node.values()))


def words(text):
    return set(re.findall(r"[a-z0-9]+", text.lower())) - _FILLERS


def test_every_description_says_more_than_the_name():
    things = list(described_things(json.loads(SPEC.read_text())))
    assert len(things) > 500
    assert [name for name, description in things if words(description) <= words(name)] == []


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
