"""What the default model promises."""

import random

import numpy as np
import pytest

from pricetree_models.errors import BadOption, CannotTrain
from pricetree_models.fit.features.preparation import in_stable_order
from pricetree_models.fit.job import train
from pricetree_models.fit.train_options import Options
from pricetree_models.fit.validation.folds import FoldData
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.sample import sample_market
from support import FULL, SHORT, dataset_of, estimate, fit, price_of, requests, served_model, trained

ROWS = sample_market(600)
NEW = [
    {key: value for key, value in row.items() if key not in ("id", "host_id")} for row in sample_market(1500, seed=1)
]
PRICES = np.array(list(map(price_of, NEW)))


def prices(model, listings, **options):
    answers = model.price(listings, **options).answers()
    return np.array([[answer["price"][key] for key in ("estimate", "low", "high")] for answer in answers]).T


def short(listings):
    return [{name: listing[name] for name in SHORT} for listing in listings]


def log_error(estimates):
    return np.abs(np.log(estimates / PRICES)).mean()


def test_the_stored_error_predicts_that_on_new_hosts():
    stored = served_model().version.card.evaluation.overall
    assert stored.price.log_error < 0.5 * stored.baselines["median"].log_error
    assert log_error(prices(served_model(), requests(NEW))[0]) == pytest.approx(stored.price.log_error, rel=0.12)


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.9])
@pytest.mark.parametrize("view", [requests, short])
def test_ranges_cover_what_they_claim(view, coverage):
    estimates, low, high = prices(served_model(), view(NEW), coverage=coverage)
    assert ((low <= PRICES) & (high >= PRICES)).mean() == pytest.approx(coverage, abs=0.06)
    assert ((low < estimates) & (estimates < high)).all()
    assert abs(np.median(estimates / PRICES) - 1) < 0.05


def test_the_range_widens_as_the_request_says_less():
    views = (requests(NEW), short(NEW), [{"bedrooms": row["bedrooms"]} for row in NEW])
    widths = [np.log(high / low).mean() for _, low, high in (prices(served_model(), view) for view in views)]
    assert widths[0] < widths[1] < widths[2]


def test_the_label_holds_the_estimate_and_probabilities_are_calibrated():
    model = served_model(bands="budget:80,mid:200,luxury")
    answers = model.price(requests(NEW), percentiles=True).answers()
    for answer in answers:
        price, category = answer["price"], answer["category"]
        assert category["label"] == ("budget", "mid", "luxury")[np.searchsorted([80, 200], price["estimate"])]
        assert sum(category["probabilities"].values()) == pytest.approx(1)
        assert price["low"] < price["percentiles"]["25"] < price["percentiles"]["50"] == price["estimate"]
    chances = np.array([answer["category"]["probabilities"]["budget"] for answer in answers])
    for rows in (chances < 0.2, (chances >= 0.2) & (chances < 0.8), chances >= 0.8):
        assert (PRICES[rows] <= 80).mean() == pytest.approx(chances[rows].mean(), abs=0.08)


@pytest.mark.parametrize("field", ["bedrooms", "bathrooms", "accommodates"])
def test_more_never_lowers_the_estimate(field):
    for listing in requests(NEW[:40] + ROWS[:20]) + short(NEW[:40]):
        assert (np.diff(prices(served_model(), [listing | {field: count} for count in range(1, 20)])[0]) >= 0).all()


def test_a_training_listing_is_encoded_as_training_saw_it():
    plan = prepare(dataset_of(ROWS), None, 0)
    fold_data = FoldData.build(plan, None, False)
    np.testing.assert_array_equal(fold_data.encoder.encode(plan.dataset.batch), fold_data.training.rows)


def test_a_listing_that_appears_twice_stays_in_one_fold():
    for dropped in ((), ("host_id",), ("host_id", "id")):
        rows = [{key: value for key, value in row.items() if key not in dropped} for row in ROWS]
        dataset, _ = in_stable_order(dataset_of(rows + rows))  # The plan's own positions are coarse.
        plan = prepare(dataset, None, 0)
        homes = np.column_stack([dataset.positions(), dataset.target])
        assert len(np.unique(np.column_stack([homes, plan.folds]), axis=0)) == len(np.unique(homes, axis=0)) == 600
        assert plan.optimistic == ("optimistic" in plan.method) == bool(dropped)


def test_placeholder_prices_are_reported_and_evaluated_but_do_not_bend_the_fit():
    model = fit(dataset_of([row | {"price": 40_000} if number % 40 == 0 else row for number, row in enumerate(ROWS)]))
    card = model.version.card
    assert (card.data.rows_discounted[0].count, card.evaluation.overall.rows) == (15, 600)
    assert card.evaluation.overall.price.rmse > 5_000
    assert log_error(prices(model, requests(NEW))[0]) < 1.05 * log_error(prices(served_model(), requests(NEW))[0])


def test_shuffled_prices_score_no_better_than_the_baseline():
    shuffled = random.Random(0).sample([row["price"] for row in ROWS], len(ROWS))
    rows = [row | {"price": price} for row, price in zip(ROWS, shuffled, strict=True)]
    scores = train(dataset_of(rows), "shuffled", Options()).card.evaluation.overall
    assert scores.price.log_error > 0.99 * scores.baselines["median"].log_error
    assert scores.category.auc < 0.57


def test_a_seed_repeats_a_fit_and_a_column_that_gives_the_price_away_changes_nothing():
    leaky = [row | {"weekly_price": 7 * price_of(row), "secret": price_of(row)} for row in ROWS]
    again = train(dataset_of(leaky), "again", Options(), jobs=2)
    assert again.card.evaluation == trained().card.evaluation
    assert estimate(type(served_model())(again), FULL) == estimate(served_model(), FULL)


def test_a_market_of_100_listings_trains_with_wider_ranges():
    (_, low, high), (_, usual_low, usual_high) = (
        prices(model, requests(NEW)) for model in (served_model(rows=100), served_model())
    )
    assert ((low <= PRICES) & (high >= PRICES)).mean() > 0.72
    assert np.log(high / low).mean() > np.log(usual_high / usual_low).mean()


@pytest.mark.parametrize(
    ("rows", "bands", "message"),
    [
        (ROWS[:9], None, "Only 9 rows"),
        ([row | {"price": 99} for row in ROWS], None, "the same price"),
        ([row | {"host_id": 1} for row in ROWS], None, "--ignore host_id"),
        (ROWS, "cheap:1,dear", "'cheap' is empty"),
        (ROWS, "a:200,b:80,c", "above the one before"),
        (ROWS, "a,b", "cannot be read"),
    ],
)
def test_what_cannot_be_trained_says_why(rows, bands, message):
    with pytest.raises((CannotTrain, BadOption), match=message):
        train(dataset_of(rows), "none", Options(bands=bands))


def test_the_range_widens_outside_the_market():
    _, low, high = prices(served_model(), [SHORT | {"latitude": latitude} for latitude in (40, 40.12, 40.4)])
    assert (np.diff(high / low) > 0).all()


@pytest.mark.parametrize("algorithm", ["xgboost", "tree", "linear"])
def test_a_band_that_holds_only_placeholder_prices_is_still_learnt(algorithm):
    rows = [row | {"price": 40_000} if number % 40 == 0 else row for number, row in enumerate(ROWS[:200])]
    model = fit(dataset_of(rows), algorithm=algorithm, bands="budget:100,mid:5000,ultra")
    assert list(model.predict(SHORT)["category"]["probabilities"]) == ["budget", "mid", "ultra"]
