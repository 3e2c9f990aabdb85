"""Grows the trees that scikit-learn lacks: CHAID's many-way splits, and two-way splits by chi-square."""

from dataclasses import dataclass, fields
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import comb, stirling2

from pricetree_models.arrays import Array
from pricetree_models.estimators.trees import LEAF
from pricetree_models.fit.algorithms import criteria
from pricetree_models.fit.algorithms.training_data import Params
from pricetree_models.fit.algorithms.tree_conversion import Nodes
from pricetree_models.fit.binning import bin_tops

_MIN_CHI_SQUARE = 1e-9  # Anything less is rounding error.


@dataclass(frozen=True)
class ImputedTable:
    rows: Array
    """(rows, columns), with no missing values."""
    is_label: list[bool]
    """For each column."""
    target: Array
    classes: int


class Grouping(NamedTuple):
    """One column's bins, grouped into branches."""

    merit: float
    """Higher is better."""
    last_bins: Array
    """(branches,): the last bin of each branch."""


@dataclass(frozen=True)
class BinaryChiSquare:
    """Splits in two, at the threshold with the largest chi-square statistic."""

    max_bins: ClassVar[int] = 256  # Fine enough to stand in for every threshold.
    min_leaf: int

    def group(self, table: Array, is_label: bool) -> Grouping | None:
        """`table` is `(bins, classes)`."""
        halves = criteria.at_each_threshold(table)  # (thresholds, 2, classes)
        large_enough = halves.sum(axis=2).min(axis=1) >= self.min_leaf
        merits = np.where(large_enough, criteria.chi_square(halves), 0)
        if merits.max() <= _MIN_CHI_SQUARE:
            return None
        return Grouping(merits.max(), np.array([merits.argmax(), len(table) - 1]))


@dataclass(frozen=True)
class Chaid:
    """Merges neighbouring bins while they do not differ, then tests what is left (Kass, 1980).

    Labels come ordered by their mean target, so neighbours are the ones most alike.
    """

    max_bins: ClassVar[int] = 12  # Each bin can become a branch, and a reader must take them all in.
    classes: int
    min_leaf: int
    alpha_merge: float
    alpha_split: float

    def group(self, table: Array, is_label: bool) -> Grouping | None:
        """`table` is `(bins, statistics)`, and is used up."""
        bins = len(table)
        last_bins = np.arange(bins)
        while len(table) > 1:
            first = self._next_merge(table)
            if first is None:
                log_p = self._adjusted_log_p(table, bins, is_label)
                return Grouping(-log_p, last_bins) if log_p < np.log(self.alpha_split) else None
            table[first + 1] += table[first]
            table = np.delete(table, first, axis=0)
            last_bins = np.delete(last_bins, first)
        return None

    def _next_merge(self, table: Array) -> int | None:
        """The first of the two neighbouring groups that are most alike, or None if merging is done."""
        pairs = np.stack([table[:-1], table[1:]], axis=1)  # (groups - 1, 2, statistics)
        log_p = criteria.log_p_value(pairs, self.classes)
        too_small = criteria.row_counts(table, self.classes) < self.min_leaf
        if too_small.any():  # These must merge, however much they differ.
            has_small_group = too_small[:-1] | too_small[1:]
            return int(np.where(has_small_group, log_p, -np.inf).argmax())
        if len(table) == 2 or log_p.max() < np.log(self.alpha_merge):
            return None
        return int(log_p.argmax())

    def _adjusted_log_p(self, table: Array, bins: int, is_label: bool) -> float:
        """With Bonferroni's correction for the number of groupings that the merging chose among."""
        groups = len(table)
        groupings = stirling2(bins, groups) if is_label else comb(bins - 1, groups - 1)
        return float(criteria.log_p_value(table, self.classes) + np.log(float(groupings)))


class _Split(NamedTuple):
    merit: float
    column: int
    thresholds: list[float]
    """Ascending, and one fewer than the branches."""


@dataclass
class _Node:
    """One entry of each of `Nodes`' arrays. It starts as a leaf."""

    value: Array
    cover: int
    impurity: float
    chained: bool
    left: int = LEAF
    right: int = LEAF
    column: int = 0
    threshold: float = 0.0
    missing_left: bool = False


class TreeGrower:
    """Grows one tree, depth first, within the `max_depth` and `min_samples_split` of `limits`."""

    def __init__(self, table: ImputedTable, splitter: BinaryChiSquare | Chaid, limits: Params) -> None:
        self._table = table
        self._splitter = splitter
        self._limits = limits
        self._centre = 0 if table.classes else table.target.mean()  # Centring keeps the sums of squares exact.
        self._statistics = criteria.statistics(table.target - self._centre, table.classes)
        self._nodes: list[_Node] = []

    def grow(self) -> Nodes:
        self._add_subtree(np.arange(len(self._table.rows)), depth=0)
        arrays = {part.name: np.array([getattr(node, part.name) for node in self._nodes]) for part in fields(Nodes)}
        return Nodes(**arrays)

    def _add_subtree(self, rows: Array, depth: int) -> int:
        """Returns the index of its root."""
        split = self._best_split(rows, depth)
        if split is None:
            return self._add_node(rows, chained=False)
        return self._add_split(rows, depth, split.column, split.thresholds, chained=False)

    def _add_split(self, rows: Array, depth: int, column: int, thresholds: list[float], chained: bool) -> int:
        """A many-way split is stored as a chain of two-way ones, each the right child of the last."""
        index = self._add_node(rows, chained)
        node = self._nodes[index]
        node.column = column
        node.threshold = thresholds[0]
        # As a float64: a plain float would be rounded to the rows' float32 before the comparison.
        goes_left = self._table.rows[rows, column] <= np.float64(node.threshold)
        node.left = self._add_subtree(rows[goes_left], depth + 1)
        if len(thresholds) > 1:
            node.right = self._add_split(rows[~goes_left], depth, column, thresholds[1:], chained=True)
        else:
            node.right = self._add_subtree(rows[~goes_left], depth + 1)
        return index

    def _add_node(self, rows: Array, chained: bool) -> int:
        totals = self._statistics[rows].sum(axis=0)  # (statistics,)
        if self._table.classes:
            value = totals / len(rows)
            impurity = criteria.gini(totals[None])
        else:
            value = totals[[criteria.SUM]] / len(rows) + self._centre
            impurity = criteria.variance(totals[None])
        self._nodes.append(_Node(value=value, cover=len(rows), impurity=float(impurity), chained=chained))
        return len(self._nodes) - 1

    def _best_split(self, rows: Array, depth: int) -> _Split | None:
        if depth >= self._limits["max_depth"] or len(rows) < self._limits["min_samples_split"]:
            return None
        candidates = [self._best_split_on(column, rows) for column in range(self._table.rows.shape[1])]
        return max(filter(None, candidates), key=lambda split: split.merit, default=None)

    def _best_split_on(self, column: int, rows: Array) -> _Split | None:
        values = self._table.rows[rows, column].astype(float)
        tops = bin_tops(values, self._splitter.max_bins)
        if len(tops) < 2:
            return None
        table = criteria.tally(np.searchsorted(tops, values), self._statistics[rows])
        grouping = self._splitter.group(table, self._table.is_label[column])
        if grouping is None:
            return None
        # Each threshold lies halfway between one branch's largest value and the next one's smallest.
        distinct = np.unique(values)
        below = tops[grouping.last_bins[:-1]]
        above = distinct[np.searchsorted(distinct, below, "right")]
        return _Split(grouping.merit, column, ((below + above) / 2).tolist())
