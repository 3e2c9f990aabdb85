"""An explanation's groups, the words that count in its texts, and the sentence that is made of both."""

import math
import re
from dataclasses import replace

import pytest

import ask
from pricetree_models.explain.reasons import ReasonWriter, main_groups
from pricetree_models.sample import sample_market
from pricetree_models.served import ServedModel
from pricetree_models.store.archive import unpack
from support import FULL, ROOT, SHORT, dataset_of, estimate, requests, served_model

LISTINGS = [SHORT, FULL, {"bedrooms": 1}, *requests(sample_market(600))[:6]]
STORED = sorted((ROOT / "tests" / "frozen").glob("*/*.zip"))
WORDS = {
    "place": "its location",
    "size": "its size",
    "kind": "its type",
    "amenities": "its amenities",
    "description": "its wording",
    "ratings": "its ratings",
    "terms": "its booking terms",
    "other": "the ",
}


@pytest.mark.parametrize("source", ["auto", "random-forest", "ridge", *STORED], ids=lambda one: str(one)[-22:])
def test_groups_divide_the_fields_and_the_largest_opens_the_reasons(source):
    model = served_model(source) if isinstance(source, str) else ServedModel(unpack(source.read_bytes()))
    for listing in LISTINGS:
        for target in ("category", "price"):
            answer = ask.explain(model, listing, target)
            lines = {line["field"]: line for line in answer["contributions"]}
            groups = answer["groups"]
            assert sorted(name for group in groups for name in group["fields"]) == sorted(lines)
            assert groups == sorted(groups, key=lambda group: -abs(group["amount"]))
            for group in groups:
                assert group["amount"] == pytest.approx(sum(lines[name]["amount"] for name in group["fields"]))
            for line in lines.values():
                assert sum(item["amount"] for item in line.get("items", [line])) == pytest.approx(line["amount"])
            reasons = {
                group["group"]: sum(lines[name]["amount"] for name in group["fields"] if name != "not_given")
                for group in groups
            }
            largest = max(reasons, key=lambda group: abs(reasons[group]))
            verb = "raised" if reasons[largest] > 0 else "lowered"
            assert abs(reasons[largest]) < 1e-9 or f"it is {verb} by {WORDS[largest]}" in answer["sentence"]
        product = math.prod(group["factor"] for group in groups)
        assert answer["baseline"] * product == pytest.approx(answer["price"]["estimate"])
        as_in_a_table = model.review(model.price_one(listing), 100, all_items=False)
        assert as_in_a_table["reasons"].endswith(answer["sentence"].partition(" it is")[2])


def test_a_number_is_compared_with_the_market():
    rows = sample_market(600)
    lines = ask.explain(served_model(), SHORT | {"review_scores_rating": 4})["contributions"]
    typical = {line["field"]: line.get("typical") for line in lines}
    ratings = sorted(row["review_scores_rating"] for row in rows if row["review_scores_rating"])
    assert typical["review_scores_rating"] == ratings[(len(ratings) - 1) // 2]
    assert typical["accommodates"] == round(sum(row["accommodates"] for row in rows) / len(rows), 1)


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/frozen/format-[12]/auto.zip")), ids=["1", "2"])
def test_a_stored_version_compares_with_its_medians(archive):
    version = unpack(archive.read_bytes())
    assert version.insights.typical["bedrooms"] in (1, 2)
    assert 4.5 < version.insights.typical["review_scores_rating"] < 4.9


def test_an_amenity_keeps_its_acronym_where_only_variants_of_it_are_listed():
    rows = [row | {"amenities": ["EV charger - level 2", "Private hot tub"]} for row in sample_market(60)]
    assert set(dataset_of(rows).names["amenities"].values()) == {"EV charger", "Hot tub"}


def word_factors(**texts):
    [line] = [line for line in ask.explain(served_model(), SHORT | texts)["contributions"] if line["field"] in texts]
    *words, rest = line["items"]
    assert (rest["name"], rest["present"]) == ("the rest of the text", None)
    return {word["name"]: word["factor"] for word in words}


def test_a_words_factor_is_what_it_does_to_the_price():
    # Below a typical text, words count in full.
    text = "Small basic room"
    factors = word_factors(description=f"{text}, <b>SHARED</b> &amp; shared")
    ratio = estimate(served_model(), SHORT | {"description": f"{text} shared"})
    ratio /= estimate(served_model(), SHORT | {"description": text})
    assert factors["shared"] == pytest.approx(ratio, abs=3e-4)
    assert ratio < 0.995


def test_a_titles_words_have_their_pairs_weights_too():
    def ratio(title):
        return estimate(served_model(), SHORT | {"name": title}) / estimate(served_model(), SHORT | {"name": "cozy"})

    assert ratio("cozy private room") != pytest.approx(ratio("room private cozy"), abs=1e-3)
    together = math.prod(word_factors(name="cozy private room").values())
    assert together / word_factors(name="cozy")["cozy"] == pytest.approx(ratio("cozy private room"), abs=1e-3)


def test_no_denied_ignored_or_empty_word_is_named():
    assert set(word_factors(description="Luxury for women, 2 br, use. No views.")) == {"luxury"}


def words_for(*lines, **others):
    """Each line is a field, its value, its amount and perhaps its items. `others` are given, and have no line."""
    version = served_model("ridge").version
    typical = {"bedrooms": 1.6, "accommodates": 3.4, "minimum_nights": 2, "review_scores_rating": 4.93}
    typical |= {"review_scores_checkin": 4.94, "maximum_nights": 365}
    by_field = {line[0]: dict(zip(("field", "value", "amount", "items"), line, strict=False)) for line in lines}
    groups = {}
    for name, line in by_field.items():
        line["factor"] = 1 + line["amount"] / 100
        line |= {"typical": typical[name]} if name in typical else {}
        group = groups.setdefault(version.card.fields.group_of(name), {"amount": 0, "fields": []})
        group |= {"amount": group["amount"] + line["amount"], "fields": [*group["fields"], name]}
    ordered = sorted(({"group": name} | group for name, group in groups.items()), key=lambda one: -abs(one["amount"]))
    given = others | {name: line["value"] for name, line in by_field.items()}
    listing = replace(served_model("ridge").price_one({"bedrooms": 1}), given=given)  # Which has no price zone.
    return ReasonWriter(version, "price").reasons(main_groups(ordered, by_field), by_field, listing)


def items(**amounts):
    """Of a price of 100."""
    named = [
        {"name": name.removeprefix("no_").replace("_", " "), "present": name[:3] != "no_"}
        | {"amount": amount, "factor": 1 + amount / 100}
        for name, amount in amounts.items()
    ]
    return [*named, {"name": "the rest", "present": None, "amount": 0}]


def test_the_three_largest_groups_are_named_from_the_largest_on():
    lines = [("not_given", None, -90), ("bedrooms", 5, 50), ("minimum_nights", 30, -20), ("location", {}, 15)]
    assert words_for(*lines, neighbourhood="Ward A (north)") == (
        "raised by its size (5 bedrooms, against a typical 1.6) and its location (Ward A), and lowered by its booking "
        "terms (a minimum stay of 30 nights, against a typical 2)"
    )
    assert words_for(("bedrooms", 0, -50), ("location", {}, 4)) == "lowered by its size (a studio)"


def test_what_was_not_given_moves_the_reference_and_is_no_reason():
    assert words_for(("not_given", None, 9)) == ""
    assert words_for(("not_given", None, 9), ("number_of_reviews", 0, -4)) == "lowered by the number of reviews"
    sentence = ask.explain(served_model("random-forest"), {"bedrooms": 1})["sentence"]
    assert "a night. Compared with a typical listing of which only these details are known, it is" in sentence


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ({"latitude": 40.0, "longitude": -30.0}, r"raised by .*location \(price zone [5-8], where 1 is the lowest"),
        ({"latitude": 40.042, "longitude": -30.004}, r"lowered by .*location \(price zone [1-4], "),
        ({"latitude": 40.0, "longitude": -30.0, "neighbourhood": "Old Town"}, r"its location \(Old Town\)"),
    ],
)
def test_the_location_is_a_neighbourhood_or_a_zone(place, words):
    assert re.search(words, ask.explain(served_model(), SHORT | place)["sentence"])


def test_fields_that_say_the_same_are_one_reason():
    lines = [("property_type", "Room in hotel", 9), ("room_type", "Hotel room", -4)]
    assert words_for(*lines) == "raised by its type (room in hotel)"


@pytest.mark.parametrize("kind", [{"room_type": "Private room"}, {"property_type": "Private room in home"}])
def test_a_room_is_not_told_that_it_has_one_bedroom(kind):
    lines = [("bedrooms", 1, -9), ("accommodates", 2, -5)]
    assert words_for(*lines, **kind) == "lowered by its size (a room for 2 guests)"
    assert words_for(*lines) == "lowered by its size (1 bedroom, against a typical 1.6)"


@pytest.mark.parametrize(
    ("line", "detail"),
    [
        (("review_scores_rating", 4.9, -3), "an overall rating of 4.9, against a typical 4.93"),
        (("minimum_nights", 3, 9), "a minimum stay of 3 nights, rather than a month"),
        (("bathrooms_text", "3 Shared Baths", -9), "a shared bathroom"),
        (("bathrooms_text", "2 baths", 9), "2 baths"),
        (("amenities", [], 9, items(Hot_Tub=6, no_Heating=4, BBQ_Grill=3)), "hot tub, BBQ grill"),
        (("amenities", [], 9, items(Pool=8, TV=1)), "pool"),
        (("amenities", ["55 inch HDTV"], -9, items(no_TV=-6, no_Pool=-3, Wifi=-3)), "pool not listed"),
        (("name", "", -9, items(cozy=-6, view=5, small=-4)), "the title reads like those of lower-priced listings"),
        (
            ("name", "", 3, items(views=2, glass=1)),
            "the title reads like those of higher-priced listings, which also say “views”",
        ),
    ],
)
def test_a_reasons_detail(line, detail):
    assert re.fullmatch(r"[\w ]+ \((.*)\)", words_for(line))[1] == detail


@pytest.mark.parametrize(
    "line",
    [
        ("host_is_superhost", False, 9),
        ("host_is_superhost", True, -9),
        ("bedrooms", 0, 9),
        ("bedrooms", 2, 1),
        ("maximum_nights", 6, 9),
        ("review_scores_checkin", 5.0, 9),
        ("amenities", [], 20, items(Iron=3)),
        ("bathrooms_text", "1 shared bath", 9),
        ("bathrooms_text", "1 private bath", -9),
        ("review_scores_rating", 2.0, 9),
        ("review_scores_rating", 5.0, -9),
        ("amenities", [], 9, items(no_Heating=12, Wifi=-3)),
    ],
)
def test_no_detail_that_is_trivial_or_runs_against_sense(line):
    assert re.fullmatch(r"(raised|lowered) by its [\w ]+", words_for(line))


def test_an_area_that_was_treated_as_missing_is_no_reason():
    model = served_model("ridge")
    assert "(Old Town)" in ask.explain(model, SHORT | {"neighbourhood": "Old Town"})["sentence"]
    assert ask.explain(model, SHORT | {"neighbourhood": "Nowhere"})["sentence"] == ask.explain(model, SHORT)["sentence"]


def test_a_chance_is_never_rounded_to_a_certainty():
    explanation = ask.explain(served_model("ridge"), SHORT | {"bedrooms": 5, "accommodates": 10}, "category")
    assert explanation["category"]["probabilities"]["high"] > 0.995
    assert "'high' is over 99%" in explanation["sentence"]
