"""A path through the summary tree can be shown to a host, and the tree and its rules say the same."""

import re
from collections import Counter
from functools import cache

import numpy as np
import pytest

import ask
from pricetree_models.sample import sample_market
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from support import ROOT, SHORT, dataset_of, fit, requests, served_model

UNSEEN = requests(sample_market(120, seed=1))
SIX_FIELDS = [{name: listing[name] for name in SHORT} for listing in UNSEEN]
HOME = {name: SHORT[name] for name in ("room_type", "accommodates", "bedrooms", "bathrooms")}
OLD_TOWN = {"latitude": 40.0, "longitude": -30.0}
NORTH_FIELDS = {"latitude": 40.042, "longitude": -30.004}


def path_of(model, listing, target=None):
    return ask.decision_path(model, listing, target)["paths"][0]


def conditions_of(model, listing):
    return {one["field"]: one["rule"] for one in path_of(model, listing)["conditions"]}


def nodes_of(node):
    return {node["node"]: node} | {number: one for child in node["children"] for number, one in nodes_of(child).items()}


def zones_in(rule):
    first, last = re.match(r"\w+ zones? (\d)(?: to (\d))?", rule).groups()
    return range(int(first), int(last or first) + 1)


@cache
def market_without(*columns):
    rows = [{name: value for name, value in row.items() if name not in columns} for row in sample_market(300)]
    return fit(dataset_of(rows), algorithm="ridge")


def test_six_fields_get_a_path_on_those_that_names_the_place_and_ends_near_the_estimate():
    paths = [path_of(served_model(), listing) for listing in SIX_FIELDS]
    steps = [step for path in paths for step in path["steps"]]
    assert {step["field"] for step in steps} <= {"location", *HOME}
    assert not any(step["missing"] for step in steps)
    assert all(step["value"] is None for step in steps if step["field"] == "location")
    assert np.mean([path["conditions"][0]["field"] == "location" for path in paths]) > 0.8
    assert np.median([abs(path["leaf"]["estimate"] / path["leaf"]["listing_estimate"] - 1) for path in paths]) < 0.06


@pytest.mark.parametrize(("target", "most_rules"), [("price", 64), ("category", 16)])
def test_paths_agree_with_the_tree_and_its_rules(target, most_rules):
    outline = served_model().outline(target)
    nodes = nodes_of(outline.root)
    rules = {rule["then"]["node"]: rule for rule in outline.rules}
    assert len(rules) <= most_rules
    assert sum(rule["then"]["rows"] for rule in outline.rules) == 600
    for short, full in zip(SIX_FIELDS, UNSEEN, strict=True):
        path = path_of(served_model(), short, target)
        assert path["steps"] == path_of(served_model(), full, target)["steps"]
        fields = [one["field"] for one in path["conditions"]]
        assert sorted(fields) == sorted({step["field"] for step in path["steps"]})
        rule = rules[path["leaf"]["node"]]
        assert [one["rule"] for one in path["conditions"]] == rule["conditions"]
        assert rule["then"].items() <= path["leaf"].items()
        for step in path["steps"]:
            node = nodes[step["node"]]
            assert step["rule"] == node["rule"]
            if target == "price":
                assert step["estimate"] == node["estimate"]
            else:
                assert (step["label"], step["probability"]) == (node["label"], node["probabilities"][node["label"]])


def test_a_categorys_leaf_has_the_models_probability():
    by_leaf, by_model = [], []
    for listing in SIX_FIELDS:
        leaf = path_of(served_model(), listing, "category")["leaf"]
        by_leaf.append(leaf["probabilities"][leaf["label"]])
        by_model.append(served_model().predict(listing)["category"]["probabilities"][leaf["label"]])
    assert np.mean(by_leaf) == pytest.approx(np.mean(by_model), abs=0.02)


def test_a_middle_band_is_a_leafs_label_where_it_holds_the_estimate():
    probabilities = np.array([[0.4, 0.25, 0.35], [0.6, 0.3, 0.1]])
    assert served_model().version.predictor.labels_of(probabilities).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("model", "dear", "cheap"),
    [
        (served_model, OLD_TOWN, NORTH_FIELDS),
        (served_model, {"neighbourhood": "Old Town"}, {"neighbourhood": "North Fields"}),
        (
            lambda: market_without("latitude", "longitude"),
            {"neighbourhood": "Old Town"},
            {"neighbourhood": "North Fields"},
        ),
    ],
    ids=["position", "name", "market without positions"],
)
def test_the_place_is_a_zone_with_a_few_of_its_neighbourhoods(model, dear, cheap):
    dear_rule, cheap_rule = (conditions_of(model(), HOME | place)["location"] for place in (dear, cheap))
    assert zones_in(cheap_rule)[-1] < zones_in(dear_rule)[0]
    assert "Old Town" in dear_rule
    assert "Old Town" not in cheap_rule
    assert "North Fields" in cheap_rule


def test_the_places_condition_has_the_requests_own_area():
    place, *others = path_of(served_model(), HOME | NORTH_FIELDS | {"neighbourhood": "Atlantis"})["conditions"]
    assert (place["field"], place["area"]) == ("location", "Atlantis")
    assert not any("area" in one for one in others + path_of(served_model(), HOME | OLD_TOWN)["conditions"])


def test_a_market_without_names_has_zones_all_the_same():
    rule = conditions_of(market_without("neighbourhood", "neighbourhood_cleansed"), HOME | OLD_TOWN)["location"]
    assert re.fullmatch(r"price zones? [\d to]+ \(1 lowest, \d highest\)", rule)


def test_a_market_with_no_complete_listing_still_gets_a_tree():
    rows = [
        row | {("bedrooms", "bathrooms", "accommodates")[index % 3]: None}
        for index, row in enumerate(sample_market(150))
    ]
    assert fit(dataset_of(rows), algorithm="ridge").version.card.fidelity["price"].short_request > 0.5


def test_a_condition_is_true_of_a_value_that_is_missing_or_unusual():
    model = served_model()
    assert conditions_of(model, HOME)["location"].startswith("the location is not given, so the tree assumes price")
    assert conditions_of(model, HOME | {"neighbourhood": "Atlantis"})["location"].startswith(
        "the location is not known"
    )
    assert conditions_of(model, OLD_TOWN)["room_type"].startswith(
        "the room type is not given, so the tree assumes it is "
    )
    rules = Counter(conditions_of(model, one | {"bathrooms": 1.2}).get("bathrooms") for one in SIX_FIELDS)
    assert rules["fewer than 1.5 bathrooms"]
    assert not rules["at most 1 bathroom"]


def test_a_leaf_says_what_sets_the_listing_apart():
    leaf = path_of(served_model(), SHORT | {"minimum_nights": 30, "amenities": ["Wifi"]})["leaf"]
    assert leaf["listing_estimate"] < 0.9 * leaf["estimate"]
    assert leaf["differences"][0] == {"field": "minimum_nights", "rule": "a minimum stay of 30 nights"}


def test_a_difference_does_not_just_repeat_a_condition():
    path = path_of(served_model(), SHORT | {"accommodates": 16, "bedrooms": 8})
    tested = {one["field"] for one in path["conditions"]} - {"location"}
    repeated = [one["rule"] for one in path["leaf"]["differences"] if one["field"] in tested]
    assert {rule.partition(", ")[2] for rule in repeated} == {"which counts for more than the group's average"}


def test_no_leaf_and_no_named_part_of_a_zone_has_under_five_listings():
    model = served_model("linear", comparables=False)
    assert min(rule["then"]["rows"] for task in ("price", "category") for rule in model.outline(task).rules) >= 5
    listings = model.version.surrogates["price"].zones.listings
    assert listings[listings > 0].min() >= 5


def test_a_wide_tables_paths_have_at_most_six_conditions():
    rng = np.random.default_rng(0)
    values = rng.integers(2, size=(600, 8))
    rows = [
        {f"c{index}": int(value) for index, value in enumerate(row)} | {"rent": 5 + 100 * 0.7 ** row.argmin()}
        for row in values | (rng.random(values.shape) < 0.6)
    ]
    model = fit(
        dataset_of(rows, target="rent"), algorithm="random-forest", params={"n_estimators": "5", "max_features": "1.0"}
    )
    assert max(len(rule["conditions"]) for rule in model.outline().rules) == 6


@pytest.mark.parametrize("archive", ["format-1/auto", "format-2/auto", "format-2/chaid"])
def test_a_stored_version_gives_conditions_and_prices_from_its_own_tree(archive):
    model = ServedModel(unpack((ROOT / f"tests/frozen/{archive}.zip").read_bytes()))
    for listing in UNSEEN[:20]:
        path = path_of(model, listing)
        fields = [one["field"] for one in path["conditions"]]
        assert len(set(fields)) == len(fields) > 0
        assert not {"latitude", "longitude", "neighbourhood"} & set(fields)
        assert path["steps"][-1]["estimate"] == path["leaf"]["estimate"]


def test_editing_a_path_changes_no_later_one():
    for target in ("price", "category"):
        path = path_of(served_model(), SHORT, target)
        expected = repr(path)
        for part in (*path["steps"], *path["conditions"], path["leaf"].get("probabilities", {}), path["leaf"]):
            part.clear()
        assert repr(path_of(served_model(), SHORT, target)) == expected
