"""Grows the trees that scikit-learn lacks: CHAID's many-way splits, and two-way splits by chi-square."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import comb, stirling2

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms import criteria
from pricetree_models.fit.algorithms.training_data import Params
from pricetree_models.fit.algorithms.tree_conversion import Nodes

Chooser = Callable[[Array, bool], tuple[float, Array] | None]
"""Given one column's bins and whether they are labels: the split's merit, and the last bin of each branch."""


def by_chi_square(least_leaf: int) -> Chooser:
    def choose(table: Array, _: bool) -> tuple[float, Array] | None:
        halves = criteria.at_each_threshold(table)
        merits = criteria.chi_square(halves) * (halves.sum(axis=2).min(axis=1) >= least_leaf)
        return (merits.max(), np.array([merits.argmax(), len(table) - 1])) if merits.max() > 1e-9 else None

    return choose


def by_chaid(classes: int, least_leaf: int, alpha_merge: float, alpha_split: float) -> Chooser:
    """Merges neighbouring bins while they do not differ, then tests what is left (Kass, 1980).

    Labels come ordered by their mean target, so neighbours are the ones most alike.
    """

    def choose(table: Array, labels: bool) -> tuple[float, Array] | None:
        bins, ends = len(table), np.arange(len(table))
        while len(table) > 1:
            alike = criteria.log_p_value(np.stack([table[:-1], table[1:]], axis=1), classes)
            small = (table.sum(axis=1) if classes else table[:, 0]) < least_leaf
            if small.any():
                alike[~(small[:-1] | small[1:])] = -np.inf
            elif alike.max() < np.log(alpha_merge) or len(table) == 2:
                # Bonferroni: the merging chose among this many ways to group the bins.
                ways = stirling2(bins, len(table)) if labels else comb(bins - 1, len(table) - 1)
                log_p = float(criteria.log_p_value(table, classes) + np.log(float(ways)))
                return (-log_p, ends) if log_p < np.log(alpha_split) else None
            pair = alike.argmax()
            table[pair + 1] += table[pair]
            table, ends = np.delete(table, pair, axis=0), np.delete(ends, pair)
        return None

    return choose


@dataclass
class Grower:
    rows: Array
    """With no missing values."""
    are_labels: list[bool]
    target: Array
    classes: int
    limits: Params
    choose: Chooser
    most_bins: int

    def grow(self) -> Nodes:
        self._shift = 0 if self.classes else self.target.mean()  # Keeps the sums of squares exact.
        self._stats = criteria.statistics(self.target - self._shift, self.classes)
        self._nodes: list[dict[str, Any]] = []
        self._branch(np.arange(len(self.rows)), 0)
        return Nodes(**{name: np.array([node[name] for node in self._nodes]) for name in self._nodes[0]})

    def _branch(self, rows: Array, depth: int) -> int:
        splittable = depth < self.limits["max_depth"] and len(rows) >= self.limits["min_samples_split"]
        options = [self._best_for(column, rows) for column in range(self.rows.shape[1] if splittable else 0)]
        _, column, thresholds = max(filter(None, options), key=lambda option: option[0], default=(0, 0, []))
        return self._chain(rows, depth, column, thresholds, chained=False)

    def _chain(self, rows: Array, depth: int, column: int, thresholds: list[float], chained: bool) -> int:
        """A many-way split is stored as a chain of two-way ones."""
        total, place = self._stats[rows].sum(axis=0), len(self._nodes)
        node = {
            "left": -1,
            "right": -1,
            "column": column,
            "threshold": thresholds[0] if thresholds else 0.0,
            "missing_left": False,
            "value": (total if self.classes else total[1:2]) / len(rows) + self._shift,
            "cover": len(rows),
            "impurity": (criteria.gini if self.classes else criteria.variance)(total[None]),
            "chained": chained,
        }
        self._nodes.append(node)
        if thresholds:
            left = self.rows[rows, column] <= np.float64(thresholds[0])
            node["left"] = self._branch(rows[left], depth + 1)
            if thresholds[1:]:
                node["right"] = self._chain(rows[~left], depth, column, thresholds[1:], chained=True)
            else:
                node["right"] = self._branch(rows[~left], depth + 1)
        return place

    def _best_for(self, column: int, rows: Array) -> tuple[float, int, list[float]] | None:
        values = self.rows[rows, column].astype(float)
        tops = distinct = np.unique(values)
        if len(distinct) > self.most_bins:
            tops = np.unique(np.quantile(values, np.linspace(0, 1, self.most_bins + 1)[1:], method="lower"))
        if len(tops) < 2:
            return None
        chosen = self.choose(criteria.tally(np.searchsorted(tops, values), self._stats[rows]), self.are_labels[column])
        if chosen is None:
            return None
        below = tops[chosen[1][:-1]]
        return chosen[0], column, ((below + distinct[np.searchsorted(distinct, below, "right")]) / 2).tolist()
