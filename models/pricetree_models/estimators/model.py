"""What the three stored forms have in common."""

from typing import Annotated

import numpy as np
import pydantic

from pricetree_models.arrays import Array
from pricetree_models.estimators.dense import Dense
from pricetree_models.estimators.points import Points
from pricetree_models.estimators.trees import Trees

Model = Annotated[Trees | Dense | Points, pydantic.Field(discriminator="form")]


def softmax(raw: Array) -> Array:
    """Along the last axis. The largest margin is taken off first, so that no power overflows."""
    powers = np.exp(raw - raw.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def outputs(model: Model, rows: Array) -> Array:
    """(rows, outputs): the estimate on the model's scale, or each class's probability."""
    raw = model.raw(rows)
    return softmax(raw) if model.link == "softmax" else raw
