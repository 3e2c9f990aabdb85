"""The target: its scale, its natural bounds, and the bands or classes of the category."""

import math
import re
from typing import NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption, CannotTrain, Option, shown
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.values.numbers import read_number
from pricetree_models.schema.target import Target
from pricetree_models.wording import in_full

MAX_BANDS = 20
_DEFAULT_BANDS = "2"
_NAMES = {2: ("low", "high"), 3: ("low", "mid", "high")}
_FORMS = "Give a number of equal bands, such as 3, or names with their tops, such as budget:80,mid:200,luxury."

_PRICE_DECIMALS = 2
# Any other target keeps five digits after the first one of its small values.
_EXTRA_DIGITS = 5
_SMALL_QUANTILE = 0.05
_MAX_DECIMALS = 30

# The natural bounds are judged from the training values and the name.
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
_MIN_PILED_SHARE = 0.03
_MIN_PILED_ROWS = 3


class Bands(NamedTuple):
    names: tuple[str, ...]
    cuts: Array | None
    """The top of each band but the last, or None if the bands are to hold equal shares of the rows."""


def define_target(dataset: Dataset, bands: str | None) -> tuple[Target, Array]:
    """The target, and each row's value, `(rows,)`: a number, or the index of its label."""
    field = dataset.schema.target
    if np.ptp(dataset.target) == 0:
        raise CannotTrain(f"Every row has the same {field.name}, so there is nothing to learn. Check that column.")
    if field.kind != "label":
        return _numeric_target(dataset, bands), dataset.target
    if bands:
        raise BadOption(Option("bands"), f" needs a numeric target, and {field.name} is a label.")
    return _label_target(dataset)


def parse_bands(text: str) -> Bands:
    """From a count such as `3`, or from names with their tops such as `budget:80,mid:200,luxury`."""
    if text.strip().isdecimal():
        return _equal_bands(text)
    return _named_bands(text)


def _label_target(dataset: Dataset) -> tuple[Target, Array]:
    labels = dataset.labels(dataset.schema.target)
    codes = sorted(np.unique(dataset.target).tolist(), key=lambda code: _label_order(labels[code]))
    index_of = {code: index for index, code in enumerate(codes)}
    target = Target(tuple(labels[code] for code in codes), cuts=np.empty(0), numeric=False, log=False)
    return target, np.array([index_of[code] for code in dataset.target.tolist()], float)


def _label_order(label: str) -> tuple[float, str]:
    """Numbers by their value, and then the other labels by the alphabet."""
    number = read_number(label, ".")
    return math.inf if number is None else number, label.casefold()


def _numeric_target(dataset: Dataset, bands: str | None) -> Target:
    values = dataset.target
    is_price = dataset.schema.policy.target_is_price
    names, cuts = parse_bands(bands or _DEFAULT_BANDS)
    if cuts is None:
        cuts = np.quantile(values, np.arange(1, len(names)) / len(names))
        if not bands and not is_price and cuts[0] == values.max():
            # Most rows have the top value, so a cut at the median would leave the upper band empty.
            cuts[0] = values[values < cuts[0]].max()
    decimals = _PRICE_DECIMALS if is_price else _decimals(values)
    target = Target(
        names,
        cuts.round(decimals + 1),  # One more, since a cut may lie halfway between two values.
        log=bool(values.min() > 0),
        decimals=decimals,
        lowest=lowest_possible(values),
        highest=highest_possible(values, dataset.schema.target.name),
    )
    _require_rows_in_each_band(target, dataset)
    return target


def _decimals(values: Array) -> int:
    small_value = np.quantile(np.abs(values[values != 0]), _SMALL_QUANTILE)
    magnitude = math.floor(math.log10(min(small_value, values.std())))
    return min(_MAX_DECIMALS, _EXTRA_DIGITS - magnitude)


def _require_rows_in_each_band(target: Target, dataset: Dataset) -> None:
    counts = np.bincount(target.classes(dataset.target), minlength=len(target.labels))
    for name, count in zip(target.labels, counts, strict=True):
        if count == 0:
            low, median, high = np.quantile(dataset.target, [0, 0.5, 1])
            raise CannotTrain(
                f"The band {shown(name)} is empty: {dataset.schema.target.name} runs from {in_full(low)} to "
                f"{in_full(high)}, with a median of {in_full(median)}. Choose fewer bands or other cut points with ",
                Option("bands"),
                ".",
            )


def _equal_bands(text: str) -> Bands:
    count = int(text)
    if not 2 <= count <= MAX_BANDS:
        raise BadOption(Option("bands", text), f" must be from 2 to {MAX_BANDS}.")
    numbered = tuple(f"band_{number}" for number in range(1, count + 1))
    return Bands(_NAMES.get(count, numbered), cuts=None)


def _named_bands(text: str) -> Bands:
    *lower_bands, last_band = text.split(",")
    names = []
    tops = []
    for band in lower_bands:
        name, _, top = band.partition(":")
        names.append(name.strip())
        tops.append(read_number(top.strip(), "."))
    names.append(last_band.strip())
    cuts = np.array(tops, float)

    names_are_usable = all(names) and len(set(names)) == len(names) and 2 <= len(names) <= MAX_BANDS
    tops_are_usable = np.isfinite(cuts).all() and ":" not in last_band
    if not (names_are_usable and tops_are_usable):
        raise BadOption(Option("bands", text, quoted=True), f" cannot be read. {_FORMS}")
    if (np.diff(cuts) <= 0).any():
        raise BadOption(Option("bands", text, quoted=True), ": each top must be above the one before.")
    return Bands(tuple(names), cuts)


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
    if piled >= max(_MIN_PILED_ROWS, _MIN_PILED_SHARE * len(values)):
        return _WHOLE_PERCENTAGE
    return None
