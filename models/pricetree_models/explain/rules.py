"""A readable tree, as nested nodes and as IF-THEN rules."""

from functools import cached_property
from typing import NotRequired

from typing_extensions import TypedDict

from pricetree_models.explain.conditions import Condition, merged, way_to
from pricetree_models.forms.trees import LEAF
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import answer
from pricetree_models.store.card import Fidelity
from pricetree_models.store.version import Version
from pricetree_models.wording import amount


@answer
class Outcome(TypedDict):
    """What a tree says of the rows in one node."""

    node: int
    rows: int
    share: float
    """Of the training rows."""
    estimate: NotRequired[float]
    label: NotRequired[str]
    probabilities: NotRequired[dict[str, float]]
    value: NotRequired[float]
    """On a path through the model's own trees: what this leaf adds to `sum.trees`."""


@answer
class Node(Outcome):
    rule: str | None
    """What leads here from the parent. Null at the root."""
    takes_missing: bool
    """Whether a listing without the tested field comes this way."""
    impurity: float
    """Variance on the model's scale for a price; Gini, or entropy if that was the criterion, for a category."""
    children: list["Node"]


@answer
class Rule(TypedDict):
    text: str
    conditions: list[str]
    then: Outcome
    support: float
    """The share of training rows that the rule covers."""
    confidence: float
    """The share of those that have its label, or an actual price within 25% of its estimate."""


@answer
class Source(TypedDict):
    target: Task
    summary: bool
    """True for a small tree that imitates the model; false for the model's own."""
    fidelity: Fidelity | None
    """How closely a summary follows the model."""


class TreeRules:
    def __init__(self, version: Version, task: Task) -> None:
        self.tree, self._confidence = version.readable[task].tree, version.readable[task].confidence
        self._columns, self._target = version.encoder.columns, version.predictor.target
        self._task, self._card = task, version.card
        fidelity = version.card.fidelity.get(task)
        self.source: Source = {"target": task, "summary": fidelity is not None, "fidelity": fidelity}

    @property
    def caption(self) -> str:
        if not (fidelity := self.source["fidelity"]):
            return f"This tree is the {self._task} model itself."
        return f"A summary of the {self._task} model, not the model itself. It follows it with {fidelity}."

    def outcome(self, node: int) -> Outcome:
        cover, value, target = self.tree.cover, self.tree.value[node].astype(float), self._target
        outcome: Outcome = {
            "node": node,
            "rows": round(float(cover[node])),
            "share": round(float(cover[node] / cover[0]), 6),
        }
        if self._task == "price":
            outcome["estimate"] = round(float(target.from_scale(value)[0]), target.decimals)
        else:
            outcome["label"] = target.labels[value.argmax()]
            outcome["probabilities"] = dict(zip(target.labels, value.round(7).tolist(), strict=True))
        return outcome

    @cached_property
    def root(self) -> Node:
        return self._node(0, None)

    @cached_property
    def rules(self) -> list[Rule]:
        """One for each leaf, the widest first."""
        leaves = [node for node, column in enumerate(self.tree.column.tolist()) if column == LEAF]
        return sorted(map(self._rule, leaves), key=lambda rule: -rule["support"])

    def _node(self, node: int, condition: Condition | None) -> Node:
        return {
            **self.outcome(node),
            "rule": condition.words(self._columns) if condition else None,
            "takes_missing": bool(condition and condition.takes_missing),
            "impurity": round(float(self.tree.impurity[node]), 6),
            "children": [
                self._node(child, way_to(self.tree, child, self._columns)[-1][1]) for child in self._branches(node)
            ],
        }

    def _branches(self, node: int) -> list[int]:
        left = int(self.tree.left[node])
        children = [left, left + 1] if self.tree.column[node] != LEAF else []
        return [end for child in children for end in (self._branches(child) if self.tree.chained[child] else [child])]

    def _rule(self, leaf: int) -> Rule:
        conditions = [
            one.covers(self._columns) for one in merged([step for _, step in way_to(self.tree, leaf, self._columns)])
        ]
        outcome, name = self.outcome(leaf), self._card.fields.target.name
        result = outcome.get("label") or f"about {amount(outcome['estimate'], self._card.currency)}"
        return {
            "text": f"IF {' AND '.join(conditions) or 'anything'} THEN {name} is {result}",
            "conditions": conditions,
            "then": outcome,
            "support": outcome["share"],
            "confidence": round(float(self._confidence[leaf]), 4),
        }
