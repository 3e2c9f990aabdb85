"""A platform's own names, and the one refusal."""

import csv
import shlex

import numpy as np
import pytest

import pricetree
from pricetree_models.errors import BadFile, Option
from pricetree_models.read.options import ReadOptions
from pricetree_models.read.reader import open_reader
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.validate import Validator
from support import CASES, dataset_of, read

BASE = list(csv.DictReader((CASES / "base.csv").read_text().splitlines()))


def renamed(**names):
    return [{names.get(name, name): cell for name, cell in row.items()} for row in BASE]


def write(path, rows, encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.mark.parametrize(
    "names",
    [
        {"price": "Nightly rate (MXN)", "accommodates": "Max. guests", "bedrooms": "No. of bedrooms"},
        {"price": "pricing/rate/amount", "accommodates": "facts.personCapacity", "host_id": "primaryHost.id"},
        {"price": "Preis pro Nacht", "accommodates": "Anzahl Gäste", "latitude": "Breitengrad", "room_type": "Was"},
        {"price": "价格", "bedrooms": "Nombre de chambres", "host_id": "id_anfitriao", "id": "Property ID"},
    ],
)
def test_other_names_give_the_same_dataset(names):
    theirs = dataset_of(renamed(**names))
    ours = read(CASES / "base.csv")
    np.testing.assert_array_equal(theirs.batch.values, ours.batch.values)
    np.testing.assert_array_equal(theirs.target, ours.target)


@pytest.mark.parametrize(
    ("name", "cell"),
    [("guests_included", 2), ("host_name", "Ann"), ("host.rating", 4.5), ("Sleeps", "many"), ("bed_type", "Futon")],
)
def test_a_name_or_a_value_of_something_else_is_passed_over(name, cell):
    rows = [{"bedrooms": 1, "price": 90, name: cell}] * 3
    assert dataset_of(rows).report.columns_passed_over == [name]


def test_a_column_whose_first_rows_are_empty_is_matched_by_its_name():
    rows = [{"beds": 1, "Sleeps": "", "price": 90}] * 300 + [{"beds": 1, "Sleeps": 4, "price": 90}]
    assert dataset_of(rows).values("accommodates")[-1] == 4


def test_a_version_takes_the_names_that_it_was_trained_on_and_guesses_others(tmp_path):
    schema = dataset_of(renamed(accommodates="Max guests")).schema
    assert Validator(schema).check({"Max guests": 3}) == {"accommodates": 3}
    file = write(tmp_path / "new.csv", renamed(accommodates="Sleeps"))
    with open_reader(str(file), schema, ReadOptions(), with_target=False) as reader:
        assert reader.fields["Sleeps"].name == "accommodates"
    with open_reader(str(file), LISTING, ReadOptions(), with_target=False) as reader:  # As earlier versions have it.
        assert "Sleeps" in reader.passed_over


def test_one_line_settles_every_fault_as_it_is_pasted(cli, tmp_path):
    rows = renamed(price="Host's rent €", bedrooms="bedroms", room_type="Room Type")
    rows = [row | {"Room Type": "Suite", "superhost": "gold"} for row in rows]
    file = write(tmp_path / "export.csv", rows)
    with pytest.raises(BadFile) as refusal:
        read(file)
    line = str(refusal.value).splitlines()[-1]
    trained = cli("train", file, "--name", "town", "--algorithm", "linear", *shlex.split(line))
    assert "Read 80 rows, used 80" in trained.out
    assert "property_type from 'Room Type'; bedrooms from 'bedroms'; price from \"Host's rent €\"" in trained.out


@pytest.mark.parametrize("first_row", [0, 150])
def test_an_encoding_is_refused_first_and_alone(tmp_path, first_row):
    rows = renamed(price="asked", bedrooms="bedroms") * 2
    rows[first_row] = rows[first_row] | {"room_type": "整套"}
    with pytest.raises(BadFile, match=r"^export.csv: The file is not utf-8 text.*UTF-8.$"):
        read(write(tmp_path / "export.csv", rows, "gb18030"))


def test_a_title_that_most_homes_share_gives_way_to_their_names():
    rows = [{"price": 90, "data.title": "Home in Town", "data.name": f"Flat {row}"} for row in range(40)]
    assert "name from 'data.name'" in " ".join(dataset_of(rows).report.notes)


def test_a_days_rent_is_a_price(tmp_path):
    assert len(read(write(tmp_path / "export.csv", renamed(price="rent_cost_day")))) == len(BASE)


def test_no_discount_rare_amount_or_measure_is_advised(tmp_path):
    rows = [
        {"bedrooms": 1, "price.discount": 9, "price.promo": "" if row % 4 else 50, "x.y.price": 80, "area": "20平米"}
        for row in range(40)
    ]
    with pytest.raises(BadFile, match=r"no price column. If this says what they mean, add --column x.y.price=price$"):
        read(write(tmp_path / "export.csv", rows))


def test_python_is_given_its_own_arguments():
    frame = {"rent": [90, 80], "bedroms": [1, 2], "superhost": ["gold", "gold"]}
    with pytest.raises(BadFile, match=r"columns=\{'bedroms': 'bedrooms', 'rent': 'price'\}, ignore=\['host_is_super"):
        pricetree.train(frame, name="town")


def test_a_name_stays_text_in_a_shell():
    name = "it's $(date) `id`"
    assert shlex.split(str(Option("ignore", name))) == ["--ignore", name]
    assert str(Option("ignore", "$HOME")) == "--ignore '$HOME'"
