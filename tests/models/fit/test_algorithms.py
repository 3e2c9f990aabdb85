"""One set of checks over every algorithm, and each stored form against its library."""

import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVR, LinearSVR

import ask
from pricetree_models.errors import BadOption
from pricetree_models.estimators.model import outputs
from pricetree_models.fit.algorithms.specs import ALGORITHMS, EstimatorSpec
from pricetree_models.fit.job import train
from pricetree_models.fit.parallel import single_threaded
from pricetree_models.fit.train_options import Options
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.sample import sample_market
from pricetree_models.served import ServedModel
from pricetree_service.pages.report import render_report
from support import FULL, SHORT, dataset_of, estimate, fit, requests, served_model, trained

pytestmark = pytest.mark.long

every = pytest.mark.parametrize("algorithm", ALGORITHMS)
LISTINGS = [*requests(sample_market(30, seed=2)), SHORT, FULL, {"bedrooms": 1}]
BASELINES = ("mean", "median")


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name not in BASELINES])
def test_it_beats_the_baselines_on_full_and_short_requests(algorithm):
    evaluation = trained(algorithm).card.evaluation
    for scores in (evaluation.overall, evaluation.short_request):
        assert scores.price.log_error < 0.85 * scores.baselines["median"].log_error
        assert abs(scores.price.bias) < 0.12
        assert scores.price.coverage == pytest.approx(0.8, abs=0.08)
        assert scores.category.accuracy > 0.66
    assert (evaluation.contradictions == 0) == (algorithm == "auto")


@every
def test_storing_changes_nothing_and_a_seed_repeats_a_fit(algorithm):
    fresh = ServedModel(train(dataset_of(sample_market(600)), "demo", Options("EUR", algorithm=algorithm)))
    assert fresh.price(LISTINGS).answers() == served_model(algorithm).price(LISTINGS).answers()


@every
def test_a_row_scores_the_same_alone_and_in_a_batch(algorithm):
    model = served_model(algorithm)
    assert list(map(model.predict, LISTINGS)) == model.price(LISTINGS).answers()


@every
def test_explanations_add_up(algorithm):
    model = served_model(algorithm)
    for listing in LISTINGS[-5:]:
        price, category = ask.explain(model, listing), ask.explain(model, listing, "category")
        lines = price["contributions"]
        assert price["price"]["estimate"] == estimate(model, listing)
        assert price["baseline"] * math.prod(line["factor"] for line in lines) == pytest.approx(
            estimate(model, listing)
        )
        assert price["baseline"] + sum(line["amount"] for line in lines) == pytest.approx(estimate(model, listing))
        chance = category["category"]["probabilities"][category["category"]["label"]]
        assert category["baseline"] + sum(line["amount"] for line in category["contributions"]) == pytest.approx(chance)
        assert {line["factor"] for line in category["contributions"]} == {None}
    assert price["method"] == ("sampled_shap" if algorithm in ("knn", "svm", "neural-network") else "exact_shap")


@every
@pytest.mark.parametrize("side", ["price", "category"])
def test_paths_rules_and_importances(algorithm, side):
    model = served_model(algorithm)
    path, rules = ask.decision_path(model, FULL, side), model.outline(side).rules
    single = algorithm in ("tree", "chaid")
    assert (path["summary"], "vote" in path) == (not single, algorithm == "random-forest")
    assert sum(rule["support"] for rule in rules) == pytest.approx(1, abs=1e-3)
    assert path["paths"][0]["leaf"]["node"] in [rule["then"]["node"] for rule in rules]
    if single and side == "price":
        assert path["paths"][0]["leaf"]["estimate"] == estimate(model, FULL)
    if algorithm not in BASELINES:
        for ranked in model.version.insights.importances[side].values():
            assert ranked[0].field in ("location", "neighbourhood", "room_type", "bedrooms", "accommodates")


@every
def test_the_report_has_what_applies(algorithm):
    report = render_report(served_model(algorithm), "demo", 1)
    assert ("Pruning curve" in report, "Forest margins" in report) == (
        algorithm == "tree",
        algorithm == "random-forest",
    )


@pytest.fixture(scope="module")
def fold_data():
    return FoldData.build(prepare(dataset_of(sample_market(300)), "3", 0), None, False)


@pytest.mark.parametrize(
    ("library", "side", "spec"),
    [
        (LogisticRegression, "category", EstimatorSpec.default("ridge")),
        (MLPClassifier, "category", EstimatorSpec.default("neural-network")),
        (MLPRegressor, "price", EstimatorSpec.default("neural-network")),
        (MultinomialNB, "category", EstimatorSpec.default("naive-bayes")),
        (SVR, "price", EstimatorSpec.default("svm")),
        (LinearSVR, "price", EstimatorSpec("svm", EstimatorSpec.default("svm").params | {"kernel": "linear"})),
    ],
)
def test_a_stored_form_equals_its_library(library, side, spec, fold_data, monkeypatch):
    method, fitted = "partial_fit" if library is MultinomialNB else "fit", []
    original = getattr(library, method)
    monkeypatch.setattr(library, method, lambda self, *data: fitted.append(self) or original(self, *data))
    with single_threaded():
        model = fold_data.fit(side, spec).fitted.model
    rows, target = fold_data.training.with_partial_copies().rows, fold_data.training.target
    inputs = model.inputs.of(rows)
    expected = (
        fitted[-1].predict_proba(inputs)
        if side == "category"
        else fitted[-1].predict(inputs)[:, None] * target.std() + target.mean()
    )
    np.testing.assert_allclose(outputs(model, rows), expected, atol=1e-5)


def test_stored_neighbours_equal_scikit_learns(fold_data):
    model = fold_data.fit("price", EstimatorSpec.default("knn")).fitted.model
    library = KNeighborsRegressor(model.neighbours).fit(model.points.astype(float), model.values)
    np.testing.assert_allclose(
        model.raw(fold_data.training.rows), library.predict(model.inputs.of(fold_data.training.rows))
    )


def test_chaid_splits_many_ways_and_stops_without_significance():
    def widest(node):
        return max([len(node["children"]), *map(widest, node["children"])])

    assert widest(served_model("chaid").outline().root) > 2
    noise = [row | {"price": 100 + row["id"] * 7919 % 13} for row in sample_market(200)]
    assert len(fit(dataset_of(noise), algorithm="chaid", params={"alpha_split": "0.0001"}).outline().rules) == 1


@pytest.mark.parametrize("criterion", ["gini", "entropy", "chi-square"])
def test_a_trees_limits_and_pruning(criterion):
    params = {"criterion": criterion, "max_depth": "4", "min_samples_leaf": "12", "price.cp": "0.05"}
    model = fit(dataset_of(sample_market(400)), algorithm="tree", params=params)
    for side in ("price", "category"):
        tree, steps = model.outline(side).tree, model.version.card.evaluation.diagnostics[side].pruning
        [chosen] = [step for step in steps if step.chosen]
        assert tree.depth.max() <= 4
        assert tree.cover.min() >= 12
        assert chosen.splits + 1 == len(model.outline(side).rules)
        assert (steps[0].splits, steps[0].training_error) == (0, 1)
        if side == "price":
            assert chosen.complexity <= 0.05 < steps[steps.index(chosen) - 1].complexity
        else:
            assert chosen.cross_validated_error == min(step.cross_validated_error for step in steps)


def test_choosing_algorithms():
    def names(**options):
        return {side: spec.name for side, spec in Options(**options).specs(numeric=True).items()}

    assert names(algorithm="naive-bayes") == {"price": "auto", "category": "naive-bayes"}
    assert names(price_algorithm="tree") == {"price": "tree"}
    for options, message in [
        ({"algorithm": "forest"}, "Did you mean random-forest"),
        ({"price_algorithm": "naive-bayes"}, "only classifies"),
        ({"algorithm": "tree", "params": {"depth": "3"}}, "tree takes criterion, max_depth"),
        ({"algorithm": "tree", "params": {"max_depth": "deep"}}, "should be a valid integer"),
    ]:
        with pytest.raises(BadOption, match=message):
            names(**options)


def test_a_kernel_machine_samples_its_rows_and_says_so():
    card = fit(dataset_of(sample_market(200)), price_algorithm="svm", params={"max_rows": "80"}).version.card
    assert "a sample of 80" in card.evaluation.diagnostics["price"].notes[0]


def test_the_leaderboard_has_every_algorithm(cli, market_file):
    board = cli("leaderboard", market_file, "--split", "stratified", "--json").json()
    assert {entry["algorithm"] for entry in board["category"]} == set(ALGORITHMS)
    errors = {entry["algorithm"]: entry["rmse"] for entry in board["price"]}
    assert errors["auto"] < errors["tree"] < errors["median"]
    assert (board["optimistic"], board["rows"]) == (True, 90)


def test_an_unpruned_tree_is_in_its_table_and_lists_no_label_that_is_ruled_out():
    dataset = dataset_of(sample_market(400), features=["neighbourhood", "room_type"])
    model = fit(dataset, algorithm="tree", params={"cp": "0", "min_samples_leaf": "1"})
    outline, last = model.outline("category"), model.version.card.evaluation.diagnostics["category"].pruning[-1]
    assert (last.chosen, last.splits + 1) == (True, len(outline.rules))

    def check(node, rooms):
        if (node["rule"] or "").startswith("room_type"):
            listed = set(node["rule"].partition(" is ")[2].removeprefix("one of ").split(", "))
            assert listed < rooms
            rooms = listed
        for child in node["children"]:
            check(child, rooms)

    check(outline.root, {"Entire home/apt", "Private room", "Shared room"})
