"""What each of a market's amenities adds to its typical listing, for the report.

A forest's estimate jumps where a list crosses one threshold, so taking amenities away one at a time would credit each
with the same jump. Instead many lists are priced, and least squares finds the worths whose sums come closest to those
prices. For the default model, in which amenities do add up, they are exact.
"""

from typing import NamedTuple

import numpy as np

from pricetree_models.schema.amenities import AMENITIES
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.legacy.amenity_lists import stored_shares

_LISTS = 2_000
_MIN_CHANCE = 0.03  # Each amenity is in, and out of, at least this share of the lists.


class AmenityWorth(NamedTuple):
    name: str
    share: float
    """Of the market's listings that have it."""
    effect: float
    """On the price model's scale."""


def amenity_worths(pricer: Pricer) -> list[AmenityWorth]:
    """The most valuable first. Empty where the market has no amenities, or for a label target."""
    version = pricer.version
    shares = version.insights.amenity_shares or stored_shares(version)
    if not shares or version.card.median is None:
        return []
    names = np.array(list(shares))
    chances = np.clip(list(shares.values()), _MIN_CHANCE, 1 - _MIN_CHANCE)
    has = np.random.default_rng(0).random((_LISTS, len(names))) < chances
    has = has[has.any(axis=1)]  # An empty list counts as not given.

    lists = [names[own].tolist() for own in has]
    if pricer.two_readings:
        lists = list(map(pricer.two_readings.as_whole, lists))
    predictions = pricer.price([version.card.example | {AMENITIES: amenities} for amenities in lists])
    centres = np.concatenate([np.asarray(batch.scored.centres) for batch in predictions.batches])
    effects, *_ = np.linalg.lstsq(has - has.mean(axis=0), centres[:, 0])
    worths = [AmenityWorth(name, shares[name], effect) for name, effect in zip(names.tolist(), effects, strict=True)]
    return sorted(worths, key=lambda worth: -worth.effect)
