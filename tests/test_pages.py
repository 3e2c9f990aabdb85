"""The web page, the API's docs and the report, in a real browser."""

import json
import xml.etree.ElementTree as ET

import pytest
from playwright.sync_api import expect

from pricetree_models.fit.job import Options
from pricetree_models.fit.packing import train_and_pack
from pricetree_models.sample import sample_market
from pricetree_service.pages.tree import draw_tree
from support import advisor, dataset_of, serving, store

MARKUP = "<img src=x onerror=alert(1)>&</svg>"
expect.set_options(timeout=60_000)


def test_the_page_prices_explains_and_shows_errors_beside_fields(page, local, sqlite_url):
    key = local.keys.create("page", "read")
    store(local, "tree", "tree")
    with serving(sqlite_url) as client:
        page.goto(str(client.base_url))
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator("#comparables tr")).to_have_count(5)
        expect(page.locator("#tree g.lit")).to_have_count(5)
        expect(page.locator("#what-if")).to_contain_text("with ")
        curl = page.locator("#curl").inner_text()
        price = advisor().predict(json.loads(curl.split("-d ")[1].strip("'")))["price"]["estimate"]
        assert float(page.locator("#estimate").inner_text()) == pytest.approx(price, abs=0.5)
        assert key not in curl

        expect(page.locator("#comparables")).to_contain_text("minimum stay")
        page.get_by_role("button", name="Clear the details").click()
        expect(page.locator("#curl")).not_to_contain_text("amenities")
        expect(page.locator("#what-if")).to_contain_text("with Pool")
        page.get_by_text("More details").click()
        page.get_by_label("Pool", exact=True).check()
        expect(page.locator("#curl")).to_contain_text('"amenities":{"Pool":true}')
        expect(page.locator("#what-if")).not_to_contain_text("with Pool")
        expect(page.locator("#what-if")).to_contain_text("with ")

        latitude = page.get_by_label("latitude")
        for move in (
            lambda: page.locator("#map").click(position={"x": 120, "y": 60}),
            lambda: page.locator("#map").press("ArrowDown"),
        ):
            before = latitude.input_value()
            move()
            expect(latitude).not_to_have_value(before)
        page.get_by_label("Bedrooms", exact=True).fill("-3")
        expect(page.locator("div:has(> [name=bedrooms]) .error")).to_contain_text("from 0 to 200")

        page.set_viewport_size({"width": 375, "height": 700})
        page.get_by_label("Model").select_option("tree")
        expect(page.locator("#tree")).to_contain_text("the price model itself")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_docs_work_without_the_internet(page, local, sqlite_url):
    with serving(sqlite_url) as client:
        page.goto(f"{client.base_url}/docs#/price/predict")
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"estimate"')


@pytest.mark.parametrize("forwarded_prefix", ["", "/prices"], ids=["stripped", "kept"])
def test_the_page_and_the_docs_work_behind_a_proxy(page, local, sqlite_url, monkeypatch, forwarded_prefix):
    monkeypatch.setenv("PRICETREE_ROOT_PATH", "/prices")
    with serving(sqlite_url) as client:
        public = f"{client.base_url}/prices"

        def proxy(route):
            request = route.request
            if not request.url.startswith(public):
                route.fulfill(status=404)
                return
            path = forwarded_prefix + request.url.removeprefix(public)
            response = client.request(request.method, path or "/", content=request.post_data)
            route.fulfill(status=response.status_code, headers=dict(response.headers), body=response.content)

        page.route("**/*", proxy)
        page.goto(public)
        expect(page.locator("#curl")).to_contain_text(f"{public}/v1/models/demo/predict")
        page.get_by_role("link", name="API docs").click()
        page.locator("#operations-price-predict .opblock-summary-control").click()
        page.get_by_role("button", name="Try it out").click()
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"estimate"')


def test_markup_in_a_neighbourhoods_name_stays_text(page, local, sqlite_url):
    rows = [row | {"neighbourhood": MARKUP + "\x07" + row["neighbourhood"]} for row in sample_market(300)]
    version = train_and_pack(dataset_of(rows, features=["neighbourhood", "bedrooms"]), "a", Options(algorithm="tree"))
    local.versions.add("a", version.card, version.archive, "tester")
    with serving(sqlite_url) as client:
        assert MARKUP in "".join(ET.fromstring(client.get("/v1/models/a/tree?format=svg").text).itertext())
        for path, part in (("/", "#steps"), ("/v1/models/a/report", "body")):
            page.goto(f"{client.base_url}{path}")
            expect(page.locator(part)).to_contain_text(MARKUP)
            assert page.locator("img").count() == 0


def test_a_shallow_trees_captions_are_whole(page):
    model = advisor(rows=10)
    page.set_content(draw_tree(model.outline("category"), model.version.card))
    right_edges = page.eval_on_selector_all("text", "all => all.map((one) => one.getBBox().x + one.getBBox().width)")
    assert max(right_edges) <= page.eval_on_selector("svg", "svg => svg.viewBox.baseVal.width")
