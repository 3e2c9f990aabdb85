"""A numeric target's natural bounds, judged from its training values and its name."""

import re

import numpy as np

from pricetree_models.arrays import Array

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|%")
# Money and growth have no ceiling, whatever their values happen to be.
_OPEN_ENDED_WORDS = frozenset(
    ("price", "rent", "cost", "fee", "revenue", "income", "salary", "wage", "sales", "change", "growth", "millions")
)
_PERCENTAGE_WORDS = frozenset(("%", "percent", "percentage", "pct", "percentile", "occupancy", "share", "probability"))
_RATING_WORDS = frozenset(("rating", "stars", "scores"))

_WHOLE_SHARE = 1.0
_WHOLE_PERCENTAGE = 100.0
_RATING_SCALES = (5.0, 10.0, 100.0)
# Values that stop at 100 are a percentage if they pile up there. One or two may be chance.
_LEAST_PILED_SHARE = 0.03
_LEAST_PILED_ROWS = 3


def lowest_possible(values: Array) -> float | None:
    return 0.0 if values.min() >= 0 else None


def highest_possible(values: Array, name: str) -> float | None:
    """1 for a share, 100 for a percentage, and the top of a rating's scale. Merely staying below 100 is no sign."""
    words = {word.lower() for word in _WORD.findall(name)}
    largest = values.max()
    if values.min() < 0 or largest > _WHOLE_PERCENTAGE or words & _OPEN_ENDED_WORDS:
        return None
    if largest <= _WHOLE_SHARE:
        return _WHOLE_SHARE
    if words & _PERCENTAGE_WORDS:
        return _WHOLE_PERCENTAGE
    if words & _RATING_WORDS:
        return next(top for top in _RATING_SCALES if largest <= top)
    piled = np.count_nonzero(values == _WHOLE_PERCENTAGE)
    if piled >= max(_LEAST_PILED_ROWS, _LEAST_PILED_SHARE * len(values)):
        return _WHOLE_PERCENTAGE
    return None
