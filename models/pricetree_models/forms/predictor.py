"""A price model and a category model together: encoded rows in, numbers out."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array, require
from pricetree_models.forms.model import Model, outputs
from pricetree_models.forms.ranges import COVERAGE, Ranges
from pricetree_models.forms.scored import Scored
from pricetree_models.schema.target import Target
from pricetree_models.schema.task import Task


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

    def own(self, task: Task) -> Model | None:
        return self.price if task == "price" else self.category

    def behind(self, task: Task) -> Model:
        """The model that decides it. A category that comes from the estimate has the price's."""
        model = self.own(task) or self.price
        assert model is not None
        return model

    def score(self, rows: Array, coverage: float = COVERAGE, percentiles: bool = False) -> Scored:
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
    ) -> Scored:
        """`score`, from the models' outputs. Evaluation brings those of models that never saw the rows."""
        prices = np.empty((len(rows), 0))
        if self.ranges and centres is not None:
            log_spreads = self.ranges.log_spread(rows, centres)
            scored = self.ranges.score(centres, log_spreads, self.target, coverage, percentiles)
            if probabilities is None:
                return scored
            prices = scored.prices
        assert probabilities is not None
        return Scored(prices, probabilities.argmax(axis=1), probabilities.round(7))
