"""What a prior has weights for: the knots of each number, and the labels, tags and words that markets share."""

import math
from collections.abc import Sequence

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.features.bases import codes_of, host_counts, knots_of, token_uses
from pricetree_models.fit.features.design import DISTANCE, THINNESS
from pricetree_models.fit.prior.common_words import CommonWords
from pricetree_models.fit.prior.source_market import Market
from pricetree_models.schema.fields import Field
from pricetree_models.schema.ignored_words import is_about_who_is_welcome
from pricetree_models.schema.listing import LISTING
from pricetree_models.store.prior import PriorTerm

LEAST_HOSTS = 20
LEAST_MARKETS = 3
_LEAST_HOSTS_IN_MARKET = 2


def blank_terms(markets: Sequence[Market], words: CommonWords) -> dict[str, PriorTerm]:
    """Each term's inputs, with weights of 0. A market's own places have none."""
    least_markets = min(LEAST_MARKETS, max(2, math.ceil(len(markets) / 2)))
    terms = {}
    for term, by_market in _numbers(markets).items():
        given = [values for values in by_market if np.isfinite(values).any()]
        if len(given) >= least_markets:
            knots = knots_of(np.concatenate(given))
            terms[term] = _blank(knots, (), len(knots) - 1)
    for field in LISTING.fields:
        if field.kind in ("label", "tags", "text") and field.name not in LISTING.policy.places:
            candidates = words.of(field) if field.kind == "text" else _names(field, markets)
            names = _widely_used(field, candidates, markets, least_markets)
            terms[field.name] = _blank(np.empty(0), names, len(names))
    return {name: term for name, term in terms.items() if len(term.weights)}


def _numbers(markets: Sequence[Market]) -> dict[str, list[Array]]:
    """By term: each market's values."""
    shapes = [market.plan.design.shape for market in markets]
    numbers = {
        DISTANCE: [shape.distance for shape in shapes if shape],
        THINNESS: [shape.thinness for shape in shapes if shape],
    }
    for field in LISTING.fields:
        if field.kind in ("number", "flag") and field.role is None:
            numbers[field.name] = [market.plan.dataset.values(field.name) for market in markets]
    return numbers


def _names(field: Field, markets: Sequence[Market]) -> list[str]:
    """One spelling of each label or tag."""
    by_key: dict[str, str] = {}
    for market in markets:
        by_key = market.plan.dataset.names.get(field.name, {}) | by_key
    return [name for key, name in sorted(by_key.items()) if field.kind != "tags" or not is_about_who_is_welcome(key)]


def _widely_used(field: Field, names: list[str], markets: Sequence[Market], least_markets: int) -> tuple[str, ...]:
    codes = codes_of(field, names)
    hosts = np.zeros((len(markets), len(names)), int)
    for index, market in enumerate(markets):
        market_codes, uses = token_uses(field, market.plan.dataset, also=codes)
        hosts[index] = host_counts(uses, market.plan.hosts)[np.searchsorted(market_codes, codes)]
    market_counts = np.count_nonzero(hosts >= _LEAST_HOSTS_IN_MARKET, axis=0)
    is_wide = (hosts.sum(axis=0) >= LEAST_HOSTS) & (market_counts >= least_markets)
    _, first_of_each_code = np.unique(codes, return_index=True)
    return tuple(names[index] for index in np.sort(first_of_each_code) if is_wide[index])


def _blank(knots: Array, names: tuple[str, ...], inputs: int) -> PriorTerm:
    return PriorTerm(knots, names, weights=np.zeros((inputs, 1), np.float32), means=np.zeros(inputs))
