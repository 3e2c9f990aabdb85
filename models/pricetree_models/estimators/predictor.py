"""A price model and a category model together: encoded rows in, numbers out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array, require
from pricetree_models.estimators.model import Model, outputs
from pricetree_models.estimators.ranges import COVERAGE, Ranges
from pricetree_models.estimators.scored import PROBABILITY_DECIMALS, Scored
from pricetree_models.estimators.trees import NEW_HOSTS, Trees
from pricetree_models.schema.fields import Task
from pricetree_models.schema.target import Target


@dataclass(frozen=True, eq=False)
class Predictor:
    target: Target
    price: Model | None
    """None where the target is a label, and so are the ranges."""
    ranges: Ranges | None
    category: Model | None
    """None where the category comes from the estimate and its range."""

    def __post_init__(self) -> None:
        has_price = self.price is not None
        has_ranges = self.ranges is not None
        require(has_price == has_ranges == self.target.numeric, "a model is missing")
        require(self.price or self.category, "there is no model")
        require(not self.price or self.price.outputs == 1, "the price model has several outputs")
        require(not self.category or self.category.outputs == len(self.target.labels), "the classes differ")

    @cached_property
    def keeps_hosts_out(self) -> bool:
        """Whether a training host that is recognised is priced by a model that never saw its prices."""
        return isinstance(self.price, Trees) and self.price.last_fold > 0

    def own(self, task: Task) -> Model | None:
        """The model that was fitted for this task, if there is one."""
        return self.price if task == "price" else self.category

    def behind(self, task: Task) -> Model:
        """The model that decides this task. That is the price model, for a category that comes from the estimate."""
        model = self.own(task) or self.price
        assert model is not None
        return model

    def labels_of(self, probabilities: Array) -> Array:
        """(rows,), from (rows, labels): the likeliest; or the median band, for a category that follows the estimate."""
        if self.category:
            return np.asarray(probabilities.argmax(axis=1))
        return np.asarray((probabilities.cumsum(axis=1) >= 0.5).argmax(axis=1))

    def centres(self, rows: Array, folds: Array = NEW_HOSTS) -> Array:
        """(rows, 1): the estimates on the price model's scale."""
        model = self.price
        assert model is not None
        return model.raw(rows, folds) if isinstance(model, Trees) else model.raw(rows)

    def score(
        self, rows: Array, coverage: float = COVERAGE, percentiles: bool = False, folds: Array = NEW_HOSTS
    ) -> Scored:
        """`rows` and `folds` are as in `Encoded`."""
        centres = self.centres(rows, folds) if self.price else None
        probabilities = outputs(self.category, rows) if self.category else None
        return self.finish(rows, centres, probabilities, coverage, percentiles, folds)

    def finish(
        self,
        rows: Array,
        centres: Array | None,
        probabilities: Array | None,
        coverage: float = COVERAGE,
        percentiles: bool = False,
        folds: Array = NEW_HOSTS,
    ) -> Scored:
        """`score`, from the models' outputs. Evaluation passes out-of-fold ones.

        `centres` is the price model's (rows, 1), and `probabilities` the category model's (rows, labels).
        """
        prices = np.empty((len(rows), 0))
        log_spreads = None
        if self.ranges and centres is not None:
            log_spreads = self.ranges.log_spread(rows, centres, folds)
            scored = self.ranges.score(centres, log_spreads, self.target, coverage, percentiles)
            if probabilities is None:
                return scored
            prices = scored.prices
        assert probabilities is not None
        labels = probabilities.argmax(axis=1)
        return Scored(prices, labels, probabilities.round(PROBABILITY_DECIMALS), centres, log_spreads)
