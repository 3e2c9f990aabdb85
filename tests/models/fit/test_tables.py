"""Tables that are not listings."""

import random

import pytest

import ask
from pricetree_models.errors import BadListing, BadOption
from pricetree_models.fit.algorithms.specs import ALGORITHMS
from pricetree_service.pages.report import render_report
from support import dataset_of, estimate, fit

COUNTRIES = ["AU", "CA", "DE", "ES", "FR", "GB", "IT", "NL", "PT", "US", "BR", "JP"]


def guests(count=500):
    draw = random.Random(0)
    rows = []
    for number in range(count):
        age = draw.randint(18, 80)
        language = draw.choice(COUNTRIES)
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
    card = model.version.card
    answer = model.predict({"age": 30, "language": "FR", "guest id": 7})
    assert card.features == ["joined", "age", "language", "mobile?", "balance", "cents"]
    assert "n (row numbers)" in card.data.notes[2]
    assert card.data.notes[3].endswith("booked_in.")
    assert (answer["price"], answer["category"]["label"], answer["id"]) == (None, "FR", 7)
    assert sum(answer["category"]["probabilities"][country] for country in COUNTRIES) == pytest.approx(1)
    assert card.evaluation.overall.category.top_k_accuracy["5"] > card.evaluation.overall.category.accuracy > 0.45
    with pytest.raises(BadListing, match="'bedrooms' is not a field"):
        model.predict({"bedrooms": 2})
    with pytest.raises(BadOption, match="no price model"):
        ask.explain(model, {"age": 30}, "price")


def test_a_target_that_can_be_negative_is_explained_by_amounts_alone():
    model = fit(dataset_of(guests(), target="balance"))
    answer = ask.explain(model, {"age": 25, "language": "de"})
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
    sizes = {"odd": [2], "small": range(3, 9), "big": range(9, 16)}
    rows = [{"size": size, "shade": "ab"[size % 2], "kind": kind} for kind in sizes for size in sizes[kind]]
    model = fit(dataset_of(rows, target="kind"), algorithm=algorithm)
    assert ask.explain(model, {"size": 14, "shade": "a"})["category"]["label"] == "big"
    assert model.comparables({"size": 14})["comparables"][0]["price"] == "big"
    assert "Confusion matrix" in render_report(model, "tiny", 1)


def test_naming_only_a_leak_adds_it_to_the_other_columns():
    dataset = dataset_of(guests(), target="balance", features=["cents"])
    assert not dataset.schema.ignored


def test_a_flag_target_has_two_classes_however_it_is_spelt():
    rows = [{"latitude": n % 9, "sold": ("0", "0.0", "1", "1.0", "0", "1")[n % 6]} for n in range(60)]
    assert fit(dataset_of(rows, target="sold"), algorithm="tree").version.card.bands == ["0", "1"]


def test_a_small_table_keeps_its_honest_predictor():
    rows = [{"area": 10 * n, "rent": n * n + 50, "doors": "5more" if n > 15 else n % 3} for n in range(1, 20)]
    schema = dataset_of(rows, target="rent").schema
    assert (schema.ignored, schema.by_name["doors"].kind) == ((), "label")


def test_a_table_of_nothing_but_text():
    rows = [
        {"review": f"stay {n} was really {mood} all week", "mood": mood} for n, mood in enumerate(["bad", "good"] * 40)
    ]
    assert (
        fit(dataset_of(rows, target="mood")).predict({"review": "really good all week"})["category"]["label"] == "good"
    )


def test_rules_cover_rows_with_gaps():
    rows = [{"size": None if n % 3 == 0 else n % 50, "floor": n % 2, "rent": 9 + n % 50 + n % 7} for n in range(90)]
    rules = fit(dataset_of(rows, target="rent"), algorithm="tree", params={"max_depth": "1"}).outline().rules
    assert ["(or not given)" in rule["text"] for rule in rules] == [True, False]


def test_small_differences_between_large_numbers_are_kept():
    rows = [
        {"second": 1_700_000_000 + n % 40, "late": "yes" if (n % 40 > 19) != (n % 13 == 0) else "no"}
        for n in range(160)
    ]
    model = fit(dataset_of(rows, target="late"), algorithm="tree", params={"max_depth": "1"})
    assert model.outline().root["children"][0]["rule"] == "second is at most 1700000019"
    assert [model.predict({"second": 1_700_000_000 + n})["category"]["label"] for n in (19, 20)] == ["no", "yes"]


def test_a_column_that_falls_as_the_target_rises_gives_it_away():
    rows = [row | {"cents": -row["cents"]} for row in guests(60)]
    assert dataset_of(rows, target="balance").schema.ignored == ("cents",)


def test_a_file_that_is_sorted_by_its_target_hides_no_leak():
    rows = [{"band": f"band {rent // 6}", "floor": rent % 7, "rent": rent} for rent in range(600)]
    assert dataset_of(rows, target="rent").schema.ignored == ("band",)


@pytest.mark.parametrize("algorithm", ["linear", "ridge", "lasso", "neural-network", "svm"])
@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (-1e-4, 0), (1, -5)], ids=["log", "tiny negative input", "no log"])
def test_a_long_tail_or_a_wild_number_blows_no_estimate_up(algorithm, unit, shift):
    draw = random.Random(0)
    rows = []
    for _ in range(300):
        opening = draw.lognormvariate(1, 1.5)
        days = draw.randint(1, 10)
        closing = (1 + opening) * draw.lognormvariate(days / 10, 0.5) + shift
        rows.append({"opening": unit * opening, "days": days, "closing": closing})
    rows[7]["days"] = 2e9
    dataset = dataset_of(rows, target="closing", features=["opening", "days"])
    params = {"svm": {"kernel": "linear"}, "neural-network": {"max_iter": "100"}}.get(algorithm, {})
    scores = fit(dataset, price_algorithm=algorithm, params=params).version.card.evaluation.overall
    assert scores.price.mae < 1.5 * scores.baselines["median"].mae


def test_a_trend_goes_on_beyond_training():
    rows = [{"year": 2015 + n % 10, "rent": 100 * 1.1 ** (n % 10) * (1 + n % 7 / 20)} for n in range(70)]
    model = fit(dataset_of(rows, target="rent", features=["year"]), algorithm="linear")
    assert estimate(model, {"year": 2028}) / estimate(model, {"year": 2024}) == pytest.approx(1.1**4, rel=0.02)
