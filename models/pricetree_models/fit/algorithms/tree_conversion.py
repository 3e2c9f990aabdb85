"""Converts fitted trees from each library's own layout to the stored one."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from pydantic_core import from_json
from sklearn.tree import BaseDecisionTree
from xgboost import Booster

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain, Option
from pricetree_models.estimators.trees import LEAF, MAX_NODES, Link, Trees

_MAX_FLOAT32 = np.finfo(np.float32).max
_MIN_COVER = 1e-12  # SHAP divides by a node's cover.


@dataclass(frozen=True)
class Nodes:
    """One tree, with its root first and its other nodes in any order. Each array is `(nodes,)`, except `value`.

    The fields mean what they do in `Trees`.
    """

    left: Array
    """Negative for a leaf."""
    right: Array
    column: Array
    threshold: Array
    """A float32 value goes left if it is at most this."""
    missing_left: Array
    value: Array
    """(nodes, outputs)."""
    cover: Array
    impurity: Array
    chained: Array


def join(
    trees: Sequence[Nodes],
    kind: Literal["single", "forest", "boosted"],
    columns: int,
    link: Link = "identity",
    intercept: Array | None = None,
) -> Trees:
    """The trees as one stored model over so many `columns`."""
    sizes = [len(tree.left) for tree in trees]
    if max(sizes) > MAX_NODES:
        raise CannotTrain(f"A tree grew to over {MAX_NODES:,} nodes. Lower max_depth with ", Option("param"), ".")
    nodes = Nodes(**{part.name: np.concatenate([getattr(tree, part.name) for tree in trees]) for part in fields(Nodes)})
    return join_nodes(nodes, np.array(sizes), kind, columns, link, intercept)


def join_nodes(
    nodes: Nodes,
    sizes: Array,
    kind: Literal["single", "forest", "boosted"],
    columns: int,
    link: Link,
    intercept: Array | None,
) -> Trees:
    """As `join`, where `nodes` already holds the trees one after another, each with so many nodes."""
    roots = sizes.cumsum() - sizes
    root_of = np.repeat(roots, sizes)  # (nodes,). A child's index counts from its tree's root.

    order = _breadth_first(nodes, roots, root_of)
    new_index = np.zeros(len(root_of), np.int32)
    new_index[order] = np.arange(len(order))
    is_split = nodes.left[order] >= 0
    splits = order[is_split]
    left = np.full(len(order), LEAF, np.int32)
    left[is_split] = new_index[root_of[splits] + nodes.left[splits]]

    outputs = nodes.value.shape[1]
    averaged_over = len(sizes) if kind == "forest" else 1
    return Trees(
        kind=kind,
        link=link,
        roots=new_index[roots],
        column=np.where(is_split, nodes.column[order], LEAF).astype(np.int32),
        threshold=np.where(is_split, _round_down(nodes.threshold[order]), 0).astype(np.float32),
        missing_left=nodes.missing_left[order].astype(bool) & is_split,
        left=left,
        value=(nodes.value[order] / averaged_over).astype(np.float32),
        cover=np.maximum(nodes.cover[order], _MIN_COVER).astype(np.float32),
        impurity=nodes.impurity[order].astype(np.float32),
        chained=nodes.chained[order].astype(bool) & is_split,
        intercept=np.zeros(outputs) if intercept is None else intercept.astype(np.float64),
        weights=np.zeros((columns, outputs)),
    )


def cut(tree: Trees, leaves: Array) -> Trees:
    """One tree without whatever lies below the nodes that `leaves`, `(nodes,)`, marks."""
    unchanged = {part.name: getattr(tree, part.name) for part in fields(Nodes) if part.name not in ("left", "right")}
    nodes = Nodes(left=np.where(leaves, LEAF, tree.left), right=tree.left + 1, **unchanged)
    return join([nodes], "single", tree.columns)


def widen(trees: Trees, used: Array, columns: int) -> Trees:
    """Trees that were fitted on only the `used` columns, as trees over all `columns`."""
    column = np.where(trees.column == LEAF, LEAF, used[trees.column]).astype(np.int32)
    return replace(trees, column=column, weights=np.zeros((columns, trees.outputs)))


def rescale(trees: Trees, unit: float) -> Trees:
    """Trees that were fitted on a target divided by `unit`, with their leaves in the target's own units."""
    return replace(trees, value=(trees.value * unit).astype(np.float32))


def from_sklearn(estimator: BaseDecisionTree) -> Nodes:
    tree = estimator.tree_
    return Nodes(
        left=tree.children_left,
        right=tree.children_right,
        column=tree.feature,
        threshold=tree.threshold,
        missing_left=tree.missing_go_to_left,
        value=tree.value[:, 0, :],
        cover=tree.weighted_n_node_samples,
        impurity=tree.impurity,
        chained=np.zeros(tree.node_count, bool),
    )


def from_xgboost(booster: Booster) -> Trees:
    """A two-class model gets the outputs (0, margin), so that one link serves any number of classes."""
    # The dump may hold -Infinity, which pydantic's parser reads and strict ones refuse.
    learner = from_json(bytes(booster.save_raw("json")))["learner"]
    model = learner["gradient_booster"]["model"]
    settings = learner["learner_model_param"]
    objective = learner["objective"]["name"]
    is_binary = objective == "binary:logistic"

    intercept = _xgboost_intercept(settings, objective)
    trees = [
        _xgboost_nodes(tree, output=1 if is_binary else output, outputs=len(intercept))
        for tree, output in zip(model["trees"], model["tree_info"], strict=True)
    ]
    link: Link = "softmax" if is_binary or objective.startswith("multi:") else "identity"
    return join(trees, "boosted", int(settings["num_feature"]), link, intercept)


def _xgboost_intercept(settings: dict[str, str], objective: str) -> Array:
    """(outputs,), as a margin. XGBoost keeps it after the link: as a probability, or as a gamma's mean."""
    base_score = np.array(from_json(settings["base_score"]), np.float32)
    intercept = np.atleast_1d(base_score).astype(np.float64)
    if objective == "binary:logistic":
        probability = intercept[0]
        return np.array([0, np.log(probability / (1 - probability))])
    if objective == "reg:gamma":
        return np.log(intercept)
    return np.broadcast_to(intercept, max(len(intercept), int(settings["num_class"])))


def _xgboost_nodes(tree: dict[str, Any], output: int, outputs: int) -> Nodes:
    """One tree of the dump, which adds to one of the model's outputs."""
    left = np.array(tree["left_children"])
    conditions = np.array(tree["split_conditions"], np.float32)  # A split's threshold, or a leaf's value.
    value = np.zeros((len(left), outputs), np.float32)
    value[:, output] = np.where(left < 0, conditions, 0)
    return Nodes(
        left=left,
        right=np.array(tree["right_children"]),
        column=np.array(tree["split_indices"]),
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # XGBoost tests `<`, and the stored form `<=`.
        missing_left=np.array(tree["default_left"]),
        value=value,
        cover=np.array(tree["sum_hessian"]),
        impurity=np.zeros(len(left), np.float32),
        chained=np.zeros(len(left), bool),
    )


def _breadth_first(nodes: Nodes, roots: Array, root_of: Array) -> Array:
    """The nodes' indices, tree by tree and level by level. That puts siblings side by side, and drops cut-off nodes."""
    levels = []
    level = roots
    while len(level):
        levels.append(level)
        parents = level[nodes.left[level] >= 0]
        children = np.column_stack([nodes.left[parents], nodes.right[parents]])
        level = (children + root_of[parents, None]).ravel()
    order = np.concatenate(levels)
    return np.asarray(order[np.argsort(root_of[order], kind="stable")])


def _round_down(thresholds: Array) -> Array:
    """The float32 that parts all float32 values as the float64 does. The nearest one may not."""
    thresholds = np.clip(thresholds, -_MAX_FLOAT32, _MAX_FLOAT32)
    nearest = thresholds.astype(np.float32)
    with np.errstate(over="ignore"):
        next_below = np.nextafter(nearest, np.float32(-np.inf))
    return np.where(nearest > thresholds, next_below, nearest)
