"""How sure an estimate is: its range, its percentiles and the probability of each band.

All three are read from one conformal predictive distribution (Vovk and others, "Nonparametric predictive
distributions based on conformal prediction", 2017). A row's target is distributed as

    centre + spread * error

`centre` is the price model's output. `spread` is a second model's estimate of how far off that usually is for such a
row. `error` follows the normalised residuals, `(actual - centre) / spread`, of hosts that were held out in training.
All of it is on the price model's scale, which is the logarithm for a positive target. What would lie beyond
the target's natural bounds lies on them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array, Doubles, finite, require
from pricetree_models.errors import BadOption
from pricetree_models.estimators.scored import ESTIMATE, Scored
from pricetree_models.estimators.trees import NEW_HOSTS, Trees
from pricetree_models.kernels import inline, kernel
from pricetree_models.schema.target import Target

COVERAGE = 0.8
"""The share of listings that a range holds, unless the caller asks for another."""
PERCENTILES = (25, 50, 75, 90)

_TICKS = 10_000.0  # Band probabilities are counted in whole ten-thousandths, so that they add up to exactly 1.
_MIN_SECANT_SPREADS = 0.05  # Over a shorter step, the rounding to ticks would make the slope noisy.
_CACHED_COVERAGES = 16  # Callers use a few, but may send any number.


class Secant(NamedTuple):
    """A straight line through a band's probability, as a function of the centre."""

    start: Array
    """(rows,): the probability before the shift."""
    slope: Array
    """(rows,): what it gains for each unit of the shift."""


@dataclass(frozen=True, eq=False)
class Ranges:
    spread: Trees
    """Predicts the logarithm of the spread, from `spread_inputs`."""
    errors: Doubles
    """Evenly spaced quantiles of the normalised residuals. The middle one is 0, so the estimate is the median."""
    hosts: int
    """How many independent hosts the residuals come from."""

    def __post_init__(self) -> None:
        count = len(self.errors)
        require(count > 2 and finite(self.errors) and (np.diff(self.errors) >= 0).all(), "the errors are disordered")
        require(count % 2 == 1 and self.errors[count // 2] == 0, "the errors are not centred on the estimate")
        require(self.hosts > 0 and self.spread.outputs == 1, "the ranges have no spread")

    @property
    def max_coverage(self) -> float:
        return _max_coverage(self.hosts)

    def log_spread(self, rows: Array, centres: Array, folds: Array = NEW_HOSTS) -> Array:
        """(rows, 1), as `centres` is. `folds` is as in `Encoded`."""
        return self.spread.raw(spread_inputs(rows, centres), folds)

    def score(
        self, centres: Array, log_spreads: Array, target: Target, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Scored:
        """Prices in the target's own units, from two arrays of (rows, 1). The label is the estimate's band.

        Raises BadOption for a coverage above `max_coverage`.
        """
        price_errors = self._cached_price_errors(coverage, percentiles)
        cents_per_unit = 10.0**target.decimals
        prices = np.empty((len(centres), len(price_errors)))
        labels = np.empty(len(centres), np.int64)
        probabilities = np.empty((len(centres), len(target.cuts) + 1))
        _read_distributions(
            prices,
            labels,
            probabilities,
            centres,
            log_spreads,
            price_errors,
            self.errors,
            target.cuts,
            target.log,
            cents_per_unit,
            *target.scaled_limits,
        )
        return Scored(prices, labels, probabilities, centres, log_spreads)

    def percentile_of(self, value: float, centre: float, log_spread: float, target: Target) -> float:
        """The inverse of `score`: where a value in the target's units stands among such rows, from 0 to 100."""
        scaled = math.log(value) if target.log else value
        level = _level_of(self.errors, (scaled - centre) / math.exp(log_spread))
        return 100 * (0.5 + (level - 0.5) / _finite_sample_factor(self.hosts))

    def secant(
        self, rows: Array, centres: Array, shifts: Array, bands: Array, target: Target, folds: Array = NEW_HOSTS
    ) -> Secant:
        """How the probability of each row's band changes as its centre moves from `centres - shifts` to `centres`.

        The slope turns SHAP values of the price into parts of that probability. The spread is held fixed.
        `centres` is (rows, 1); `shifts` and `bands` are (rows,).
        """
        log_spreads = self.log_spread(rows, centres, folds)
        shortest = _MIN_SECANT_SPREADS * np.exp(log_spreads[:, 0])
        lengths = np.maximum(np.abs(shifts), shortest)
        steps = np.copysign(lengths, shifts)
        starts = centres - shifts[:, None]
        ends = starts + steps[:, None]

        each_row = np.arange(len(rows))
        before = self.score(starts, log_spreads, target).probabilities[each_row, bands]
        after = self.score(ends, log_spreads, target).probabilities[each_row, bands]
        return Secant(start=before, slope=(after - before) / steps)

    @cached_property
    def _cached_price_errors(self) -> Callable[[float, bool], Array]:
        # Not a cache on a method, which would keep evicted versions in memory.
        return lru_cache(_CACHED_COVERAGES)(partial(_price_errors, self.errors, self.hosts))


def _finite_sample_factor(hosts: int) -> float:
    """The conformal guarantee needs (n + 1) / n times the coverage. Hosts are the independent draws, not rows."""
    return 1 + 1 / hosts


def _max_coverage(hosts: int) -> float:
    """A new error lies between the least and the largest of n with probability (n - 1) / (n + 1), and no more is known.

    It is rounded up to a whole percent. The default is always given, since every answer has a range.
    """
    return max(math.ceil(100 * (hosts - 1) / (hosts + 1)) / 100, COVERAGE)


def _price_errors(errors: Array, hosts: int, coverage: float, percentiles: bool) -> Array:
    """The quantile of the errors for each column of `Scored.prices`."""
    if coverage > _max_coverage(hosts):
        raise BadOption(
            f"A coverage of {coverage:g} is more than this version can promise: its ranges rest on {hosts} "
            f"independent errors. Ask for at most {_max_coverage(hosts):g}, or train on more rows."
        )
    from_median = [0, -coverage / 2, coverage / 2]
    if percentiles:
        from_median += [percentile / 100 - 0.5 for percentile in PERCENTILES]
    levels = 0.5 + _finite_sample_factor(hosts) * np.array(from_median)
    stored_levels = np.linspace(0, 1, len(errors))
    return np.asarray(np.interp(levels, stored_levels, errors))


def spread_inputs(rows: Array, centres: Array) -> Array:
    """(rows, columns + 2): the encoded row, then its centre, then how many of its columns are missing."""
    count, columns = rows.shape
    inputs = np.empty((count, columns + 2), np.float32)
    _write_spread_inputs(rows, centres, inputs)
    return inputs


@kernel
def _write_spread_inputs(rows: Array, centres: Array, inputs: Array) -> None:
    count, columns = rows.shape
    for row in range(count):
        missing = 0
        for column in range(columns):
            inputs[row, column] = rows[row, column]
            if np.isnan(rows[row, column]):
                missing += 1
        inputs[row, columns] = centres[row, 0]
        inputs[row, columns + 1] = missing


@kernel
def _read_distributions(
    prices: Array,
    labels: Array,
    probabilities: Array,
    centres: Array,
    log_spreads: Array,
    price_errors: Array,
    errors: Array,
    cuts: Array,
    log: bool,
    cents_per_unit: float,
    floor: float,
    ceiling: float,
) -> None:
    """Fills the three arrays of a `Scored`. They share one kernel, as a call from Python costs more than a row does."""
    for row in range(len(centres)):
        centre = centres[row, 0]
        spread = np.exp(log_spreads[row, 0])
        for column in range(len(price_errors)):
            value = min(max(centre + spread * price_errors[column], floor), ceiling)
            prices[row, column] = _rounded_price(value, log, cents_per_unit)
        labels[row] = _band_of(prices[row, ESTIMATE], cuts)

        # A band's probability is the rise of the cumulative distribution from the cut below it to the one above.
        ticks_below = 0.0
        for band in range(len(cuts)):
            cut = np.log(cuts[band]) if log else cuts[band]
            ticks = np.rint(_TICKS * _level_of(errors, (cut - centre) / spread))
            # No band is called impossible: this one, and each above it, keeps at least one tick.
            bands_above = len(cuts) - band
            ticks = max(ticks, ticks_below + 1)
            ticks = min(ticks, _TICKS - bands_above)
            probabilities[row, band] = (ticks - ticks_below) / _TICKS
            ticks_below = ticks
        probabilities[row, -1] = (_TICKS - ticks_below) / _TICKS


@inline
def _rounded_price(value: float, log: bool, cents_per_unit: float) -> float:
    """From the model's scale to the target's units. A cent is the target's last decimal, whatever it measures."""
    price = np.exp(value) if log else value
    return float(np.rint(price * cents_per_unit) / cents_per_unit)


@inline
def _band_of(price: float, cuts: Array) -> int:
    """A price on a cut belongs to the band below it."""
    band = 0
    for index in range(len(cuts)):
        if price > cuts[index]:
            band += 1
    return band


@kernel
def _level_of(errors: Array, error: float) -> float:
    """The probability of an error of at most `error`. It is linear between the stored quantiles."""
    intervals = len(errors) - 1
    # Bisects for the interval that holds the error, or else the first or the last.
    lower = 0
    upper = intervals
    while upper - lower > 1:
        middle = (lower + upper) // 2
        if error < errors[middle]:
            upper = middle
        else:
            lower = middle
    width = errors[upper] - errors[lower]
    if width > 0:
        fraction = (error - errors[lower]) / width
        fraction = min(max(fraction, 0.0), 1.0)
    else:
        fraction = 1.0 if error >= errors[upper] else 0.0
    return float((lower + fraction) / intervals)
