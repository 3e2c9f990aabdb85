"""A fall from a value that most training rows have is drift, as a rise is."""

import numpy as np
import pytest

from pricetree_models.evaluate.drift import drift, profiles
from support import CASES, read

FIELDS = ["minimum_nights", "instant_bookable", "bedrooms", "latitude"]


def as_released(profile):
    """As 0.2.0 stored it: a tied value shares its bin with those below."""
    edges = list(profile.edges)
    shares = list(profile.shares)
    for index in reversed(range(len(edges) - 1)):
        if np.nextafter(edges[index], np.inf) == edges[index + 1]:
            del edges[index]
            shares[index : index + 2] = [shares[index] + shares[index + 1]]
    return profile.model_copy(update={"edges": edges, "shares": shares})


@pytest.fixture(params=["new", "released"])
def stored(request):
    found = profiles(read(CASES / "drift-train.csv"), FIELDS)
    return found if request.param == "new" else {name: as_released(profile) for name, profile in found.items()}


def indices(dataset, stored):
    return {one.field: one for one in drift(dataset, stored, training_rows=60)}


@pytest.mark.parametrize("way", ["up", "down"])
def test_either_way_is_large(stored, way):
    found = indices(read(CASES / f"drift-{way}.csv"), stored)
    assert found["minimum_nights"].exceeds(0.25)
    assert found["bedrooms"].psi == pytest.approx(0)


def test_a_flag_that_is_turned_off(stored):
    assert indices(read(CASES / "drift-down.csv"), stored)["instant_bookable"].exceeds(0.25)


def test_a_fall_to_a_value_that_training_saw(stored):
    dataset = read(CASES / "drift-train.csv")
    dataset.values("minimum_nights")[:30] = 2
    assert indices(dataset, stored)["minimum_nights"].exceeds(0.25)


def test_the_training_file_has_not_drifted(stored):
    assert [one.psi for one in indices(read(CASES / "drift-train.csv"), stored).values()] == pytest.approx([0] * 5)


def test_a_new_version_measures_a_fall_exactly():
    dataset = read(CASES / "drift-train.csv")
    stored = profiles(dataset, FIELDS)
    below = np.mean(dataset.values("minimum_nights") < 30)
    dataset.values("minimum_nights")[:] = np.repeat([2, 30], [18, 42])
    expected = (0.3 - below) * np.log(0.301 / (below + 0.001)) + (below - 0.3) * np.log(0.701 / (1.001 - below))
    assert indices(dataset, stored)["minimum_nights"].psi == pytest.approx(expected)
