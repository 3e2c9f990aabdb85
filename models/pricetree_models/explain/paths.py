"""A listing's way through the readable tree, or through the model's own trees."""

from functools import lru_cache
from math import isnan
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.explain.conditions import way_to
from pricetree_models.explain.rules import Outcome, Source, TreeRules
from pricetree_models.forms.trees import Trees
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import answer
from pricetree_models.store.version import Version


@answer
class Step(TypedDict):
    field: str
    value: str | float | bool | None
    """What was tested: the request's value, or one derived from it. Null if missing."""
    rule: str
    missing: bool
    """True where a missing value chose the branch."""
    node: int
    """The node that the step enters."""


@answer
class Path(TypedDict):
    tree: int
    steps: list[Step]
    leaf: Outcome


@answer
class Sum(TypedDict):
    """How the model's own trees make its output: `total` is the other three added."""

    scale: str
    intercept: float
    additive: float
    trees: float
    """The leaves' values over all pages."""
    total: float


@answer
class Paths(Source):
    total_trees: int
    offset: int
    paths: list[Path]
    sum: NotRequired[Sum]
    vote: NotRequired[dict[str, int]]
    """For a forest: how many of its trees choose each category."""


class PathFinder:
    def __init__(self, version: Version, task: Task, outline: TreeRules) -> None:
        self._outline, self._columns, self._target = (outline, version.encoder.columns, version.predictor.target)
        # A category that comes from the estimate has the price model's trees.
        self._task: Task = task if version.predictor.own(task) else "price"
        model = version.predictor.behind(task)
        self._trees = model if isinstance(model, Trees) else None
        self._name = version.card.fields.target.name
        self._way = lru_cache(2048)(self._way_to)

    def paths(self, listing: Listing, row: Array, own: bool, offset: int, limit: int) -> Paths:
        """`own` asks for the model's own trees, which a model without any cannot give."""
        trees, outline = self._trees, self._outline
        if trees and (own or not outline.source["summary"]):
            paths = self._own(trees, listing, row, offset, limit)
        else:
            leaf = int(outline.tree.leaves(row)[0, 0])
            path: Path = {
                "tree": 0,
                "steps": self._steps(outline.tree, leaf, listing, row),
                "leaf": outline.outcome(leaf),
            }
            source = outline.source
            paths = {
                "target": source["target"],
                "summary": True,
                "fidelity": source["fidelity"],
                "total_trees": 1,
                "offset": offset,
                "paths": [path][offset:],
            }
        if trees and trees.kind == "forest":
            paths["vote"] = self._vote(trees, row)
        return paths

    def _own(self, trees: Trees, listing: Listing, row: Array, offset: int, limit: int) -> Paths:
        leaves, raw = trees.leaves(row)[0], trees.raw(row)[0]
        output = 1 if trees.outputs == 2 else int(raw.argmax())
        values = trees.value[leaves, output].astype(float)
        paths: list[Path] = []
        for tree, node in enumerate(leaves[offset : offset + limit].tolist(), offset):
            share = float(trees.cover[node] / trees.cover[trees.roots[tree]])
            leaf: Outcome = {"node": node, "rows": round(float(trees.cover[node])), "share": round(share, 6)}
            if trees.kind == "single" and self._task == self._outline.source["target"]:
                leaf = self._outline.outcome(node)
            leaf["value"] = float(values[tree])
            paths.append({"tree": tree, "steps": self._steps(trees, node, listing, row), "leaf": leaf})
        if self._task == "price":
            scale = f"log of {self._name}" if self._target.log else self._name
        else:
            scale = f"{'margin' if trees.link == 'softmax' else 'probability'} of {self._target.labels[output]}"
        return {
            "target": self._task,
            "summary": False,
            "fidelity": None,
            "total_trees": len(leaves),
            "offset": offset,
            "paths": paths,
            "sum": {
                "scale": scale,
                "intercept": float(trees.intercept[output]),
                "additive": float(np.nansum(row[0] * trees.weights[:, output])),
                "trees": float(values.sum()),
                "total": float(raw[output]),
            },
        }

    def _vote(self, trees: Trees, row: Array) -> dict[str, int]:
        target, values = self._target, trees.value[trees.leaves(row)[0]] * len(trees.roots)
        chosen = target.classes(target.from_scale(values[:, 0])) if self._task == "price" else values.argmax(axis=1)
        return dict(zip(target.labels, np.bincount(chosen, minlength=len(target.labels)).tolist(), strict=True))

    def _way_to(self, trees: Trees, leaf: int) -> list[tuple[int, int, str, str]]:
        columns = self._columns
        return [
            (node, c.column, c.words(columns), c.words(columns, missing=True))
            for node, c in way_to(trees, leaf, columns)
        ]

    def _steps(self, trees: Trees, leaf: int, listing: Listing, row: Array) -> list[Step]:
        steps: list[Step] = []
        for node, place, rule, rule_if_missing in self._way(trees, leaf):
            column, encoded = self._columns[place], float(row[0, place])
            value: Any = None
            if not (missing := isnan(encoded)):
                derived = bool(encoded) if column.kind == "tag" else round(encoded, 4)
                value = listing[column.field] if column.kind in ("number", "flag", "label") else derived
            rule = rule_if_missing if missing else rule
            steps.append({"field": column.field, "value": value, "rule": rule, "missing": missing, "node": node})
        return steps
