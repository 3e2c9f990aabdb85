"""What the market asks on each night of a stay, before any rule of the host's."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pricetree_models.arrays import Array
from pricetree_models.forms.seasons import EVENT, Curves, Seasons, combined_widths
from pricetree_models.stays.other_years import Sources

FACTOR_DECIMALS = 4

# Standard deviations of log price that are added to a night's own.
_YEARLY_DRIFT = 0.05  # For each year away from the calendar, as a variance: the market's level and shape both move.
_UNPRICED_SPREAD = 0.15  # For a time of year that training had no prices for.
_MOST_DRIFT_YEARS = 25
_EVENT_REACH_DAYS = 7  # An event that moves mostly lands on the weekend before or after.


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
    factors = np.exp(effects, dtype=float).round(FACTOR_DECIMALS)
    multiples = factors.prod(axis=0)
    estimates = typical.price * multiples

    widths = np.array(curves.widths(coverage, sources.event_days, np.log(multiples)))
    is_unpriced = ~seasons.priced.take(sources.days)
    if sources.years_away.any() or is_unpriced.any():
        widths = combined_widths(widths, _extra_widths(year[EVENT], effects[EVENT], sources, is_unpriced, coverage))
    below = combined_widths(widths[0], typical.below)
    above = combined_widths(widths[1], typical.above)
    return MarketNights(factors, np.array([estimates, estimates * np.exp(-below), estimates * np.exp(above)]))


def _extra_widths(year_events: Array, events: Array, sources: Sources, is_unpriced: Array, coverage: float) -> Array:
    """(below and above, nights): for dates that training never saw."""
    variances = _YEARLY_DRIFT**2 * np.minimum(sources.years_away, _MOST_DRIFT_YEARS)
    variances[is_unpriced] += _UNPRICED_SPREAD**2
    drift = NormalDist().inv_cdf((1 + coverage) / 2) * np.sqrt(variances)

    # This night's event may have gone elsewhere, and one from the days around may have come here.
    padded = np.pad(year_events, _EVENT_REACH_DAYS)
    nearby = sliding_window_view(padded, 2 * _EVENT_REACH_DAYS + 1).max(axis=1).take(sources.days)
    moves = np.array([events, nearby - events]).clip(min=0) * (sources.years_away > 0)
    return combined_widths(drift, coverage * moves)
