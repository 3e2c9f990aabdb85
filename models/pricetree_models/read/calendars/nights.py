"""Dated prices, as every kind of file gives them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array


class Nights(NamedTuple):
    """Four arrays of (nights,)."""

    rows: Array
    """Of each night's listing, in the dataset."""
    days: Array
    """Ordinals."""
    log_prices: Array
    available: Array

    def take(self, chosen: Array) -> "Nights":
        return Nights(*(array[chosen] for array in self))

    @staticmethod
    def join(parts: Sequence["Nights"]) -> "Nights":
        return Nights(*map(np.concatenate, zip(*parts, strict=True)))
