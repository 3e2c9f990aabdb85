"""Tables that are not listings."""

import random

import pytest

from pricetree_models.errors import BadListing, BadOption
from pricetree_models.fit.algorithms.table import ALGORITHMS
from pricetree_service.pages.report import render_report
from support import dataset_of, fit

COUNTRIES = ["AU", "CA", "DE", "ES", "FR", "GB", "IT", "NL", "PT", "US", "BR", "JP"]


def guests(count=500):
    draw = random.Random(0)
    rows = []
    for number in range(count):
        age, language = draw.randint(18, 80), draw.choice(COUNTRIES)
        country = language if draw.random() < 0.6 else draw.choice(COUNTRIES)
        balance = round(3 * (age - 50) + draw.gauss(0, 15), 2)
        rows.append(
            {
                "n": number,
                "Guest ID": f"g{number}",
                "joined": f"2024-01-{number % 28 + 1:02}",
                "age": age,
                "language": language.lower(),
                "mobile?": draw.choice("yn"),
                "country": country,
                "booked_in": f"{country} site",
                "balance": balance,
                "cents": 100 * balance,
            }
        )
    return rows


def test_a_label_target_gets_a_classifier_alone():
    model = fit(dataset_of(guests(), target="country"))
    card, answer = model.version.card, model.predict({"age": 30, "language": "FR", "guest id": 7})
    assert card.features == ["age", "language", "mobile?", "balance", "cents"]
    assert "n (row numbers), joined (dates)" in card.data.notes[2]
    assert card.data.notes[3].endswith("booked_in.")
    assert (answer["price"], answer["category"]["label"], answer["id"]) == (None, "FR", 7)
    assert sum(answer["category"]["probabilities"][country] for country in COUNTRIES) == pytest.approx(1)
    assert card.evaluation.overall.category.top_k_accuracy["5"] > card.evaluation.overall.category.accuracy > 0.5
    with pytest.raises(BadListing, match="'bedrooms' is not a field"):
        model.predict({"bedrooms": 2})
    with pytest.raises(BadOption, match="no price model"):
        model.explain({"age": 30}, "price")


def test_a_target_that_can_be_negative_is_explained_by_amounts_alone():
    model = fit(dataset_of(guests(), target="balance"))
    answer = model.explain({"age": 25, "language": "de"})
    assert "cents" not in model.version.card.features
    assert answer["price"]["estimate"] == pytest.approx(-75, abs=12)
    assert {line["factor"] for line in answer["contributions"]} == {None}
    assert answer["baseline"] + sum(line["amount"] for line in answer["contributions"]) == pytest.approx(
        answer["price"]["estimate"]
    )
    assert "missed by" in render_report(model, "guests", 1)


def test_a_column_that_gives_the_target_away_can_be_asked_for():
    assert "cents" not in dataset_of(guests(), target="balance", features=["cents", "age"]).schema.ignored


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_tiny_table_with_a_class_of_one_row(algorithm):
    rows = [
        {"size": size, "shade": "ab"[size % 2], "kind": "big" if size > 8 else "small" if size > 2 else "odd"}
        for size in range(2, 16)
    ]
    model = fit(dataset_of(rows, target="kind"), algorithm=algorithm)
    assert model.explain({"size": 14, "shade": "a"})["category"]["label"] == "big"
    assert model.comparables({"size": 14})["comparables"][0]["price"] == "big"
    assert "Confusion matrix" in render_report(model, "tiny", 1)
