"""What a version predicts, and on which scale."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, Doubles, finite, require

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

    def __post_init__(self) -> None:
        expected_cuts = len(self.labels) - 1 if self.numeric else 0
        require(len(self.cuts) == expected_cuts, "the bands do not fit their cut points")
        usable = finite(self.cuts) and len(self.labels) > 1 and abs(self.decimals) < _DECIMALS_LIMIT
        require(usable, "the bands are unusable")

    def to_scale(self, values: Array) -> Array:
        """From the user's units to those that the price model works in."""
        return np.log(values) if self.log else values

    def from_scale(self, values: Array) -> Array:
        return np.exp(values) if self.log else values

    def classes(self, values: Array) -> Array:
        """Each value's place in `labels`. A label target's values are those places already."""
        return np.searchsorted(self.cuts, values) if self.numeric else values.astype(np.int64)
