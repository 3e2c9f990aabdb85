"""Permutation importance (Breiman, 2001) on one fold's held-out rows."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.features.masking import FeatureMasker
from pricetree_models.fit.validation.folds import FoldModel
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.schema.fields import Task

_MOST_ROWS = 400  # Each group of fields costs one more prediction of them all.


def permutation_importance(
    models: dict[Task, FoldModel], encoded: Array, rows: Array, plan: CrossValidationPlan, masker: FeatureMasker
) -> dict[Task, dict[str, float]]:
    """By task and group: how much the error rises when the group's values are shuffled among the rows.

    `encoded` holds these `rows` of the plan.
    """
    sample = np.random.default_rng(plan.seed).permutation(len(rows))[:_MOST_ROWS]
    encoded = encoded[sample]
    rows = rows[sample]
    shuffled = encoded[np.random.default_rng(plan.seed).permutation(len(rows))]

    before = _errors(models, encoded, rows, plan)
    importances: dict[Task, dict[str, float]] = {task: {} for task in before}
    for index, group in enumerate(masker.groups):
        with_group_shuffled = np.where(masker.owner == index, shuffled, encoded)
        for task, after in _errors(models, with_group_shuffled, rows, plan).items():
            importances[task][group] = after - before[task]
    return importances


def _errors(models: dict[Task, FoldModel], encoded: Array, rows: Array, plan: CrossValidationPlan) -> dict[Task, float]:
    """The price's mean absolute error on the model's scale, and the share of wrong categories."""
    errors: dict[Task, float] = {}
    if "price" in models:
        estimates = models["price"].predict(encoded)[:, 0]
        errors["price"] = np.abs(estimates - plan.scaled[rows]).mean()
    if "category" in models:
        labels = models["category"].predict(encoded).argmax(axis=1)
    else:  # Then there is a price model, and the category is its estimate's band.
        labels = plan.target.classes(plan.target.from_scale(estimates))
    errors["category"] = (labels != plan.classes[rows]).mean()
    return errors
