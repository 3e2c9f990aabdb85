"""A price model and a category model together: encoded rows in, numbers out."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, require
from pricetree_models.score.forms import Model, outputs
from pricetree_models.score.ranges import COVERAGE, Ranges
from pricetree_models.score.target import Target
from pricetree_models.store.card import Side


@dataclass(frozen=True, eq=False)
class Predictor:
    target: Target
    price: Model | None
    ranges: Ranges | None
    category: Model | None
    """None where the category comes from the estimate and its range."""

    def __post_init__(self) -> None:
        require((self.price is not None) == (self.ranges is not None) == self.target.numeric, "a model is missing")
        require(self.price or self.category, "there is no model")
        require(not self.price or self.price.outputs == 1, "the price model has several outputs")
        require(not self.category or self.category.outputs == len(self.target.labels), "the classes differ")

    def own(self, side: Side) -> Model | None:
        return self.price if side == "price" else self.category

    def behind(self, side: Side) -> Model:
        """The model that decides it. A category that comes from the estimate has the price's."""
        model = self.own(side) or self.price
        assert model is not None
        return model

    def score(self, rows: Array, coverage: float = COVERAGE, percentiles: bool = False) -> Array:
        """For each row: estimate, low, high and any percentiles; then the label's index; then the probabilities.

        A label target has no prices, so its table starts with the index.
        """
        centres = self.price.raw(rows) if self.price else None
        probabilities = outputs(self.category, rows) if self.category else None
        return self.finish(rows, centres, probabilities, coverage, percentiles)

    def finish(
        self,
        rows: Array,
        centres: Array | None,
        probabilities: Array | None,
        coverage: float = COVERAGE,
        percentiles: bool = False,
    ) -> Array:
        """`score`, from the models' outputs. Evaluation brings those of models that never saw the rows."""
        target, classes = self.target, len(self.target.labels)
        if self.ranges and centres is not None:
            table = self.ranges.table(centres, self.ranges.log_spread(rows, centres), target, coverage, percentiles)
        else:
            table = np.empty((len(rows), classes + 1))
        if probabilities is not None:
            table[:, -classes - 1] = probabilities.argmax(axis=1)
            table[:, -classes:] = probabilities.round(7)
        return table
