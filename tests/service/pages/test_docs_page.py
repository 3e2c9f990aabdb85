"""`/docs` in a browser."""

import pytest
from playwright.sync_api import expect
from test_pages import SITE, offer, predict_in_the_docs

from pricetree_service.registry import Registry
from support import store, store_table


@pytest.fixture
def registry(sqlite_url):
    registry = Registry(sqlite_url)
    store_table(registry, "a-table")
    store(registry, "town")
    return registry


def authorize(page, key):
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill(key)
    with page.expect_event("load"):
        page.keyboard.press("Enter")


def test_a_wrong_key_is_told_and_a_right_one_brings_examples_for_each_market(page, registry, connect):
    key = registry.keys.create("docs", "read")
    offer(page, connect(registry))
    page.goto(f"{SITE}/docs")
    expect(page.get_by_role("alert")).to_contain_text("This service needs a key.")
    authorize(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not accept that key")
    expect(page.locator(".btn.authorize.unlocked")).to_be_visible()
    expect(page.get_by_label("Examples for")).to_be_hidden()

    authorize(page, key)
    expect(page.get_by_label("Examples for")).to_have_value("a-table")
    expect(page.get_by_role("alert")).to_be_hidden()
    with page.expect_event("load"):
        page.get_by_label("Examples for").select_option("town")
    expect(page.get_by_label("Examples for")).to_have_value("town")
    predict_in_the_docs(page)
    expect(page.locator(".live-responses-table")).to_contain_text('"model": "town"')
