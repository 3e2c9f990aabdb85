"""No answer tells more of a training listing's position than the square that comparables show."""

import math

import numpy as np

import ask
from pricetree_models.sample import sample_market
from pricetree_models.store.comparables import GRID_DEGREES
from support import dataset_of, estimate, fit, requests, served_model

ROWS = sample_market(600)


def centred(row):
    return row | {
        name: (math.floor(row[name] / GRID_DEGREES) + 0.5) * GRID_DEGREES for name in ("latitude", "longitude")
    }


def test_a_version_is_the_same_wherever_in_its_square_a_listing_lies():
    moved = fit(dataset_of(list(map(centred, ROWS))), currency="EUR")
    for listing in requests(ROWS[:20]):
        assert ask.explain(moved, listing) == ask.explain(served_model(), listing)
        assert moved.comparables(listing) == served_model().comparables(listing)
        assert ask.decision_path(moved, listing, source="model") == ask.decision_path(
            served_model(), listing, source="model"
        )


def test_a_listing_is_not_recognised_by_its_position():
    anonymous = [
        {name: value for name, value in row.items() if name not in ("id", "host_id")} for row in requests(ROWS)
    ]
    same = [
        estimate(served_model(), one) == estimate(served_model(), named)
        for one, named in zip(anonymous, requests(ROWS), strict=True)
    ]
    assert np.mean(same) < 0.02
