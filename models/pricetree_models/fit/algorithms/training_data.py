"""What an algorithm is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column, effect_columns
from pricetree_models.estimators.model import Model
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.weights import HOST_POWER, host_weights
from pricetree_models.schema.policy import Policy
from pricetree_models.store.evaluation import Diagnostics

Params = dict[str, Any]
"""An algorithm's settings by name. The value "auto" leaves the choice to the algorithm."""


@dataclass(frozen=True)
class TrainingData:
    rows: Array
    """(rows, columns), encoded, with NaN for a missing value."""
    columns: tuple[Column, ...]
    target: Array
    """(rows,): on the price model's scale, or class numbers."""
    classes: int
    """How many classes there are, each of which occurs. 0 for a regression."""
    hosts: Array
    """(rows,): each row's host, as a number from 0."""
    recency: Array
    """(rows,): 1 for the latest, and less for older ones."""
    keys: Array
    """(rows,): for the random numbers of `fit/randomness.py`. They depend on the seed."""
    masker: FeatureMasker
    policy: Policy
    log: bool
    """Whether `target` is a logarithm."""
    private: bool
    """Whether the model must reveal no single row's target."""
    seed: int
    prior_trees: Trees | None = None
    """What other markets found that the effects miss, over these columns. Only the default model builds on it."""
    trust: float = 1.0
    """What a row counts for against the penalties. It is below 1 where noise was added to the target."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Array) -> "TrainingData":
        taken = {name: getattr(self, name)[rows] for name in ("rows", "target", "hosts", "recency", "keys")}
        return replace(self, **taken)

    def weights(self, host_power: float = HOST_POWER) -> Array:
        """(rows,): less for a host's many listings, and for old ones."""
        return np.asarray(host_weights(self.hosts, host_power) * self.recency)

    def where(self, test: Callable[[Column], bool]) -> Array:
        """The indices of the columns that pass."""
        return np.flatnonzero([test(column) for column in self.columns])

    def model_inputs(self) -> Array:
        """The indices of the columns that a model may read."""
        return self.where(lambda column: not column.redundant)

    def effect_spreads(self) -> Array:
        """(groups,): how much each field matters, as the standard deviation of its effect."""
        effects = effect_columns(self.columns)
        spreads = np.nan_to_num(self.rows[:, effects]).std(axis=0)
        return np.bincount(self.masker.owner[effects], spreads, len(self.masker.groups))

    def target_matrix(self) -> Array:
        """(rows, outputs): the classes one-hot, or a number as one column."""
        if self.classes:
            return np.asarray(np.eye(self.classes)[self.target.astype(int)])
        return self.target[:, None]

    def sample(self, max_rows: int) -> "TrainingData":
        """At most so many rows, in their order, and one of each class besides."""
        if len(self) <= max_rows:
            return self
        chosen = np.argsort(self.keys)[:max_rows]
        if self.classes:
            _, first_of_each_class = np.unique(self.target, return_index=True)
            chosen = np.append(chosen, first_of_each_class)
        return self.take(np.unique(chosen))

    def with_partial_copies(self) -> "TrainingData":
        """The rows, and then each again with fields masked.

        Without the copies, a short request would be priced like a listing that lacks those fields, such as one with
        no reviews.
        """
        if not self.policy.partial_requests:
            return self
        shown = self.masker.at_random(self.keys)
        twice = self.take(np.tile(np.arange(len(self)), 2))
        twice.rows[len(self) :] = self.masker.hide(self.rows, shown)
        return twice


@dataclass(frozen=True)
class Fitted:
    model: Model
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
