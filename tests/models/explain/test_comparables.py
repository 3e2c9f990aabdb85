"""Comparables are ones that a host accepts: other hosts' listings, let in the same way."""

import re
from collections import defaultdict
from functools import cache

import pytest

from pricetree_models.errors import BadListing
from pricetree_models.sample import sample_market
from support import SHORT, dataset_of, fit, requests

ROWS = sample_market(200)
STAY_CODES = ("long_stay_market", "few_comparables")


def with_stays(nights_of_row):
    rows = [row | {"minimum_nights": nights_of_row(index)} for index, row in enumerate(ROWS)]
    return fit(dataset_of(rows), algorithm="ridge")


@cache
def mixed_market():
    return with_stays(lambda index: (1, 27, 28, 90, None)[index % 5])


def ids_for(model, listing):
    return {one["id"] for one in model.comparables(listing, count=50)["comparables"]}


def stays_and_codes(model, listing, count=20):
    answer = model.comparables(listing, count=count)
    stays = [one["traits"].get("minimum_nights") for one in answer["comparables"]]
    return stays, [warning["code"] for warning in answer["warnings"] if warning["code"] in STAY_CODES]


def test_a_hosts_own_listings_are_left_out_by_any_of_its_ids_and_never_by_position():
    by_host = defaultdict(list)
    for row in ROWS:
        by_host[row["host_id"]].append(row)
    first, second, placeholder, *_ = own = max(by_host.values(), key=len)
    own_ids = {str(row["id"]) for row in own}
    rows = [row | {"minimum_nights": 1} | ({"price": 999_999} if row is placeholder else {}) for row in ROWS]
    model = fit(dataset_of(rows), algorithm="ridge")
    assert str(placeholder["id"]) not in model.version.comparables.ids

    listing = requests([first])[0] | {"id": None, "host_id": None, "minimum_nights": 1}
    assert ids_for(model, listing) & own_ids
    assert ids_for(model, listing | {"id": "new", "host_id": "new"}) & own_ids
    for ids in ({"host_id": first["host_id"]}, {"id": second["id"]}, {"id": str(placeholder["id"]), "host_id": "new"}):
        found = ids_for(model, listing | ids)
        assert len(found) == 50
        assert not found & own_ids


@pytest.mark.parametrize(
    ("nights", "expected"), [(None, {1, 27, None}), (27, {1, 27, None}), (28, {28, 90}), (90, {28, 90})]
)
def test_nightly_rentals_and_long_stays_are_never_mixed(nights, expected):
    stays, codes = stays_and_codes(mixed_market(), SHORT | {"minimum_nights": nights})
    assert (len(stays), set(stays), codes) == (20, expected, [])


def test_a_minimum_stay_alone_is_nothing_to_compare_by():
    with pytest.raises(BadListing, match="nothing to compare by"):
        mixed_market().comparables({"minimum_nights": 2})


def test_a_market_of_nearly_all_long_stays_gives_its_few_nightly_rentals_and_says_why():
    model = with_stays(lambda index: 2 if index == 7 else 30)
    assert stays_and_codes(model, SHORT) == ([2], ["long_stay_market", "few_comparables"])
    assert stays_and_codes(model, SHORT | {"minimum_nights": 30}, count=3) == ([30] * 3, [])


def test_a_market_of_only_long_stays_gives_those_unless_the_listing_says_that_it_is_nightly():
    model = with_stays(lambda index: 30)
    assert stays_and_codes(model, SHORT, count=3) == ([30] * 3, ["long_stay_market"])
    assert stays_and_codes(model, SHORT | {"minimum_nights": 2}) == ([], ["few_comparables"])


def test_a_file_without_minimum_stays_serves_both_kinds():
    assert stays_and_codes(with_stays(lambda index: None), SHORT | {"minimum_nights": 30}, count=3) == ([None] * 3, [])


def test_only_amenities_that_are_stated_true_are_shared():
    found = mixed_market().comparables(SHORT | {"amenities": {"wi-fi": True, "Kitchen": False}}, count=20)
    assert {name for one in found["comparables"] for name in one["shared_amenities"]} == {"Wifi"}


def warning_of(model, listing, code):
    return "".join(one["message"] for one in model.comparables(listing)["warnings"] if one["code"] == code)


def test_far_ones_draw_a_warning():
    assert not warning_of(mixed_market(), SHORT, "far_comparables")
    message = warning_of(mixed_market(), SHORT | {"latitude": 40.3}, "far_comparables")
    assert re.match(r"The distance to 5 of these 5 is \d\d( to \d\d)? km", message)


def test_far_smaller_ones_draw_a_warning():
    assert not warning_of(mixed_market(), SHORT, "unlike_comparables")
    message = warning_of(mixed_market(), SHORT | {"bedrooms": 12}, "unlike_comparables")
    assert re.fullmatch(r"In 5 of these 5, the number of bedrooms is far smaller: \d( to \d)?, against 12\.", message)


def test_a_platforms_own_fields_are_shown_and_compared_on():
    own = [{"floor_area": 20 + index * 37 % 200 if index % 4 else "", "lift": "tf"[index % 2]} for index in range(200)]
    rows = [row | fields for row, fields in zip(ROWS, own, strict=True)]
    model = fit(dataset_of(rows, features=["floor_area", "lift"]), algorithm="ridge")
    by_id = {str(row["id"]): row for row in rows}

    def areas(area):
        found = model.comparables({"room_type": "Entire home/apt", "floor_area": area})["comparables"]
        assert [one["traits"]["lift"] for one in found] == [by_id[one["id"]]["lift"] == "t" for one in found]
        assert {type(one["traits"]["lift"]) for one in found} == {bool}
        return [one["traits"]["floor_area"] for one in found]

    assert areas(50) == pytest.approx([50] * 5, abs=20)
    assert areas(200) == pytest.approx([200] * 5, abs=20)
    assert "floor area is far smaller" in warning_of(model, SHORT | {"floor_area": 600}, "unlike_comparables")
