"""Fields ranked by how well one split on each parts the target."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.algorithms import criteria
from pricetree_models.fit.bands import define_target
from pricetree_models.read.dataset import Dataset
from pricetree_models.record import Record

Criterion = Literal["information_gain", "gini", "chi_square", "variance_reduction"]
_CRITERIA: dict[Criterion, tuple[Callable[[Array], Array], int]] = {
    "information_gain": (criteria.information_gain, 1),
    "gini": (criteria.gini, -1),
    "chi_square": (criteria.chi_square, 1),
    "variance_reduction": (criteria.variance_reduction, 1),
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
    target, values = define_target(dataset, bands)
    stats = dict.fromkeys(list(_CRITERIA)[:3], criteria.statistics(target.classes(values), len(target.labels)))
    if target.numeric:
        scaled = np.log(values) if dataset.schema.policy.target_is_price else values
        stats["variance_reduction"] = criteria.statistics(scaled - scaled.mean(), 0)
    splits = [
        _split(field.name, field.kind == "number", dataset.values(field.name), stats)
        for field in dataset.schema.fields
        if field.kind in ("number", "label", "flag") and len(np.unique(dataset.values(field.name))) > 1
    ]
    order: Criterion = by if by in stats else "variance_reduction" if target.numeric else "information_gain"
    return sorted(splits, key=lambda split: -_CRITERIA[order][1] * getattr(split, order))


def _split(name: str, ordered: bool, values: Array, stats: dict[Criterion, Array]) -> Split:
    distinct, branch = np.unique(values, return_inverse=True)
    given = int(np.isfinite(distinct).sum())
    scores, thresholds = {}, {}
    for criterion, rows in stats.items():
        (score, sign), table = _CRITERIA[criterion], criteria.tally(branch, rows)
        if ordered and given > 1:
            halves = criteria.at_each_threshold(table[:given])
            tables = np.concatenate([halves, np.tile(table[given:], (len(halves), 1, 1))], axis=1)
            best = int(np.argmax((sign * score(tables)).round(12)))
            table, thresholds[criterion] = tables[best], float(f"{distinct[best : best + 2].mean():.12g}")
        scores[criterion] = float(score(table))
    return Split(field=name, threshold=thresholds.get("gini"), thresholds=thresholds, **scores)
