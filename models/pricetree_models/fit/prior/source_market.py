"""One of the markets that a prior is fitted on."""

from dataclasses import dataclass

from pricetree_models.fit.validation.plan import CrossValidationPlan, prepare
from pricetree_models.read.dataset import Dataset


@dataclass(frozen=True)
class Market:
    name: str
    plan: CrossValidationPlan
    """Of its listings without placeholder prices."""

    @staticmethod
    def of(name: str, dataset: Dataset) -> "Market":
        real_prices = prepare(dataset, bands=None, seed=0).training_rows(None)
        return Market(name, prepare(dataset.take(real_prices), bands=None, seed=0))
