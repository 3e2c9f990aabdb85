"""What a predictor says about some rows, as named arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array

PROBABILITY_DECIMALS = 7  # A tree's leaves are float32, so further digits are noise.

# The columns of `Scored.prices`.
ESTIMATE = 0
LOW = 1
HIGH = 2
FIRST_PERCENTILE = 3


class Scored(NamedTuple):
    prices: Array
    """(rows, prices): the estimate, low, high and any percentiles. It has no columns where the target is a label."""
    labels: Array
    """(rows,): the index of each row's band or class."""
    probabilities: Array
    """(rows, labels)."""
    centres: Array | None = None
    """(rows, 1). With `log_spreads`, the distributions that the prices were read from. Parts and joins drop both."""
    log_spreads: Array | None = None

    @property
    def estimates(self) -> Array:
        return self.prices[:, ESTIMATE]

    @property
    def lows(self) -> Array:
        return self.prices[:, LOW]

    @property
    def highs(self) -> Array:
        return self.prices[:, HIGH]

    def take(self, rows: Array) -> "Scored":
        return Scored(self.prices[rows], self.labels[rows], self.probabilities[rows])

    @staticmethod
    def concatenate(parts: Sequence["Scored"]) -> "Scored":
        return Scored(
            prices=np.concatenate([part.prices for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            probabilities=np.concatenate([part.probabilities for part in parts]),
        )
