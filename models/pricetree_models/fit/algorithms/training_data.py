"""What an algorithm is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.forms.model import Model
from pricetree_models.schema.policy import Policy
from pricetree_models.store.evaluation import Diagnostics

Params = dict[str, Any]
LEAST_PRIVATE_LEAF = 5


@dataclass(frozen=True)
class TrainingData:
    rows: Array
    columns: tuple[Column, ...]
    target: Array
    """On the price model's scale, or class numbers."""
    classes: int
    """0 for a regression. Otherwise each of them occurs."""
    hosts: Array
    masker: FeatureMasker
    policy: Policy
    log: bool
    private: bool
    seed: int

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Array) -> "TrainingData":
        return replace(self, rows=self.rows[rows], target=self.target[rows], hosts=self.hosts[rows])

    def where(self, test: Callable[[Column], bool]) -> Array:
        """The places of the columns that pass."""
        return np.flatnonzero([test(column) for column in self.columns])

    def sample(self, most: int) -> "TrainingData":
        """At most so many rows, and one of each class besides."""
        if len(self) <= most:
            return self
        firsts: Any = np.unique(self.target, return_index=True)[1] if self.classes else []
        return self.take(
            np.union1d(np.random.default_rng(self.seed).choice(len(self), most, False), firsts).astype(int)
        )

    def with_partial_copies(self) -> "TrainingData":
        """Listings again with fields hidden, or a short request would be priced like a listing without reviews."""
        if not self.policy.partial_requests:
            return self
        twice = self.take(np.tile(np.arange(len(self)), 2))
        shown = self.masker.at_random(len(self), np.random.default_rng(self.seed))
        twice.rows[len(self) :] = self.masker.hide(self.rows, shown)
        return twice


@dataclass(frozen=True)
class Fitted:
    model: Model
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
