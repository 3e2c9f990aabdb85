"""Finds a table's columns that give its target away. Listings need no such search: their fields are listed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from pricetree_models.arrays import Array
from pricetree_models.errors import listed
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field
from pricetree_models.schema.spelling import name_key

# In a small table, a number may part the classes perfectly and still be an honest predictor.
_ENOUGH_TO_JUDGE = 50
_NEARLY_NO_ERROR = 0.03


def without_leaks(dataset: Dataset, kept: Sequence[str]) -> Dataset:
    if dataset.schema.listings:
        return dataset
    asked, numeric = set(map(name_key, kept)), dataset.schema.target.kind == "number"
    leaks = [
        field.name
        for field in dataset.schema.fields
        if field.kind in ("number", "label", "flag")
        and name_key(field.name) not in asked
        and _gives_away(field, dataset.values(field.name), dataset.target, numeric)
    ]
    if not leaks:
        return dataset
    for name in leaks:
        dataset.values(name)[:] = np.nan
    dataset = replace(dataset, schema=replace(dataset.schema, ignored=(*dataset.schema.ignored, *leaks)))
    return dataset.noting(f"Left out, as it gives the target away, unless --feature asks for it: {listed(leaks)}.")


def _gives_away(field: Field, values: Array, target: Array, numeric: bool) -> bool:
    given = ~np.isnan(values)
    distinct, code = np.unique(values, return_inverse=True)  # Missing is a value too: it often tells the outcome.
    if len(distinct) < 2 or np.ptp(target) == 0:
        return False
    if numeric and field.kind == "number" and given.mean() > 0.5 and len(distinct) > 2:
        return bool(np.ptp(target[given]) > 0 and abs(spearmanr(values[given], target[given])[0]) >= 0.998)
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
