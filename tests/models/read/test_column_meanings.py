"""A column that does not mean what its name or its cells suggest is read rightly, or refused with the cause."""

import csv
import math

import numpy as np
import pytest

import ask
from pricetree_models.errors import BadFile, BadListing, BadOption
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.validate import Validator
from pricetree_models.store.archive import unpack
from pricetree_service.pages.report import render_report
from support import CASES, ROOT, SHORT, dataset_of, estimate, fit, read, served_model

BASE = [row | {"price": int(row["price"])} for row in csv.DictReader((CASES / "base.csv").read_text().splitlines())]
RIDGE = ("--algorithm", "ridge")


def with_columns(**columns):
    return [row | {name: value_of(row) for name, value_of in columns.items()} for row in BASE]


def warning_codes(model, listing):
    return [warning["code"] for warning in model.predict(listing)["warnings"]]


def test_an_alias_hides_no_near_miss():
    with pytest.raises(BadFile, match="'Accomodates' looks like accommodates"):
        read(CASES / "guests-included.csv")
    raw = {"guests": 1, "Accomodates": 5}
    assert Validator(LISTING).typos(raw, {"accommodates": 1}) == [("Accomodates", "accommodates")]
    assert len(dataset_of([{"lat": 40.1, "lng": -30.1, "altitude": 20, "price": 90}])) == 1


def test_near_misses_are_reported_together():
    with pytest.raises(BadFile, match=r"'bedroms=bedrooms' --column 'bathroms=bathrooms'"):
        dataset_of([{"bedroms": 1, "bathroms": 1, "price": 90}])


def test_training_and_predict_say_where_a_field_came_from(cli):
    file = CASES / "guests-included.csv"
    trained = cli("train", file, "--name", "town", "--ignore", "Accomodates", *RIDGE)
    assert "Read accommodates from 'Guests'." in trained.out
    assert "Read accommodates from 'Guests'." in cli("predict", "town", file).err


def test_postcodes_are_labels():
    model = fit(read(CASES / "postcodes.csv", target="rent"), algorithm="ridge")
    assert estimate(model, {"zipcode": "01234", "guests": 2}) == pytest.approx(100, rel=0.15)
    assert estimate(model, {"zipcode": "01890", "guests": 2}) == pytest.approx(250, rel=0.15)
    assert estimate(model, {"zipcode": 1234, "guests": 2}) == estimate(model, {"zipcode": "01234", "guests": 2})
    assert warning_codes(model, {"zipcode": "01900", "guests": 2}) == ["unseen_value"]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("Postal Code", [75011, 75003, 92100], "label"),
        ("MSSubClass", [20, 60, 120], "label"),
        ("area", ["020", "060", "120"], "label"),
        ("parcel_no", range(526301100, 526309100, 100), None),
        ("class_size", [20, 60, 120], "number"),
        ("homes_per_zip", [20, 60, 120], "number"),
        ("floor", ["05", "7", "12"], "number"),
        ("is_new", [0, 1], "flag"),
    ],
)
def test_a_code_is_told_from_a_quantity(name, cells, kind):
    rows = [
        {"rent": row["price"], "size": number % 7, name: cells[number % len(cells)]} for number, row in enumerate(BASE)
    ]
    field = dataset_of(rows, target="rent").schema.by_name.get(name)
    assert (field and field.kind) == kind


def test_type_overrules_inference(cli):
    file = CASES / "postcodes.csv"
    trained = cli(
        "train", file, "--name", "a", "--target", "rent", "--type", "zipcode=number", "--type=guests=label", *RIDGE
    )
    assert "zipcode (number), guests (label)" in trained.out
    assert read(file, target="guests", types={"guests": "label"}).schema.target.kind == "label"
    added = dataset_of(with_columns(floor=lambda row: row["price"] % 5), features=["floor"], types={"floor": "label"})
    assert added.schema.by_name["floor"].kind == "label"
    with pytest.raises(BadOption, match="'word' is not a type"):
        read(file, target="rent", types={"zipcode": "word"})
    with pytest.raises(BadOption, match="only sets a column that --feature adds"):
        read(CASES / "base.csv", types={"bedrooms": "label"})


def test_a_count_that_held_only_0_and_1_takes_other_numbers():
    model = fit(read(CASES / "one-month.csv", target="rent"), algorithm="ridge")
    assert warning_codes(model, {"guests": 2, "month": 2, "garages": 2}) == ["outside_training"] * 2
    assert len({estimate(model, {"guests": 2, "garages": one}) for one in (1, True, "yes")}) == 1


def test_free_room_types_make_a_table():
    assert "floor_area" in read(CASES / "free-room-type.csv", target="price").schema.by_name
    assert read(CASES / "base.csv", target="price").schema.listings
    with pytest.raises(BadFile, match=r"room_type are unreadable.*--column room_type=property_type"):
        read(CASES / "free-room-type.csv")


def test_long_links_are_left_out_and_named():
    assert "photos (too long to use)" in read(CASES / "long-links.csv", target="rent").report.notes[2]


def test_a_renamed_column_of_a_table_replaces_the_one_of_that_name():
    rows = [{"rent": 50 + number % 9, "size": number % 3, "area": 10 + number % 4} for number in range(12)]
    dataset = dataset_of(rows, target="rent", columns={"area": "size"})
    assert dataset.values("size").tolist() == [row["area"] for row in rows]
    assert dataset.report.columns_passed_over == ["size"]
    assert dataset_of(rows, target="rent", columns={"area": "rent"}).target.tolist() == [row["area"] for row in rows]
    swapped = dataset_of(rows, target="rent", columns={"area": "rent", "rent": "area"})
    assert swapped.target.tolist() == [row["area"] for row in rows]
    with pytest.raises(BadFile, match="'size' and 'area' both give room"):
        dataset_of(rows, target="rent", columns={"area": "room", "size": "room"})


def test_a_table_with_coordinates_has_a_location():
    rows = [
        {"Lat": row["latitude"], "lng": row["longitude"], "location": row["room_type"], "rent": row["price"]}
        for row in BASE
    ]
    model = fit(dataset_of(rows, target="rent"), algorithm="ridge")
    answer = ask.explain(model, {"Lat": 40.01, "lng": -29.98, "location": "Private room"})
    assert {line["field"] for line in answer["contributions"]} == {"location", "location (column)"}
    assert "<svg" in render_report(model, "rents", 1)
    assert warning_codes(model, {"latitude": 45, "longitude": -30}) == ["far_from_listings"]
    assert np.isnan(dataset_of(rows, target="rent", features=["location"]).positions()).all()
    assert not np.isnan(dataset_of(rows, target="rent", features=["Lat"]).positions()).any()
    assert not dataset_of(rows, target="rent", types={"Lat": "number"}).schema.roles
    assert not dataset_of([row | {"lng": 1000 * float(row["lng"])} for row in rows], target="rent").schema.roles


@pytest.mark.parametrize("zero", [0, 0.0, "0"])
def test_a_rating_of_0_is_no_rating(zero):
    assert np.isnan(
        dataset_of(with_columns(review_scores_rating=lambda row: zero)).values("review_scores_rating")
    ).all()
    model = served_model("ridge")
    assert model.predict(SHORT | {"review_scores_rating": zero}) == model.predict(SHORT)


def test_a_format_1_version_still_takes_0_for_a_rating():
    schemas = [unpack(file.read_bytes()).card.fields for file in (ROOT / "tests/frozen/format-1").rglob("*.zip")]
    schema = next(schema for schema in schemas if schema.listings)
    assert Validator(schema).check({"review_scores_rating": 0}) == {"review_scores_rating": 0}


@pytest.mark.parametrize("name", ["bedrooms", "room_type", "amenities"])
def test_nan_is_refused_with_the_way_out(name):
    with pytest.raises(BadListing, match=r"not NaN\. For a missing value, send null"):
        Validator(LISTING).check({name: math.nan})
