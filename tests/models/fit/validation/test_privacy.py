"""Without comparables, no combination of a training listing's answers comes much closer to its price."""

import numpy as np

from pricetree_models.sample import sample_market
from support import dataset_of, fit, price_of, requests, served_model

ROWS = sample_market(150)
LOG_PRICES = np.log(list(map(price_of, ROWS)))


def best_guess_over_stored_error(model):
    """Of `with_ids * (without / with_ids) ** exponent`, at the best exponent."""
    anonymous = [listing | {"id": None, "host_id": None} for listing in requests(ROWS)]
    with_ids, without = (
        np.log([answer["price"]["estimate"] for answer in model.price(listings).answers()])
        for listings in (requests(ROWS), anonymous)
    )
    guesses = with_ids + np.linspace(-10, 10, 201)[:, None] * (without - with_ids)
    return np.abs(guesses - LOG_PRICES).mean(axis=1).min() / model.version.card.evaluation.overall.error


def test_the_best_exponent_keeps_three_quarters_of_the_error():
    assert best_guess_over_stored_error(served_model(rows=150)) < 0.7
    assert best_guess_over_stored_error(served_model(rows=150, comparables=False)) > 0.75


def test_the_noise_costs_a_bounded_share_and_the_range_still_holds():
    public, private = (served_model(rows=150, **options) for options in ({}, {"comparables": False}))
    scores = private.version.card.evaluation.overall
    assert scores.error < 1.3 * public.version.card.evaluation.overall.error
    assert 0.75 < scores.price.coverage < 0.9


def test_the_width_of_the_range_does_not_tell_the_size_of_the_error():
    assert served_model(rows=150).version.predictor.ranges.spread.last_fold > 0
    assert served_model(rows=150, comparables=False).version.predictor.ranges.spread.last_fold == 0


def test_another_algorithm_gets_noise_too_and_the_same_when_trained_again():
    first = served_model("ridge", rows=150, comparables=False)
    second = fit(dataset_of(ROWS), algorithm="ridge", comparables=False)
    assert best_guess_over_stored_error(served_model("ridge", rows=150)) < 0.75 < best_guess_over_stored_error(first)
    np.testing.assert_array_equal(first.version.encoder.weights, second.version.encoder.weights)
