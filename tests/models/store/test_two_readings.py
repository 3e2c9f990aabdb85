"""In a stored version with two readings of a list, what-if's edits never change how the other amenities are read."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import ask
from pricetree_models.errors import BadListing
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from support import ROOT, SHORT, estimate

NINE = ["Wifi", "Kitchen", "Washer", *(f"Gadget {number}" for number in range(6))]


@cache
def model():
    """It reads a list of under ten as "at least these", however short the made-up market's are."""
    version = unpack((ROOT / "tests/frozen/format-2/auto.zip").read_bytes())
    whole_from = [10 if field.kind == "tags" else 1 for field in version.card.fields.bags]
    return ServedModel(replace(version, encoder=replace(version.encoder, whole_from=np.array(whole_from, np.int32))))


def scenario(amenities, **change):
    return ask.what_if(model(), SHORT | {"amenities": amenities}, [change])["scenarios"][0]


def price(amenities):
    return estimate(model(), SHORT | {"amenities": amenities})


def test_no_list_is_needed():
    added = scenario(None, add_amenities=["Pool"])
    assert (added["estimate"], added["warnings"]) == (price({"Pool": True}), [])
    removed = scenario(None, remove_amenities=["Pool"])
    assert (removed["estimate"], removed["warnings"]) == (price({"Pool": False}), [])
    assert removed["estimate"] < added["estimate"]


def test_a_short_list_never_takes_the_step_to_ten():
    as_object = price(dict.fromkeys([*NINE, "Pool"], True))
    assert scenario(NINE, add_amenities=["Pool"])["estimate"] == as_object != price([*NINE, "Pool"])


def test_a_whole_list_stays_whole_below_ten():
    still_whole = price([*NINE, "Wifi"])
    assert scenario([*NINE, "Pool"], remove_amenities=["Pool"])["estimate"] == still_whole != price(NINE)


@pytest.mark.parametrize(
    "amenities", [["Wifi", "Private outdoor pool - heated"], {"Wifi": True, "Shared pool": True, "POOL": True}]
)
def test_removing_states_false_for_every_variant(amenities):
    removed = scenario(amenities, remove_amenities=["Pool"])["estimate"]
    assert removed == price({"Wifi": True, "Pool": False}) != price({"Wifi": True})


def test_adding_overrules_a_stated_false():
    assert scenario({"pool": False}, add_amenities=["Pool"])["estimate"] == price({"Pool": True})


@pytest.mark.parametrize(
    ("amenities", "edit", "warns"),
    [
        ({"Shared pool": True}, "add_amenities", True),
        ({"Pool": False}, "add_amenities", False),
        ({"Pool": False}, "remove_amenities", True),
        (["Wifi"], "remove_amenities", False),
        ([*NINE, "Heating"], "remove_amenities", True),
    ],
)
def test_an_edit_that_changes_nothing_says_so(amenities, edit, warns):
    edited = scenario(amenities, **{edit: ["Pool"]})
    assert ("no_change" in [warning["code"] for warning in edited["warnings"]]) == warns == (edited["difference"] == 0)


def test_an_edit_must_be_a_list():
    with pytest.raises(BadListing, match=r"changes\[0\]: add_amenities must be a list"):
        scenario(None, add_amenities={"Pool": False})


def test_a_short_list_is_said_to_be_partial():
    codes = [
        [one["code"] for one in model().predict(SHORT | {"amenities": tags})["warnings"]] for tags in (NINE, NINE * 2)
    ]
    assert codes == [["partial_list"], []]
