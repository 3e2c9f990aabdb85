"""How prices move with the date: a market's curves, and how far single nights stray from them.

A night's log price is the listing's typical one plus three effects: its season's, its weekday's and any event's.
Each effect is the market's mean curve plus a few shared curves, which a listing mixes by its kind and its place.
"""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from pricetree_models.arrays import Array, Bools, FloatCube, Floats, FloatTable, finite, require
from pricetree_models.estimators.landmarks import Landmarks

EFFECTS = ("season", "weekday", "event")
SEASON = 0
WEEKDAY = 1
EVENT = 2

WEEK_DAYS = 7
YEAR_DAYS = 365
YEAR_OF_WEEKS = 52 * WEEK_DAYS
"""The days from a date to the same weekday a year later."""
ERROR_LEVELS = np.array([0.005, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.995])
"""The quantiles that are stored of each date's errors. They reach as far as the widest range that can be asked for."""
_CACHED_COVERAGES = 16


@dataclass(frozen=True, eq=False)
class Curves:
    """The curves that were fitted on one set of hosts."""

    effects: FloatCube
    """(1 + shared curves, EFFECTS, days): the mean curve comes first."""
    loadings: FloatTable
    """(landmarks, shared curves): from a listing's similarities to its mix of the shared curves."""
    mean_mix: Floats
    """(shared curves,): the mix of the market's average listing, which has just the mean curve."""
    errors: FloatTable
    """(ERROR_LEVELS, days): quantiles of the log of a night's price over its estimate, given the typical night."""
    unchanged: Floats
    """(days,): the share of listings that ask just their typical price."""

    def __post_init__(self) -> None:
        curve_count = 1 + self.loadings.shape[1]
        days = len(self.unchanged)
        require(self.effects.shape == (curve_count, len(EFFECTS), days), "the curves by date differ")
        require(len(self.mean_mix) == curve_count - 1, "the curves' mix differs")
        require(self.errors.shape == (len(ERROR_LEVELS), days), "the errors by date are incomplete")
        require(finite(self.effects, self.loadings, self.mean_mix, self.errors), "a curve by date is not finite")

    def effects_of(self, similarities: Array) -> Array:
        """From (listings, landmarks) to (listings, EFFECTS, days)."""
        return mix_effects(self.effects, self.loadings, self.mean_mix, similarities)

    def widths(self, coverage: float, days: Array, log_factors: Array) -> tuple[Array, Array]:
        """How far the range reaches below and above the estimate, given the typical night.

        `log_factors` is the estimate over the typical night on these `days`, for one listing or a row for each.
        The range always holds the estimate, and the typical night too if more hosts keep to that than a tail may hold.
        """
        quantiles = _width_weights(coverage) @ self.errors
        below, above = np.maximum(quantiles.take(days, axis=1), 0)
        to_typical = np.where(self.unchanged.take(days) > (1 - coverage) / 2, log_factors, 0)
        return np.maximum(below, to_typical), np.maximum(above, -to_typical)


def mix_effects(effects: Array, loadings: Array, mean_mix: Array, similarities: Array) -> Array:
    """(listings, EFFECTS, days). An event that raises the market's prices never lowers a listing's, or the reverse."""
    flat = effects.reshape(len(effects), -1)
    mixed = mix_curves(flat, loadings, mean_mix, similarities).reshape(len(similarities), len(EFFECTS), -1)
    events = mixed[:, EVENT]
    events[events * effects[0, EVENT] < 0] = 0
    return mixed


def mix_curves(curves: Array, loadings: Array, mean_mix: Array, similarities: Array) -> Array:
    """(listings, days), from `curves` of (1 + shared curves, days)."""
    mixes = similarities @ loadings - mean_mix
    return np.asarray(curves[0] + mixes @ curves[1:])


def combined_widths(first: Array, second: Array | float) -> Array:
    """The width for the sum of two independent errors."""
    return np.asarray(np.sqrt(first**2 + second**2))


@lru_cache(_CACHED_COVERAGES)
def _width_weights(coverage: float) -> Array:
    """(below and above, ERROR_LEVELS): they interpolate between the stored quantiles."""
    levels = [(1 - coverage) / 2, (1 + coverage) / 2]
    lower, upper = np.array([np.interp(levels, ERROR_LEVELS, unit) for unit in np.eye(len(ERROR_LEVELS))]).T
    return np.array([-lower, upper], np.float32)


@dataclass(frozen=True, eq=False)
class Seasons:
    first_day: date
    priced: Bools
    """(days,): whether training had prices for the day. The others are interpolated, to make up at least a year."""
    fixed: Bools
    """(days,): whether the day's event belongs to its date, as New Year's does, rather than to its weekday."""
    nightly: bool
    """False where the prices were weeks apart, and so show only a season."""
    landmarks: Landmarks
    by_fold: tuple[Curves, ...]
    """One for each fold of hosts, fitted without it, and a last for all other hosts."""

    def __post_init__(self) -> None:
        days = len(self.priced)
        require(days >= YEAR_DAYS and len(self.fixed) == days, "the year is incomplete")
        require(self.first_day.toordinal() + days <= date.max.toordinal(), "the year is out of range")
        for curves in self.by_fold:
            require(curves.errors.shape[1] == days, "the curves do not fit the year")
            require(len(curves.loadings) == len(self.landmarks), "the curves do not fit the landmarks")
