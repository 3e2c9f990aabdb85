"""The target: its scale, and the bands or classes of the category."""

import math

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption, CannotTrain, shown
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.numbers import read_number
from pricetree_models.schema.target import Target

MAX_BANDS = 20
_NAMES = {2: ("low", "high"), 3: ("low", "mid", "high")}
_FORMS = "Give a number of equal bands, such as 3, or names with their tops, such as budget:80,mid:200,luxury."


def define_target(dataset: Dataset, bands: str | None) -> tuple[Target, Array]:
    """The target, and each row's value: a number, or the place of its label."""
    field, values = dataset.schema.target, dataset.target
    if np.ptp(values) == 0:
        raise CannotTrain(f"Every row has the same {field.name}, so there is nothing to learn. Check that column.")
    if field.kind == "label":
        if bands:
            raise BadOption(f"--bands needs a numeric target, and {field.name} is a label.")
        labels = sorted(dataset.labels(field).items(), key=lambda item: _label_order(item[1]))
        place = {code: at for at, (code, _) in enumerate(labels)}
        target = Target(tuple(label for _, label in labels), np.empty(0), numeric=False, log=False)
        return target, np.array([place[code] for code in values.tolist()], float)
    names, cuts = parse_bands(bands or "2")
    if cuts is None:
        cuts = np.quantile(values, np.arange(1, len(names)) / len(names))
        if not (bands or dataset.schema.policy.target_is_price) and cuts[0] == values.max():
            cuts[0] = values[values < cuts[0]].max()
    smallest = min(np.quantile(np.abs(values[values != 0]), 0.05), values.std())
    decimals = 2 if dataset.schema.policy.target_is_price else min(30, 5 - math.floor(math.log10(smallest)))
    target = Target(names, cuts.round(decimals + 1), log=bool(values.min() > 0), decimals=decimals)
    for name, count in zip(names, np.bincount(target.classes(values), minlength=len(names)), strict=True):
        if not count:
            low, middle, high = np.quantile(values, [0, 0.5, 1])
            raise CannotTrain(
                f"The band {shown(name)} is empty: {field.name} runs from {low:g} to {high:g}, with a median of "
                f"{middle:g}. Choose fewer bands or other cut points with --bands."
            )
    return target, values


def parse_bands(text: str) -> tuple[tuple[str, ...], Array | None]:
    """The names, and the cut points unless the bands are to be equal."""
    if text.strip().isdecimal():
        if not 2 <= (count := int(text)) <= MAX_BANDS:
            raise BadOption(f"--bands {text} must be from 2 to {MAX_BANDS}.")
        return _NAMES.get(count, tuple(f"band_{number + 1}" for number in range(count))), None
    parts = [part.partition(":") for part in text.split(",")]
    names = tuple(name.strip() for name, _, _ in parts)
    cuts = np.array([read_number(top.strip(), ".") for _, _, top in parts[:-1]], float)
    if (
        not 2 <= len(set(names)) == len(names) <= MAX_BANDS
        or not all(names)
        or parts[-1][1]
        or not np.isfinite(cuts).all()
    ):
        raise BadOption(f"--bands {shown(text)} cannot be read. {_FORMS}")
    if (np.diff(cuts) <= 0).any():
        raise BadOption(f"--bands {shown(text)}: each top must be above the one before.")
    return names, cuts


def _label_order(label: str) -> tuple[float, str]:
    number = read_number(label, ".")
    return math.inf if number is None else number, label.casefold()
