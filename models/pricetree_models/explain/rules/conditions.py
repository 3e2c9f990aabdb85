"""A tree's tests, as intervals of its encoded columns."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from pricetree_models.encode.column import Column
from pricetree_models.estimators.trees import NO_PARENT, Trees


@dataclass(frozen=True)
class Condition:
    """The column is above `low` and at most `high`."""

    column: int
    low: float
    high: float
    takes_missing: bool

    @staticmethod
    def into(trees: Trees, node: int) -> "Condition":
        """What leads from a node's parent to it."""
        parent = trees.parent[node]
        column = int(trees.column[parent])
        threshold = float(trees.threshold[parent])
        missing_left = bool(trees.missing_left[parent])
        if trees.left[parent] == node:
            return Condition(column, -math.inf, threshold, takes_missing=missing_left)
        return Condition(column, threshold, math.inf, takes_missing=not missing_left)

    def __and__(self, other: "Condition") -> "Condition":
        """Both at once. They must test the same column."""
        low = max(self.low, other.low)
        high = min(self.high, other.high)
        return Condition(self.column, low, high, self.takes_missing and other.takes_missing)

    def passes(self, value: float) -> bool:
        return self.low < value <= self.high


class Branch(NamedTuple):
    """One step down a tree."""

    node: int
    """The node that it enters."""
    condition: Condition


def merged(conditions: list[Condition]) -> list[Condition]:
    """One condition for each column, in the order that they first appear."""
    by_column: dict[int, Condition] = {}
    for condition in conditions:
        earlier = by_column.get(condition.column, condition)
        by_column[condition.column] = earlier & condition
    return list(by_column.values())


def path_to(trees: Trees, node: int, columns: tuple[Column, ...], cumulative: bool = False) -> list[Branch]:
    """From the root down to `node`. The chain of binary splits that stores a multiway split is one branch.

    A test of a label is narrowed to what the branches above it have let through. With `cumulative`, every test is.
    """
    upwards = []
    while trees.parent[node] != NO_PARENT:
        condition = Condition.into(trees, node)
        parent = int(trees.parent[node])
        while trees.chained[parent]:
            condition &= Condition.into(trees, parent)
            parent = int(trees.parent[parent])
        upwards.append(Branch(node, condition))
        node = parent

    narrowest: dict[int, Condition] = {}
    path = []
    for entered, condition in reversed(upwards):
        combined = narrowest[condition.column] = narrowest.get(condition.column, condition) & condition
        if cumulative or columns[condition.column].kind == "label":
            condition = replace(combined, takes_missing=condition.takes_missing)
        path.append(Branch(entered, condition))
    return path
