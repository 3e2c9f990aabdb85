"""A tree's tests, in the user's terms."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pricetree_models.encode.column import Column
from pricetree_models.errors import listed
from pricetree_models.forms.trees import Trees

_UNBOUNDED = 1e37  # Beyond any value: such a test only asks whether there is one.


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
        column, threshold = int(trees.column[parent]), float(trees.threshold[parent])
        left = bool(trees.left[parent] == node)
        bounds = (-math.inf, threshold) if left else (threshold, math.inf)
        return Condition(column, *bounds, bool(trees.missing_left[parent]) == left)

    def __and__(self, other: "Condition") -> "Condition":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.column, low, high, self.takes_missing and other.takes_missing)

    def words(self, columns: tuple[Column, ...], missing: bool = False) -> str:
        """`missing` says that the listing came this way because it has no value."""
        column = columns[self.column]
        absent, test = f"{column.field} is not given", self._test(column)
        if missing and test:
            return f"{absent}, which goes with: {test}"
        return test or absent

    def covers(self, columns: tuple[Column, ...]) -> str:
        """In words that hold for every training row that comes this way, those with a gap too."""
        column = columns[self.column]
        return self.words(columns) + " (or not given)" * bool(self.takes_missing and column.gaps and self._test(column))

    def _test(self, column: Column) -> str | None:
        """None if no value passes."""
        subject, low, high = column.subject, self.low, self.high
        if column.kind == "label":
            inside = [label for label, rank in column.ranks.items() if low < rank <= high]
            outside = [label for label in column.ranks if label not in inside]
            if not (inside and outside):
                return f"{subject} is given" if inside else None
            if len(inside) > max(3, len(outside)):
                return f"{subject} is {'none of' if len(outside) > 1 else 'not'} {listed(outside, 500)}"
            return f"{subject} is {'one of ' * (len(inside) > 1)}{listed(inside, 500)}"
        if column.kind in ("flag", "tag"):
            no, yes = low < 0 <= high, low < 1 <= high
            if no == yes:
                return f"{column.field} is given" if yes else None
            if column.kind == "flag":
                return f"{subject} is {str(yes).lower()}"
            return f"{column.field} {'include' if yes else 'do not include'} {subject}"
        if low >= _UNBOUNDED or high <= -_UNBOUNDED:
            return None
        if column.whole and low > -_UNBOUNDED and high < _UNBOUNDED and math.floor(low) + 1 == math.floor(high):
            return f"{subject} is {math.floor(high)}"
        bounds = [_bound(low, column, "more than", "at least")] * (low > -_UNBOUNDED)
        bounds += [_bound(high, column, "at most", "below")] * (high < _UNBOUNDED)
        return f"{subject} is {' and '.join(bounds) or 'given'}"


def _bound(threshold: float, column: Column, with_it_left: str, with_it_right: str) -> str:
    """The shortest number that parts values as the threshold does."""
    if abs(threshold) >= _UNBOUNDED:
        return ""
    if column.whole:
        return f"{with_it_left} {math.floor(threshold)}"
    if not column.readable:
        return f"{with_it_left} {threshold:.3g}"
    gap = 2 * abs(float(np.spacing(np.float32(threshold))))
    short = next(n for digits in range(1, 18) if abs((n := float(f"{threshold:.{digits}g}")) - threshold) <= gap)
    short = 0.0 if abs(short) < 1e-30 else short
    return f"{with_it_left if np.float32(short) <= threshold else with_it_right} {short + column.offset:.15g}"


def merged(conditions: list[Condition]) -> list[Condition]:
    """One condition for each column, in the order that they first appear."""
    by_column: dict[int, Condition] = {}
    for condition in conditions:
        by_column[condition.column] = by_column.get(condition.column, condition) & condition
    return list(by_column.values())


def way_to(trees: Trees, node: int, columns: tuple[Column, ...]) -> list[tuple[int, Condition]]:
    """From the root down: each node entered, and why. The links of one many-way split are one step."""
    steps = []
    while trees.parent[node] >= 0:
        entered, condition = node, Condition.into(trees, node)
        while trees.chained[node := int(trees.parent[node])]:
            condition &= Condition.into(trees, node)
        steps.append((entered, condition))
    # A label that an earlier step has ruled out is not listed again.
    so_far: dict[int, Condition] = {}
    for place in reversed(range(len(steps))):
        entered, condition = steps[place]
        if columns[condition.column].kind == "label":
            so_far[condition.column] = earlier = so_far.get(condition.column, condition) & condition
            steps[place] = entered, replace(earlier, takes_missing=condition.takes_missing)
    return steps[::-1]
