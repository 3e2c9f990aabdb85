"""What training stores for people to read, and the checks that compare a version with another or with new data."""

import math

import numpy as np
import pytest

from pricetree_models.evaluate.drift import drift, profiles
from pricetree_models.evaluate.gate.card_rules import card_objections
from pricetree_models.sample import sample_market
from support import dataset_of, served_model, trained


def test_a_private_version_counts_no_square_with_under_five_listings():
    public = np.array(served_model("linear").version.insights.fit_counts)
    private = np.array(served_model("linear", comparables=False).version.insights.fit_counts)
    assert public.sum() == 600
    assert (public == 1).any()
    np.testing.assert_array_equal(private, np.where(public < 5, 0, public))


def test_the_map_has_no_cell_with_under_five_listings():
    assert min(cell.listings for cell in served_model("linear").version.insights.cells) >= 5


def test_comparables_keep_only_the_centre_of_their_square():
    thousandths = served_model("linear").version.comparables.positions * 1000
    np.testing.assert_allclose(thousandths % 2, 1, atol=1e-6)


def test_a_rules_confidence_is_the_share_of_its_rows_that_it_gets_right():
    version = served_model("tree").version
    surrogate = version.surrogates["category"]
    is_leaf = surrogate.tree.left < 0
    np.testing.assert_allclose(surrogate.confidence[is_leaf], surrogate.tree.value[is_leaf].max(axis=1), atol=1e-6)


def test_the_example_is_the_commonest_kind_of_home_and_larger_ones_cost_more():
    version = served_model("linear").version
    assert version.card.example["room_type"] == "Entire home/apt"
    [effect] = [effect for effect in version.insights.effects if effect.field == "bedrooms"]
    assert effect.effects == sorted(effect.effects)
    assert effect.effects[0] < 0 < effect.effects[-1]


def test_the_stability_index_counts_missing_values_as_a_bin():
    rows = [row | {"bedrooms": 1} for row in sample_market(100)]
    stored = profiles(dataset_of(rows), ["bedrooms"])
    emptied = [row | {"bedrooms": None} for row in rows[:40]] + rows[40:]
    largest = drift(dataset_of(emptied), stored, len(rows))[0]
    assert (largest.field, largest.level) == ("bedrooms", "large")
    assert (largest.missing_in_training, largest.missing_now) == (0, 0.4)
    assert largest.psi == pytest.approx(0.4 * math.log(1.001 / 0.601) + 0.4 * math.log(0.401 / 0.001))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"currency": "USD"}, "The currency changed from EUR to USD."),
        ({"bands": ["cheap", "dear"]}, "The categories changed from low, high to cheap, dear."),
    ],
)
def test_the_gate_objects_to_another_currency_or_other_bands(change, reason):
    live = trained("linear").card
    assert card_objections(live, live) == []
    assert card_objections(live, live.model_copy(update=change)) == [reason]
