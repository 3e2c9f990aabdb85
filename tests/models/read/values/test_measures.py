"""Words beside numbers, room types and amenities, and a table's units, dates and leaks."""

import numpy as np
import pytest

import ask
from pricetree_models.errors import BadFile
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.read.values.cells import CellParser, Unreadable
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.validate import Validator
from support import CASES, dataset_of, estimate, fit, read


def parsed(name, cell):
    return CellParser(LISTING.find(name).field, ".").parse_cell(cell)


@pytest.mark.parametrize(
    ("name", "cell", "value"),
    [
        ("price", "$88 per night", 88),
        ("price", "From €1,088.50/night", 1088.5),
        ("price", "88 EUR par nuit", 88),
        ("price", "$264 for 3 nights", 88),
        ("price", "$120 $88 night", 88),
        ("bedrooms", "1 bedroom", 1),
        ("bedrooms", "Studio", 0),
        ("bedrooms", "3BR", 3),
        ("bathrooms", "Half-bath", 0.5),
        ("accommodates", "16+", 16),
        ("accommodates", "Sleeps 4", 4),
        ("accommodates", "2 - 8 personas", 8),
        ("minimum_nights", "2 nights", 2),
        ("review_scores_rating", "4.85 (120)", 4.85),
        ("review_scores_rating", "New", None),
        ("host_is_superhost", "Superhost", True),
        ("amenities", "Wifi · TV\nPool", ["Wifi", "TV", "Pool"]),
        ("amenities", "Wifi\nUnavailable: Pool\nPool\nTV (not available)", ["Wifi"]),
        ("amenities", [{"values": [{"title": "TV"}, {"title": "Pool", "available": False}]}], ["TV"]),
    ],
)
def test_words_that_fit_the_field_are_read(name, cell, value):
    assert parsed(name, cell) == value


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("price", "$900 per month"),
        ("price", "$264 total"),
        ("price", "25€ pers./noche"),
        ("price", "$88 x 3 nights"),
        ("price", "$80 - $120"),
        ("price", "1.2k"),
        ("bedrooms", "2 baths"),
        ("minimum_nights", "2 weeks"),
    ],
)
def test_words_that_make_it_something_else_are_refused(name, cell):
    assert isinstance(parsed(name, cell), Unreadable)


def test_a_worded_price_keeps_its_decimal_mark_and_its_currency():
    assert dataset_of([{"beds": 1, "price": "1.250,50 € / Nacht"}]).target.tolist() == [1250.5]
    with pytest.raises(BadFile, match="mixes currencies"):
        dataset_of([{"beds": 1, "price": "€90 a night"}, {"beds": 1, "price": "£90 a night"}])


@pytest.mark.parametrize(
    ("name", "cell"), [("rate_type", "monthly"), ("qualifier", "total"), ("price.unit", "per person")]
)
def test_a_column_that_says_a_price_is_not_nightly_is_heeded(name, cell):
    rows = [{"beds": 1, "price": 90, name: said} for said in ("nightly", cell)]
    with pytest.raises(BadFile, match=f"says '{cell}', so not every price"):
        dataset_of(rows)
    assert len(dataset_of(rows, ignore=(name,))) == 2
    assert len(dataset_of(rows[:1])) == 1


def test_a_point_among_whole_hundreds_may_group_thousands():
    rows = [{"size": "40.5", "rent": rent} for rent in ("950", "1.250", "700")]
    with pytest.raises(BadFile, match=r"'1\.250' is ambiguous"):
        dataset_of(rows, target="rent")


def test_an_unavailable_amenity_in_a_request_is_not_the_amenity():
    amenities = LISTING.by_name["amenities"]
    assert amenities.key("Outdoor pool") == "pool" != amenities.key("Unavailable: Pool")


@pytest.mark.parametrize(
    ("cell", "room"),
    [
        ("Entire home/flat", "Entire home/apt"),
        ("Logement entier", "Entire home/apt"),
        ("Privatzimmer", "Private room"),
        ("Quarto inteiro", "Private room"),
        ("Habitación compartida", "Shared room"),
    ],
)
def test_room_types_in_other_words(cell, room):
    assert Validator(LISTING).check({"room_type": cell}) == {"room_type": room}


def test_a_tables_unit_is_kept_and_others_are_converted():
    dataset = read(CASES / "units.csv", target="rent")
    np.testing.assert_array_equal(dataset.batch.values, read(CASES / "units-plain.csv", target="rent").batch.values)
    parser = CellParser(dataset.schema.by_name["floor_area"], ".")
    assert [parser.parse_cell(cell) for cell in ("31 m²", "31", "1,000 sq. ft.")] == pytest.approx([31, 31, 92.90304])
    assert Validator(dataset.schema).check({"floor_area": "31 m2"}) == {"floor_area": 31}


def test_units_that_cannot_be_converted_are_refused():
    rows = [{"size": f"{30 + number} {'rooms' if number % 3 else 'm2'}", "rent": number + 1} for number in range(30)]
    with pytest.raises(BadFile, match="10 of 30 values of size are unreadable"):
        dataset_of(rows, target="rent")


@pytest.mark.parametrize("cells", [["1st", "2nd", "3rd"], ["Zone 1", "Zone 2"], ["2", "3", "5more"]])
def test_a_few_labels_with_digits_stay_labels(cells):
    rows = [{"kind": cells[number % len(cells)], "rent": number + 1} for number in range(30)]
    assert dataset_of(rows, target="rent").schema.by_name["kind"].kind == "label"


def test_a_tables_dates_are_a_trend_and_a_season():
    months = [(year, month) for year in range(2021, 2026) for month in range(1, 13)]
    rows = [
        {"sold": f"{day}/{month}/{year}", "amount": round(100 * 1.2 ** (year - 2021) * (1.5 if month == 7 else 1))}
        for year, month in months
        for day in (5, 15, 25)
    ]
    rows[0]["sold"] = ""
    model = fit(dataset_of(rows, target="amount"), algorithm="ridge")
    march, july, later = (estimate(model, {"sold": day}) for day in ("2022-03-10", "2022-07", "2025-03-10"))
    assert july / march == pytest.approx(1.5, rel=0.1)
    assert later / march == pytest.approx(1.2**3, rel=0.1)
    assert "sold (2025-03-10, against a typical 2023-" in ask.explain(model, {"sold": "2025-03-10"})["sentence"]
    [warning] = model.predict({"sold": "2030-01-01"})["warnings"]
    assert warning["message"].startswith("sold: 2030-01-01 is beyond the 2021-01-15 to 2025-12-25 seen here")


def test_a_later_file_is_read_in_the_training_files_date_order(tmp_path):
    rows = [{"sold": f"3/{day}/2024", "amount": day % 7 + 1} for day in range(1, 29)]
    schema = dataset_of(rows, target="amount").schema
    (tmp_path / "new.csv").write_text("sold\n7/1/2024\n")
    with open_reader(str(tmp_path / "new.csv"), schema, ReadOptions(), with_target=False) as reader:
        assert next(reader.parsed_blocks()).records == [{"sold": pytest.approx(2024.5, abs=0.01)}]


def test_a_near_multiple_and_a_total_are_leaks_and_a_floor_area_is_none():
    assert read(CASES / "sum-leak.csv", target="rent").excluded == {"premium", "total"}
    assert read(CASES / "sum-leak.csv", target="rent", features=["total"]).excluded == {"premium"}
    assert not read(CASES / "units-plain.csv", target="rent").excluded
