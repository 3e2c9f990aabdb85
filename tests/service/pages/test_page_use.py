"""The web page in a browser, as a host's adviser uses it, against one real server."""

import json
import re
import shlex

import pytest
from playwright.sync_api import expect

from pricetree_models.store.archive import unpack
from pricetree_models.wording import amount
from pricetree_service.registry import Registry
from support import ROOT, serving, store, store_table

pytestmark = pytest.mark.long

HOME = "in.latitude=40.001&in.longitude=-29.998&in.room_type=Entire+home/apt&in.accommodates=4&in.bedrooms=2"
LISTING = {"latitude": 40.001, "longitude": -29.998, "room_type": "Entire home/apt", "accommodates": 4, "bedrooms": 2}
COME_BACK = "dispatchEvent(new Event('focus'))"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('page')}/registry.db"


@pytest.fixture(scope="module")
def server(url):
    registry = Registry(url)
    store(registry, "demo", "auto", calendar=True)
    store(registry, "demo")
    store_table(registry, "table", comparables=False)
    archive = (ROOT / "tests" / "frozen" / "format-1" / "auto.zip").read_bytes()
    registry.versions.add("old", unpack(archive).card, archive, "tester")
    with serving(url) as client:
        yield client


@pytest.fixture
def visit(page, server):
    def visit(address=HOME, model="demo"):
        page.goto(f"{server.base_url}/#model={model}&{address}")
        expect(page.locator("#listing")).to_be_visible()

    return visit


def field(page, label):
    return page.locator("#listing").get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def number(text):
    return float(re.sub(r"[^\d.+-]", "", text.replace("\N{MINUS SIGN}", "-")))


def expect_price_of(page, server, listing, ref="demo"):
    estimate = server.post(f"/v1/models/{ref}/predict", json=listing).json()["price"]["estimate"]
    shown = f"{estimate:.2f}" if estimate < 100 else f"{estimate:,.0f}"
    expect(page.locator("#answer[aria-busy=false] #estimate")).to_have_text(shown)
    assert json.loads(shlex.split(page.locator("#curl").inner_text())[-1]) == listing


def hold(page, pattern):
    """Keeps such requests waiting, and gives the list that they gather in."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def bad_gateway(route):
    route.fulfill(status=502, content_type="text/html", body="<h1>Bad Gateway</h1>")


def test_only_what_is_in_sight_is_priced(page, server, visit):
    visit("")
    expect(page.locator("#estimate")).to_have_count(0)
    field(page, "Room type").select_option("Shared room")
    expect_price_of(page, server, {"room_type": "Shared room"})

    press(page, "More details")
    field(page, "Overall rating").fill("4,8")
    press(page, "Hide the empty details")
    expect(field(page, "Overall rating")).to_be_visible()
    expect(field(page, "Minimum stay")).to_be_hidden()
    field(page, "Amenities").fill("lift")
    field(page, "Elevator").check()
    field(page, "Amenities").fill("POO")
    page.keyboard.press("Enter")
    details = {"review_scores_rating": 4.8, "amenities": {"Elevator": True, "Pool": True}}
    expect_price_of(page, server, {"room_type": "Shared room", **details})

    press(page, "Example")
    example = server.get("/v1/models/demo").json()["example"]
    expect_price_of(page, server, {name: example[name] for name in [*LISTING, "bathrooms"]})


def test_every_figure_is_the_apis(page, server, visit):
    visit(f"{HOME}&has.amenities=Pool&in.neighbourhood=Land's+End&if.bedrooms=4")
    listing = LISTING | {"amenities": {"Pool": True}, "neighbourhood": "Land's End"}
    expect_price_of(page, server, listing)

    def ask(route, body=listing):
        return server.post(f"/v1/models/demo/{route}", json=body).json()

    def expect_figures(selector, values):
        expect(page.locator(selector)).to_have_text([f"{value:,.0f}" for value in values])

    price = ask("predict")["price"]
    expect_figures(".range p b", [price["low"], price["high"]])
    expect(page.locator("#answer .warning")).to_contain_text("Land's End")
    expect_figures("#comparables .figure", [one["price"] for one in ask("comparables?count=5")["comparables"]])
    larger = ask("predict", listing | {"bedrooms": 4})["price"]["estimate"]
    expect(page.locator("#scenarios .figure")).to_have_text(f"+{round(larger) - round(price['estimate'])}")
    [path] = ask("decision-path?target=price&limit=1")["paths"]
    rules = [f"in {one['area']}: {one['rule']}" if "area" in one else one["rule"] for one in path["conditions"]]
    expect(page.locator("#steps ul li:not(.leaf)")).to_have_text(rules)
    expect(page.locator("#steps ol li")).to_contain_text([step["rule"] for step in path["steps"]])
    expect(page.locator("#tree g.lit")).to_have_count(1 + len(path["steps"]))
    lit = page.locator("#tree g.lit").evaluate_all("all => all.map((one) => Number(one.dataset.node))")
    assert lit == [0, *(step["node"] for step in path["steps"])]


def test_the_address_holds_the_listing_and_the_version(page, server, visit):
    visit()
    field(page, "Guests").fill("6")
    expect_price_of(page, server, LISTING | {"accommodates": 6})
    expect(page.get_by_label("Version").locator("option")).to_have_text(
        ["live (1)", re.compile("^2"), re.compile("^1")]
    )
    page.get_by_label("Version").select_option("2")
    page.reload()
    expect_price_of(page, server, LISTING | {"accommodates": 6}, "demo:2")
    expect(page.locator("#no-calendar")).to_contain_text("--calendar")
    page.go_back()
    expect_price_of(page, server, LISTING | {"accommodates": 6})
    page.go_back()
    expect_price_of(page, server, LISTING)
    expect(field(page, "Guests")).to_have_value("4")


def test_a_slow_or_failed_switch_never_shows_the_old_markets_price(page, server, visit):
    visit(f"{HOME}&price=200&on.2027-12-31=400")
    expect(page.locator("#estimate")).to_be_visible()
    held = hold(page, "**/v1/models/old:1")
    page.get_by_label("Model").select_option("old")
    field(page, "Guests").fill("3")
    expect(page).to_have_url(re.compile("accommodates=3"))
    expect(page.locator("#updating")).to_have_text("Loading old…")
    expect(page.locator("#estimate")).to_have_count(0)

    bad_gateway(*held)
    expect(page.locator("#problem")).to_contain_text("HTTP 502")
    field(page, "Guests").fill("5")
    expect(page).to_have_url(re.compile("accommodates=5"))
    expect(page.locator("#estimate")).to_have_count(0)

    page.unroute("**/v1/models/old:1")
    press(page, "Try again")
    expect_price_of(page, server, {"room_type": "Entire home/apt", "accommodates": 5, "bedrooms": 2}, "old")
    expect(page.locator("#own-price")).to_have_value("")
    assert "on.2027" not in page.url
    expect(page.locator("#comparables li")).to_have_count(5)


def test_a_slow_answer_is_not_current_and_a_failed_one_leaves_no_price(page, server, visit):
    page.clock.install()
    visit()
    expect_price_of(page, server, LISTING)
    held = hold(page, "**/explain?*")
    with page.expect_request("**/explain?*"):
        field(page, "Guests").fill("8")
    expect(page.locator("#updating")).to_be_visible()
    expect(page.locator("#estimate")).to_have_css("text-decoration-line", "line-through")

    page.route("**/explain?*", lambda route: route.continue_(), times=1)
    field(page, "Guests").fill("2")
    expect_price_of(page, server, LISTING | {"accommodates": 2})
    held.pop().continue_()

    with page.expect_request("**/explain?*"):
        field(page, "Guests").fill("3")
    page.clock.fast_forward(31_000)
    expect(page.locator("#answer")).to_contain_text("no answer within 30 seconds")
    expect(page.locator("#details")).to_be_hidden()
    for failure, words in [(bad_gateway, "HTTP 502"), (lambda route: route.abort(), "cannot be reached")]:
        page.route("**/explain?*", failure, times=1)
        press(page, "Try again")
        expect(page.locator("#answer")).to_contain_text(words)
        expect(page.locator("#estimate")).to_have_count(0)


def test_the_pin_and_the_neighbourhood_agree(page, server, visit):
    visit()
    places = {place.pop("name"): place for place in server.get("/v1/models/demo/market").json()["places"]}
    expect(page.locator("#map .comparable").first).to_be_visible()
    field(page, "Neighbourhood").select_option("North Fields")
    expect_price_of(page, server, LISTING | places["North Fields"] | {"neighbourhood": "North Fields"})

    name = page.locator("#map").get_by_text("Mill Quarter").bounding_box()
    page.mouse.click(name["x"] + name["width"] / 2, name["y"])
    expect(field(page, "Neighbourhood")).to_have_value("")
    press(page, "Choose it")
    expect(field(page, "Neighbourhood")).to_have_value("Mill Quarter")
    latitude = float(field(page, "Latitude").input_value())
    page.locator("#map").press("ArrowDown")
    assert float(field(page, "Latitude").input_value()) < latitude
    expect(field(page, "Neighbourhood")).to_have_value("Mill Quarter")

    field(page, "Latitude").fill("40.022, -29.976")
    expect(page.locator("#place-note")).to_contain_text("far from Mill Quarter")
    scale = page.locator("#scale").text_content()
    page.locator("#map").press("+")
    press(page, "Zoom in")
    expect(page.locator("#scale")).not_to_have_text(scale)


@pytest.mark.parametrize("target", ["price", "category"])
def test_the_waterfall_adds_up_as_it_is_shown(page, visit, target):
    details = "in.bathrooms=1&in.minimum_nights=2&in.review_scores_rating=4.5&in.host_is_superhost=true"
    visit(f"{HOME}&{details}&in.neighbourhood=Old+Town&has.amenities=Pool&has.amenities=Washer&target={target}")
    for guests in range(1, 6):
        field(page, "Guests").fill(str(guests))
        expect(page.locator("#waterfall[aria-busy=false]")).to_contain_text(f"Guests {guests}, against a typical")
        *parts, total = map(
            number, page.locator("#lines > .line .figure, #lines > * > summary .figure").all_inner_texts()
        )
        assert sum(parts) == pytest.approx(total)
    if target == "price":
        assert total == number(page.locator("#estimate").inner_text())
    expect(page.locator("#lines > :nth-child(2) .shift")).to_contain_text("with only these details known")
    expect(page.locator("#lines .shift i")).to_have_count(0)
    first_bar = page.locator("#lines > details > summary:not(.shift) .name").first.inner_text().split()[0].lower()
    expect(page.locator("#sentence")).to_contain_text(re.compile(rf"it is \w+ by its {first_bar}"))
    size = page.locator("#lines > details", has_text="Size")
    size.get_by_text("Size").click()
    whole, *parts = map(number, size.locator(".figure:visible").all_inner_texts())
    assert len(parts) == 3
    assert sum(parts) == pytest.approx(whole)


def test_each_scenario_stands_alone(page, server, visit):
    visit()
    for name, text in [("Neighbourhood", "Harbor"), ("Bedrooms", "many"), ("Bedrooms", "5"), ("Bedrooms", "5")]:
        page.get_by_label("What to change").select_option(label=name)
        page.get_by_label("Its new value").fill(text)
        page.get_by_role("button", name="Try", exact=True).dblclick()
    scenarios = page.locator("#scenarios li")
    estimate = server.post("/v1/models/demo/predict", json=LISTING | {"bedrooms": 5}).json()["price"]["estimate"]
    expect(scenarios).to_contain_text(["Did you mean 'Harbour'?", "Bedrooms must be", str(round(estimate))])
    expect(scenarios).to_have_count(3)
    expect(page.locator("#scenarios .figure")).to_have_count(1)
    expect(page.locator("#suggestions")).to_contain_text("With Pool")
    press(page, "Remove Bedrooms: many")
    expect(scenarios).to_have_count(2)


def test_on_a_phone_the_answer_and_the_errors_are_in_sight(page, visit):
    page.set_viewport_size({"width": 340, "height": 600})
    visit()
    status = page.locator("#status-text")
    expect(status).to_contain_text("EUR a night")
    expect(status).to_be_in_viewport()
    press(page, "More details")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("label").evaluate_all("all => all.filter((one) => one.scrollWidth > one.clientWidth)") == []
    unlabelled = "all => all.filter((one) => !one.labels.length && !one.ariaLabel).map((one) => one.id)"
    assert page.locator("input, select, textarea").evaluate_all(unlabelled) == []

    wrong = page.locator("#listing [aria-invalid=true]")
    for text, marked in [("29.998", ["latitude", "longitude"]), ("", ["longitude"]), ("-29,998", ["longitude"])]:
        field(page, "Longitude").fill(text)
        expect(page.locator("#answer[aria-busy=false] .error")).to_be_visible()
        assert wrong.evaluate_all("all => all.map((one) => one.dataset.field)") == marked
    page.locator("#more").scroll_into_view_if_needed()
    expect(status).to_contain_text("Write -29998 or -29.998")
    press(page, "Show")
    expect(field(page, "Longitude")).to_be_focused()
    expect(field(page, "Longitude")).to_be_in_viewport()


def test_the_verdict_the_year_and_a_stay_are_the_apis(page, server, visit):
    page.clock.set_fixed_time("2028-02-15T12:00:00")
    visit(f"{HOME}&price=900")
    review = server.post("/v1/models/demo/review", json={"listing": LISTING, "price": 900}).json()
    expect(page.locator("#verdict")).to_contain_text("Over the usual range")
    expect(page.locator("#verdict")).to_contain_text(review["reasons"])
    [cut] = server.get("/v1/models/demo").json()["cuts"]
    expect(page.locator("#answer")).to_contain_text(f"high over {cut:g} EUR")

    expect(page.locator("#months button")).to_have_count(366)
    tuesday = page.get_by_label(re.compile("^Tue,? 29 Feb 2028"))
    expect(tuesday).to_have_css("grid-column-start", "2")
    tuesday.click()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.get_by_label("Weekly discount").fill("110")
    expect(page.locator("#weekly-error")).to_contain_text("percentage")
    page.get_by_label("Weekly discount").fill("10%")
    page.get_by_label("Fee for the stay").fill("60")
    page.get_by_label("Lowest price").fill("500")
    expect(page.locator("#stay h3")).to_contain_text(re.compile("leave Wed,? 8 Mar"))
    rules = {"weekly_discount": 0.1, "stay_fee": 60, "min_price": 500}
    stay = {"listing": LISTING, "start": "2028-02-29", "nights": 8, "rules": rules}
    for base in ({}, {"base_price": 900}):
        page.get_by_label("Start from my own price").set_checked(bool(base))
        answer = server.post("/v1/models/demo/calendar", json=stay | base).json()
        expect(page.locator("#total")).to_have_text(f"{answer['total']:,.2f} EUR")
        first_night = page.locator("#months [aria-pressed=true]").first
        expect(first_night).to_have_text(f"29{round(answer['nights'][0]['estimate'])}")


def test_the_hosts_prices_for_single_nights_reach_the_year_the_stay_and_the_address(page, server, visit):
    visit(f"{HOME}&start=2027-12-30&nights=2")
    price = page.get_by_label("Set each of these nights to")
    for text, error in [("lots", "Give a price in digits, such as 250."), ("1.400", "")]:
        price.fill(text)
        press(page, "Set")
        expect(page.locator("#date-price-error")).to_have_text(error)
    page.reload()
    page.get_by_label("Nights", exact=True).fill("3")
    rules = {"date_prices": {"2027-12-30": 1400, "2027-12-31": 1400}}
    stay = {"listing": LISTING, "start": "2027-12-30", "nights": 3}
    total = server.post("/v1/models/demo/calendar", json=stay | {"rules": rules}).json()["total"]
    expect(page.locator("#total")).to_have_text(f"{total:,.2f} EUR")
    expect(page.locator("#stay")).to_contain_text("Prices that you set")
    expect(page.locator('#months [data-key="2027-12-31"]')).to_have_text("311400")
    press(page, "Reset")
    total = server.post("/v1/models/demo/calendar", json=stay).json()["total"]
    expect(page.locator("#total")).to_have_text(f"{total:,.2f} EUR")


@pytest.mark.parametrize("width", [1360, 340])
def test_large_prices_fit_the_calendar(page, visit, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(f"{HOME}&price=48000&own_base=yes")
    days = page.locator("#months button")
    expect(days.first).to_contain_text("K")
    assert days.evaluate_all("all => all.filter((one) => one.scrollWidth > one.clientWidth).length") == 0


def test_numbers_are_read_as_people_type_them_and_rounded_as_the_service_does(page, visit):
    visit(f"{HOME}&price=90.000")
    expect(page.locator("#verdict")).to_contain_text("Over 99 in 100 such listings ask less than 90,000 EUR.")
    page.locator("#own-price").fill("200 kr")
    expect(page.locator("#own-price-error")).to_have_text("Price must be a number of 0 or more, not '200 kr'.")

    def call(module, name, *arguments):
        script = "async ([module, name, values]) => (await import(`./static/${module}.js`))[name](...values)"
        return page.evaluate(script, [module, name, arguments])

    prices = {"1,200": 1200, "1.200": 1200, "1 200": 1200, "1'200.5": 1200.5, "1.200,50": 1200.5, "1,200.50": 1200.5}
    prices |= {"9.500.000": 9_500_000, "120,5": 120.5, "0.125": 0.125, "1,20,0": "1,20,0", "1.200.5": "1.200.5"}
    in_euros = {"schema": {"listings": True}, "currency": "EUR"}
    assert {text: call("numbers", "readPrice", in_euros, text) for text in prices} == prices
    for card in (in_euros | {"currency": "KWD"}, {"schema": {"listings": False}, "currency": None}):
        assert [call("numbers", "readPrice", card, text) for text in ("1.200", "1,200")] == [1.2, "1,200"]
    for value in (166.5, 167.5, 1166.51):
        assert call("words", "amount", value) == amount(value)


def test_a_band_that_does_not_hold_the_estimate_says_so(page, visit):
    def with_the_other_band(route):
        answer = route.fetch().json()
        answer["category"]["label"] = "low"
        route.fulfill(json=answer)

    visit()
    expect(page.locator("#category")).to_have_text("high")
    expect(page.locator("#answer")).not_to_contain_text("The estimate itself")
    page.route("**/explain?*", with_the_other_band)
    field(page, "Guests").fill("6")
    expect(page.locator("#answer")).to_contain_text("The estimate itself lies in “high”")


def test_fields_that_the_market_lacks_share_one_warning(page, visit):
    visit(f"{HOME}&in.cancellation_policy=strict&in.maximum_nights=30&if.amenities=Pol")
    expect(page.locator("#answer .warning")).to_have_text([re.compile("had none: .+, .+")])
    expect(page.locator("#scenarios .warning")).to_have_text([re.compile("Did you mean 'Pool'")])


def test_the_page_follows_a_promotion_and_outlives_a_deletion(page, server, url, visit, cli, monkeypatch):
    monkeypatch.setenv("PRICETREE_DATABASE_URL", url)
    registry = Registry(url)
    store(registry, "moving", "auto", calendar=True)
    store(registry, "moving")
    visit(model="moving")
    expect_price_of(page, server, LISTING, "moving:1")
    page.route("**/moving:1/explain?*", lambda route: route.fulfill(status=404, json={"detail": "It is gone."}))
    field(page, "Guests").fill("5")
    expect(page.locator("#answer")).to_contain_text("It is gone.")

    for live, notice in [(2, lambda: press(page, "Try again")), (1, lambda: page.evaluate(COME_BACK))]:
        cli("promote", f"moving:{live}")
        notice()
        expect(page.locator("#version option:checked")).to_have_text(f"live ({live})")
        expect_price_of(page, server, LISTING | {"accommodates": 5}, f"moving:{live}")
        expect(page.locator("#curl")).to_contain_text(f"moving:{live}/predict")
        page.unroute("**/moving:1/explain?*")


def test_a_table_with_a_label_target_has_no_price(page, server, visit):
    visit("", "table")
    press(page, "Show an example")
    example = server.get("/v1/models/table").json()["example"]
    label = server.post("/v1/models/table/predict", json=example).json()["category"]["label"]
    expect(page.locator("#category")).to_have_text(label)
    expect(page.locator("#lines")).to_contain_text(f"Chance of “{label}”")
    expect(page.locator("#tree g.lit").first).to_be_visible()
    expect(page.locator("#comparables")).to_contain_text("private")
    for absent in ("#map", "#own-price", "#estimate", "#calendar-card", "#no-calendar"):
        expect(page.locator(absent)).to_be_hidden()
