"""Every single answer of the default model must be one that a host could be shown."""

import random
from collections import Counter
from functools import cache

import numpy as np
import pytest

import ask
from pricetree_models.sample import sample_market
from support import SHORT, dataset_of, estimate, fit, price_of, requests, served_model

EXTRAS = ["TV", "Iron", "Hangers", "Hair dryer", "Oven", "Microwave", "Bathtub", "Crib", "Gym", "Sauna", "Freezer"]
WELCOMES = ["LGBTQ friendly", "wheelchair accessible", "Muslim guests welcome", "no children", "women only"]


def awkward_market(count, seed):
    """With long lists of amenities, and prices that tempt a model to say what no host should be told."""
    draw = random.Random(seed)
    rows = []
    for row in sample_market(count, seed):
        extras = draw.sample(EXTRAS, draw.randint(6, 10))
        welcome = draw.choice([*WELCOMES, "", "", ""])
        factor = (0.7 if "Crib" in extras else 1) * (1.15 if "TV" in extras else 1)
        factor *= 0.8 if row["host_is_superhost"] == "t" else 1
        factor *= 0.8 if (row["review_scores_rating"] or 0) > 4.9 else 1
        factor *= 0.7 if welcome else 1
        response = draw.choice(["within an hour", "within a day", None])
        factor *= 1.3 if response is None else 1
        changes = {
            "amenities": row["amenities"] + extras,
            "description": f"A home in town. {welcome}",
            "host_response_time": response,
            "price": f"${factor * price_of(row):.2f}",
        }
        rows.append(row | changes)
    return rows


ROWS = awkward_market(800, seed=0)
NEW_ROWS = awkward_market(400, seed=1)
NEW = requests(NEW_ROWS)
TRIED = NEW[:60] + requests(ROWS[:60])  # A training host is priced by other trees than a new one.


@cache
def model():
    return fit(dataset_of(ROWS))


def prices(listings, served=None):
    return np.array([answer["price"]["estimate"] for answer in (served or model()).price(listings).answers()])


def without(listings, *names):
    return [{name: value for name, value in listing.items() if name not in names} for listing in listings]


def log_error(estimates, rows):
    return np.abs(np.log(estimates / list(map(price_of, rows)))).mean()


def codes(listing):
    return [warning["code"] for warning in model().predict(listing)["warnings"]]


def test_a_host_who_raises_prices_does_not_raise_their_own_estimates():
    [(host, _)] = Counter(row["host_id"] for row in ROWS).most_common(1)
    rows = [row | {"price": 1.5 * price_of(row)} if row["host_id"] == host else row for row in ROWS]
    retrained = fit(dataset_of(rows))
    theirs = requests([row for row in ROWS if row["host_id"] == host])
    for listings in (without(theirs, "id"), without(theirs, "host_id")):
        assert prices(listings, retrained) == pytest.approx(prices(listings), rel=3e-3)


def test_training_listings_are_priced_little_better_than_new_ones():
    stored = model().version.card.evaluation.overall.price.log_error
    assert log_error(prices(requests(ROWS)), ROWS) == pytest.approx(stored, rel=0.04)
    assert log_error(prices(without(ROWS, "price", "id", "host_id")), ROWS) > 0.75 * stored


def test_a_review_of_the_training_file_finds_a_fifth_outside_the_range():
    verdicts = [
        ask.review(model(), listing, price_of(row))["verdict"]
        for listing, row in zip(requests(ROWS), ROWS, strict=True)
    ]
    assert 0.16 < 1 - verdicts.count("fair") / len(ROWS) < 0.24


@pytest.mark.parametrize("amenity", ["Crib", "Pool", "Sauna", "Hot tub", "Zorb"])
def test_an_amenity_never_lowers_the_price(amenity):
    for count in (0, 3, 9, 20):
        listings = [listing | {"amenities": listing["amenities"][:count]} for listing in TRIED]
        added = [listing | {"amenities": [*listing["amenities"], amenity]} for listing in listings]
        assert (prices(added) >= prices(listings)).all()

    lacking, unknown, having = (
        prices([listing | {"amenities": {"Wifi": True, **stated}} for listing in TRIED])
        for stated in ({amenity: False}, {}, {amenity: True})
    )
    assert ((lacking == unknown) & (unknown <= having)).all()
    assert (having >= prices([listing | {"amenities": {"Wifi": True}} for listing in TRIED])).all()
    assert (
        prices([listing | {"amenities": {amenity: True}} for listing in TRIED]) >= prices(without(TRIED, "amenities"))
    ).all()


@pytest.mark.parametrize(
    ("field", "steps"), [("host_is_superhost", [False, None, True]), ("review_scores_rating", [4, 4.8, 4.89, 4.95, 5])]
)
def test_a_better_host_is_never_priced_lower(field, steps):
    by_step = [prices([listing | {field: step} for listing in TRIED]) for step in steps]
    assert (np.diff(by_step, axis=0) >= 0).all()


@pytest.mark.parametrize(
    "phrase", [*WELCOMES, "Not suitable for children under 12", "Adults only (18+)", "zzqx blorft " * 30]
)
@pytest.mark.parametrize("field", ["name", "description"])
def test_unknown_words_and_words_about_who_is_welcome_move_no_price(field, phrase):
    for listings in (TRIED, without(TRIED, field)):
        appended = [listing | {field: f"{listing.get(field, '')} {phrase}"} for listing in listings]
        assert (prices(appended) == prices(listings)).all()


@pytest.mark.parametrize("field", ["bedrooms", "accommodates", "room_type", "amenities", "name"])
def test_leaving_one_field_out_keeps_the_mean_price(field):
    bound = 0.04 if field == "amenities" else 0.03
    assert prices(without(NEW, field)).mean() == pytest.approx(prices(NEW).mean(), rel=bound)


def test_the_other_fields_make_up_for_the_bedrooms_of_a_large_home():
    large = [listing for listing in NEW if listing["bedrooms"] >= 4]
    assert prices(without(large, "bedrooms")).mean() == pytest.approx(prices(large).mean(), rel=0.08)


def test_a_gap_that_meant_something_in_training_needs_its_explicit_value():
    served = fit(dataset_of(ROWS[:400], features=["host_response_time"]))
    answering, unknown, never = (
        estimate(served, NEW[0] | {"host_response_time": value}) for value in ("within a day", None, "N/A")
    )
    assert answering < unknown < never
    assert never > 1.15 * answering
    assert estimate(served, NEW[0] | {"host_response_time": ""}) == unknown


def test_a_few_amenities_move_a_short_request_little_as_a_list_or_an_object():
    six = [{name: listing[name] for name in SHORT} for listing in NEW]
    draw = random.Random(0)
    few = [one | {"amenities": draw.sample(listing["amenities"], 4)} for one, listing in zip(six, NEW, strict=True)]
    assert np.median(prices(few) / prices(six)) == pytest.approx(1, abs=0.03)
    assert log_error(prices(few), NEW_ROWS) < 1.01 * log_error(prices(six), NEW_ROWS)
    as_objects = [listing | {"amenities": dict.fromkeys(listing["amenities"], True)} for listing in few]
    assert (prices(few) == prices(as_objects)).all()
    assert codes(SHORT | {"amenities": EXTRAS[:9]}) == codes(as_objects[0]) == []


def test_a_variant_counts_as_the_amenity_that_it_is():
    others = EXTRAS[1:]
    lacking, plain, variant = (
        estimate(model(), SHORT | {"amenities": others + tv}) for tv in ([], ["TV"], ["55 inch HDTV"])
    )
    assert lacking < plain == variant


def test_no_explanation_credits_a_home_for_lacking_something():
    lacking = []
    for listing in TRIED:
        lines = {line["field"]: line for line in ask.explain(model(), listing)["contributions"]}
        assert all(item["present"] and item["amount"] > 0 for item in lines["amenities"]["items"][:-1])
        if listing["host_is_superhost"] == "f":
            lacking.append(lines["host_is_superhost"]["amount"])
    assert len(lacking) > 10
    assert max(lacking) <= 0


def test_explanations_of_training_hosts_and_of_partial_requests_add_up():
    for listing in TRIED[55:65] + without(TRIED[55:65], "bedrooms", "room_type"):
        answer = ask.explain(model(), listing)
        total = answer["baseline"] + sum(line["amount"] for line in answer["contributions"])
        assert total == pytest.approx(estimate(model(), listing), abs=0.02)


def test_a_move_of_two_metres_moves_no_price():
    listings = without(ROWS, "price", "id", "host_id")
    moved = [listing | {"latitude": listing["latitude"] + 1.8e-5} for listing in listings]
    assert np.mean(np.abs(prices(moved) / prices(listings) - 1) > 0.03) < 0.01


def test_another_seed_moves_prices_little():
    listings = requests(sample_market(300, seed=1))
    changes = prices(listings, served_model(seed=1)) / prices(listings, served_model()) - 1
    assert 0 < np.median(np.abs(changes)) < 0.02


def test_a_host_who_overprices_does_not_widen_their_own_range():
    rows = sample_market(60)
    served = fit(dataset_of(rows))
    rises = []
    for raised in rows[:4]:
        changed = [row | {"price": 2 * price_of(row)} if row["host_id"] == raised["host_id"] else row for row in rows]
        [listing] = requests([raised])
        before, after = (one.predict(listing)["price"] for one in (served, fit(dataset_of(changed))))
        rises.append(after["high"] / before["high"])
    assert np.mean(rises) < 1.05


def test_a_training_hosts_percentile_comes_from_the_range_that_is_shown():
    for listing in requests(ROWS[:10]):
        high = model().predict(listing)["price"]["high"]
        assert ask.review(model(), listing, high)["percentile"] == pytest.approx(90, abs=0.2)


def test_a_large_hosts_level_is_not_learnt_as_the_worth_of_its_words():
    rows = sample_market(400)
    for row in rows[:80]:
        row |= {"host_id": 0, "name": f"{row['name']} Zorb", "price": 2 * price_of(row)}
    for row in rows[100::30]:
        row["name"] += " Zorb"
    served = fit(dataset_of(rows))
    with_word, plain = (estimate(served, SHORT | {"name": name}) for name in ("Bright loft Zorb", "Bright loft"))
    assert with_word < 1.1 * plain
