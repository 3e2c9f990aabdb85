"""How sure an estimate is: its range, and the chance of each band."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pricetree_models.arrays import Array, Doubles, finite, require
from pricetree_models.forms.scored import Scored
from pricetree_models.forms.trees import Trees
from pricetree_models.kernels import kernel
from pricetree_models.schema.target import Target

COVERAGE = 0.8
PERCENTILES = (25, 50, 75, 90)


@dataclass(frozen=True, eq=False)
class Ranges:
    """A conformal predictive distribution: `estimate + spread * error`, over errors on held-out hosts.

    All of it is on the price model's scale, which is the logarithm for a positive target.
    """

    spread: Trees
    """The logarithm of the typical error, from `spread_inputs`."""
    errors: Doubles
    """Evenly spaced quantiles of error over spread. The middle one is 0, so the estimate is the median."""
    hosts: int
    """How many independent hosts the errors come from."""

    def __post_init__(self) -> None:
        errors = self.errors
        require(len(errors) > 2 and finite(errors) and (np.diff(errors) >= 0).all(), "the errors are disordered")
        require(self.hosts > 0 and self.spread.outputs == 1, "the ranges have no spread")

    def log_spread(self, rows: Array, centres: Array) -> Array:
        return self.spread.raw(spread_inputs(rows, centres))

    def score(
        self, centres: Array, log_spreads: Array, target: Target, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Scored:
        """The label is the band that holds the estimate."""
        steps = self._steps(coverage, percentiles)
        return Scored(*_table(centres, log_spreads, steps, self.errors, target.cuts, target.log, 10.0**target.decimals))

    def secant(self, rows: Array, centres: Array, ways: Array, bands: Array, target: Target) -> tuple[Array, Array]:
        """Each row's band's probability had the estimate been `ways` less, and its slope from there to `centres`."""
        spreads, starts = self.log_spread(rows, centres), centres - ways[:, None]
        # Probabilities are rounded, so a very short way would give a noisy slope.
        ways = np.copysign(np.maximum(np.abs(ways), 0.05 * np.exp(spreads[:, 0])), ways)
        cell = np.arange(len(rows)), bands
        before, after = (
            self.score(starts, spreads, target).probabilities[cell],
            self.score(starts + ways[:, None], spreads, target).probabilities[cell],
        )
        return before, (after - before) / ways

    @cached_property
    def _steps(self) -> Callable[[float, bool], Array]:
        """For a coverage: the errors that give the estimate, low and high, and on request the percentiles."""
        errors, levels, outwards = self.errors, np.linspace(0, 1, len(self.errors)), 1 + 1 / self.hosts

        @lru_cache(16)
        def steps(coverage: float, percentiles: bool) -> Array:
            offsets = [0, -coverage / 2, coverage / 2, *(p / 100 - 0.5 for p in PERCENTILES if percentiles)]
            # Few hosts push the range outwards, as the conformal guarantee needs.
            return np.asarray(np.interp(0.5 + outwards * np.array(offsets), levels, errors))

        return steps


@kernel
def spread_inputs(rows: Array, centres: Array) -> Array:
    """The encoded row, then the estimate, then how many columns are missing."""
    count, columns = rows.shape
    inputs = np.empty((count, columns + 2), np.float32)
    for row in range(count):
        missing = 0
        for column in range(columns):
            inputs[row, column] = rows[row, column]
            missing += np.isnan(rows[row, column])
        inputs[row, columns], inputs[row, columns + 1] = centres[row, 0], missing
    return inputs


@kernel
def _table(
    centres: Array, log_spreads: Array, steps: Array, errors: Array, cuts: Array, log: bool, per_unit: float
) -> tuple[Array, Array, Array]:
    prices, last = len(steps), len(errors) - 1
    table = np.empty((len(centres), prices))
    labels = np.empty(len(centres), np.int64)
    probabilities = np.empty((len(centres), len(cuts) + 1))
    for row in range(len(centres)):
        centre, spread = centres[row, 0], np.exp(log_spreads[row, 0])
        for at in range(prices):
            value = centre + spread * steps[at]
            units = max(np.exp(min(value, 300.0)) * per_unit, 1.0) if log else value * per_unit
            table[row, at] = np.rint(units) / per_unit
        band, below = 0, 0.0
        for at in range(len(cuts)):
            band += table[row, 0] > cuts[at]
            error = ((np.log(cuts[at]) if log else cuts[at]) - centre) / spread
            upper = min(max(np.searchsorted(errors, error, side="right"), 1), last)
            gap = errors[upper] - errors[upper - 1]
            part = min(max((error - errors[upper - 1]) / gap, 0.0), 1.0) if gap > 0 else 1.0 * (error >= errors[upper])
            # In ten-thousandths, so that they add up; and never quite certain.
            share = min(max(np.rint(1e4 * (upper - 1 + part) / last), below + 1), 1e4 - (len(cuts) - at))
            probabilities[row, at] = (share - below) / 1e4
            below = share
        labels[row], probabilities[row, -1] = band, (1e4 - below) / 1e4
    return table, labels, probabilities
