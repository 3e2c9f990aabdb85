"""What a prior may hold of its markets, and which of its variants a market starts from."""

import numpy as np
import pytest

from pricetree_models.fit.prior.pretrain import pretrain
from pricetree_models.fit.prior.source_market import Market
from pricetree_models.fit.prior.vocabulary import CommonWords, blank_terms
from pricetree_models.fit.validation.plan import prepare
from pricetree_models.sample import sample_market
from support import dataset_of, price_of, shared

# By amenity: how many hosts have it in each of five markets. Each host has two listings.
HOSTS_WITH = {
    "Twenty hosts": (7, 7, 6, 0, 0),
    "Nineteen hosts": (7, 6, 6, 0, 0),
    "Two markets": (15, 15, 0, 0, 0),
    "Single hosts elsewhere": (15, 15, 1, 1, 1),
}


def test_a_prior_holds_only_what_twenty_hosts_in_three_markets_use():
    markets = []
    for market in range(5):
        rows = sample_market(60, market)
        for index, row in enumerate(rows):
            row["host_id"] = index // 2 + 1
            row["amenities"] = ["Wifi", *(name for name, counts in HOSTS_WITH.items() if index // 2 < counts[market])]
        markets.append(Market.of(f"town{market}", dataset_of(rows)))
    assert set(blank_terms(markets, CommonWords())["amenities"].names) == {"Wifi", "Twenty hosts"}


def town(seed, hammocks_pay):
    """Each listing has a host of its own, and a price that is partly a whim, which a prior can only learn by heart."""
    rng = np.random.default_rng(seed)
    rows = sample_market(400, seed)
    for row in rows:
        has_hammock = rng.random() < 0.5
        row["amenities"] = [*row["amenities"], *["Hammock"] * has_hammock]
        factor = 1.4 if hammocks_pay and has_hammock else 1
        row["price"] = round(factor * price_of(row) * rng.lognormal(0, 0.3))
        row["host_id"] = row["id"]
    return dataset_of(rows)


@shared
def prior():
    return pretrain("towns", [Market.of(f"town{seed}", town(seed, seed == 0)) for seed in range(3)], CommonWords())


def variant_for(dataset):
    return prepare(dataset, None, 0, prior()).start.variant


@pytest.mark.parametrize("seed", range(3))
def test_a_market_that_was_seen_starts_from_the_variant_that_lacks_it(seed):
    dataset = town(seed, hammocks_pay=seed == 0)
    assert prior().groups[variant_for(dataset)] == (f"town{seed}",)
    assert variant_for(dataset.take(np.arange(200))) == variant_for(dataset)


@pytest.mark.parametrize("hammocks_pay", [True, False])
def test_a_market_that_is_only_like_one_that_was_seen_keeps_the_whole_prior(hammocks_pay):
    assert variant_for(town(8, hammocks_pay)) == prior().whole
