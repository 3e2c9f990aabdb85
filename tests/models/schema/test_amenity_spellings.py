"""An amenity counts however a person or a program spells it."""

import pytest

from pricetree_models.schema.listing import LISTING
from pricetree_models.store.prior_file import shipped_prior

key = LISTING.by_name["amenities"].key


@pytest.mark.parametrize(
    ("typed", "amenity"),
    [
        ("hot_tub", "Hot tub"),
        ("Hot-tub", "Hot tub"),
        ("smoke_detector", "Smoke alarm"),
        ("Air-conditioning", "Air conditioning"),
        ("washing_machine", "Washer"),
        ("Dish washer", "Dishwasher"),
        ("Blow dryer", "Hair dryer"),
    ],
)
def test_a_spelling_is_the_amenity(typed, amenity):
    assert key(typed) == key(amenity)


def test_no_two_of_the_priors_amenities_are_one():
    names = shipped_prior().terms["amenities"].names
    assert len(set(map(key, names))) == len(names)
