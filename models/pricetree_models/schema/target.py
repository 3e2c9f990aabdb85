"""What a version predicts, and on which scale."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, Doubles, finite, require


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
        require(len(self.cuts) == (len(self.labels) - 1) * self.numeric, "the bands do not fit their cut points")
        require(finite(self.cuts) and len(self.labels) > 1 and abs(self.decimals) < 60, "the bands are unusable")

    def to_scale(self, values: Array) -> Array:
        """From the user's units to those that the price model works in."""
        return np.log(values) if self.log else values

    def from_scale(self, values: Array) -> Array:
        return np.exp(values) if self.log else values

    def classes(self, values: Array) -> Array:
        return np.searchsorted(self.cuts, values) if self.numeric else values.astype(np.int64)
