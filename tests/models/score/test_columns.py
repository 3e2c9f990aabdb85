"""Pricing by column gives what the single route gives."""

import math
from copy import deepcopy
from dataclasses import replace
from random import Random
from types import NoneType
from unittest.mock import patch

import numpy as np
import pytest

from pricetree_models.errors import BadListing, Fault
from pricetree_models.schema.columns import Coded, as_list
from pricetree_models.score import pricer
from pricetree_models.score.by_column import group_rows
from pricetree_models.score.prediction_columns import prediction_table
from pricetree_models.served import ServedModel
from support import SHORT, dataset_of, fit, served_model


@pytest.fixture(autouse=True, params=[-1, 10_000], ids=["by column", "by row"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(pricer, "MAX_RECORDS_BY_ROW", request.param)
    monkeypatch.setattr(pricer, "MAX_COLUMN_ROWS_BY_ROW", request.param)


def test_each_form_of_column_is_priced_and_a_bad_row_fails_no_other():
    model = served_model()
    columns = {
        "guests": np.array([2, 0, 4], np.uint8),
        "bedrooms": np.array([1, 1, np.nan], np.float32),
        "room_type": Coded(np.array([1, 0, -1]), ["Entire home/apt", "private"]),
        "id": [2**60 + 1, "b", None],
    }
    table = {name: as_list(cells) for name, cells in prediction_table(model.price(columns).columns()).items()}

    first = model.predict({"guests": 2, "bedrooms": 1, "room_type": "Private room"})
    last = model.predict({"guests": 4})
    assert table["estimate"] == [first["price"]["estimate"], None, last["price"]["estimate"]]
    assert table["category"] == [first["category"]["label"], None, last["category"]["label"]]
    assert table["id"] == [str(2**60 + 1), "b", None]
    assert table["currency"] == ["EUR", None, "EUR"]
    assert table["error"] == [None, "accommodates must be a whole number from 1 to 200, not 0.", None]


def test_a_fraction_in_a_column_of_whole_numbers_is_refused():
    assert list(served_model().price({"accommodates": np.array([2, 2.5, 3])}).errors) == [1]


GAPS = [None, "", " N/A ", "null"]
JUNK = [True, False, 0, 1, -1, 2.5, 7.0, 2**70, 10**400, math.inf, math.nan, "many", [], {}, ["x"], "\ud800"]
VALUES = {
    "id": [1, 2**60, "a", " 7.0", "x" * 501],
    "host_id": [3, "3", 14, 15.0],
    "latitude": [40.001, 40.01, 40.06, 40.3, 12, "40.0", 91],
    "longitude": [-29.998, -30.01, -30],
    "room_type": ["Entire home/apt", "Private room", "private", "Hotel room", "tent"],
    "accommodates": [2, 4, 4.0, "3", 150, 199, 2.0000000001],
    "bedrooms": [0, 1, 2, 40],
    "bathrooms": [1, 1.5, 30],
    "bathrooms_text": ["1 bath", "2.5 shared baths", "40 baths", "an outhouse"],
    "property_type": ["Entire loft", "Private room in home", "Entire yurt", "House"],
    "neighbourhood": ["Old Town", "old town.", "Old Twon", "Atlantis", 12],
    "city": ["Atlantis"],
    "beds": [1, 2],
    "amenities": [["Wifi"], ["Moat"], ["Keep", "Moat"], ["Wifi", "Pool"] * 9, "TV, Pool", {"Pool": "no"}, '["cut'],
    "name": ["Luxury loft", "Café ﬁve ΟΔΟΣ", 5, "x" * 20_001],
    "instant_bookable": [True, False, "yes", 1.0],
    "review_scores_rating": [4.5, 0, "0", 5, 6],
    "host_response_time": ["N/A", "within an hour"],
}
OTHER_NAMES = {
    "guests": "accommodates",
    "Room Type": "room_type",
    "neighbourhood_cleansed": "neighbourhood",
    "bedroms": "bedrooms",
    "colour": "city",
    "price": "beds",
}


def dirty_listings(random, values_of, count=60):
    """They share a few fields and names, so that some columns are clean and some hold one type."""
    fields = random.sample(list(values_of), random.choice([1, 2, 4, len(values_of) // 2, len(values_of)]))
    names = {name: name for name in fields}
    names |= random.sample(list(OTHER_NAMES.items()), random.choice([0, 0, 1, 2]))
    choices = {}
    for name, field in names.items():
        values = (VALUES | values_of)[field]
        choices[name] = random.sample(values, random.randint(1, len(values))) * 4
        choices[name] += random.sample(GAPS + JUNK, random.choice([0, 0, 1, 3]))

    listings = []
    for _ in range(count):
        listing = {name: random.choice(values) for name, values in choices.items() if random.random() < 0.8}
        if "latitude" in listing and random.random() < 0.9:
            listing["longitude"] = random.choice(VALUES["longitude"])
        listings.append(dict(random.sample(list(listing.items()), len(listing))))
    return listings


def in_any_form(random, cells):
    types = {type(cell) for cell in cells}
    if random.random() < 0.3:
        values = [None, *cells[::-1], "unused"]
        return Coded(np.arange(len(cells), 0, -1, dtype=np.int8), values)
    if types in ({int}, {bool}, {float}) or types == {float, NoneType}:
        array = np.array(cells, float if NoneType in types else None)
        return array if array.dtype != object else cells
    return cells


def alone(model, listing, **options):
    try:
        with patch.object(pricer, "MAX_RECORDS_BY_ROW", 1):
            return model.price_one(listing, **options)
    except BadListing as error:
        return error


def comparable(results):
    """As text, in which 1 and 1.0 differ, and so do two orders."""
    return [
        repr(one.faults if isinstance(one, BadListing) else (one.prediction, sorted(one.given.items())))
        for one in results
    ]


TABLE_VALUES = {
    "area": [20, 55.5, "30", 500],
    "lift": [0, 1, True, "no"],
    "is_new": [True, False, "t", 0],
    "postcode": ["01234", 1234, 1235.0, "09999"],
    "extras": [["garden"], "garden, cellar", ["moat"]],
}


def listing_model():
    """As if its training lists had been long, so that a short one is a partial list."""
    version = served_model().version
    encoder = replace(version.encoder, whole_from=np.array([10, 1, 1], np.int32))
    return ServedModel(replace(version, encoder=encoder))


def table_model():
    """It predicts a label."""
    rows = [
        {
            "area": 20 + row,
            "lift": row % 2,
            "is_new": row % 3 == 0,
            "postcode": f"0123{4 + row % 5}",
            "extras": ["garden", "garden, cellar", "cellar"][row % 3],
            "size": "small" if (row * 7) % 60 < 30 else "large",
        }
        for row in range(60)
    ]
    return fit(dataset_of(rows, target="size", types={"extras": "list"}), algorithm="linear")


@pytest.mark.parametrize(("train", "values_of"), [(listing_model, VALUES), (table_model, TABLE_VALUES)])
def test_many_listings_get_what_each_gets_alone(train, values_of):
    model = train()
    assert model.version.card.fields.by_name.keys() >= values_of.keys()
    random = Random(0)
    for _ in range(150):
        options = {"ignore_unknown": random.random() < 0.5, "percentiles": random.random() < 0.5}
        listings = dirty_listings(random, values_of)
        raws = [*listings, *random.sample([None, [], "loft", SHORT], random.choice([0, 0, 2]))]
        expected = [alone(model, raw, **options) for raw in raws]
        assert comparable(model.price(raws, **options).each()) == comparable(expected)

        names = sorted(set().union(*listings))
        columns = {name: in_any_form(random, [listing.get(name) for listing in listings]) for name in names}
        rows = zip(*map(as_list, columns.values()), strict=True)
        raws = [{name: cell for name, cell in zip(names, row, strict=True) if cell is not None} for row in rows]
        expected = [alone(model, raw, **options) for raw in raws]
        assert comparable(model.price(columns, **options).each()) == comparable(expected)


def test_no_rows_get_no_predictions():
    assert served_model().price([]).answers() == []
    assert served_model().price({"bedrooms": np.empty(0), "name": []}).answers() == []


def test_rows_stay_apart_under_more_marks_than_a_number_has_bits():
    marks = np.eye(70, dtype=bool)
    groups = group_rows([np.append(mark, mark[0]) for mark in marks], 71)
    assert len(groups.first_rows) == 70
    assert groups.of_row[0] == groups.of_row[70]


def test_a_refusal_after_pricing_takes_the_rows_place_in_every_view():
    late = BadListing(Fault(None, "broken_row", "Late."))
    listings = [{"bedrooms": "many", "id": 1}, {"bedrooms": 1, "city": "x", "id": 2}, {"bedrooms": 3, "id": 3}]
    predictions = served_model().price(listings).refusing({1: late})
    last = served_model().predict(listings[2])
    assert predictions.answers()[1:] == [late, last]
    table = {name: as_list(cells) for name, cells in prediction_table(predictions.columns()).items()}
    assert table["estimate"] == [None, None, last["price"]["estimate"]]
    assert (table["id"], table["warnings"], table["error"][1]) == (["1", "2", "3"], [None] * 3, "Late.")


def test_no_two_answers_share_a_warning():
    listing = SHORT | {"cancellation_policy": "strict", "amenities": ["Pool"], "city": "Paris"}
    model = listing_model()
    expected = deepcopy(model.predict(listing))
    assert len(expected["warnings"]) >= 2
    for answer in [*model.price([listing, listing]).answers(), model.predict(listing)]:
        assert answer == expected
        for warning in answer["warnings"]:
            warning["message"] = "Edited."
    assert model.predict(listing) == expected
