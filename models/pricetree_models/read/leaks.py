"""Finds a table's columns that give its target away. Listings need no such search: their fields are listed."""

import numpy as np
from scipy.stats import pearsonr, spearmanr

from pricetree_models.arrays import Array
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field

# In a small table, a number may order the target perfectly and still be an honest predictor.
_ENOUGH_TO_JUDGE = 50
_NEARLY_NO_ERROR = 0.03


def find_leaks(dataset: Dataset) -> list[str]:
    schema = dataset.schema
    fields = [
        field for field in schema.fields if field.kind in ("number", "label", "flag") and not schema.policy.curated
    ]
    return [
        field.name
        for field in fields
        if _gives_away(field, dataset.values(field.name), dataset.target, schema.target.kind == "number")
    ]


def _gives_away(field: Field, values: Array, target: Array, numeric: bool) -> bool:
    given = ~np.isnan(values)
    distinct, code = np.unique(values, return_inverse=True)  # Missing is a value too: it often tells the outcome.
    if len(distinct) < 2 or np.ptp(target) == 0:
        return False
    if numeric and field.kind == "number" and given.mean() > 0.5 and len(distinct) > 2:
        measure, least = (spearmanr, 0.998) if len(target) >= _ENOUGH_TO_JUDGE else (pearsonr, 1 - 1e-9)
        return bool(
            np.ptp(target[given]) > 0
            and np.ptp(values[given]) > 0
            and abs(measure(values[given], target[given])[0]) >= least
        )
    if len(target) < _ENOUGH_TO_JUDGE and len(distinct) > len(np.unique(target)):
        return False
    # Sorted by the column, each row is predicted by the one before it; a label only by a row with that label.
    shuffled = np.random.default_rng(0).permutation(len(code))
    order = shuffled[np.argsort(code[shuffled], kind="stable")]
    comparable = (np.diff(code[order]) == 0) | (field.kind == "number" and len(distinct) > len(code) / 4)
    if comparable.mean() < 0.5:
        return False

    def error(steps: Array) -> float:
        return float((np.abs(steps) if numeric else steps != 0).mean())

    return error(np.diff(target[order])[comparable]) <= _NEARLY_NO_ERROR * error(np.diff(target[shuffled]))
