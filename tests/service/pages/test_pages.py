"""The page, the docs and the report in a browser: with keys, behind a proxy, with street tiles and with odd names."""

import threading
import xml.etree.ElementTree as ET
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from pricetree_models.errors import BadOption
from pricetree_models.fit.job import train_and_pack
from pricetree_models.fit.train_options import Options
from pricetree_models.sample import sample_market
from pricetree_service.pages.tree import draw_tree
from pricetree_service.registry import Registry
from pricetree_service.settings import load_settings
from support import dataset_of, served_model, store

SITE = "http://127.0.0.1:8000"  # Nothing is sent there: `offer` answers in its place.
MARKUP = "<img src=x onerror=alert(1)>&</svg>"
expect.set_options(timeout=60_000)


@pytest.fixture
def town(sqlite_url):
    """A registry without the demo."""
    registry = Registry(sqlite_url)
    store(registry, "town")
    return registry


def offer(page, client, prefix="", forwarded_prefix=""):
    """Puts a worker of this process behind SITE, as a proxy would."""

    def forward(route):
        request = route.request
        if not request.url.startswith(SITE + prefix):
            route.fulfill(status=404)
            return
        path = forwarded_prefix + request.url.removeprefix(SITE + prefix)
        response = client.request(request.method, path or "/", content=request.post_data, headers=request.headers)
        route.fulfill(status=response.status_code, headers=dict(response.headers), body=response.content)

    page.route(f"{SITE}/**", forward)


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def predict_in_the_docs(page):
    page.locator("#operations-price-predict .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"estimate"')


def test_one_key_serves_the_page_the_report_and_the_docs_under_a_prefix(page, town, connect):
    key = town.keys.create("page", "read")
    offer(page, connect(town, root_path="/prices"), "/prices")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(f"{SITE}/prices#model=town&in.bedrooms=2")
    enter_key(page, "wrong")
    expect(page.locator("#key-reason")).to_contain_text("does not accept")
    enter_key(page, f" {key} ")
    expect(page.get_by_label("Bedrooms", exact=True)).to_have_value("2")
    page.reload()
    expect(page.locator("#curl")).to_contain_text(f"{SITE}/prices/v1/models/town:1/predict")
    assert key not in page.content() + page.url

    page.get_by_role("link", name="Report").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("town version 1")
    page.go_back()
    expect(page.locator("#estimate")).to_be_visible()
    page.get_by_role("link", name="API docs").click()
    predict_in_the_docs(page)
    assert not any(key in address for address in addresses)


def test_a_key_from_the_docs_opens_the_report_and_the_report_asks_for_one(page, town, connect):
    key = town.keys.create("page", "read")
    offer(page, connect(town, root_path="/prices"), "/prices", forwarded_prefix="/prices")
    report = f"{SITE}/prices/v1/models/town/report"
    assert page.goto(report).status == 401
    enter_key(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not accept")
    assert "town" not in page.content()

    page.goto(f"{SITE}/prices/docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill(key)
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    page.goto(report)
    expect(page.get_by_role("heading", level=1)).to_have_text("town version 1")


def test_a_program_without_a_key_still_gets_a_problem_for_the_report(town, connect):
    town.keys.create("page", "read")
    assert connect(town).get("/v1/models/town/report").json()["status"] == 401


@pytest.fixture
def tile_server():
    """Its URL, and the path and headers of each request that it gets."""
    received = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append((self.path, dict(self.headers)))
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256"/>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_tiles_lie_under_the_pin_and_their_server_learns_no_secret(page, town, connect, tile_server):
    origin, received = tile_server
    key = town.keys.create("page", "read")
    offer(page, connect(town, map_tiles=origin + "/{z}/{x}/{y}.svg", map_credit=MARKUP))
    page.context.grant_permissions(["local-network-access"])  # A page from `offer` does not count as local.
    policy = page.goto(f"{SITE}/#model=town&in.latitude=40&in.longitude=-30").headers["content-security-policy"]
    assert policy == f"default-src 'self'; img-src 'self' data: {origin}; frame-ancestors 'none'"
    with page.expect_response(f"{origin}/**"):
        enter_key(page, key)
    expect(page.locator("#map-credit")).to_have_text(MARKUP)
    for _, headers in list(received):
        assert key not in str(headers)
        assert headers["Referer"] == f"{SITE}/"

    # 40° north and 30° west lie at these shares of Web Mercator's square.
    shares = {"x": 0.41666667, "y": 0.37857916}
    tile = page.locator("#map image").first
    zoom, column, row = map(int, tile.get_attribute("href").removesuffix(".svg").split("/")[-3:])
    pin = page.locator("#pin").evaluate("pin => ({x: pin.getCTM().e, y: pin.getCTM().f})")
    for axis, index in {"x": column, "y": row}.items():
        from_corner = (shares[axis] * 2**zoom - index) * float(tile.get_attribute("width"))
        assert pin[axis] == pytest.approx(float(tile.get_attribute(axis)) + from_corner, abs=0.5)


@pytest.mark.parametrize(
    "url",
    [
        "https://{s}.example.com/{z}/{x}/{y}.png",
        "https://example.com/{z}/{x}.png?key=secret",
        "https://me:secret@example.com/{z}/{x}/{y}.png",
        "https://example.com;script-src/{z}/{x}/{y}.png",
        "example.com/{z}/{x}/{y}.png",
    ],
)
def test_a_tile_url_that_cannot_work_is_refused(monkeypatch, url):
    monkeypatch.setenv("PRICETREE_MAP_TILES", url)
    with pytest.raises(BadOption, match=r"PRICETREE_MAP_TILES: .*\{z\}") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)


def test_markup_in_a_neighbourhoods_name_stays_text(page, sqlite_url, connect):
    rows = [row | {"neighbourhood": MARKUP + "\x07" + row["neighbourhood"]} for row in sample_market(300)]
    version = train_and_pack(dataset_of(rows, features=["neighbourhood", "bedrooms"]), "a", Options(algorithm="tree"))
    registry = Registry(sqlite_url)
    registry.versions.add("a", version.card, version.archive, "tester")
    client = connect(registry)
    offer(page, client)
    assert MARKUP in "".join(ET.fromstring(client.get("/v1/models/a/tree?format=svg").text).itertext())
    parts = {
        "/#model=a&in.bedrooms=1": "#steps",
        f"/#model=a&in.bedrooms=1&if.neighbourhood={MARKUP.replace('&', '%26')}": "#scenarios",
        "/v1/models/a/report": "body",
    }
    for path, part in parts.items():
        page.goto(SITE + path)
        expect(page.locator(part)).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0


def test_a_shallow_trees_captions_are_whole(page):
    model = served_model(rows=10)
    page.set_content(draw_tree(model.outline("category"), model.version.card))
    right_edges = page.eval_on_selector_all("text", "all => all.map((one) => one.getBBox().x + one.getBBox().width)")
    assert max(right_edges) <= page.eval_on_selector("svg", "svg => svg.viewBox.baseVal.width")
