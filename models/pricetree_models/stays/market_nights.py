"""What the market asks on each night of a stay, before any rule of the host's."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.estimators.seasons import EVENT, SEASON, Curves, Seasons, combined_widths
from pricetree_models.stays.other_years import Sources, seam_steps

FACTOR_DECIMALS = 4


class Typical(NamedTuple):
    """A listing's typical night, and how far its range reaches on the logarithmic scale."""

    price: float
    below: float = 0.0
    above: float = 0.0


class MarketNights(NamedTuple):
    factors: Array
    """(EFFECTS, nights), rounded as they are shown, so that they multiply up to the estimate."""
    prices: Array
    """(estimate, low and high; nights), not yet rounded."""


def market_nights(
    seasons: Seasons, curves: Curves, values: Array, sources: Sources, typical: Typical, coverage: float
) -> MarketNights:
    """`values` is the listing's (1, fields)."""
    year = curves.effects_of(seasons.landmarks.similarities(values))[0]
    effects = year.take(sources.days, axis=1)
    effects[EVENT] = year[EVENT].take(sources.event_days) * sources.has_event
    is_outside = sources.variances.any()
    if is_outside:
        effects[SEASON] += sources.seam_shares @ seam_steps(year[SEASON])
    factors = np.exp(effects, dtype=float).round(FACTOR_DECIMALS)
    multiples = factors.prod(axis=0)
    estimates = typical.price * multiples

    widths = np.array(curves.widths(coverage, sources.event_days, np.log(multiples)))
    if is_outside:
        widths = combined_widths(widths, _extra_widths(year[EVENT], effects[EVENT], sources, coverage))
    below, above = combined_widths(widths, np.array([[typical.below], [typical.above]]))
    return MarketNights(factors, estimates * np.exp([np.zeros_like(below), -below, above]))


def _extra_widths(year_events: Array, events: Array, sources: Sources, coverage: float) -> Array:
    """(below and above, nights): for dates that training never saw."""
    drift = NormalDist().inv_cdf((1 + coverage) / 2) * np.sqrt(sources.variances)
    # This night's event may have gone elsewhere, and one from the days around may have come here.
    moves = np.maximum([events, year_events.take(sources.nearby_event_days) - events], 0)
    return combined_widths(drift, coverage * moves * sources.is_repeated)
