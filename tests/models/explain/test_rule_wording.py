"""Rules read as people speak, and none is false of the value beside it."""

import operator
import re
from functools import cache
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ask
from pricetree_models.explain.rules.conditions import Condition
from pricetree_models.explain.rules.wording import RuleWording
from pricetree_models.sample import sample_market
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from pricetree_service.pages.tree import draw_tree
from support import FULL, ROOT, SHORT, dataset_of, estimate, fit, requests, served_model

NUMBER = r"(-?\d[\d.]*(?:e[+-]\d+)?)"
UNIT = r"(?: (?:free )?[a-z]+)?"
CLAIMS = {
    rf"at most {NUMBER}": operator.le,
    rf"at least {NUMBER}": operator.ge,
    rf"{NUMBER}{UNIT} or more": operator.ge,
    rf"(?:more than|(?:north|east) of \w+) {NUMBER}": operator.gt,
    rf"(?:fewer than|less than|below|(?:south|west) of \w+) {NUMBER}": operator.lt,
    rf"exactly {NUMBER}": operator.eq,
    rf"{NUMBER} to -?\d": operator.ge,
    rf"\d to {NUMBER}": operator.le,
}


def assert_true_of(rule, value):
    """Reads the words back, as a person would."""
    rule = re.sub(r"^no ", "exactly 0 ", rule)
    rule = re.sub(r"^1 guest$", "exactly 1 guest", rule)
    claims = [(holds, float(number)) for pattern, holds in CLAIMS.items() for number in re.findall(pattern, rule)]
    assert claims or rule.endswith("is given"), rule
    assert all(holds(value, number) for holds, number in claims), (rule, value)


@cache
def frozen():
    return ServedModel(unpack((ROOT / "tests/frozen/format-1/auto.zip").read_bytes()))


def words(model, field, low=-inf, high=inf, value=None):
    wording = RuleWording(model.version)
    column = next(index for index, column in enumerate(wording.columns) if column.field == field)
    return wording.test(Condition(column, float(np.float32(low)), float(np.float32(high)), False), value).words


@pytest.mark.parametrize("model", [frozen, lambda: served_model("ridge")], ids=["format 1", "new"])
@pytest.mark.parametrize(
    ("field", "bounds", "expected"),
    [
        ("bathrooms", {"high": 1.25}, "at most 1 bathroom"),
        ("bathrooms", {"high": 1.4999999}, "at most 1 bathroom"),
        ("bathrooms", {"low": 1.25}, "at least 1.5 bathrooms"),
        ("bathrooms", {"high": 1.25, "value": 1.25}, "fewer than 1.5 bathrooms"),
        ("bathrooms", {"low": 1.1, "high": 1.4}, "more than 1 bathroom and fewer than 1.5 bathrooms"),
        ("accommodates", {"high": 1.5}, "1 guest"),
        ("accommodates", {"low": 2.5}, "at least 3 guests"),
        ("accommodates", {"low": 2.5, "high": 6}, "3 to 6 guests"),
        ("accommodates", {"high": 0.5}, None),
        ("bedrooms", {"high": 0.5}, "no bedrooms"),
        ("bedrooms", {"low": 0.5, "high": 1.5}, "exactly 1 bedroom"),
        ("minimum_nights", {"low": 27.999998}, "a minimum stay of 28 nights or more"),
        ("minimum_nights", {"high": 1.5}, "a minimum stay of at most 1 night"),
        ("review_scores_rating", {"low": 4.235}, "an overall rating of 4.24 or more"),
        ("review_scores_rating", {"low": 4.235, "value": 4.239999771118164}, "an overall rating of more than 4.23"),
        ("host_is_superhost", {"high": 0.5}, "the host is not a superhost"),
        ("latitude", {"low": 40.01234}, "north of latitude 40.012"),
    ],
)
def test_the_words(model, field, bounds, expected):
    assert words(model(), field, **bounds) == expected


def test_a_market_with_quarter_bathrooms_has_rules_in_quarters():
    rows = [row | {"bathrooms": row["bathrooms"] + 0.25 * (row["id"] % 2)} for row in sample_market(100)]
    assert words(fit(dataset_of(rows), algorithm="ridge"), "bathrooms", high=1.375) == "at most 1.25 bathrooms"


@cache
def table():
    rows = [
        {"area": index * 1.2345678, "tenths": index / 10, "second": 1.7e9 + index * 0.37, "rent": 50 + index % 17}
        for index in range(60)
    ]
    return fit(dataset_of(rows, target="rent", features=["area", "tenths", "second"]), algorithm="ridge")


@settings(max_examples=600)
@given(st.data())
def test_no_rule_is_false_of_any_value_at_any_threshold(data):
    model = data.draw(st.sampled_from([frozen, table]))()
    wording = RuleWording(model.version)
    numbers = [index for index, column in enumerate(wording.columns) if column.kind == "number"]
    index = data.draw(st.sampled_from(numbers))
    column = wording.columns[index]
    field = model.version.card.fields.by_name[column.field]
    typed = st.integers(0, 100).flatmap(lambda count: st.sampled_from([count, count / 4, count / 20, count / 100]))
    as_float32 = typed.map(lambda value: float(np.float32(value)))
    value = float(data.draw(typed | as_float32 | st.floats(field.minimum, field.maximum))) + column.offset
    value = min(max(round(value) if field.whole else value, field.minimum), field.maximum)

    encoded = np.float32(value - column.offset)
    margins = st.sampled_from([0, 1e-7, 0.004, 0.125, 0.5, 3, inf])
    low = np.nextafter(encoded, np.float32(-inf)) - np.float32(data.draw(margins))
    high = encoded + np.float32(data.draw(margins))
    assert_true_of(wording.test(Condition(index, float(low), float(high), False), float(value)).words, value)


@pytest.mark.parametrize(
    "model", [frozen, served_model, lambda: served_model("chaid")], ids=["format 1", "auto", "chaid"]
)
def test_every_step_of_a_path_is_true_and_tells_nothing_derived_from_the_position(model):
    rng = np.random.default_rng(0)
    listings = [SHORT]
    for listing in requests(sample_market(12)):
        rating = rng.choice([rng.integers(80, 101) / 20, np.float32(rng.integers(400, 501) / 100)])
        listings.append(listing | {"bathrooms": rng.integers(4, 10) / 4, "review_scores_rating": float(rating)})
    checked = 0
    for listing in listings:
        for path in ask.decision_path(model(), listing, source="model", limit=150)["paths"]:
            for step in path["steps"]:
                field, rule, value = step["field"], step["rule"], step["value"]
                assert "_" not in rule
                if step["missing"]:
                    assert value is None
                    assert re.search("is not (given|known)", rule)
                elif field == "location":
                    assert value is None
                    assert not re.search(r"\.\d{3}", rule)
                elif isinstance(value, float):
                    assert_true_of(rule, value)
                    checked += 1
                elif match := re.fullmatch(r"the (room type|neighbourhood) is (none of |not |one of )?([A-Z].*)", rule):
                    assert (listing[field] in match[3].split(", ")) == (match[2] in (None, "one of ")), rule
    assert checked > 5


def test_rules_merge_repeated_conditions_and_the_picture_has_the_same_words():
    tree = served_model("tree").outline()
    for rule in tree.rules:
        assert sum(condition.endswith(("guest", "guests")) for condition in rule["conditions"]) <= 1
        assert sum(condition.startswith("the room type") for condition in rule["conditions"]) <= 1
    assert re.search(r"at (least|most) \d (guest|bedroom)", draw_tree(tree, served_model("tree").version.card))


def test_a_summary_path_ends_with_the_listings_real_answer():
    model = served_model("ridge")
    [path] = ask.decision_path(model, FULL)["paths"]
    assert path["leaf"]["listing_estimate"] == estimate(model, FULL) != path["leaf"]["estimate"]
    [path] = ask.decision_path(model, FULL, "category")["paths"]
    assert path["leaf"]["listing_label"] == model.predict(FULL)["category"]["label"]


def test_a_label_that_the_model_does_not_know_is_not_called_absent():
    paths = ask.decision_path(frozen(), FULL | {"neighbourhood": "Atlantis"}, source="model", limit=1000)["paths"]
    rules = {step["rule"] for path in paths for step in path["steps"] if step["field"] == "neighbourhood"}
    assert rules
    assert all(rule.startswith("the neighbourhood is not known to the model") for rule in rules)
