"""Fields ranked by how well one split on each parts the target."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms import criteria
from pricetree_models.fit.target import define_target
from pricetree_models.read.dataset import Dataset
from pricetree_models.record import Record
from pricetree_models.schema.fields import Field

Criterion = Literal["information_gain", "gini", "chi_square", "variance_reduction"]

_DIGITS = 12  # Splits whose scores differ only by rounding error tie, and the lowest threshold wins.


class _Measure(NamedTuple):
    score: Callable[[Array], Array]
    sign: int
    """1 if a higher score is better, and -1 if a lower one is."""


_MEASURES: dict[Criterion, _Measure] = {
    "information_gain": _Measure(criteria.information_gain, sign=1),
    "gini": _Measure(criteria.gini, sign=-1),
    "chi_square": _Measure(criteria.chi_square, sign=1),
    "variance_reduction": _Measure(criteria.variance_reduction, sign=1),
}


class Split(Record):
    """A label splits into all its values, a number at its best threshold. Missing values are one more branch."""

    field: str
    information_gain: float
    """In bits. For a numeric target, this and the next two are about its bands."""
    gini: float
    """What is left after the split: lower is better."""
    chi_square: float
    variance_reduction: float | None = None
    """Of log price for listings, and of the target itself for other tables."""
    threshold: float | None = None
    """The best one by Gini."""
    thresholds: dict[Criterion, float] = {}


def rank_splits(dataset: Dataset, bands: str | None = None, by: Criterion | None = None) -> list[Split]:
    """The best first: by the criterion `by` where the target has it, and otherwise by the usual one for its kind."""
    statistics = _row_statistics(dataset, bands)
    splits = []
    for field in dataset.schema.fields:
        values = dataset.values(field.name)
        if field.kind in ("number", "label", "flag") and len(np.unique(values)) > 1:
            splits.append(_best_split(field, values, statistics))
    usual: Criterion = "variance_reduction" if "variance_reduction" in statistics else "information_gain"
    criterion = by if by is not None and by in statistics else usual
    sign = _MEASURES[criterion].sign
    return sorted(splits, key=lambda split: -sign * getattr(split, criterion))


def _row_statistics(dataset: Dataset, bands: str | None) -> dict[Criterion, Array]:
    """For each criterion that suits the target: what each row adds to its branch, `(rows, statistics)`."""
    target, values = define_target(dataset, bands)
    of_classes = criteria.statistics(target.classes(values), len(target.labels))
    statistics: dict[Criterion, Array] = {"information_gain": of_classes, "gini": of_classes, "chi_square": of_classes}
    if target.numeric:
        scaled = np.log(values) if dataset.schema.policy.target_is_price else values
        statistics["variance_reduction"] = criteria.statistics(scaled - scaled.mean(), classes=0)
    return statistics


def _best_split(field: Field, values: Array, statistics: dict[Criterion, Array]) -> Split:
    distinct, branches = np.unique(values, return_inverse=True)  # Missing values come last, as one.
    given_count = int(np.count_nonzero(np.isfinite(distinct)))
    scores = {}
    thresholds = {}
    for criterion, row_statistics in statistics.items():
        measure = _MEASURES[criterion]
        table = criteria.tally(branches, row_statistics)  # (distinct values, statistics)
        if field.kind == "number" and given_count > 1:
            candidates = _two_way_splits(table, given_count)
            merits = measure.sign * measure.score(candidates)
            best = int(merits.round(_DIGITS).argmax())
            table = candidates[best]
            halfway = distinct[best : best + 2].mean()
            thresholds[criterion] = float(f"{halfway:.{_DIGITS}g}")
        scores[criterion] = float(measure.score(table))
    return Split(field=field.name, threshold=thresholds.get("gini"), thresholds=thresholds, **scores)


def _two_way_splits(table: Array, given_count: int) -> Array:
    """(thresholds, branches, statistics): the two sides of each threshold, and any missing values as a third branch."""
    halves = criteria.at_each_threshold(table[:given_count])
    missing = np.tile(table[given_count:], (len(halves), 1, 1))
    return np.concatenate([halves, missing], axis=1)
