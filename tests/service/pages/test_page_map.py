"""The page's map, its pin and the neighbourhood."""

import re

import pytest
from page_steps import HOME, LISTING, alter, ask, expect_price_of, field, press
from playwright.sync_api import expect

pytestmark = pytest.mark.long


NO_POSITION = {name: value for name, value in LISTING.items() if not name.endswith("itude")}


def middles(server):
    return {place.pop("name"): place for place in server.get("/v1/models/demo/market").json()["places"]}


def middle_of(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def tip_of_pin(page):
    return page.locator("#pin").evaluate("pin => [pin.getScreenCTM().e, pin.getScreenCTM().f]")


def test_the_pin_and_the_neighbourhood_agree(page, server, visit):
    visit()
    places = middles(server)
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


def test_names_that_the_keys_only_pass_leave_an_exact_pin(page, server, visit):
    alter(page, "**/demo:1", lambda card: card["labels"]["neighbourhood"].append("Old Docks"))
    docks = {"name": "Old Docks", "latitude": 40.04, "longitude": -30.04}
    alter(page, "**/market", lambda market: market["places"].append(docks))
    visit()
    expect(page.locator("#pin")).to_be_visible()
    field(page, "Neighbourhood").press_sequentially("Old T")
    expect_price_of(page, server, LISTING | {"neighbourhood": "Old Town"})
    page.keyboard.press("ArrowDown")
    expect_price_of(page, server, LISTING | middles(server)["University"] | {"neighbourhood": "University"})
    page.go_back()
    expect_price_of(page, server, LISTING)


def test_a_neighbourhood_without_a_middle_is_not_priced_at_anothers_pin(page, server, visit):
    def drop_harbour(market):
        market["places"] = [place for place in market["places"] if place["name"] != "Harbour"]

    alter(page, "**/market", drop_harbour)
    visit(f"{HOME}&in.neighbourhood=Old+Town&if.neighbourhood=Harbour")
    in_harbour = NO_POSITION | {"neighbourhood": "Harbour"}
    estimate = ask(server, "predict", in_harbour)["price"]["estimate"]
    expect(page.locator("#scenarios")).to_contain_text(re.compile(f"without the pin.*{estimate:.0f}"))
    field(page, "Neighbourhood").select_option("Harbour")
    expect_price_of(page, server, in_harbour)
    expect(page.locator("#place-note")).to_contain_text("Set the pin yourself")
    page.locator("#map").click()
    expect(page.locator("#place-note")).to_contain_text("where Harbour lies. Check that the pin is there.")

    press(page, "Example")
    field(page, "Neighbourhood").select_option("Harbour")
    expect(field(page, "Latitude")).to_have_value("")


def test_the_map_takes_the_wheel_a_double_click_a_dragged_pin_and_a_pasted_position(page, server, visit):
    visit()
    expect_price_of(page, server, LISTING)
    scale = page.locator("#scale")
    x, y = tip_of_pin(page)
    before = scale.text_content()
    page.mouse.move(x, y)
    page.mouse.wheel(0, -400)
    expect(scale).not_to_have_text(before)
    assert tip_of_pin(page) == pytest.approx([x, y], abs=2)

    page.mouse.dblclick(x + 30, y + 20)
    assert tip_of_pin(page) == pytest.approx([x - 30, y - 20], abs=3)
    expect_price_of(page, server, LISTING)

    x, y = tip_of_pin(page)
    page.mouse.move(x, y - 15)
    page.mouse.down()
    page.mouse.move(x + 40, y + 15, steps=3)
    page.mouse.up()
    assert tip_of_pin(page) == pytest.approx([x + 40, y + 30], abs=2)
    assert float(field(page, "Longitude").input_value()) > LISTING["longitude"]

    for _ in range(3):
        page.locator("#map").press("+")
    field(page, "Longitude").fill("40.022, -29.976")
    expect_price_of(page, server, LISTING | {"latitude": 40.022, "longitude": -29.976})
    assert tip_of_pin(page) == pytest.approx(middle_of(page.locator("#map")), abs=2)
    expect(page.locator("#map .place", has_text="Old Town")).to_have_text("↙ Old Town")


def test_a_map_without_room_is_still_drawn(page, visit):
    visit()
    expect(page.locator("#pin")).to_be_visible()
    page.locator("#map").evaluate("map => { map.style.width = '20px'; dispatchEvent(new Event('resize')); }")
    assert "NaN" not in page.locator("#map").inner_html()
