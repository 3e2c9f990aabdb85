"""What the page's tests do again and again."""

import json
import re
import shlex

from playwright.sync_api import expect

HOME = "in.latitude=40.001&in.longitude=-29.998&in.room_type=Entire+home/apt&in.accommodates=4&in.bedrooms=2"
LISTING = {"latitude": 40.001, "longitude": -29.998, "room_type": "Entire home/apt", "accommodates": 4, "bedrooms": 2}
expect.set_options(timeout=60_000)


def field(page, label):
    return page.locator("#listing").get_by_label(label, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def night(page, date):
    return page.locator(f'#months [data-key="{date}"]')


def number(text):
    return float(re.sub(r"[^\d.+-]", "", text.replace("\N{MINUS SIGN}", "-")))


def ask(server, route, body=LISTING, ref="demo"):
    return server.post(f"/v1/models/{ref}/{route}", json=body).json()


def expect_price_of(page, server, listing, ref="demo"):
    estimate = ask(server, "predict", listing, ref)["price"]["estimate"]
    shown = f"{estimate:.2f}" if estimate < 100 else f"{estimate:,.0f}"
    expect(page.locator("#answer[aria-busy=false] #estimate")).to_have_text(shown)
    assert json.loads(shlex.split(page.locator("#curl").text_content())[-1]) == listing


def expect_total_of(page, server, start, nights, **terms):
    """Gives the API's answer."""
    answer = ask(server, "calendar", {"listing": LISTING, "start": start, "nights": nights, **terms})
    expect(page.locator("#stay[aria-busy=false] #total")).to_have_text(f"{answer['total']:,.2f} EUR")
    return answer


def alter(page, pattern, change):
    """Has `change` edit the service's answers to such requests."""

    def altered(route):
        answer = route.fetch().json()
        change(answer)
        route.fulfill(json=answer)

    page.route(pattern, altered)
