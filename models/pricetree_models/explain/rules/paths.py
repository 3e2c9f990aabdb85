"""A listing's decision path through the surrogate tree, or through the model's own trees."""

from functools import lru_cache, partial
from math import isnan, log
from typing import Any, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column, effect_columns
from pricetree_models.encode.encoder import Encoded
from pricetree_models.errors import MAX_ECHOED
from pricetree_models.estimators.scored import Scored
from pricetree_models.estimators.trees import Trees
from pricetree_models.explain.rules.conditions import Branch, Condition, path_to
from pricetree_models.explain.rules.tree_rules import FieldRule, Outcome, Source, TreeRules, rows_in
from pricetree_models.explain.rules.wording import RuleWording, Worded
from pricetree_models.schema.fields import LOCATION, Listing, Task
from pricetree_models.score.answers import answer
from pricetree_models.score.predictions import Priced
from pricetree_models.store.version import Version

_CACHED_PATHS = 2048  # Wording a path costs far more than walking it. This holds two listings' paths in 1,000 trees.
_DERIVED_DECIMALS = 4  # For a value that the encoder made, which only needs to be held against a threshold.
_MIN_GAP = 0.1  # An estimate this close to its leaf's needs no excuse.
_MAX_DIFFERENCES = 3
_MIN_SHARE_OF_GAP = 0.15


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
    estimate: NotRequired[float]
    """In a price summary: the typical price so far, which is that of the training rows in `node`."""
    label: NotRequired[str]
    """In a category summary: the label so far."""
    probability: NotRequired[float]
    """That of `label`."""


@answer
class Path(TypedDict):
    tree: int
    """Its number, counted from 0."""
    steps: list[Step]
    """From the root to the leaf."""
    conditions: NotRequired[list[FieldRule]]
    """The steps, merged to one for each field. A path through one of many trees has none."""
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


class _Test(NamedTuple):
    """All of a condition that does not depend on the listing."""

    condition: Condition
    column: Column
    usual: Worded
    """For the values that listings usually have."""


_Steps = list[tuple[_Test, Step]]
"""Each with all of the step that does not depend on the listing."""


class _Route(NamedTuple):
    """The same for a whole path through the surrogate."""

    steps: _Steps
    merged: list[_Test]
    """One for each column."""
    conditions: dict[str, str]
    """By field, for the values that listings usually have."""
    leaf: Outcome


class PathFinder:
    def __init__(self, version: Version, task: Task, surrogate: TreeRules) -> None:
        self._surrogate = surrogate
        self._stored = version.surrogates[task]
        self._target = version.predictor.target
        self._target_name = version.card.fields.target.name
        self._areas = version.card.fields.policy.places
        model = version.predictor.behind(task)
        self._trees = model if isinstance(model, Trees) else None
        # A category that comes from the estimate has the price model's trees.
        self._model_task: Task = task if version.predictor.own(task) else "price"
        self._model_wording = RuleWording(version)
        self._model_steps = lru_cache(_CACHED_PATHS)(partial(_model_steps, self._model_wording))
        self._surrogate_route = lru_cache(_CACHED_PATHS)(partial(_surrogate_route, surrogate))
        effects = effect_columns(version.encoder.columns)
        fields, self._effect_owners = np.unique(list(map(self._model_wording.field_of, effects)), return_inverse=True)
        self._effect_fields: list[str] = fields.tolist()
        self._effect_columns = np.array(effects)

    def paths(self, listing: Listing, priced: Priced, own_trees: bool, offset: int, limit: int) -> Paths:
        """One page of paths. `own_trees` asks for the model's own; a model without any gives its surrogate's.

        `listing` also has the fields that those of `priced` imply.
        """
        trees = self._trees
        model_is_one_tree = not self._surrogate.source["summary"]
        if trees and (own_trees or model_is_one_tree):
            paths = self._through_model(trees, listing, priced.encoded, offset, limit)
        else:
            path = self._through_summary(listing, priced)
            source = self._surrogate.source
            paths = {
                "target": source["target"],
                "summary": True,
                "fidelity": source["fidelity"],
                "total_trees": 1,
                "offset": offset,
                "paths": [path][offset:],
            }
        if trees and trees.kind == "forest":
            paths["vote"] = self._vote(trees, priced.encoded.rows)
        return paths

    def _summary_leaves(self, encoded: Encoded, _scored: Scored) -> list[tuple[int, Array]]:
        """Each row's leaf, and the row as the summary reads it, (1, columns)."""
        zones = self._stored.zones
        rows = zones.zoned(encoded.rows) if zones else encoded.rows
        return list(zip(self._stored.tree.leaves(rows)[:, 0].tolist(), rows[:, None], strict=True))

    def _through_summary(self, listing: Listing, priced: Priced) -> Path:
        prediction = priced.prediction
        node, row = priced.own_part(self._summary_leaves)
        path = self._surrogate_path(node, listing, row)
        leaf = path["leaf"]
        if "estimate" not in leaf or not prediction["price"]:
            leaf["listing_label"] = prediction["category"]["label"]
            return path
        group = leaf["estimate"]
        own = leaf["listing_estimate"] = prediction["price"]["estimate"]
        if abs(own - group) > _MIN_GAP * abs(group) and len(self._stored.effects):
            gap = log(own / group) if self._target.log else own - group
            leaf["differences"] = self._differences(path, gap, listing, priced.encoded.rows)
        return path

    def _differences(self, path: Path, gap: float, listing: Listing, row: Array) -> list[FieldRule]:
        """The fields whose effects, against those of the leaf's rows, make up most of a gap on the model's scale."""
        pulls = row.take(self._effect_columns) - self._stored.effects[path["leaf"]["node"]]
        pulls[np.isnan(pulls)] = 0
        by_field = zip(np.bincount(self._effect_owners, pulls).tolist(), self._effect_fields, strict=True)
        strongest = [(pull / gap, field) for pull, field in by_field if pull / gap >= _MIN_SHARE_OF_GAP]
        strongest.sort(reverse=True)
        tested = {condition["field"] for condition in path["conditions"]}
        differences: list[FieldRule] = []
        for _, field in strongest[:_MAX_DIFFERENCES]:
            value = listing.get(field)
            rule = self._surrogate.wording.value_words(field, value)
            if field in tested and isinstance(value, float):  # Alone, it would seem to repeat the path's condition.
                rule += f", which counts for {'more' if gap > 0 else 'less'} than the group's average"
            differences.append({"field": field, "rule": rule})
        return differences

    def _surrogate_path(self, leaf: int, listing: Listing, row: Array) -> Path:
        wording = self._surrogate.wording
        route = self._surrogate_route(leaf)
        steps, is_usual = self._steps(route.steps, wording, listing, row)
        rules = route.conditions
        if not is_usual:
            words = {test.condition.column: self._rule(test, wording, listing, row) for test in route.merged}
            rules = wording.by_field(words)
        outcome = route.leaf.copy()
        if "probabilities" in outcome:
            outcome["probabilities"] = outcome["probabilities"].copy()
        conditions: list[FieldRule] = [{"field": field, "rule": rule} for field, rule in rules.items()]
        area = next((listing[name] for name in self._areas if name in listing), None)
        if area and LOCATION in rules:
            conditions[list(rules).index(LOCATION)]["area"] = area[:MAX_ECHOED]
        return {"tree": 0, "steps": steps, "conditions": conditions, "leaf": outcome}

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
            if is_surrogate:
                path = self._surrogate_path(node, listing, row)
            else:
                steps, _ = self._steps(self._model_steps(trees, node), self._model_wording, listing, row)
                path = {"tree": tree, "steps": steps, "leaf": rows_in(trees, node, roots[tree])}
            path["leaf"]["value"] = float(values[tree])
            paths.append(path)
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

    def _steps(self, usual: _Steps, wording: RuleWording, listing: Listing, row: Array) -> tuple[list[Step], bool]:
        """And whether the usual words are true of all the listing's values."""
        steps = []
        is_usual = True
        for test, usual_step in usual:
            step = usual_step.copy()
            condition, column, worded = test
            encoded = row.item(0, condition.column)
            if isnan(encoded):
                step["missing"] = True
                is_true = False
            else:
                value = step["value"] = _tested_value(column, listing, encoded)
                is_true = column.whole or not isinstance(value, float) or worded.interval.holds(value)
            if not is_true:
                step["rule"] = self._rule(test, wording, listing, row)
                is_usual = False
            steps.append(step)
        return steps, is_usual

    def _rule(self, test: _Test, wording: RuleWording, listing: Listing, row: Array) -> str:
        """Words that are true of this listing, though its value is missing or unusual."""
        condition, column, worded = test
        encoded = row.item(0, condition.column)
        if isnan(encoded):
            sources = ("latitude", *self._areas) if column.field == LOCATION else ()
            absence = wording.absence(condition, is_given=any(name in listing for name in (column.field, *sources)))
            if not worded.words:
                return absence
            return f"{absence}, so the tree assumes {wording.assumption(condition, worded.words)}"
        value = _tested_value(column, listing, encoded)
        if isinstance(value, float) and not worded.interval.holds(value):
            worded = wording.test(condition, value)
        return worded.words or wording.absence(condition)


def _test(wording: RuleWording, condition: Condition) -> _Test:
    return _Test(condition, wording.columns[condition.column], wording.test(condition))


def _usual_steps(wording: RuleWording, branches: list[Branch]) -> _Steps:
    steps = []
    for node, condition in branches:
        test = _test(wording, condition)
        rule = test.usual.words or wording.absence(condition)
        steps.append((test, Step(field=test.column.field, value=None, rule=rule, missing=False, node=node)))
    return steps


def _model_steps(wording: RuleWording, trees: Trees, leaf: int) -> _Steps:
    return _usual_steps(wording, path_to(trees, leaf, wording.columns))


def _surrogate_route(surrogate: TreeRules, leaf: int) -> _Route:
    wording = surrogate.wording
    steps = _usual_steps(wording, surrogate.branches(leaf))
    for _, step in steps:
        so_far = surrogate.outcome(step["node"])
        if "estimate" in so_far:
            step["estimate"] = so_far["estimate"]
        else:
            step["label"] = so_far["label"]
            step["probability"] = so_far["probabilities"][so_far["label"]]
    conditions = surrogate.conditions(leaf)
    by_field = wording.by_field({condition.column: wording.words(condition) for condition in conditions})
    return _Route(steps, [_test(wording, condition) for condition in conditions], by_field, surrogate.outcome(leaf))


def _tested_value(column: Column, listing: Listing, encoded: float) -> Any:
    if column.kind in ("number", "flag"):
        return listing[column.field]
    if column.kind == "label":
        return listing[column.field][:MAX_ECHOED]  # A page repeats it at thousands of steps.
    if column.kind == "tag":
        return encoded != 0
    if column.group == LOCATION:
        return None  # It comes from the training listings nearby, and would tell where exactly they are.
    return round(encoded, _DERIVED_DECIMALS)
