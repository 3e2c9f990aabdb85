"""The constant answers that a model is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.target import Target


class BaselineAnswers(NamedTuple):
    """What the baselines answer, having been trained on some rows."""

    mean: float
    median: float
    commonest_class: float

    @staticmethod
    def fit(target: Target, values: Array) -> "BaselineAnswers":
        class_counts = np.bincount(target.classes(values))
        return BaselineAnswers(float(values.mean()), float(np.median(values)), float(class_counts.argmax()))


@dataclass(frozen=True)
class Baselines:
    """Their answers for each row, which differ from fold to fold. Each array is `(rows,)`."""

    mean: Array
    median: Array
    commonest_class: Array

    @staticmethod
    def of(answers: Sequence[BaselineAnswers]) -> "Baselines":
        return Baselines(
            mean=np.array([answer.mean for answer in answers]),
            median=np.array([answer.median for answer in answers]),
            commonest_class=np.array([answer.commonest_class for answer in answers]),
        )

    def take(self, rows: Array) -> "Baselines":
        return Baselines(self.mean[rows], self.median[rows], self.commonest_class[rows])
