"""The OpenAPI spec: that it is the committed one, that its examples work, and that answers keep to it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pricetree_service.registry import Registry
from support import ROOT, serving, store, try_examples

SPEC = ROOT / "docs" / "openapi.json"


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
