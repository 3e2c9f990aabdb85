"""A market across the 180th meridian has the same map, comparables and example as anywhere else."""

import re
from functools import cache

import numpy as np
import pytest

from pricetree_models.encode.meridian import on_earth, unwrapped
from pricetree_models.sample import sample_market
from pricetree_service.pages.maps import residuals
from support import SHORT, dataset_of, fit


@cache
def market_at(longitude, algorithm="ridge"):
    rows = sample_market(300)
    for row in rows:
        row["longitude"] = round((row["longitude"] + 30 + longitude + 180) % 360 - 180, 5)
    rows[0]["longitude"] = longitude
    return fit(dataset_of(rows), algorithm=algorithm)


def test_longitudes_come_in_one_piece_and_go_back():
    assert unwrapped(np.array([179, -179, 180.0])).tolist() == [179, 181, 180]
    assert unwrapped(np.array([-0.1, 0.1, -120])).tolist() == [-0.1, 0.1, -120]
    assert on_earth(np.array([[90.5, 181], [-91, -190], [1, 180.0]])).tolist() == [[90, -179], [-90, 170], [1, -180]]


def test_the_map_has_cells_of_the_usual_size_on_both_sides():
    insights = market_at(180).version.insights
    assert insights.cell_degrees == pytest.approx(market_at(20).version.insights.cell_degrees)
    longitudes = [cell.longitude for cell in insights.cells]
    assert all(179.9 < abs(longitude) <= 180 for longitude in longitudes)
    assert min(longitudes) < 0 < max(longitudes)


def test_the_report_draws_it_in_one_piece():
    picture = residuals(market_at(180).version.insights)
    ticks = [float(degrees) for degrees in re.findall(r">(-?[\d.]+)°<", picture)]
    longitudes = [tick for tick in ticks if abs(tick - 40) > 0.2]
    assert longitudes
    assert all(179.8 < abs(tick) <= 180 for tick in longitudes)


@pytest.mark.parametrize("algorithm", ["auto", "xgboost", "tree"])
def test_180_and_minus_180_are_one_place_with_one_price(algorithm):
    model = market_at(180, algorithm)
    assert model.predict(SHORT | {"longitude": 180}) == model.predict(SHORT | {"longitude": -180})


def test_comparables_and_the_example_have_valid_positions():
    model = market_at(180)
    assert np.abs(model.version.comparables.positions[:, 1]).max() < 180
    east, west = (model.comparables(SHORT | {"longitude": side}, count=20)["comparables"] for side in (180, -180))
    assert east == west
    assert {one["longitude"] > 0 for one in east} == {True, False}
    assert max(one["distance_km"] for one in east) < 10
    assert model.predict(model.version.card.example)["price"]
