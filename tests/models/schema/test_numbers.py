"""The parsers of single values, on generated input."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pricetree_models.errors import BadListing
from pricetree_models.read.values.numbers import read_number
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.spelling import count_baths, plain, split_tags
from pricetree_models.schema.validate import Validator

tags = st.lists(
    st.text(st.characters(categories=["L", "N"], include_characters=" ,/-'"), min_size=1).map(str.strip).filter(bool)
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([".,", ". ", ".'", ",.", ", ", ",\u00a0", ",\u202f"]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}", "{}%", " {} "]),
)
def test_a_written_number_reads_back(cents, marks, dress):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(".,", marks))
    assert read_number(dress.format(text), marks[0]) == cents / 100


@given(st.text("0123456789.,-+ $€%e'\u00a0\u0663x", max_size=12) | st.text(), st.sampled_from(".,"))
def test_any_text_is_a_number_or_nothing(text, mark):
    number = read_number(text, mark)
    assert number is None or (number == number and any(char.isdigit() for char in text))


@pytest.mark.parametrize("text", ["1,2,3", "12,34.5", "1.2.3", "1-2", "2 beds", "1 2", "nan", "inf", "1_000", "--5"])
def test_what_is_no_number_is_not_guessed_at(text):
    assert read_number(text, ".") is None


@given(tags)
def test_both_spellings_of_amenities_read_back(names):
    assert split_tags(json.dumps(names)) == names
    assert split_tags("{" + ",".join(f'"{name}"' if set(name) & set(" ,'") else name for name in names) + "}") == names


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Half-bath", 0.5),
        ("Shared half-bath", 0.5),
        ("1.5 shared baths", 1.5),
        ("0 baths", 0),
        ("2 Bathrooms", 2),
        ("lots", None),
    ],
)
def test_bathrooms_text(text, count):
    assert count_baths(text) == count


@given(st.text())
def test_spelling_ignores_outer_spaces(text):
    assert plain(f" {text}\u00a0") == plain(text)


@given(
    st.dictionaries(st.sampled_from([*LISTING.by_name, "lat", "Guests"]) | st.text(), anything, max_size=4),
    st.booleans(),
)
def test_any_json_is_a_listing_or_a_named_fault(raw, ignore_unknown):
    validator = Validator(LISTING)
    try:
        listing = validator.check(raw, ignore_unknown)
    except BadListing as error:
        faults = error.faults
    else:
        assert validator.check(listing) == listing
        return
    assert json.dumps([vars(fault) for fault in faults], allow_nan=False)


@pytest.mark.parametrize("step", [1, -1], ids=["first", "last"])
def test_the_better_source_of_a_field_wins_wherever_it_stands(step):
    sources = [("neighbourhood_cleansed", "Harbour"), ("neighbourhood", "Docks")]
    assert Validator(LISTING).check(dict(sources[::step])) == {"neighbourhood": "Harbour"}


def test_two_names_of_one_field_must_agree():
    validator = Validator(LISTING)
    assert validator.check({"guests": "2", "accommodates": 2}) == {"accommodates": 2}
    with pytest.raises(BadListing, match="both give accommodates, and differ"):
        validator.check({"guests": 3, "accommodates": 2})
