"""The page prices what is in sight: through links, other homes, other markets and outages."""

import re

import pytest
from page_steps import HOME, LISTING, alter, expect_price_of, field, night, press
from playwright.sync_api import expect

from pricetree_service.registry import Registry
from support import store

pytestmark = pytest.mark.long


COME_BACK = "dispatchEvent(new Event('focus'))"
RULES = (
    "price=200&own_base=yes&from=2027-06&start=2027-12-30&nights=8&min_price=90&max_price=900&round_to=5&stay_fee=40"
    "&weekly_discount=10&monthly_discount=20&on.2027-12-31=400&as_of=2027-12-01&last_minute=days%3D3%26by%3D10"
    "&adjustments=from%3D2027-07-09%26to%3D2027-07-11%26by%3D30&if.bedrooms=3&if.neighbourhood=Harbour"
)


def hold(page, pattern):
    """Keeps such requests waiting, and gives the list that they gather in."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def bad_gateway(route):
    route.fulfill(status=502, content_type="text/html", body="<h1>Bad Gateway</h1>")


def keys_of_address(page):
    return {pair.split("=")[0] for pair in page.url.split("#")[1].split("&")}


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
    page.go_back()
    expect_price_of(page, server, LISTING | {"accommodates": 6})
    page.go_back()
    expect_price_of(page, server, LISTING)
    expect(field(page, "Guests")).to_have_value("4")


def test_nothing_of_one_home_passes_to_the_next(page, visit):
    visit(f"{HOME}&{RULES}")
    night(page, "2027-12-31").click()
    page.get_by_text("Give a last-minute discount").click()
    drafts = [field(page, "Amenities"), page.get_by_label("Its new value"), page.get_by_label("Days ahead")]
    for draft in drafts:
        draft.fill("7")
    press(page, "Zoom in")
    press(page, "Example")
    assert keys_of_address(page) == {"model", *(f"in.{name}" for name in [*LISTING, "bathrooms"])}
    assert [draft.input_value() for draft in drafts] == ["", "", ""]
    expect(page.locator("#months[aria-busy=false]")).to_be_visible()
    expect(page.locator("#night:visible, #zoom-all:visible, #months .own, #entries li, #total")).to_have_count(0)

    page.go_back()
    press(page, "Clear")
    assert keys_of_address(page) == {"model"}


def test_a_home_moves_to_another_market_without_its_place_its_money_or_its_spellings(page, server, visit):
    def respell(card):
        labels = card["labels"]
        others = {"Pool": "POOL", "Wifi": "Wireless Internet"}
        labels["amenities"] = [others.get(name, name) for name in labels["amenities"]]
        labels["property_type"] = [name.upper() for name in labels["property_type"]]

    alter(page, "**/v1/models/old:1", respell)
    visit(f"{HOME}&{RULES}&in.property_type=Loft&has.amenities=Pool&has.amenities=Wifi&has.amenities=Sauna")
    page.get_by_label("Model").select_option("old")
    home = {"room_type": "Entire home/apt", "accommodates": 4, "bedrooms": 2, "property_type": "LOFT"}
    amenities = dict.fromkeys(["POOL", "Wireless Internet", "Sauna"], True)
    expect_price_of(page, server, home | {"amenities": amenities}, "old")
    expect(page.locator("#listing .tags label", has_text=re.compile("pool|wi", re.IGNORECASE))).to_have_count(2)
    expect(page.locator("#listing .tags")).to_contain_text("does not know: Sauna.")
    terms = {"start", "nights", "weekly_discount", "monthly_discount", "last_minute", "as_of"}
    assert keys_of_address(page) == {"model", "has.amenities", "if.bedrooms", *terms, *(f"in.{name}" for name in home)}


def test_a_version_with_two_readings_of_amenities_is_priced_as_the_api_prices_it(page, server, visit):
    labels = server.get("/v1/models/two-readings").json()["labels"]["amenities"]
    nine = [name for name in labels if name != "Pool"][:9]
    visit(HOME + "".join(f"&has.amenities={name}" for name in nine) + "&if.amenities=Pool", "two-readings")
    expect_price_of(page, server, LISTING | {"amenities": dict.fromkeys(nine, True)}, "two-readings")
    promised = page.locator("#scenarios .plain").inner_text()
    field(page, "Amenities").fill("pool")
    page.keyboard.press("Enter")
    expect_price_of(page, server, LISTING | {"amenities": dict.fromkeys([*nine, "Pool"], True)}, "two-readings")
    expect(page.locator("#estimate")).to_have_text(promised)
    expect(page.locator("#answer .warning")).to_have_count(0)


def test_a_slow_or_failed_switch_never_shows_the_old_markets_price(page, server, visit):
    visit()
    expect(page.locator("#estimate")).to_be_visible()
    held = hold(page, "**/v1/models/old:1")
    page.get_by_label("Model").select_option("old")
    field(page, "Guests").fill("3")
    expect(page).to_have_url(re.compile("accommodates=3"))
    expect(page.locator("#updating")).to_have_text("Loading old…")
    expect(page.locator("#estimate")).to_have_count(0)

    bad_gateway(*held)
    expect(page.locator("#problem")).to_contain_text("cannot answer just now")
    page.route("**/v1/models/old:1", bad_gateway)
    with page.expect_response("**/v1/models/old:1"):
        field(page, "Guests").fill("5")
    expect(page.locator("#problem")).to_contain_text("cannot answer just now")
    expect(page.locator("#estimate")).to_have_count(0)

    page.unroute("**/v1/models/old:1")
    press(page, "Try again")
    expect(page.locator("main")).to_be_focused()
    expect_price_of(page, server, {"room_type": "Entire home/apt", "accommodates": 5, "bedrooms": 2}, "old")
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
    for failure, words in [(bad_gateway, "cannot answer just now"), (lambda route: route.abort(), "cannot be reached")]:
        page.route("**/explain?*", failure, times=1)
        press(page, "Try again")
        expect(page.locator("#answer")).to_contain_text(words)
        expect(page.locator("#estimate")).to_have_count(0)


def test_after_an_outage_an_edit_recovers_the_page(page, server, visit):
    visit()
    expect_price_of(page, server, LISTING)
    page.route("**/v1/**", lambda route: route.abort())
    page.evaluate(COME_BACK)
    expect(page.locator("#problem")).to_contain_text("cannot be reached")
    expect(page.locator("#answer-card")).to_be_hidden()
    page.unroute("**/v1/**")
    field(page, "Guests").fill("6")
    expect_price_of(page, server, LISTING | {"accommodates": 6})
    expect(page.locator("#problem")).to_be_hidden()
    expect(page.locator("#map")).to_be_visible()


def test_the_page_follows_a_promotion_and_outlives_a_deletion(page, server, page_database, visit, cli, monkeypatch):
    monkeypatch.setenv("PRICETREE_DATABASE_URL", page_database)
    registry = Registry(page_database)
    store(registry, "moving", "auto", calendar=True)
    store(registry, "moving")
    visit(model="moving")
    expect_price_of(page, server, LISTING, "moving:1")
    page.route("**/moving:1/explain?*", lambda route: route.fulfill(status=404, json={"detail": "It is gone."}))
    field(page, "Guests").fill("5")
    expect(page.locator("#answer")).to_contain_text("no such model or version")

    for live, notice in [(2, lambda: press(page, "Try again")), (1, lambda: page.evaluate(COME_BACK))]:
        cli("promote", f"moving:{live}")
        notice()
        expect(page.locator("#version option:checked")).to_have_text(f"live ({live})")
        expect_price_of(page, server, LISTING | {"accommodates": 5}, f"moving:{live}")
        expect(page.locator("#curl")).to_contain_text(f"moving:{live}/predict")
        page.unroute("**/moving:1/explain?*")
