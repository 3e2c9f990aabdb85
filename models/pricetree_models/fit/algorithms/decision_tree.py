"""Single trees that people can read: CART and CHAID."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption
from pricetree_models.fit.algorithms.chi_square_trees import Grower, by_chaid, by_chi_square
from pricetree_models.fit.algorithms.pruning import prune
from pricetree_models.fit.algorithms.training_data import LEAST_PRIVATE_LEAF, Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import Nodes, from_sklearn, join, widen
from pricetree_models.forms.trees import Trees
from pricetree_models.store.evaluation import Diagnostics

FEW_ROWS = 100  # Below this, cross-validation is too noisy to prune by.
_LIMITS = ("max_depth", "min_samples_split", "min_samples_leaf")


def fit_tree(training: TrainingData, params: Params) -> Fitted:
    complexity: Any = params["cp"]
    if complexity == "auto":
        complexity = 0 if len(training) < FEW_ROWS else "cv"
    params = params | {"min_samples_leaf": least_leaf(training, params, min(20, len(training) // 200))}
    tree, table = prune(partial(grow_tree, params=params), training, None if complexity == "cv" else complexity)
    return Fitted(tree, Diagnostics(pruning=table))


def fit_chaid(training: TrainingData, params: Params) -> Fitted:
    least = least_leaf(training, params, min(50, len(training) // 100))
    chooser = by_chaid(training.classes, least, params["alpha_merge"], params["alpha_split"])

    def grow(rows: Array, are_labels: list[bool], target: Array, classes: int) -> Nodes:
        return Grower(rows, are_labels, target, classes, params, chooser, most_bins=12).grow()

    return Fitted(_readable(training, grow))


def grow_tree(training: TrainingData, params: Params) -> Trees:
    def grow(rows: Array, are_labels: list[bool], target: Array, classes: int) -> Nodes:
        if classes and params["criterion"] == "chi-square":
            chooser = by_chi_square(params["min_samples_leaf"])
            return Grower(rows, are_labels, target, classes, params, chooser, most_bins=256).grow()
        return cart(rows, target, classes, params, random_state=training.seed)

    return _readable(training, grow)


def cart(
    rows: Array, target: Array, classes: int, params: Params, weights: Array | None = None, **more: object
) -> Nodes:
    more |= {name: params[name] for name in _LIMITS}
    if not classes:
        return from_sklearn(DecisionTreeRegressor(**more).fit(rows, target, weights))
    criterion = "entropy" if params["criterion"] == "entropy" else "gini"  # For 0/1, variance is Gini.
    tree = DecisionTreeClassifier(criterion=criterion, **more).fit(rows, target.astype(int), weights)
    nodes = from_sklearn(tree)
    return replace(nodes, value=nodes.value @ np.eye(classes)[tree.classes_])


def least_leaf(training: TrainingData, params: Params, default: int) -> int:
    floor = LEAST_PRIVATE_LEAF if training.private else 1
    if params["min_samples_leaf"] == "auto":
        return max(default, floor)
    if params["min_samples_leaf"] < floor:
        raise BadOption(
            f"With --no-comparables, min_samples_leaf must be at least {floor}: a smaller leaf shows single prices."
        )
    return int(params["min_samples_leaf"])


def _readable(training: TrainingData, grow: Callable[[Array, list[bool], Array, int], Nodes]) -> Trees:
    """Grown on columns that a person can check. A missing value goes where the median does."""
    used = training.where(lambda column: column.readable)
    rows = training.rows[:, used]
    if not len(used):  # A table of nothing but free text gets a tree of one leaf.
        used, rows = np.zeros(1, int), np.zeros((len(training), 1), np.float32)
    given = [column[~np.isnan(column)] for column in rows.T]
    medians = np.array([np.quantile(column, 0.5, method="lower") if len(column) else 0 for column in given], np.float32)
    are_labels = [training.columns[at].kind == "label" for at in used]
    nodes = grow(np.where(np.isnan(rows), medians, rows), are_labels, training.target, training.classes)
    nodes = replace(nodes, missing_left=medians[nodes.column.clip(min=0)] <= nodes.threshold)
    return widen(join([nodes], "single", len(used)), used, len(training.columns))
