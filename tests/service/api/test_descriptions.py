"""Every key and parameter in the OpenAPI spec says what it is."""

import json
import re

from support import ROOT

_FILLERS = {"the", "a", "an", "its", "of"}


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
    things = list(described_things(json.loads((ROOT / "docs" / "openapi.json").read_text())))
    assert len(things) > 500
    assert [name for name, description in things if words(description) <= words(name)] == []
