"""The surrogate tree, as nested nodes and as IF-THEN rules. A model that is one tree is its own surrogate."""

from functools import cached_property
from typing import NotRequired

from typing_extensions import TypedDict

from pricetree_models.estimators.scored import PROBABILITY_DECIMALS
from pricetree_models.estimators.trees import LEAF, Trees
from pricetree_models.explain.rules.conditions import Branch, Condition, merged, path_to
from pricetree_models.explain.rules.wording import RuleWording
from pricetree_models.schema.fields import Task
from pricetree_models.score.answers import answer
from pricetree_models.store.card import Fidelity
from pricetree_models.store.version import Version
from pricetree_models.wording import amount

_ROOT = 0
_SHARE_DECIMALS = 6  # One row in a million still shows.
_IMPURITY_DECIMALS = 6  # It is stored as a float32.
_CONFIDENCE_DECIMALS = 4  # A percentage with two decimals.


@answer
class FieldRule(TypedDict):
    field: str
    """A field of the request. `location` stands for the position and the names of areas."""
    rule: str
    """In words, such as `2 to 3 bedrooms`."""
    area: NotRequired[str]
    """On a path's `location`: the area that the request names. The `rule` only has examples from the whole zone."""


@answer
class Outcome(TypedDict):
    """What a tree says of the rows in one node."""

    node: int
    """Its number in the tree, as in the picture's `data-node`."""
    rows: int
    """How many training rows reach it."""
    share: float
    """Of the training rows."""
    estimate: NotRequired[float]
    """In a price tree: what it gives these rows."""
    label: NotRequired[str]
    """In a category tree: what it gives these rows."""
    probabilities: NotRequired[dict[str, float]]
    """In a category tree: the chance of each label here. In a summary, the mean of the model's."""
    value: NotRequired[float]
    """On a path through the model's own trees: what this leaf adds to `sum.trees`."""
    listing_estimate: NotRequired[float]
    """On a path through a summary tree: what `predict` gives for this listing, which `estimate` only imitates."""
    listing_label: NotRequired[str]
    """The same for `label`."""
    differences: NotRequired[list[FieldRule]]
    """Where `listing_estimate` is over 10% from `estimate`: up to three fields that most account for that."""


@answer
class Node(Outcome):
    rule: str | None
    """What leads here from the parent. Null at the root."""
    takes_missing: bool
    """Whether a listing without the tested field comes this way."""
    impurity: float
    """Variance on the model's scale for a price; Gini, or entropy if that was the criterion, for a category."""
    children: list["Node"]
    """Empty for a leaf."""


@answer
class Rule(TypedDict):
    text: str
    """The whole rule, as IF and THEN."""
    conditions: list[str]
    """What must all be true, in words: one for each field, as on a path."""
    then: Outcome
    """The leaf that they lead to."""
    support: float
    """The share of training rows that the rule covers."""
    confidence: float
    """The share of those that have its label, or an actual price within 25% of its estimate."""


@answer
class Source(TypedDict):
    target: Task
    """The model that the tree stands for."""
    summary: bool
    """True for a small tree that imitates the model; false for the model's own."""
    fidelity: Fidelity | None
    """How closely a summary follows the model."""


def rows_in(trees: Trees, node: int, root: int) -> Outcome:
    """How many training rows reach a node, which is all that can be said of one in a boosted tree."""
    rows = trees.cover[node]
    share = float(rows / trees.cover[root])
    return {"node": node, "rows": round(float(rows)), "share": round(share, _SHARE_DECIMALS)}


class TreeRules:
    def __init__(self, version: Version, task: Task) -> None:
        surrogate = version.surrogates[task]
        self.tree = surrogate.tree
        self._confidence = surrogate.confidence
        self.wording = RuleWording(version, surrogate.zones)
        self._target = version.predictor.target
        self._predictor = version.predictor
        self._task = task
        self._card = version.card
        fidelity = version.card.fidelity.get(task)
        self.source: Source = {"target": task, "summary": fidelity is not None, "fidelity": fidelity}

    @property
    def caption(self) -> str:
        fidelity = self.source["fidelity"]
        subject = self._card.fields.target.name if self._task == "price" else self._task
        if not fidelity:
            return f"This tree is the {subject} model itself."
        return f"A summary of the {subject} model, not the model itself. It follows it with {fidelity}."

    def outcome(self, node: int) -> Outcome:
        target = self._target
        outcome = rows_in(self.tree, node, _ROOT)
        if self._task == "price":
            outcome["estimate"] = target.estimate(self.tree.value.item(node, 0))
        else:
            value = self.tree.value[node].astype(float)  # (outputs,)
            probabilities = value.round(PROBABILITY_DECIMALS).tolist()
            outcome["label"] = target.labels[self._predictor.labels_of(value[None]).item()]
            outcome["probabilities"] = dict(zip(target.labels, probabilities, strict=True))
        return outcome

    def branches(self, node: int) -> list[Branch]:
        """A summary asks for few fields many times, so each branch says all that is then known of its field."""
        return path_to(self.tree, node, self.wording.columns, cumulative=self.source["summary"])

    def conditions(self, leaf: int) -> list[Condition]:
        """One for each column. A summary's are in the order of the fields, so that its many rules can be compared."""
        conditions = merged([branch.condition for branch in self.branches(leaf)])
        return sorted(conditions, key=lambda condition: condition.column) if self.source["summary"] else conditions

    @cached_property
    def root(self) -> Node:
        return self._subtree(_ROOT, None)

    @cached_property
    def rules(self) -> list[Rule]:
        """One for each leaf, the widest first."""
        leaves = [node for node, column in enumerate(self.tree.column.tolist()) if column == LEAF]
        return sorted(map(self._rule, leaves), key=lambda rule: -rule["support"])

    def _subtree(self, node: int, condition: Condition | None) -> Node:
        children = []
        for child in self._children(node):
            last_branch = self.branches(child)[-1]
            children.append(self._subtree(child, last_branch.condition))
        return {
            **self.outcome(node),
            "rule": self.wording.words(condition) if condition else None,
            "takes_missing": condition is not None and condition.takes_missing,
            "impurity": round(float(self.tree.impurity[node]), _IMPURITY_DECIMALS),
            "children": children,
        }

    def _children(self, node: int) -> list[int]:
        """All branches of a split, which may be stored as a chain of binary ones."""
        if self.tree.column[node] == LEAF:
            return []
        left = int(self.tree.left[node])
        children = []
        for child in (left, left + 1):
            if self.tree.chained[child]:
                children += self._children(child)
            else:
                children.append(child)
        return children

    def _rule(self, leaf: int) -> Rule:
        words = {condition.column: self._words(condition) for condition in self.conditions(leaf)}
        conditions = list(self.wording.by_field(words).values())
        premise = " AND ".join(conditions) or "anything"
        outcome = self.outcome(leaf)
        if self._task == "price":
            result = f"about {amount(outcome['estimate'], self._card.currency)}"
        else:
            result = outcome["label"]
        return {
            "text": f"IF {premise} THEN {self._card.fields.target.name} is {result}",
            "conditions": conditions,
            "then": outcome,
            "support": outcome["share"],
            "confidence": round(float(self._confidence[leaf]), _CONFIDENCE_DECIMALS),
        }

    def _words(self, condition: Condition) -> str:
        """A summary's rules read as its paths do. Gaps in the fields that every caller has are not worth a remark."""
        field = self._card.fields.by_name.get(self.wording.columns[condition.column].field)
        if self.source["summary"] and field and field.short:
            return self.wording.words(condition)
        return self.wording.words_with_gaps(condition)
