"""SHAP values before any remainder is shared out, against the model's output and against plain computations."""

import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import ask
from pricetree_models.encode.column import Column
from pricetree_models.estimators.dense import Dense
from pricetree_models.estimators.inputs import BETWEEN, SCALED, Inputs
from pricetree_models.estimators.model import outputs
from pricetree_models.explain.shap.attribution import Attributor
from pricetree_models.explain.shap.breakdown import UnsoundAttribution
from pricetree_models.explain.shap.tree_shap import TreeShap
from pricetree_models.fit.algorithms.specs import ALGORITHMS
from pricetree_models.sample import sample_market
from pricetree_models.served import ServedModel
from support import FULL, SHORT, dataset_of, fit, requests, served_model

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
both_tasks = pytest.mark.parametrize("task", ["price", "category"])
LISTINGS = [*requests(sample_market(3, seed=2)), SHORT, FULL, {"bedrooms": 1}]
UNBOUNDED = 1e30
FLOAT64_ROUNDING = 1e-9
FEW_TREES = {"n_estimators": "20"}
QUICK = {"auto": FEW_TREES, "xgboost": FEW_TREES, "random-forest": FEW_TREES, "neural-network": {"max_iter": "20"}}


def encoded(served, listing):
    return served.price_one(listing).encoded.rows


def attribute(attributor, row, output):
    [attribution] = attributor.attribute(row, [output], [None])
    return attribution


@every_algorithm
@both_tasks
def test_a_listing_is_explained_the_same_alone_and_among_others(algorithm, task):
    served = served_model(algorithm)
    listings = [*LISTINGS, *requests(sample_market(600)[:7])]
    together = [served.explain(listing, task) for listing in served.price(listings).each()]
    for listing, explanation in zip(listings, together, strict=True):
        alone = ask.explain(served, listing, task)
        if alone["method"] == "exact_shap":
            assert explanation == alone
        assert explanation["baseline"] == pytest.approx(alone["baseline"])
        assert amounts_by_field(explanation) == pytest.approx(amounts_by_field(alone), abs=1e-6)


def amounts_by_field(explanation):
    return {line["field"]: line["amount"] for line in explanation["contributions"]}


@every_algorithm
@both_tasks
def test_raw_attributions_add_up_to_the_models_output(algorithm, task):
    served = served_model(algorithm)
    model = served.version.predictor.behind(task)
    attributor = Attributor(model, served.version.encoder.columns, served.version.background)
    allowed = 2e-3 if model.link == "softmax" else 1e-5
    for listing in LISTINGS:
        row = encoded(served, listing)
        for output, expected in enumerate(outputs(model, row)[0]):
            attribution = attribute(attributor, row, output)
            remainder = abs(attribution.baseline + attribution.parts.sum() - expected)
            assert remainder < allowed
            assert remainder <= attribution.tolerance + FLOAT64_ROUNDING
        assert ask.explain(served, listing, task)["contributions"]


@every_algorithm
@both_tasks
@pytest.mark.parametrize("error", [0.05, -0.05, math.nan])
def test_attributions_that_do_not_add_up_are_an_error(algorithm, task, error, monkeypatch):
    sound = Attributor.attribute

    def unsound(*arguments, **options):
        [attribution] = sound(*arguments, **options)
        attribution.parts[0] += error
        return [attribution]

    served = served_model(algorithm)
    monkeypatch.setattr(Attributor, "attribute", unsound)
    with pytest.raises(UnsoundAttribution, match="add up to"):
        ask.explain(served, {"bedrooms": 2}, task)


def table(unit, offset):
    rng = np.random.default_rng(0)
    sizes = rng.uniform(0, 10, 60).round(2)
    ages = rng.integers(0, 5, 60)
    targets = unit * (offset + 2 * sizes - 3 * ages + rng.normal(size=60))
    return [
        {"size": size, "age": age, "outcome": target}
        for size, age, target in zip(sizes.tolist(), ages.tolist(), targets.tolist(), strict=True)
    ]


@every_algorithm
@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-15, 0), (1e15, 0), (1e9, 20)], ids=["tiny", "huge", "huge and positive"]
)
def test_a_sound_model_is_explained_at_any_scale(algorithm, unit, offset):
    params = QUICK.get(algorithm, {})
    served = fit(dataset_of(table(unit, offset), target="outcome"), algorithm=algorithm, params=params)
    for listing in [{"size": 1, "age": 4}, {"size": 9.5, "age": 0}, {"age": 1}]:
        explanation = ask.explain(served, listing)
        amounts = [line["amount"] for line in explanation["contributions"]]
        size = abs(explanation["baseline"]) + sum(map(abs, amounts))
        estimate = explanation["price"]["estimate"]
        assert explanation["baseline"] + sum(amounts) == pytest.approx(estimate, rel=0, abs=1e-9 * size)
        assert ask.explain(served, listing, "category")["contributions"]
    for far_outside in (1e4, 1e16, -1e16, 1e29):
        for task in ("price", "category"):
            assert ask.explain(served, {"size": far_outside, "age": 2}, task)["contributions"]


def numbers(count):
    return tuple(Column(f"x{index}", f"x{index}", "number", f"x{index}") for index in range(count))


def identity_inputs(background):
    count = background.shape[1]
    settings = np.tile([-UNBOUNDED, UNBOUNDED, 0, 1], (count, 1))
    means = background.mean(axis=0, dtype=float)
    return Inputs(count, np.arange(count, dtype=np.int32), np.full(count, SCALED, np.int32), settings, means)


def shapley_values(model, row, background, players):
    """By the definition: each player's mean marginal contribution, over every order and every background row."""
    values = np.zeros(len(players))
    orders = list(permutations(range(len(players))))
    for order in orders:
        mixed = background.copy()
        for player in order:
            before = model.raw(mixed).mean()
            mixed[:, players[player]] = row[0, players[player]]
            values[player] += model.raw(mixed).mean() - before
    return values / len(orders)


def test_linear_shap_equals_the_definition():
    rng = np.random.default_rng(0)
    background = rng.normal(2, 1, (50, 3)).astype(np.float32)
    # The last column is read by two inputs, as a label is.
    settings = np.array([[-9, 9, 1, 2], [-9, 9, 0, 0.5], [-9, 1.5, 0, 1], [1.5, 2.5, 0, 1]], float)
    ops = np.int32([SCALED, SCALED, BETWEEN, BETWEEN])
    inputs = Inputs(3, np.int32([0, 1, 2, 2]), ops, settings, np.zeros(4))
    inputs = replace(inputs, means=inputs.of(background).mean(axis=0))
    model = Dense("identity", inputs, (np.array([[1.5], [-2], [3], [-1]]),), (np.array([7.0]),))
    row = np.float32([[4, 0.5, 1]])

    attributor = Attributor(model, numbers(3), background)
    attribution = attribute(attributor, row, 0)
    assert attributor.method == "exact_shap"
    assert attribution.baseline == pytest.approx(model.raw(background).mean())
    np.testing.assert_allclose(attribution.parts, shapley_values(model, row, background, [0, 1, 2]))


def network(background):
    rng = np.random.default_rng(1)
    weights = (rng.normal(size=(background.shape[1], 6)), rng.normal(size=(6, 1)))
    return Dense("identity", identity_inputs(background), weights, (rng.normal(size=6), np.zeros(1)))


def test_sampled_shap_approaches_the_definition():
    background = np.random.default_rng(0).normal(size=(4001, 4)).astype(np.float32)
    model = network(background)
    row = np.float32([[2, -1.5, 1, 3]])
    # The first two columns come from one field, so they are one player, and the first gets the credit.
    first, _, *others = numbers(4)
    attributor = Attributor(model, (first, first, *others), background)
    attribution = attribute(attributor, row, 0)

    expected = shapley_values(model, row, background, [[0, 1], [2], [3]])
    assert attributor.method == "sampled_shap"
    assert attribution.baseline == pytest.approx(model.raw(background).mean())
    assert attribution.parts[1] == 0
    np.testing.assert_allclose(attribution.parts[[0, 2, 3]], expected, atol=0.02 * np.abs(expected).max())
    np.testing.assert_array_equal(attribute(attributor, row, 0).parts, attribution.parts)


def test_a_pair_of_opposite_orders_is_exact_for_two_players():
    """The two columns that are missing move as one."""
    background = np.float32([[1, -2, 0.5], [1, -2, 0.5]])
    model = network(background)
    row = np.float32([[-3, np.nan, np.nan]])
    given, missing = shapley_values(model, row, background, [[0], [1, 2]])
    attribution = attribute(Attributor(model, numbers(3), background), row, 0)
    np.testing.assert_allclose(attribution.parts, [given, missing, 0])


def test_a_probabilitys_parts_are_its_integrated_gradients():
    rng = np.random.default_rng(0)
    background = rng.normal(size=(20, 3)).astype(np.float32)
    model = Dense("softmax", identity_inputs(background), (rng.normal(size=(3, 3)),), (rng.normal(size=3),))
    row = np.float32([[1, -2, 0.5]])
    start = model.inputs.means
    line = start + np.linspace(0, 1, 2001)[:, None] * (row - start)

    expected = []
    for column in range(3):
        stepped = line[:-1].copy()
        stepped[:, column] = line[1:, column]
        expected.append((outputs(model, stepped) - outputs(model, line[:-1]))[:, 1].sum())
    attribution = attribute(Attributor(model, numbers(3), background), row, 1)
    np.testing.assert_allclose(attribution.parts, expected, atol=1e-3)


def amenity_items(served, listing, task="price"):
    [line] = [line for line in ask.explain(served, listing, task)["contributions"] if line["field"] == "amenities"]
    return line, line["items"][:-1]


@pytest.mark.parametrize("listing", [FULL, requests(sample_market(600))[0]], ids=["new", "from training"])
def test_each_amenitys_item_is_its_additive_term(listing):
    served = served_model()
    trees = served.version.predictor.price
    columns = served.version.encoder.columns
    [effect] = [at for at, column in enumerate(columns) if (column.field, column.kind) == ("amenities", "effect")]
    has = served.checker.accept(listing).listing["amenities"]

    expected = {}
    for amenity in has:
        with_it = encoded(served, listing)[0, effect]
        without_it = encoded(served, listing | {"amenities": [other for other in has if other != amenity]})[0, effect]
        expected[amenity] = trees.weights[effect, 0] * (with_it - np.nan_to_num(without_it))
    ranked = sorted(expected, key=lambda amenity: -abs(expected[amenity]))
    mattered = [amenity for amenity in ranked if abs(expected[amenity]) > 0.1 * abs(expected[ranked[0]])]

    _, items = amenity_items(served, listing)
    assert [item["name"] for item in items] == mattered[:8]
    for item in items:
        assert item["present"]
        assert math.log(item["factor"]) == pytest.approx(expected[item["name"]], abs=2e-4)


def test_a_band_divides_the_amenities_as_the_price_does():
    def shares(task):
        line, items = amenity_items(served_model(), FULL, task)
        return [item["amount"] / line["amount"] for item in items]

    assert shares("category") == pytest.approx(shares("price"), abs=0.01)


def test_warming_reports_attributions_that_do_not_add_up(monkeypatch):
    sound = TreeShap.values
    monkeypatch.setattr(TreeShap, "values", lambda *arguments, **options: -sound(*arguments, **options))
    failures = ServedModel(served_model().version).warm()
    assert {type(failure) for failure in failures} == {UnsoundAttribution}
