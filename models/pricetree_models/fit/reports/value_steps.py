"""The steps in which a field's values come, so that a rule can name values that a row can have."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.dataset import Dataset

_STEPS = (1.0, 0.5, 0.25, 0.1, 0.05, 0.01, 0.001)
# A value may miss its multiple as a float32 does, but never by a visible share of the step.
_RELATIVE_ROUNDING = 2e-7
_MOST_OF_A_STEP = 1e-3


def value_steps(dataset: Dataset) -> dict[str, float | None]:
    """For each number that need not be whole: the widest step that fits all its values, if any does."""
    steps = {}
    for field in dataset.schema.fields:
        if field.kind != "number" or field.whole or field.role:
            continue
        values = dataset.values(field.name)
        distinct = np.unique(values[~np.isnan(values)])
        quantity = dataset.schema.policy.quantities.get(field.name)
        widest = quantity.step if quantity and quantity.step else _STEPS[0]
        steps[field.name] = next((step for step in _STEPS if step <= widest and _fits(step, distinct)), None)
    return steps


def _fits(step: float, values: Array) -> bool:
    misses = np.abs(np.rint(values / step) * step - values)
    return bool((misses <= np.minimum(_RELATIVE_ROUNDING * np.abs(values), _MOST_OF_A_STEP * step)).all())
