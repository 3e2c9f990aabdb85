"""One real server for all tests that use the page as a host's adviser does."""

import pytest
from page_steps import HOME
from playwright.sync_api import expect

from pricetree_models.store.archive import unpack
from pricetree_service.registry import Registry
from support import ROOT, serving, store, store_table


@pytest.fixture(scope="session")
def page_database(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('page')}/registry.db"


@pytest.fixture(scope="session")
def server(page_database):
    registry = Registry(page_database)
    store(registry, "demo", "auto", calendar=True)
    store(registry, "demo")
    store_table(registry, "table", comparables=False)
    for name, folder in {"old": "format-1", "two-readings": "format-2"}.items():
        archive = (ROOT / "tests" / "frozen" / folder / "auto.zip").read_bytes()
        registry.versions.add(name, unpack(archive).card, archive, "tester")
    with serving(page_database) as client:
        yield client


@pytest.fixture
def visit(page, server):
    def visit(address=HOME, model="demo"):
        page.goto(f"{server.base_url}/#model={model}&{address}")
        expect(page.locator("#listing")).to_be_visible()

    return visit
