"""Answers stay within a target's natural bounds, and explanations still add up there."""

import math
from itertools import product

import numpy as np
import pytest

import ask
from pricetree_models.fit.target import highest_possible, lowest_possible
from support import dataset_of, fit

SPREAD = np.linspace(20, 95, 100)


@pytest.mark.parametrize(
    ("name", "values", "bounds"),
    [
        ("occupancy", SPREAD / 100, (0, 1)),
        ("y", SPREAD / 100, (0, 1)),
        ("occupancy", SPREAD, (0, 100)),
        ("PctBooked", SPREAD, (0, 100)),
        ("booked %", SPREAD, (0, 100)),
        ("response_rate", np.minimum(SPREAD + 20, 100), (0, 100)),
        ("review_scores_rating", SPREAD / 20, (0, 5)),
        ("rent", SPREAD, (0, None)),
        ("rent", np.minimum(SPREAD + 20, 100), (0, None)),
        ("nightly_rate", SPREAD + 5, (0, None)),
        ("share_price", SPREAD, (0, None)),
        ("price_in_millions", SPREAD / 100, (0, None)),
        ("percent", SPREAD * 2, (0, None)),
        ("percent", SPREAD - 50, (None, None)),
    ],
)
def test_the_bounds_follow_from_the_values_and_the_name(name, values, bounds):
    assert (lowest_possible(values), highest_possible(values, name)) == bounds


def model_of(target, lowest, highest, algorithm):
    rng = np.random.default_rng(0)
    rows = []
    for demand, supply, noise in rng.uniform(-1, 1, (200, 3)):
        value = highest * (0.5 + 0.5 * demand - 0.4 * supply + 0.2 * noise)
        rows.append({"demand": demand, "supply": supply, target: min(max(value, lowest), highest)})
    return fit(dataset_of(rows, target=target), algorithm=algorithm)


def assert_adds_up(answer):
    estimate = answer["price"]["estimate"]
    lines = answer["contributions"]
    largest = max(abs(line["amount"]) for line in lines)
    assert answer["baseline"] + sum(line["amount"] for line in lines) == pytest.approx(estimate, abs=1e-9 * largest)
    if lines[0]["factor"] is not None:
        assert answer["baseline"] * math.prod(line["factor"] for line in lines) == pytest.approx(estimate)


@pytest.mark.parametrize("algorithm", ["linear", "auto"])
@pytest.mark.parametrize(("lowest", "highest"), [(0, 1), (5, 100)])
def test_no_answer_leaves_the_bounds(lowest, highest, algorithm):
    model = model_of("occupancy", lowest, highest, algorithm)
    seen = []
    for demand, supply in product((-3, -1, 0, 1, 3), repeat=2):
        row = {"demand": demand, "supply": supply}
        answer = ask.explain(model, row, coverage=0.99, percentiles=True)
        assert_adds_up(answer)
        price = answer["price"]
        seen += [price["estimate"], price["low"], price["high"], *price["percentiles"].values()]
        [scenario] = ask.what_if(model, row, [{"demand": -demand}])["scenarios"]
        seen += [scenario["estimate"], scenario["low"], scenario["high"]]
        seen.append(ask.decision_path(model, row)["paths"][0]["leaf"]["estimate"])
        ask.explain(model, row, "category")
    seen += [rule["then"]["estimate"] for rule in model.outline().rules]
    assert min(seen) >= 0
    assert max(seen) == highest


def test_at_a_bound_the_parts_keep_their_signs_and_proportions():
    model = model_of("occupancy", 0, 1, "linear")
    inside, beyond = (ask.explain(model, {"demand": -size, "supply": -size / 2}) for size in (0.9, 9))
    assert beyond["price"]["estimate"] == 0 < inside["price"]["estimate"]
    ratios = [one["contributions"][0]["amount"] / one["contributions"][1]["amount"] for one in (inside, beyond)]
    assert ratios[1] == pytest.approx(ratios[0], rel=0.3)
    assert ratios[1] < 0


def test_a_rent_below_100_may_be_estimated_above_it():
    model = model_of("rent", 5, 99, "linear")
    assert model.predict({"demand": 1, "supply": -1})["price"]["high"] > 100


@pytest.mark.parametrize("lowest", [5, -1000])
def test_a_linear_model_explains_absurd_inputs(lowest):
    model = model_of("rent", lowest, 500, "linear")
    for demand, supply in product((-1e30, -1e4, 0, 1e4, 1.25e4, 1e30), repeat=2):
        row = {"demand": demand, "supply": supply}
        assert_adds_up(ask.explain(model, row))
        assert all(math.isfinite(line["amount"]) for line in ask.explain(model, row, "category")["contributions"])
