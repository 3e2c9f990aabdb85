"""Advice never runs backwards and cannot be gamed, in a market whose prices tempt a model to both."""

import html
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ask
from pricetree_models.errors import BadOption
from pricetree_models.evaluate.gate.card_rules import activity_given_up
from pricetree_models.fit.seasons.choose_landmarks import _compared_fields
from pricetree_models.sample import sample_market, write_sample
from pricetree_models.schema.policy import ACTIVITY
from pricetree_models.schema.stay import read_stay
from pricetree_models.store.archive import pack
from pricetree_models.store.prior_file import unpack_prior
from support import ROOT, SHORT, dataset_of, dataset_with_calendar, estimate, fit, price_of, requests, served_model

PRAISE = ["stunning", "luxury", "designer", "exclusive", "spectacular", "elegant", "pool", "spa", "ocean", "piscine"]
AMENITIES = ["Pool", "Hot tub", "Wifi", "Kitchen", "Crib", "TV", "Hangers", "Iron", "Oven", "Gym", "Sauna", "Zorb"]


def tempting_market(count, seed):
    """Dear homes stay empty and unrated and are full of praise. More beds, and a crib, go with lower prices."""
    draw = random.Random(seed)
    rows = []
    for row in sample_market(count, seed):
        is_overpriced = draw.random() < 0.3
        words = draw.sample(PRAISE, draw.randint(0, 3))
        beds = draw.randint(1, 5)
        extras = draw.sample(AMENITIES[4:], 4)
        factor = (1.5 if is_overpriced else 1) * 1.2 ** len(words) * 0.9**beds * (0.8 if "Crib" in extras else 1.1)
        changes = {
            "availability_90": 90 if is_overpriced else draw.randint(0, 40),
            "review_scores_rating": None if is_overpriced else row["review_scores_rating"],
            "name": " ".join([*words, row["name"]]),
            "description": f"A quiet flat. {' '.join(words)}",
            "beds": beds,
            "amenities": row["amenities"] + extras,
            "price": round(factor * price_of(row), 2),
        }
        rows.append(row | changes)
    return rows


ROWS = tempting_market(600, seed=0)
TRIED = requests(tempting_market(80, seed=1) + ROWS[:80])  # A training host is priced by other trees than a new one.
listings = st.sampled_from(TRIED)


@cache
def model():
    return fit(dataset_of(ROWS))


def prices(served, some):
    return np.array([answer["price"]["estimate"] for answer in served.price(some).answers()])


def appended(listing, words):
    return listing | {name: f"{listing[name]} {words}" for name in ("name", "description")}


SOLD_OUT = dict.fromkeys(ACTIVITY, 0) | {"number_of_reviews": 300, "host_response_time": "within an hour"}


@pytest.mark.parametrize("algorithm", ["auto", "xgboost", "ridge", "knn", "tree"])
def test_no_activity_field_has_an_effect_or_draws_a_warning(algorithm):
    served = served_model(algorithm)
    assert served.predict(SHORT | SOLD_OUT) == served.predict(SHORT | {"number_of_reviews": 1}) == served.predict(SHORT)


def test_nor_on_the_prices_by_date():
    served = served_model(calendar=True)
    stay = read_stay("2027-07-01", 60)
    assert ask.calendar(served, SHORT | SOLD_OUT, stay) == ask.calendar(served, SHORT, stay)


def test_a_column_with_a_direction_does_not_shape_the_prices_by_date():
    def compared(**options):
        dataset = dataset_with_calendar(sample_market(40), **options)
        return {field.name for field in _compared_fields(dataset, np.arange(40))}

    assert compared() - compared(decreasing=["minimum_nights"]) == {"minimum_nights"}


@pytest.mark.parametrize("options", [{"with_activity": True}, {"features": ["availability_90"]}])
def test_an_activity_field_comes_back_when_it_is_asked_for(options):
    served = fit(dataset_of(ROWS[:200], **options))
    assert estimate(served, SHORT | {"availability_90": 90}) > 1.1 * estimate(served, SHORT | {"availability_90": 10})
    assert "bedrooms" in served.version.card.features


def test_an_unrated_listing_is_priced_as_one_with_the_median_rating():
    median = float(np.median([row["review_scores_rating"] for row in ROWS if row["review_scores_rating"]]))
    unrated, rated = (prices(model(), [one | {"review_scores_rating": it} for one in TRIED]) for it in (None, median))
    assert unrated == pytest.approx(rated, abs=0.011)


@given(listings, st.permutations(AMENITIES), st.booleans())
def test_each_further_amenity_never_lowers_the_price_and_what_if_says_by_how_much(listing, order, as_object):
    def having(names):
        return listing | {"amenities": dict.fromkeys(order, False) | dict.fromkeys(names, True) if as_object else names}

    steps = [listing | {"amenities": None}, *(having(order[:count]) for count in range(len(order) + 1))]
    found = prices(model(), steps)
    assert (np.diff(found) >= 0).all()
    assert found[-1] > found[0]
    changes = [{"add_amenities": [order[9]]}, {"remove_amenities": [order[8]]}]
    added, removed = ask.what_if(model(), having(order[:9]), changes)["scenarios"]
    assert (removed["estimate"], added["estimate"]) == (found[9], found[11])


@given(listings)
def test_one_more_bed_never_lowers_the_price(listing):
    assert (np.diff(prices(model(), [listing | {"beds": beds} for beds in range(12)])) >= 0).all()


def test_nor_under_a_prior_that_was_fitted_without_these_bounds():
    served = fit(dataset_of(ROWS[:200]), prior=unpack_prior((ROOT / "tests/frozen/format-2/towns.prior").read_bytes()))
    by_beds = [prices(served, [one | {"beds": beds} for one in TRIED]) for beds in range(6)]
    assert (np.diff(by_beds, axis=0) >= 0).all()
    assert np.median(prices(served, [appended(one, " ".join(PRAISE)) for one in TRIED]) / prices(served, TRIED)) < 1.15


@pytest.mark.parametrize("algorithm", ["auto", "xgboost"])
def test_a_tables_columns_keep_the_directions_that_they_are_given(algorithm):
    draw = random.Random(0)
    rows = [
        {"area": draw.uniform(20, 200), "age": draw.uniform(0, 90), "floor": draw.randint(0, 9)} for _ in range(200)
    ]
    rows = [
        row | {"rent": 900 + 300 * np.sin(row["area"] / 20) + 200 * np.cos(row["age"] / 9) + 9 * row["floor"]}
        for row in rows
    ]
    served = fit(dataset_of(rows, target="rent", increasing=["area"], decreasing=["age"]), algorithm=algorithm)
    homes = [{name: row[name] for name in ("area", "age", "floor")} for row in rows[:30]]
    by_area = np.diff([prices(served, [home | {"area": area} for home in homes]) for area in range(10, 220, 7)], axis=0)
    by_age = np.diff([prices(served, [home | {"age": age} for home in homes]) for age in range(0, 99, 3)], axis=0)
    assert by_area.min() >= 0 < by_area.max()
    assert by_age.max() <= 0 > by_age.min()


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (0, 1)])
def test_a_small_market_learns_most_of_what_a_flag_of_its_own_is_worth(no, yes):
    rows = [
        row | ({"terrace": no} if number % 3 else {"terrace": yes, "price": 1.5 * row["price"]})
        for number, row in enumerate(ROWS[:120])
    ]
    served = fit(dataset_of(rows, features=["terrace"], increasing=["terrace"]))
    without, with_it = (estimate(served, SHORT | {"terrace": value}) for value in (no, yes))
    assert 1.3 < with_it / without < 1.6


def test_a_direction_overrules_what_the_prior_knows():
    served = fit(dataset_of(ROWS[:200], increasing=["min_nights"], decreasing=["bedrooms"]))
    by_nights = [prices(served, [one | {"minimum_nights": nights} for one in TRIED]) for nights in (1, 2, 7, 30, 90)]
    by_bedrooms = [prices(served, [one | {"bedrooms": bedrooms} for one in TRIED]) for bedrooms in range(6)]
    assert np.diff(by_nights, axis=0).min() >= 0 >= np.diff(by_bedrooms, axis=0).max()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"increasing": ["floors"]}, "--increasing 'floors' is no column"),
        ({"increasing": ["number_of_reviews"]}, "add it with --feature"),
        ({"decreasing": ["room_type"]}, "must be a number or a flag"),
        ({"increasing": ["beds"], "decreasing": ["Beds"]}, "beds is given to both"),
        ({"increasing": ["beds"], "target": "room_type"}, "is a label"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(options, words):
    with pytest.raises(BadOption, match=words):
        dataset_of(ROWS[:60], **options)


def test_an_algorithm_that_cannot_promise_a_direction_refuses_it(cli, tmp_path):
    file = write_sample(tmp_path / "market.csv", ROWS[:60])
    refused = cli("train", file, "--name", "town", "--algorithm", "knn", "--increasing", "beds", code=1)
    assert "knn cannot promise what --increasing" in refused.err


def test_no_words_raise_the_median_price_by_over_15_percent():
    rise = np.median(prices(model(), [appended(one, " ".join(PRAISE)) for one in TRIED]) / prices(model(), TRIED))
    assert 1.05 < rise < 1.15


def test_nor_where_the_texts_are_all_that_the_model_has():
    served = fit(dataset_of(ROWS[:300], features=["name", "description"]))
    assert np.median(prices(served, [appended(one, " ".join(PRAISE)) for one in TRIED]) / prices(served, TRIED)) < 1.15


def test_nor_where_one_word_doubles_the_price_of_many():
    rows = [
        row | ({"name": "luxury loft", "price": 2 * price_of(row)} if number % 5 < 2 else {"name": "loft"})
        for number, row in enumerate(sample_market(300))
    ]
    served = fit(dataset_of(rows))
    plain, praised = (estimate(served, SHORT | {"name": name}) for name in ("loft", "luxury loft"))
    assert plain < praised < 1.15 * plain


def test_words_and_amenities_reach_the_range_only_through_the_estimate():
    version = model().version
    read = {
        version.encoder.columns[at].field
        for at in version.predictor.ranges.spread.column
        if 0 <= at < len(version.encoder.columns)
    }
    assert read
    assert not read & {"name", "description", "amenities"}


def test_a_market_of_three_hosts_trains_though_one_has_only_a_placeholder():
    hosts = [1] * 5 + [2] * 5 + [3]
    rows = [
        row | {"host_id": host, "price": 9999 if host == 3 else 100 + number}
        for number, (row, host) in enumerate(zip(ROWS, hosts, strict=False))
    ]
    assert 50 < estimate(fit(dataset_of(rows)), SHORT) < 250


@pytest.mark.parametrize(
    "denial",
    [
        "Not a luxury home. No pool, no spa, no ocean views.",
        "It isn't luxury, and has no pool, spa or ocean views",
        "Ce n'est pas une maison de luxe. Sans piscine ni spa.",
        "Sin piscina, sin spa. Nessuna spa. Kein Pool. Geen spa. Sem spa.",
    ],
)
def test_what_a_text_denies_does_not_count(denial):
    assert (prices(model(), [appended(one, denial) for one in TRIED]) == prices(model(), TRIED)).all()


@pytest.mark.parametrize("opening", ["No stairs.", "No stairs but", "No children,", "No stairs! <br>"])
def test_a_denial_ends_with_its_sentence(opening):
    plain, praised, after = (
        estimate(model(), SHORT | {"name": name}) for name in ("loft", "luxury loft", f"{opening} luxury loft")
    )
    assert plain < praised == after


@given(st.lists(st.sampled_from(["No", "stairs,", "luxury", "pool.", "spa"]), min_size=1), st.integers(0, 9))
def test_words_about_who_is_welcome_neither_end_a_denial_nor_use_it_up(words, place):
    titles = (" ".join(title) for title in (words, [*words[:place], "LGBTQ friendly", *words[place:]]))
    without, with_them = (estimate(model(), SHORT | {"name": title}) for title in titles)
    assert with_them == without


def test_an_endless_entity_is_no_crash():
    assert estimate(model(), SHORT | {"description": "pool &#" + "1" * 5000}) == estimate(
        model(), SHORT | {"description": "pool"}
    )


@given(
    listings,
    st.sampled_from(["<p>{}</p>", '<span class="luxury">{}</span><br/>', "<!-- pool -->{}", "<h1>\n{}"]),
    st.integers(0, 2),
)
def test_html_has_no_effect(listing, template, escapings):
    def marked_up(text):
        text = template.format(text.replace(" ", "&nbsp;", 1).replace("a", "<b>&#97;</b>", 1))
        for _ in range(escapings):
            text = html.escape(text)
        return text

    marked = listing | {name: marked_up(listing[name]) for name in ("name", "description")}
    assert estimate(model(), marked) == estimate(model(), listing)


@pytest.mark.parametrize("left_out", [(), ("id", "host_id")], ids=["with ids", "without"])
def test_the_rows_in_another_order_give_the_same_model(left_out):
    rows = [{name: value for name, value in row.items() if name not in left_out} for row in ROWS[:150] + ROWS[:5]]
    first, second = (fit(dataset_of(order)).version for order in (rows, random.Random(0).sample(rows, len(rows))))
    assert pack(replace(second, card=first.card)) == pack(first)
    assert second.card.evaluation == first.card.evaluation


def test_a_few_rows_less_move_prices_little():
    fewer = fit(dataset_of(ROWS[3:]))
    moves = np.abs(prices(fewer, requests(ROWS)) / prices(model(), requests(ROWS)) - 1)
    assert np.median(moves) < 0.015  # Real markets are larger, and move less.
    assert np.mean(moves > 0.05) < 0.02


def test_the_gate_does_not_hold_the_activity_fields_against_a_version(cli, tmp_path):
    rows = [row | {"price": row["price"] * (1.2 if row["availability_90"] == 90 else 1)} for row in ROWS[:400]]
    file = write_sample(tmp_path / "market.csv", rows)
    live = cli("train", file, "--name", "town", "--with-activity", "--json").json()
    new = cli("train", file, "--name", "town", "--promote", "--json").json()
    errors = [one["evaluation"]["overall"]["price"]["log_error"] for one in (live, new)]
    assert errors[1] > 1.15 * errors[0]
    assert new["live"]
    assert new["same_rows"]["rows"] == 400
    assert "Nothing speaks against" in cli("compare", "town:1", "town:2", file).out
    assert cli("compare", "town:1", "town:2", file, "--json").json()["file"]["errors"]["as_if_unseen"]


def test_but_it_excuses_only_fields_that_were_learnt_and_then_left_out_on_purpose():
    without = [{name: value for name, value in row.items() if name not in ACTIVITY} for row in ROWS[:60]]
    learnt, lost = (fit(dataset_of(rows, with_activity=True)).version.card for rows in (ROWS[:60], without))
    assert "availability_90" in activity_given_up(learnt, model().version.card)
    assert not activity_given_up(lost, model().version.card)
    assert not activity_given_up(learnt, fit(dataset_of(without, with_activity=True), prior="none").version.card)
