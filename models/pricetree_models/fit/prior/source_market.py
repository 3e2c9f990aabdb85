"""One of the markets that a prior is fitted on."""

from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.evaluate.placeholders import are_ordinary
from pricetree_models.fit.validation.plan import CrossValidationPlan, prepare
from pricetree_models.read.dataset import Dataset


@dataclass(frozen=True)
class Market:
    name: str
    plan: CrossValidationPlan
    """Of its listings without placeholder prices."""

    @staticmethod
    def of(name: str, dataset: Dataset) -> "Market":
        real_prices = np.flatnonzero(are_ordinary(np.log(dataset.target), dataset.schema.policy))
        return Market(name, prepare(dataset.take(real_prices), bands=None, seed=0))

    @property
    def has_activity(self) -> bool:
        dataset = self.plan.dataset
        return any(np.isfinite(dataset.values(name)).any() for name in dataset.schema.policy.activity)

    def without_activity(self) -> "Market":
        dataset = self.plan.dataset.excluding(self.plan.dataset.schema.policy.activity)
        return Market(self.name, replace(self.plan, dataset=dataset))
