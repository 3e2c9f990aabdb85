"""What a version predicts, and on which scale."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array, Doubles, finite, require

MAX_LOG_PRICE = 300.0
"""A linear model extrapolates without limit. Capping the logarithm keeps its price a finite number."""
_DECIMALS_LIMIT = 60  # Far more than training ever chooses, so only a damaged archive reaches it.


@dataclass(frozen=True, eq=False)
class Target:
    """What is predicted: a number with its bands, or a label."""

    labels: tuple[str, ...]
    cuts: Doubles
    """The top of each band but the last, included. Empty for a label."""
    numeric: bool = True
    log: bool = True
    decimals: int = 2
    lowest: float | None = None
    """With `highest`, the natural bounds that no estimate or range passes, such as 0 and 1 for a share."""
    highest: float | None = None

    def __post_init__(self) -> None:
        expected_cuts = len(self.labels) - 1 if self.numeric else 0
        require(len(self.cuts) == expected_cuts, "the bands do not fit their cut points")
        usable = finite(self.cuts) and len(self.labels) > 1 and abs(self.decimals) < _DECIMALS_LIMIT
        require(usable, "the bands are unusable")
        floor, ceiling = self.limits
        require(floor < ceiling, "the target's bounds are disordered")

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The least and the most that an answer can be, in the user's units."""
        floor = -math.inf if self.lowest is None else self.lowest
        ceiling = math.inf if self.highest is None else self.highest
        if self.log:
            floor = max(floor, 10.0**-self.decimals)  # A positive target never rounds to 0.
            ceiling = min(ceiling, math.exp(MAX_LOG_PRICE))
        return float(floor), float(ceiling)

    @cached_property
    def scaled_limits(self) -> tuple[float, float]:
        """The same on the price model's scale."""
        floor, ceiling = self.to_scale(np.array(self.limits)).tolist()
        return floor, ceiling

    def limited(self, output: float) -> float:
        """An output of the price model, brought within the limits."""
        floor, ceiling = self.scaled_limits
        return min(max(output, floor), ceiling)

    def estimates(self, outputs: Array) -> Array:
        """From the price model's outputs to the user's units, within the limits."""
        return self.from_scale(np.clip(outputs, *self.scaled_limits))

    def estimate(self, output: float) -> float:
        """The same for one, rounded as answers are."""
        limited = self.limited(output)
        return round(math.exp(limited) if self.log else limited, self.decimals)

    def to_scale(self, values: Array) -> Array:
        """From the user's units to those that the price model works in."""
        return np.log(values) if self.log else values

    def from_scale(self, values: Array) -> Array:
        return np.exp(values) if self.log else values

    def classes(self, values: Array) -> Array:
        """Each value's place in `labels`. A label target's values are those places already."""
        return np.searchsorted(self.cuts, values) if self.numeric else values.astype(np.int64)
