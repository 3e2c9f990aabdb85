"""A listing's decision path through the surrogate tree, or through the model's own trees."""

from functools import lru_cache, partial
from math import isnan
from typing import Any, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoded
from pricetree_models.errors import MAX_ECHOED
from pricetree_models.estimators.trees import Trees
from pricetree_models.explain.rules.conditions import Condition, path_to
from pricetree_models.explain.rules.tree_rules import Outcome, Source, TreeRules, rows_in
from pricetree_models.explain.rules.wording import RuleWording, Worded
from pricetree_models.schema.fields import LOCATION, Listing, Task
from pricetree_models.score.answers import Prediction, answer
from pricetree_models.store.version import Version

_CACHED_PATHS = 2048  # Wording a path costs far more than walking it. This holds two listings' paths in 1,000 trees.
_DERIVED_DECIMALS = 4  # For a value that the encoder made, which only needs to be held against a threshold.


@answer
class Step(TypedDict):
    field: str
    """The one that is tested."""
    value: str | float | bool | None
    """What was tested: the request's value, or one derived from it. Null if missing, or derived from the position."""
    rule: str
    """The test in words, such as `at least 3 guests`."""
    missing: bool
    """True where a missing value chose the branch."""
    node: int
    """The node that the step enters."""


@answer
class Path(TypedDict):
    tree: int
    """Its number, counted from 0."""
    steps: list[Step]
    """From the root to the leaf."""
    leaf: Outcome
    """Where the listing ends."""


@answer
class Sum(TypedDict):
    """How the model's own trees make its output: `total` is the other three added, before the target's bounds."""

    scale: str
    """What these figures measure, such as `log of price`."""
    intercept: float
    """What the model starts from, whatever the listing."""
    additive: float
    """What its linear terms add, beside the trees."""
    trees: float
    """The leaves' values over all pages."""
    total: float
    """The model's output on that scale."""


@answer
class Paths(Source):
    total_trees: int
    """How many there are over all pages."""
    offset: int
    """The first tree of this page."""
    paths: list[Path]
    """One for each tree of this page."""
    sum: NotRequired[Sum]
    """For the model's own trees: how their leaves make its output."""
    vote: NotRequired[dict[str, int]]
    """For a forest: how many of its trees choose each category."""


class _WordedBranch(NamedTuple):
    """All of a step that does not depend on the listing."""

    node: int
    condition: Condition
    usual: Worded
    """For the values that listings usually have."""


class PathFinder:
    def __init__(self, version: Version, task: Task, surrogate: TreeRules) -> None:
        self._surrogate = surrogate
        self._columns = version.encoder.columns
        self._target = version.predictor.target
        self._target_name = version.card.fields.target.name
        model = version.predictor.behind(task)
        self._trees = model if isinstance(model, Trees) else None
        # A category that comes from the estimate has the price model's trees.
        self._model_task: Task = task if version.predictor.own(task) else "price"
        self._cached_wording = lru_cache(_CACHED_PATHS)(partial(_word_path, surrogate.wording))

    def paths(self, listing: Listing, encoded: Encoded, own_trees: bool, offset: int, limit: int) -> Paths:
        """One page of paths. `own_trees` asks for the model's own; a model without any gives its surrogate's."""
        trees = self._trees
        row = encoded.rows
        model_is_one_tree = not self._surrogate.source["summary"]
        if trees and (own_trees or model_is_one_tree):
            paths = self._through_model(trees, listing, encoded, offset, limit)
        else:
            paths = self._through_surrogate(listing, row, offset)
        if trees and trees.kind == "forest":
            paths["vote"] = self._vote(trees, row)
        return paths

    def _through_surrogate(self, listing: Listing, row: Array, offset: int) -> Paths:
        surrogate = self._surrogate
        leaf = surrogate.tree.leaves(row).item()
        steps = self._steps(surrogate.tree, leaf, listing, row)
        paths: list[Path] = [{"tree": 0, "steps": steps, "leaf": surrogate.outcome(leaf)}]
        return {
            "target": surrogate.source["target"],
            "summary": True,
            "fidelity": surrogate.source["fidelity"],
            "total_trees": 1,
            "offset": offset,
            "paths": paths[offset:],
        }

    def _through_model(self, trees: Trees, listing: Listing, encoded: Encoded, offset: int, limit: int) -> Paths:
        row = encoded.rows
        fold = encoded.folds.item()
        roots = trees.roots[trees.of_fold(fold)]
        leaves = trees.leaves(row, fold)[0]  # (trees,)
        raw = trees.raw(row, encoded.folds)[0]  # (outputs,)
        # Of two classes the second is shown, since a boosted model keeps the first one's margin at 0.
        output = 1 if trees.outputs == 2 else int(raw.argmax())
        values = trees.value[leaves, output].astype(float)
        is_surrogate = trees.kind == "single" and self._model_task == self._surrogate.source["target"]

        paths: list[Path] = []
        for tree, node in enumerate(leaves[offset : offset + limit].tolist(), offset):
            leaf = self._surrogate.outcome(node) if is_surrogate else rows_in(trees, node, roots[tree])
            leaf["value"] = float(values[tree])
            paths.append({"tree": tree, "steps": self._steps(trees, node, listing, row), "leaf": leaf})
        return {
            "target": self._model_task,
            "summary": False,
            "fidelity": None,
            "total_trees": len(leaves),
            "offset": offset,
            "paths": paths,
            "sum": {
                "scale": self._scale(trees, output),
                "intercept": float(trees.intercept[output]),
                "additive": float(np.nansum(row[0] * trees.weights[:, output])),
                "trees": float(values.sum()),
                "total": float(raw[output]),
            },
        }

    def _scale(self, trees: Trees, output: int) -> str:
        """What the leaves' values measure."""
        if self._model_task == "price":
            return f"log of {self._target_name}" if self._target.log else self._target_name
        measure = "margin" if trees.link == "softmax" else "probability"
        return f"{measure} of {self._target.labels[output]}"

    def _vote(self, forest: Trees, row: Array) -> dict[str, int]:
        target = self._target
        leaves = forest.leaves(row)[0]
        # (trees, outputs). The stored values are divided by the number of trees.
        predictions = forest.value[leaves] * len(forest.roots)
        if self._model_task == "price":
            choices = target.classes(target.estimates(predictions[:, 0]))
        else:
            choices = predictions.argmax(axis=1)
        votes = np.bincount(choices, minlength=len(target.labels))
        return dict(zip(target.labels, votes.tolist(), strict=True))

    def _steps(self, trees: Trees, leaf: int, listing: Listing, row: Array) -> list[Step]:
        wording = self._surrogate.wording
        steps: list[Step] = []
        for node, condition, worded in self._cached_wording(trees, leaf):
            column = self._columns[condition.column]
            encoded = row.item(0, condition.column)
            missing = isnan(encoded)
            value = None if missing else _tested_value(column, listing, encoded)
            if isinstance(value, float) and not worded.interval.holds(value):
                worded = wording.test(condition, value)
            if missing:
                absence = wording.absence(condition, is_given=column.field in listing)
                rule = f"{absence}, which goes with: {worded.words}" if worded.words else absence
            else:
                rule = worded.words or wording.absence(condition)
            steps.append({"field": column.field, "value": value, "rule": rule, "missing": missing, "node": node})
        return steps


def add_prediction(paths: Paths, prediction: Prediction) -> None:
    """Sets the listing's real answer beside the summary tree's, which can be far from it."""
    for path in paths["paths"]:
        leaf = path["leaf"]
        if "estimate" in leaf and prediction["price"]:
            leaf["listing_estimate"] = prediction["price"]["estimate"]
        if "label" in leaf:
            leaf["listing_label"] = prediction["category"]["label"]


def _word_path(wording: RuleWording, trees: Trees, leaf: int) -> list[_WordedBranch]:
    path = path_to(trees, leaf, wording.columns)
    return [_WordedBranch(node, condition, wording.test(condition)) for node, condition in path]


def _tested_value(column: Column, listing: Listing, encoded: float) -> Any:
    if column.kind == "tag":
        return encoded != 0
    if column.kind == "label":
        return listing[column.field][:MAX_ECHOED]  # A page repeats it at thousands of steps.
    if column.kind in ("number", "flag"):
        return listing[column.field]
    if column.group == LOCATION:
        return None  # It comes from the training listings nearby, and would tell where exactly they are.
    return round(encoded, _DERIVED_DECIMALS)
