"""A tree's tests, in the user's terms."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pricetree_models.encode.column import Column
from pricetree_models.errors import listed
from pricetree_models.forms.trees import NO_PARENT, Trees

_UNBOUNDED = 1e37  # Beyond any value: a test with such a threshold only asks whether there is a value.
_FEW_LABELS = 3  # Up to this many are named, even where naming those that fail the test would be shorter.
_MOST_LABELS = 500  # A rule must be complete to be checked, so only an absurdly long list is cut off.
_FLOAT64_DIGITS = 17  # Enough to write any float exactly.
_NEAR_ZERO = 1e-30  # "Below 0" is stored as "at most the float just under 0", which should read as 0 again.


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

    def words(self, columns: tuple[Column, ...], missing: bool = False) -> str:
        """`missing` says that the listing came this way because it has no value."""
        column = columns[self.column]
        test = self._test(column)
        not_given = f"{column.field} is not given"
        if test is None:
            return not_given
        if missing:
            return f"{not_given}, which goes with: {test}"
        return test

    def words_with_gaps(self, columns: tuple[Column, ...]) -> str:
        """Words that hold for every training row that comes this way, those without a value too."""
        column = columns[self.column]
        words = self.words(columns)
        if self.takes_missing and column.gaps and self._test(column):
            return f"{words} (or not given)"
        return words

    def _passes(self, value: float) -> bool:
        return self.low < value <= self.high

    def _test(self, column: Column) -> str | None:
        """None if no value passes, so that only a missing one comes this way."""
        if column.kind == "label":
            return self._label_test(column)
        if column.kind in ("flag", "tag"):
            return self._boolean_test(column)
        return self._number_test(column)

    def _label_test(self, column: Column) -> str | None:
        passing = [label for label, rank in column.ranks.items() if self.low < rank <= self.high]
        failing = [label for label in column.ranks if label not in passing]
        if not passing:
            return None
        if not failing:
            return f"{column.subject} is given"
        if len(passing) > max(_FEW_LABELS, len(failing)):
            verb = "is none of" if len(failing) > 1 else "is not"
            return f"{column.subject} {verb} {listed(failing, _MOST_LABELS)}"
        verb = "is one of" if len(passing) > 1 else "is"
        return f"{column.subject} {verb} {listed(passing, _MOST_LABELS)}"

    def _boolean_test(self, column: Column) -> str | None:
        true_passes = self._passes(1)
        false_passes = self._passes(0)
        if true_passes and false_passes:
            return f"{column.field} is given"
        if not true_passes and not false_passes:
            return None
        if column.kind == "flag":
            value = "true" if true_passes else "false"
            return f"{column.subject} is {value}"
        verb = "include" if true_passes else "do not include"
        return f"{column.field} {verb} {column.subject}"

    def _number_test(self, column: Column) -> str | None:
        if self.low >= _UNBOUNDED or self.high <= -_UNBOUNDED:
            return None
        has_low = self.low > -_UNBOUNDED
        has_high = self.high < _UNBOUNDED
        if not has_low and not has_high:
            return f"{column.subject} is given"
        if column.whole and has_low and has_high and math.floor(self.low) + 1 == math.floor(self.high):
            return f"{column.subject} is {math.floor(self.high)}"

        bounds = []
        if has_low:
            bound = _Bound.at(self.low, column)
            bounds.append(f"more than {bound.text}" if bound.goes_left else f"at least {bound.text}")
        if has_high:
            bound = _Bound.at(self.high, column)
            bounds.append(f"at most {bound.text}" if bound.goes_left else f"below {bound.text}")
        return f"{column.subject} is {' and '.join(bounds)}"


class _Bound(NamedTuple):
    """The shortest number that separates values as a threshold does."""

    text: str
    goes_left: bool
    """Whether a value of exactly that number is at most the threshold."""

    @staticmethod
    def at(threshold: float, column: Column) -> "_Bound":
        if column.whole:
            return _Bound(str(math.floor(threshold)), goes_left=True)
        if not column.readable:  # Nobody can check it against a listing, so a few digits will do.
            return _Bound(f"{threshold:.3g}", goes_left=True)
        number = _shortest_near(threshold)
        goes_left = bool(np.float32(number) <= threshold)
        return _Bound(f"{number + column.offset:.15g}", goes_left)


def _shortest_near(threshold: float) -> float:
    """The number with the fewest digits within two float32 steps of the threshold."""
    tolerance = 2 * abs(float(np.spacing(np.float32(threshold))))
    for digits in range(1, _FLOAT64_DIGITS + 1):
        number = float(f"{threshold:.{digits}g}")
        if abs(number - threshold) <= tolerance:
            break
    return 0.0 if abs(number) < _NEAR_ZERO else number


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


def path_to(trees: Trees, node: int, columns: tuple[Column, ...]) -> list[Branch]:
    """From the root down to `node`. The chain of binary splits that stores a multiway split is one branch."""
    upwards = []
    while trees.parent[node] != NO_PARENT:
        condition = Condition.into(trees, node)
        parent = int(trees.parent[node])
        while trees.chained[parent]:
            condition &= Condition.into(trees, parent)
            parent = int(trees.parent[parent])
        upwards.append(Branch(node, condition))
        node = parent
    return _without_ruled_out_labels(upwards[::-1], columns)


def _without_ruled_out_labels(path: list[Branch], columns: tuple[Column, ...]) -> list[Branch]:
    """Narrows each test of a label to the labels that the branches above it have let through."""
    narrowest: dict[int, Condition] = {}
    narrowed = []
    for branch in path:
        condition = branch.condition
        if columns[condition.column].kind == "label":
            combined = narrowest.get(condition.column, condition) & condition
            narrowest[condition.column] = combined
            branch = Branch(branch.node, replace(combined, takes_missing=condition.takes_missing))
        narrowed.append(branch)
    return narrowed
