"""The prices by date that belong to a dataset's listings."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.read_report import ReadReport


@dataclass(frozen=True)
class DatedPrices:
    """Stored listing after listing, as most listings lack many of the dates."""

    bounds: Array
    """(rows + 1,): where each row's nights begin. A listing with too few to show its year has none."""
    days: Array
    """(nights,): ordinals, as `date.toordinal` gives them."""
    ratios: Array
    """(nights,): the logarithm of each price over its listing's typical night."""
    report: ReadReport
    must_vary: bool
    """Whether the listings have prices without them, so that prices which never change would add nothing."""

    def counts(self) -> Array:
        """(rows,): how many nights each has."""
        return np.diff(self.bounds)

    def take(self, rows: Array) -> "DatedPrices":
        counts = self.counts()[rows]
        bounds = np.append(0, counts.cumsum())
        shifts = self.bounds[rows] - bounds[:-1]  # From each row's new place to its old one.
        nights = np.arange(bounds[-1]) + shifts.repeat(counts)
        return replace(self, bounds=bounds, days=self.days[nights], ratios=self.ratios[nights])
