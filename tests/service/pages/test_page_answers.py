"""The page's figures are the API's, and add up as they are shown."""

import re

import pytest
from page_steps import HOME, LISTING, alter, ask, expect_price_of, field, number, press
from playwright.sync_api import expect

pytestmark = pytest.mark.long


def test_every_figure_is_the_apis(page, server, visit):
    visit(f"{HOME}&has.amenities=Pool&in.neighbourhood=Land's+End&if.bedrooms=4")
    listing = LISTING | {"amenities": {"Pool": True}, "neighbourhood": "Land's End"}
    expect_price_of(page, server, listing)

    def expect_figures(selector, values):
        expect(page.locator(selector)).to_have_text([f"{value:,.0f}" for value in values])

    price = ask(server, "predict", listing)["price"]
    expect_figures(".range p b", [price["low"], price["high"]])
    expect(page.locator("#answer .warning")).to_contain_text("Land's End")
    comparables = ask(server, "comparables?count=5", listing)["comparables"]
    expect_figures("#comparables .figure", [one["price"] for one in comparables])
    larger = ask(server, "predict", listing | {"bedrooms": 4})["price"]["estimate"]
    expect(page.locator("#scenarios .figure")).to_have_text(f"+{round(larger) - round(price['estimate'])}")
    [path] = ask(server, "decision-path?target=price&limit=1", listing)["paths"]
    rules = [f"in {one['area']}: {one['rule']}" if "area" in one else one["rule"] for one in path["conditions"]]
    expect(page.locator("#steps ul li:not(.leaf)")).to_have_text(rules)
    expect(page.locator("#steps ol li")).to_contain_text([step["rule"] for step in path["steps"]])
    expect(page.locator("#tree g.lit")).to_have_count(1 + len(path["steps"]))
    lit = page.locator("#tree g.lit").evaluate_all("all => all.map((one) => Number(one.dataset.node))")
    assert lit == [0, *(step["node"] for step in path["steps"])]


@pytest.mark.parametrize("target", ["price", "category"])
def test_the_waterfall_adds_up_as_it_is_shown(page, visit, target):
    details = "in.bathrooms=1&in.minimum_nights=2&in.review_scores_rating=4.5&in.host_is_superhost=true"
    visit(f"{HOME}&{details}&in.neighbourhood=Old+Town&has.amenities=Pool&has.amenities=Washer&target={target}")
    for guests in (1, 3, 5):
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


def test_the_verdict_agrees_with_the_range_as_it_is_shown_and_can_be_copied(page, server, visit):
    price = ask(server, "predict")["price"]
    asked = round(price["low"])
    visit(f"{HOME}&price={asked}")
    review = ask(server, "review", {"listing": LISTING, "price": asked})
    expect(page.locator("#verdict .badge")).to_have_class(f"badge {review['verdict']}")
    ends = [f"{price[end]:.2f}" for end in ("low", "high")]
    expect(page.locator(".range p b")).to_have_text(ends)
    expect(page.locator("#status-text")).to_contain_text(" to ".join(ends))
    [cut] = server.get("/v1/models/demo").json()["cuts"]
    expect(page.locator("#answer")).to_contain_text(f"high over {cut:g} EUR")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("window.clipboard = navigator.clipboard")
    for part, text in [("#verdict", review["reasons"]), ("#waterfall", review["sentence"])]:
        page.locator(part).get_by_role("button", name="Copy").click()
        expect(page.locator(part).get_by_role("button", name="Copied")).to_be_focused()
        assert page.evaluate("clipboard.readText()") == text
        page.evaluate("Object.defineProperty(navigator, 'clipboard', {})")  # As over plain HTTP.


def test_a_band_that_does_not_seem_to_hold_the_estimate_says_so(page, visit):
    def change(answer):
        answer["category"]["label"] = "low"
        answer["price"]["estimate"] = 1000.3

    alter(page, "**/demo:1", lambda card: card.update(cuts=[1000]))
    alter(page, "**/explain?*", change)
    visit()
    expect(page.locator("#answer")).to_contain_text("Before rounding, the estimate is 1,000.30.")
    expect(page.locator("#answer")).to_contain_text("The estimate itself lies in “high”")
    page.unroute_all(behavior="wait")
    page.reload()
    expect(page.locator("#category")).to_have_text("high")
    expect(page.locator("#answer")).not_to_contain_text(re.compile("The estimate itself|Before rounding"))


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


def test_what_if_prices_every_amenity_that_is_named(page, server, visit):
    texts = ["Pool, Gym", "swimming pool and gym", "gym pool", "Pool table", "Gym, Pol"]
    visit(HOME + "".join(f"&if.amenities={text}" for text in texts) + "&if.bedrooms=2")
    rows = page.locator("#scenarios li")
    for index, amenities in enumerate([["Pool", "Gym"]] * 3 + [["Pool table"]]):
        estimate = ask(server, "predict", LISTING | {"amenities": amenities})["price"]["estimate"]
        expect(rows.nth(index).locator(".name")).to_have_text(f"With {' + '.join(amenities)} Remove")
        expect(rows.nth(index).locator(".plain")).to_have_text(f"{estimate:.0f}")
    expect(rows.nth(4)).to_contain_text("Did you mean 'Pool'?")
    expect(rows.nth(5)).to_contain_text("no difference")


def test_fields_that_the_market_lacks_share_one_warning(page, visit):
    visit(f"{HOME}&in.cancellation_policy=strict&in.maximum_nights=30&if.amenities=Pol")
    expect(page.locator("#answer .warning")).to_have_text([re.compile("had none: .+, .+")])
    expect(page.locator("#scenarios .warning")).to_have_text([re.compile("Did you mean 'Pool'")])


def test_a_table_with_a_label_target_has_no_price(page, server, visit):
    visit("", "table")
    expect(page.locator("#invitation")).to_contain_text("Fill in what you know.")
    press(page, "Show an example")
    example = server.get("/v1/models/table").json()["example"]
    label = server.post("/v1/models/table/predict", json=example).json()["category"]["label"]
    expect(page.locator("#category")).to_have_text(label)
    expect(page.locator("#lines")).to_contain_text(f"Chance of “{label}”")
    expect(page.locator("#tree g.lit").first).to_be_visible()
    expect(page.locator("#steps .leaf")).to_contain_text(f"“{label}”")
    expect(page.locator("#suggestions .figure")).to_contain_text("point")
    expect(page.locator("#comparables")).to_contain_text("private")
    for absent in ("#map", "#own-price", "#estimate", "#calendar-card", "#no-calendar"):
        expect(page.locator(absent)).to_be_hidden()
