"""The stored form of linear models, naive Bayes, neural networks and the baselines."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from pricetree_models.arrays import Array, Doubles, DoubleTable, finite, require
from pricetree_models.estimators.inputs import Inputs
from pricetree_models.estimators.trees import Link


@dataclass(frozen=True, eq=False)
class Dense:
    """Layers of `inputs @ weights + biases`, with a ReLU between each two. A linear model has one layer."""

    link: Link
    inputs: Inputs
    weights: tuple[DoubleTable, ...]
    """For each layer: (units in, units out)."""
    biases: tuple[Doubles, ...]
    """For each layer: (units out,)."""
    form: Literal["dense"] = "dense"

    def __post_init__(self) -> None:
        widths = [len(self.inputs.column), *map(len, self.biases)]
        shapes = [layer.shape for layer in self.weights]
        require(shapes and shapes == list(pairwise(widths)), "the layers do not fit together")
        require(finite(*self.weights, *self.biases), "a weight is not finite")

    @property
    def columns(self) -> int:
        return self.inputs.columns

    @property
    def outputs(self) -> int:
        return len(self.biases[-1])

    def raw(self, rows: Array) -> Array:
        """(rows, outputs), before the link."""
        values: Array = self.inputs.of(rows) @ self.weights[0] + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0) @ weights + biases
        return values
