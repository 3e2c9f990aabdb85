"""Fitted trees, from each library's own layout to the stored one."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from pydantic_core import from_json

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain
from pricetree_models.forms.trees import LEAF, MAX_NODES, Link, Trees

_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class Nodes:
    """One tree, with its root first and its other nodes in any order. A leaf's `left` is negative."""

    left: Array
    right: Array
    column: Array
    threshold: Array
    """A float32 value goes left if it is at most this."""
    missing_left: Array
    value: Array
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
    sizes = [len(tree.left) for tree in trees]
    if max(sizes) > MAX_NODES:
        raise CannotTrain(f"A tree grew to over {MAX_NODES:,} nodes. Lower max_depth with --param.")
    starts = np.cumsum([0, *sizes[:-1]])
    nodes = Nodes(*(np.concatenate([getattr(tree, part.name) for tree in trees]) for part in fields(Nodes)))
    offset, split = np.repeat(starts, sizes), nodes.left >= 0
    # Level by level, which puts siblings side by side and drops what pruning cut off.
    levels = [starts]
    while len(parents := levels[-1][split[levels[-1]]]):
        levels.append((np.column_stack([nodes.left[parents], nodes.right[parents]]) + offset[parents, None]).ravel())
    order = np.concatenate(levels)
    order = order[np.argsort(offset[order], kind="stable")]
    place = np.zeros(len(split), np.int32)
    place[order] = np.arange(len(order))
    split, outputs = split[order], nodes.value.shape[1]
    return Trees(
        kind=kind,
        link=link,
        roots=place[starts],
        column=np.where(split, nodes.column[order], LEAF).astype(np.int32),
        threshold=np.where(split, _round_down(nodes.threshold[order]), 0).astype(np.float32),
        missing_left=nodes.missing_left[order].astype(bool) & split,
        left=np.where(split, place[(nodes.left + offset)[order] * split], LEAF).astype(np.int32),
        value=(nodes.value[order] / (len(trees) if kind == "forest" else 1)).astype(np.float32),
        cover=np.maximum(nodes.cover[order], 1e-12).astype(np.float32),
        impurity=nodes.impurity[order].astype(np.float32),
        chained=nodes.chained[order].astype(bool) & split,
        intercept=np.zeros(outputs) if intercept is None else intercept.astype(np.float64),
        weights=np.zeros((columns, outputs)),
    )


def cut(tree: Trees, leaves: Array) -> Trees:
    """One tree, with the marked nodes as leaves."""
    same = {part.name: getattr(tree, part.name) for part in fields(Nodes) if part.name not in ("left", "right")}
    return join([Nodes(np.where(leaves, LEAF, tree.left), tree.left + 1, **same)], "single", tree.columns)


def widen(trees: Trees, used: Array, columns: int) -> Trees:
    """Trees that were fitted on only the `used` columns, as trees over all of them."""
    column = np.where(trees.column == LEAF, LEAF, used[trees.column]).astype(np.int32)
    return replace(trees, column=column, weights=np.zeros((columns, trees.outputs)))


def _round_down(thresholds: Array) -> Array:
    """The float32 that parts all float32 values as the float64 does. The nearest one may not."""
    thresholds = np.clip(thresholds, -_LARGEST, _LARGEST)
    nearest = thresholds.astype(np.float32)
    with np.errstate(over="ignore"):
        return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def from_sklearn(estimator: Any) -> Nodes:
    tree = estimator.tree_
    return Nodes(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        tree.value[:, 0, :],
        tree.weighted_n_node_samples,
        tree.impurity,
        np.zeros(tree.node_count, bool),
    )


def from_xgboost(booster: Any) -> Trees:
    """A two-class model gets the outputs (0, margin), so that one link serves any number of classes."""
    learner = from_json(bytes(booster.save_raw("json")))["learner"]  # It may hold -Infinity, which is not JSON.
    model, settings = learner["gradient_booster"]["model"], learner["learner_model_param"]
    objective = learner["objective"]["name"]
    intercept = np.atleast_1d(np.array(from_json(settings["base_score"]), np.float32)).astype(np.float64)
    binary = objective == "binary:logistic"
    if binary:  # Its intercept is stored as a probability.
        intercept = np.array([0, np.log(intercept[0] / (1 - intercept[0]))])
    elif objective == "reg:gamma":
        intercept = np.log(intercept)
    intercept = np.broadcast_to(intercept, max(len(intercept), int(settings["num_class"])))
    trees = []
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        left, conditions = np.array(tree["left_children"]), np.array(tree["split_conditions"], np.float32)
        value = np.zeros((len(left), len(intercept)), np.float32)
        value[:, output + binary] = np.where(left < 0, conditions, 0)
        nothing = np.zeros(len(left), np.float32)
        trees.append(
            Nodes(
                left,
                np.array(tree["right_children"]),
                np.array(tree["split_indices"]),
                np.nextafter(conditions, np.float32(-np.inf)),  # XGBoost tests `<`.
                np.array(tree["default_left"]),
                value,
                np.array(tree["sum_hessian"]),
                nothing,
                nothing,
            )
        )
    link: Link = "softmax" if binary or objective.startswith("multi:") else "identity"
    return join(trees, "boosted", int(settings["num_feature"]), link, intercept)
