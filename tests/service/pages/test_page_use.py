"""The page is easy to use: what it takes as typed, what it keeps in sight, its focus and its words."""

import re

import pytest
from page_steps import HOME, LISTING, ask, field, press
from playwright.sync_api import expect

from pricetree_models.wording import amount

pytestmark = pytest.mark.long


PROGRAMMERS_WORDS = re.compile(
    r"[a-z]_[a-z]|\d,\d{3},\d{3}|train|rows|Bearer|finite|rules\.|YYYY|interpolat|[{\[]|true or|--|HTTP|alias"
)


def test_numbers_are_read_as_people_type_them_and_rounded_as_the_service_does(page, visit):
    visit(f"{HOME}&price=90.000")
    expect(page.locator("#verdict")).to_contain_text("Over 99 in 100 such listings ask less than 90,000 EUR.")
    page.locator("#own-price").fill("$250")
    expect(page.locator("#own-price-error")).to_have_text("Give a price in EUR, such as 250.")
    page.locator("#own-price").fill("€250")
    expect(page.locator("#verdict")).to_contain_text("Your price of 250 EUR")

    def read_prices(texts, currency, listings=True):
        script = """async ([card, texts]) => {
            const { readPrice } = await import("./static/numbers.js");
            return texts.map((text) => readPrice(card, text));
        }"""
        return page.evaluate(script, [{"schema": {"listings": listings}, "currency": currency}, list(texts)])

    prices = {"1,200": 1200, "1.200": 1200, "1 200": 1200, "1'200.5": 1200.5, "1.200,50": 1200.5, "1,200.50": 1200.5}
    prices |= {"9.500.000": 9_500_000, "120,5": 120.5, "0.125": 0.125, "1,20,0": "1,20,0", "1.200.5": "1.200.5"}
    assert read_prices(prices, "EUR") == list(prices.values())
    assert read_prices(["1.200", "1,200"], "KWD") == read_prices(["1.200", "1,200"], None, False) == [1.2, "1,200"]
    taken = {
        "USD": ["$1,250", "1250 USD", "US$ 1250.00", "1250 dollars", "1250 usd a night", "$1250/night"],
        "SEK": ["1 250 kr", "1250,- kr.", "SEK 1250"],
        None: ["$1250", "1250 €", "1250 USD"],
    }
    refused = {"USD": ["£1250", "1250 EUR", "1250k", "12 to 50"], "SEK": ["$1250"], None: ["1250k", "1250%"]}
    for currency, texts in taken.items():
        assert read_prices(texts + refused[currency], currency) == [1250] * len(texts) + refused[currency]
    halves = [166.5, 167.5, 1166.51]
    script = "(all) => import('./static/words.js').then(({ amount }) => all.map((one) => amount(one)))"
    assert page.evaluate(script, halves) == list(map(amount, halves))


def test_amenities_are_found_by_their_other_names_and_keep_the_focus(page, visit):
    visit(f"{HOME}&has.amenities=Sauna")
    names = {
        "swimming pool": "Pool",
        "swim": "Pool",
        "garage": "Free parking on premises",
        "terrace": "Patio or balcony",
        "private roof terrace": "Patio or balcony",
        "hot tubs": "Hot tub",
        "children's bikes": "Children\N{RIGHT SINGLE QUOTATION MARK}s bikes",
    }
    for typed, label in names.items():
        field(page, "Amenities").fill(typed)
        expect(page.locator("#listing .tags label").first).to_have_text(label)
    field(page, "Amenities").fill("")
    field(page, "Sauna").press("Space")
    expect(field(page, "Sauna")).not_to_be_checked()
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    expect(field(page, "Sauna")).to_be_focused()


def test_a_control_that_goes_leaves_the_focus_near_it(page, visit):
    visit("")
    press(page, "Show an example")
    expect(page.locator("#answer-card")).to_be_focused()
    press(page, "Key")
    page.get_by_label("API key").fill("any")
    page.keyboard.press("Enter")
    expect(page.locator("#show-key")).to_be_focused()
    visit(f"{HOME}&from=2031-01")
    press(page, "Show the year that it learnt")
    expect(page.locator("#months-shown")).to_contain_text("January 2027")
    expect(page.locator("#calendar-notes")).to_be_focused()


def test_on_a_desktop_the_price_stays_in_sight_and_the_details_are_in_order(page, server, visit):
    visit()
    status = page.locator("#status-text")
    expect(status).to_have_css("opacity", "0")
    expect(page.locator("legend:visible")).to_have_count(0)
    press(page, "More details")
    groups = ["Size", "Type", "Wording", "Ratings", "Booking terms", "Other details"]
    expect(page.locator("legend:visible")).to_have_text(groups)
    expect(page.get_by_role("group", name="Booking terms").get_by_label("Minimum stay")).to_be_visible()

    expect(page.locator("#curl")).to_be_hidden()
    page.get_by_text("For programmers").click()
    expect(page.locator("#curl")).to_be_visible()
    field(page, "Guests").fill("6")
    estimate = ask(server, "predict", LISTING | {"accommodates": 6})["price"]["estimate"]
    expect(status).to_contain_text(f"{estimate:.0f} EUR a night")
    expect(page.locator("#estimate")).not_to_be_in_viewport()
    expect(status).to_have_css("opacity", "1")
    expect(status).to_be_in_viewport()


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


def test_a_host_meets_no_programmers_words(page, visit):
    def expect_plain(words):
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator("[aria-busy=true]:visible")).to_have_count(0)
        titles = page.locator("#listing [title]").evaluate_all("all => all.map((one) => one.title)")
        assert PROGRAMMERS_WORDS.findall(" ".join([page.locator("body").inner_text(), *titles])) == []

    doubtful = f"{HOME}&in.beds=90&in.bathrooms=2&in.cancellation_policy=super_strict_30"
    changes = "if.bathrooms_text=1+bath&if.host_is_superhost=maybe&if.minimum_nights=2.5&if.maximum_nights=9000000000"
    stay = f"{HOME}&start=2027-07-07&nights=2"
    cases = {
        f"{doubtful}&price=200&{changes}": "Minimum stay must be a whole number of 0 or more",
        f"{HOME}&in.latitude=40.2&price=200": "from the nearest listing here",
        f"{HOME}&in.room_type=Castle&in.beds=1.5&in.bedrooms=x": "Beds must be a whole number from 0 to 500.",
        f"{HOME}&in.latitude=45": "far outside the market",
        "in.neighbourhood=Nowhere": "knows none of what is given",
        f"{stay}&min_price=300&max_price=200": "It is above your highest price.",
        f"{stay}&min_price=201&max_price=202&round_to=5": "No multiple of it",
        f"{stay}&nights=0&min_price=x&stay_fee=-1&round_to=0.001&price=y&own_base=yes": "Give an amount such as",
        f"{stay}&last_minute=days%3Dx%26by%3D200&adjustments=by%3Dx": "Give a whole number of days",
    }
    for address, words in cases.items():
        latest = dict(pair.split("=") for pair in address.split("&"))
        visit("&".join(map("=".join, latest.items())))
        expect_plain(words)
    visit(f"{HOME}&price=200", "old")
    expect_plain("look fairer than they are")
    visit(f"{HOME}&version=9")
    expect_plain("did not load")
    visit()

    page.route("**/explain?*", lambda route: route.fulfill(status=401, json={"detail": "Send `Bearer KEY`."}))
    field(page, "Guests").fill("6")
    expect_plain("This service needs a key.")
