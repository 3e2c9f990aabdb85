"""The page's calendar: single nights, stays and the host's rules."""

import re

import pytest
from page_steps import HOME, LISTING, ask, expect_total_of, night, press
from playwright.sync_api import expect

pytestmark = pytest.mark.long


def test_the_year_and_a_stay_are_the_apis(page, server, visit):
    page.clock.set_fixed_time("2028-02-15T12:00:00")
    visit(f"{HOME}&price=900")
    expect(page.locator("#months button")).to_have_count(366)
    tuesday = night(page, "2028-02-29")
    expect(tuesday).to_have_css("grid-column-start", "2")
    tuesday.click()
    press(page, "Start a stay here")
    tuesday.press("ArrowDown")
    press(page, "End it here")
    page.get_by_label("Weekly discount").fill("110")
    expect(page.locator("#weekly-error")).to_contain_text("percentage")
    page.get_by_label("Weekly discount").fill("10%")
    page.get_by_label("Fee for the stay").fill("€60")
    page.get_by_label("Lowest price", exact=True).fill("500")
    expect(page.locator("#stay h3")).to_contain_text(re.compile("leave Wed,? 8 Mar"))
    rules = {"weekly_discount": 0.1, "stay_fee": 60, "min_price": 500}
    for base in ({}, {"base_price": 900}):
        page.get_by_label("Start from my own price").set_checked(bool(base))
        answer = expect_total_of(page, server, "2028-02-29", 8, rules=rules, **base)
        first_night = page.locator("#months .stay").first
        expect(first_night).to_have_text(f"29{round(answer['nights'][0]['estimate'])}")


def test_a_click_opens_a_night_whose_price_is_set_and_reset_alone(page, server, visit):
    visit(f"{HOME}&start=2027-12-23&nights=10")
    market = expect_total_of(page, server, "2027-12-23", 10)
    eve = market["nights"][1]
    night(page, eve["date"]).click()
    factors = [f"\N{MULTIPLICATION SIGN} {factor:.2f} {name}" for name, factor in eve["factors"].items()]
    expect(page.locator("#night")).to_contain_text(" ".join([f"Typical night {market['base']:.0f}", *factors]))
    price = page.get_by_label("Your price for this night")
    expect(price).to_be_in_viewport()
    for text, error in [("lots", "Give a price in EUR, such as 250."), ("1.400", "")]:
        price.fill(text)
        expect(page.locator("#date-price-error")).to_have_text(error)
    night(page, "2027-12-31").click()
    price.fill("500 EUR")
    expect_total_of(page, server, "2027-12-23", 10, rules={"date_prices": {"2027-12-24": 1400, "2027-12-31": 500}})
    page.reload()
    expect(page.locator("#months .own")).to_have_text(["241400", "31500"])
    expect(page.locator("#stay")).to_contain_text("2 nights at your own price")

    page.get_by_label(re.compile("^Reset Fri,? 24 Dec")).click()
    expect_total_of(page, server, "2027-12-23", 10, rules={"date_prices": {"2027-12-31": 500}})
    expect(page.locator("#date-prices")).to_be_focused()
    night(page, "2027-12-31").click()
    press(page, "Reset")
    expect_total_of(page, server, "2027-12-23", 10)
    expect(page.locator("#months .own")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.locator("#night")).to_be_hidden()
    expect(night(page, "2027-12-31")).to_be_focused()


def test_every_rule_is_offered_and_the_bill_says_what_each_did(page, server, visit):
    page.clock.set_fixed_time("2027-07-07T12:00:00")
    visit(f"{HOME}&start=2027-07-07&nights=7&max_price=9000")
    plain = expect_total_of(page, server, "2027-07-07", 7)
    lowest = round(sorted(one["estimate"] for one in plain["nights"])[3] - 0.5, 2)
    count = sum(one["estimate"] < lowest for one in plain["nights"])
    page.get_by_label("Lowest price", exact=True).fill(str(lowest))
    lines = ["7 nights", re.compile(f"^{count} nights? raised to {lowest}"), "Total"]
    expect(page.locator("#stay li .name")).to_have_text(lines)
    cheapest = min(plain["nights"], key=lambda one: one["estimate"])
    night(page, cheapest["date"]).click()
    page.get_by_label("Your price for this night").fill("900")
    expect(page.locator("#stay li .name")).to_have_text([*lines[:2], "1 night at your own price", "Total"])
    press(page, "Reset")
    page.get_by_label("Lowest price", exact=True).fill("")

    page.get_by_text("Raise or lower some dates").click()
    for last in ("2027-07-01", "2027-07-12"):
        page.get_by_label("From the night of").fill("2027-07-08")
        page.get_by_label("To the night of").fill(last)
        page.get_by_label("Raise or lower").select_option("Lower")
        page.get_by_label("By, %").fill("25")
        for label in ("Fri", "Mon", "In place of"):
            page.locator("#adjustments").get_by_label(label).check()
        press(page, "Add these dates")
    expect(page.locator("#entries .error")).to_have_text(["Its last night is before its first.", ""])
    page.locator("#entries button").first.click()
    page.get_by_text("Give a last-minute discount").click()
    page.get_by_label("Days ahead").fill("2")
    page.get_by_label("Off each night").fill("15%")
    press(page, "Add this discount")
    page.get_by_label("Round each night to").fill("5")

    dates = {"from": "2027-07-08", "to": "2027-07-12", "weekdays": ["Monday", "Friday"]}
    rules = {
        "adjustments": [dates | {"factor": 0.75, "replaces_event": True}],
        "last_minute": [{"within_days": 2, "discount": 0.15}],
        "round_to": 5,
    }
    expect_total_of(page, server, "2027-07-07", 7, rules=rules | {"as_of": "2027-07-07"})
    page.reload()
    page.get_by_label("Booked on").fill("2027-07-05")
    answer = expect_total_of(page, server, "2027-07-07", 7, rules=rules | {"as_of": "2027-07-05"})
    expect(night(page, "2027-07-09")).to_have_text(f"9{answer['nights'][2]['estimate']:.0f}")
    night(page, "2027-07-07").click()
    expect(page.locator("#night-price")).to_contain_text(f"{answer['nights'][0]['factors']['rule']:.2f} your rules")
    expect(page.locator("#entries .name")).to_have_text(
        [
            "Lower by 25% from 8 Jul 2027 to 12 Jul 2027, on Mon, Fri, in place of the market's event",
            "15% off within 2 days of booking",
        ]
    )


def test_what_is_not_known_of_dates_is_said_where_they_are(page, visit):
    visit(f"{HOME}&from=2027-01&start=2030-03-01&nights=2")
    expect(page.locator("#stay")).to_contain_text("to 31 Dec 2027. For other dates it repeats that year")
    expect(page.locator("#calendar-notes")).not_to_contain_text("repeats")
    page.get_by_label("Version").select_option("2")
    expect(page.locator("#details > :visible").nth(1)).to_contain_text("one price for the whole year")


def test_the_arrows_move_by_what_is_in_sight_and_the_dearest_nights_are_a_tap_away(page, server, visit):
    visit(f"{HOME}&from=2026-01")
    press(page, "Later")
    expect(page.locator("#months-shown")).to_have_text("January 2027 to December 2027")
    page.set_viewport_size({"width": 320, "height": 700})
    expect(night(page, "2027-01-01")).to_be_visible()
    press(page, "Later")
    expect(night(page, "2027-02-07")).to_be_in_viewport()
    press(page, "Earlier")
    press(page, "Earlier")
    expect(night(page, "2026-12-06")).to_be_in_viewport()

    year = ask(server, "calendar", {"listing": LISTING, "start": "2026-12-01", "nights": 365})["nights"]
    dearest = night(page, max(year, key=lambda one: one["estimate"])["date"])
    expect(dearest).not_to_be_in_viewport()
    page.locator("#dearest button").first.click()
    expect(dearest).to_be_in_viewport()
    expect(dearest).to_have_attribute("aria-expanded", "true")
    expect(page.get_by_label("Your price for this night")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    visit(f"{HOME}&from=2026-12&on.2027-02-08=9000")
    page.locator("#dearest button", has_text="9,000").click()
    for monday_and_sunday in ("2027-02-08", "2027-02-14"):
        expect(night(page, monday_and_sunday)).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("width", [1360, 340])
def test_large_prices_fit_the_calendar(page, visit, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(f"{HOME}&price=48000&own_base=yes")
    days = page.locator("#months button")
    expect(days.first).to_contain_text("K")
    assert days.evaluate_all("all => all.filter((one) => one.scrollWidth > one.clientWidth).length") == 0
