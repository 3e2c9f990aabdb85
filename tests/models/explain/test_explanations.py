"""Contributions, paths, comparables and what-if on the default model."""

import math
import re
from bisect import bisect_left
from collections import Counter

import pytest

import ask
from pricetree_models.errors import BadListing, BadOption, Private
from pricetree_models.sample import sample_market
from pricetree_service.pages.report import render_report
from support import FULL, SHORT, dataset_of, estimate, fit, price_of, requests, served_model

ROWS = sample_market(600)


def lines(listing):
    return {line["field"]: line for line in ask.explain(served_model(), listing)["contributions"]}


def test_one_line_for_each_field_as_the_caller_knows_it():
    found = lines(SHORT)
    assert set(found) == {"location", "room_type", "accommodates", "bedrooms", "bathrooms", "not_given"}
    assert (found["not_given"]["value"], found["bedrooms"]["value"]) == (None, 2)
    assert "amenities" in found["not_given"]["fields"]
    sizes = [abs(line["amount"]) for line in found.values()]
    assert sizes == sorted(sizes, reverse=True)
    assert lines({"bathrooms_text": "2 baths"})["bathrooms_text"]["value"] == "2 baths"


def test_amenities_open_into_those_that_mattered():
    line = lines(FULL)["amenities"]
    assert (line["items"][0]["name"], line["items"][0]["present"]) == ("Pool", True)
    rest = line["items"][-1]
    assert (rest["name"], rest["present"]) == ("the rest of the list", None)
    assert math.prod(item["factor"] for item in line["items"]) == pytest.approx(line["factor"])
    assert re.match(
        r"Listings like this one ask about \d+ EUR a night.* raised by .*location",
        ask.explain(served_model(), FULL)["sentence"],
    )


def test_the_models_own_paths_add_up_over_their_pages():
    pages = [
        ask.decision_path(served_model(), FULL, source="model", offset=offset, limit=250)
        for offset in range(0, 1000, 250)
    ]
    paths, total = [path for page in pages for path in page["paths"]], pages[0]["sum"]
    assert [path["tree"] for path in paths] == list(range(pages[0]["total_trees"]))
    assert sum(path["leaf"]["value"] for path in paths) == pytest.approx(total["trees"])
    assert math.exp(total["intercept"] + total["additive"] + total["trees"]) == pytest.approx(
        estimate(served_model(), FULL), abs=0.006
    )


def test_comparables_are_alike_nearby_coarse_and_from_different_hosts():
    by_id, own = {str(row["id"]): row for row in ROWS}, requests(ROWS)[0]
    found = served_model().comparables(own)["comparables"]
    assert len({by_id[one["id"]]["host_id"] for one in found}) == 5
    assert str(own["id"]) not in [one["id"] for one in found]
    assert served_model().comparables(own | {"id": None, "host_id": None})["comparables"][0]["id"] == str(own["id"])
    for one in found:
        row = by_id[one["id"]]
        assert (one["price"], one["traits"]["room_type"]) == (price_of(row), own["room_type"])
        assert round(one["latitude"] * 1000) % 2 == 1
        assert abs(one["latitude"] - row["latitude"]) < 0.00101
        north, east = (
            one["latitude"] - own["latitude"],
            (one["longitude"] - own["longitude"]) * math.cos(math.radians(40)),
        )
        assert one["distance_km"] == pytest.approx(111.2 * math.hypot(north, east), abs=0.011)
        assert not {"name", "description", "host_id"} & {*one, *one["traits"]}


def test_without_comparables_no_single_price_shows():
    dataset = dataset_of([ROWS[0] | {"price": 98_765}, *ROWS[1:200]])
    model = fit(dataset, comparables=False, algorithm="tree")
    with pytest.raises(Private):
        model.comparables(SHORT)
    assert not re.search("98,?765", model.version.card.model_dump_json() + render_report(model, "private", 1))
    assert min(rule["then"]["rows"] for rule in model.outline().rules) >= 5
    for options in (
        {"algorithm": "knn"},
        {"algorithm": "svm"},
        {"algorithm": "tree", "params": {"min_samples_leaf": "1"}},
    ):
        with pytest.raises(BadOption, match="--no-comparables"):
            fit(dataset, comparables=False, **options)


def test_each_scenario_equals_predict_on_the_changed_listing():
    changes = [
        ({"guests": "6"}, {"accommodates": 6}),
        ({"minimum_nights": None}, {"minimum_nights": None}),
        (
            {"add_amenities": ["dishwasher"], "remove_amenities": ["POOL"]},
            {"amenities": ["Wifi", "Kitchen", "Dishwasher"]},
        ),
    ]
    scenarios = ask.what_if(served_model(), FULL, [change for change, _ in changes])["scenarios"]
    for scenario, (_, same) in zip(scenarios, changes, strict=True):
        assert scenario["estimate"] == estimate(served_model(), FULL | same)
        assert scenario["difference"] == pytest.approx(scenario["estimate"] - estimate(served_model(), FULL))


def test_what_if_points_out_typos():
    [scenario] = ask.what_if(served_model(), FULL, [{"add_amenities": ["Dishwaser"]}])["scenarios"]
    assert "Did you mean 'Dishwasher'" in scenario["warnings"][0]["message"]


def test_what_if_says_when_a_change_does_not_mean_what_it_seems():
    listing, changes = SHORT | {"amenities": ["Pool"]}, [{"remove_amenities": ["Pool"]}, {"bathrooms_text": "3 baths"}]
    codes = [
        [one["code"] for one in scenario["warnings"]]
        for scenario in ask.what_if(served_model(), listing, changes)["scenarios"]
    ]
    assert codes == [[], ["from_prior", "no_change"]]


def test_comparables_need_something_to_compare_by():
    with pytest.raises(BadListing, match="nothing to compare by"):
        served_model().comparables({"name": "Luxury loft"})


def test_a_rule_on_an_amenity_is_true_of_the_listing():
    seen = set()
    for path in ask.decision_path(served_model("xgboost"), FULL, source="model", limit=1000)["paths"]:
        for step in path["steps"]:
            if match := re.fullmatch(r"amenities (include|do not include) (.+)", step["rule"]):
                verb, amenity = match.groups()
                assert (verb == "include") == (amenity in FULL["amenities"]) == step["value"]
                seen.add(verb)
    assert seen == {"include", "do not include"}


def test_a_forests_vote_counts_the_band_of_each_trees_estimate():
    model = served_model("random-forest")
    answer = ask.decision_path(model, FULL, "price", source="model", limit=1000)
    estimates = [math.exp(path["leaf"]["value"] * answer["total_trees"]) for path in answer["paths"]]
    target = model.version.predictor.target
    expected = Counter(target.labels[bisect_left(target.cuts, estimate)] for estimate in estimates)
    assert Counter(answer["vote"]) == expected


def test_comparables_say_what_they_share():
    by_id = {str(row["id"]): row for row in ROWS}
    for one in served_model().comparables(FULL, count=20)["comparables"]:
        assert one["shared"] == [name for name, value in one["traits"].items() if FULL.get(name) == value]
        theirs = by_id[one["id"]]["amenities"]
        assert set(one["shared_amenities"]) <= {amenity for amenity in FULL["amenities"] if amenity in theirs}


def test_a_scenarios_difference_for_the_category_is_in_the_original_labels_probability():
    answer = ask.what_if(served_model(), FULL, [{"room_type": "Shared room"}], "category")
    label = answer["category"]["label"]
    after = served_model().predict(FULL | {"room_type": "Shared room"})["category"]["probabilities"][label]
    difference = answer["scenarios"][0]["difference"]
    assert difference == pytest.approx(after - answer["category"]["probabilities"][label])
    assert difference < -0.1
