"""Single trees that people can read: CART (Breiman et al., 1984) and CHAID."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption, Option
from pricetree_models.estimators.trees import Trees
from pricetree_models.fit.algorithms.chi_square_trees import BinaryChiSquare, Chaid, ImputedTable, TreeGrower
from pricetree_models.fit.algorithms.pruning import prune
from pricetree_models.fit.algorithms.training_data import Fitted, Params, TrainingData
from pricetree_models.fit.algorithms.tree_conversion import Nodes, from_sklearn, join, widen
from pricetree_models.store.evaluation import Diagnostics

FEW_ROWS = 100
"""Below this, cross-validation is too noisy to prune by."""
MIN_PRIVATE_ROWS = 5
"""A leaf or a map's cell with this many rows is taken to tell no single one's price."""

# By default a leaf holds one in so many of the rows, and need never hold more than a fixed number.
_CART_MAX_LEAVES = 200
_CART_LEAF_ROWS = 20
_CHAID_MAX_LEAVES = 100
_CHAID_LEAF_ROWS = 50

_LIMITS = ("max_depth", "min_samples_split", "min_samples_leaf")


def fit_tree(training: TrainingData, params: Params) -> Fitted:
    default_leaf = min(_CART_LEAF_ROWS, len(training) // _CART_MAX_LEAVES)
    params = params | {"min_samples_leaf": min_leaf(training, params, default_leaf)}
    tree, table = prune(partial(grow_tree, params=params), training, _complexity(training, params))
    return Fitted(tree, Diagnostics(pruning=table))


def fit_chaid(training: TrainingData, params: Params) -> Fitted:
    default_leaf = min(_CHAID_LEAF_ROWS, len(training) // _CHAID_MAX_LEAVES)
    splitter = Chaid(
        classes=training.classes,
        min_leaf=min_leaf(training, params, default_leaf),
        alpha_merge=params["alpha_merge"],
        alpha_split=params["alpha_split"],
    )
    tree = _grow_on_plain_columns(training, lambda table: TreeGrower(table, splitter, params).grow())
    return Fitted(tree)


def grow_tree(training: TrainingData, params: Params) -> Trees:
    """One unpruned tree of two-way splits."""

    def grow(table: ImputedTable) -> Nodes:
        if table.classes and params["criterion"] == "chi-square":
            return TreeGrower(table, BinaryChiSquare(params["min_samples_leaf"]), params).grow()
        return cart(table.rows, table.target, table.classes, params, seed=training.seed)

    return _grow_on_plain_columns(training, grow)


def cart(
    rows: Array,
    target: Array,
    classes: int,
    params: Params,
    *,
    seed: int,
    weights: Array | None = None,
    max_features: float | None = None,
) -> Nodes:
    """One tree by scikit-learn."""
    settings = {name: params[name] for name in _LIMITS} | {"random_state": seed, "max_features": max_features}
    if not classes:
        return from_sklearn(DecisionTreeRegressor(**settings).fit(rows, target, weights))
    criterion = "entropy" if params["criterion"] == "entropy" else "gini"  # For classes, variance is Gini.
    classifier = DecisionTreeClassifier(criterion=criterion, **settings).fit(rows, target.astype(int), weights)
    nodes = from_sklearn(classifier)
    to_all_classes = np.eye(classes)[classifier.classes_]  # (classes that occur, classes)
    return replace(nodes, value=nodes.value @ to_all_classes)


def min_leaf(training: TrainingData, params: Params, default: int) -> int:
    """The minimum rows in a leaf: the user's setting, or `default`. A private model has a floor under both."""
    floor = MIN_PRIVATE_ROWS if training.private else 1
    if params["min_samples_leaf"] == "auto":
        return max(default, floor)
    if params["min_samples_leaf"] < floor:
        raise BadOption(
            "With ",
            Option("comparables", False),
            f", min_samples_leaf must be at least {floor}: a smaller leaf shows single prices.",
        )
    return int(params["min_samples_leaf"])


def _complexity(training: TrainingData, params: Params) -> float | None:
    """The complexity to prune at, or None to choose it by cross-validation."""
    if params["cp"] == "auto":
        return 0 if len(training) < FEW_ROWS else None
    return None if params["cp"] == "cv" else float(params["cp"])


def _grow_on_plain_columns(training: TrainingData, grow: Callable[[ImputedTable], Nodes]) -> Trees:
    """A tree on only the columns that a person can check. A missing value goes where the median does."""
    used = training.where(lambda column: column.readable)
    rows = training.rows[:, used]
    if not len(used):  # A table of nothing but free text gets a tree of one leaf.
        used = np.zeros(1, int)
        rows = np.zeros((len(training), 1), np.float32)
    medians = np.array([_lower_median(values) for values in rows.T], np.float32)
    table = ImputedTable(
        rows=np.where(np.isnan(rows), medians, rows),
        is_label=[training.columns[index].kind == "label" for index in used],
        target=training.target,
        classes=training.classes,
    )
    nodes = grow(table)
    split_medians = medians[nodes.column.clip(min=0)]  # (nodes,). A leaf's column may be negative.
    nodes = replace(nodes, missing_left=split_medians <= nodes.threshold)
    return widen(join([nodes], "single", len(used)), used, len(training.columns))


def _lower_median(values: Array) -> float:
    """A value that occurs, so that a label's median is a label."""
    given = values[~np.isnan(values)]
    return float(np.quantile(given, 0.5, method="lower")) if len(given) else 0.0
