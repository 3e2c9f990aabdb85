"""Why this price: one line for each field, adding up to the estimate."""

import math
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch
from pricetree_models.explain.attribution import Attributor, Exactness
from pricetree_models.explain.sentence import sentence
from pricetree_models.explain.tags import TagOpener
from pricetree_models.schema.fields import LOCATION, NOT_GIVEN
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Prediction, answer
from pricetree_models.score.pricer import Accepted
from pricetree_models.store.version import Version


@answer
class Item(TypedDict):
    """One amenity's part of its line."""

    name: str
    present: bool | None
    """False where lacking it matters; null for the rest of the list taken together."""
    factor: float | None
    amount: float


@answer
class Contribution(TypedDict):
    field: str
    """A field of the request, `location` for both coordinates, or `not_given` for all that it left out."""
    value: Any
    """As the request gave it. Null for `not_given`."""
    factor: float | None
    """What it multiplies the estimate by. Null for a category, and for a target that need not be positive."""
    amount: float
    """What it adds to the estimate, or to the probability of the label."""
    items: NotRequired[list[Item]]
    """For a list such as amenities: the single ones that mattered. They add up to this line."""
    fields: NotRequired[list[str]]
    """For `not_given`: the fields that were left out, or treated as missing."""


@answer
class Contributions(TypedDict):
    target: Task
    method: Exactness
    """`exact_shap` for trees and additive terms; `sampled_shap` is a seeded estimate. Both add up."""
    baseline: float
    """The estimate, or the label's probability, before anything is known about the listing."""
    contributions: list[Contribution]
    """Largest first."""
    sentence: str
    """For showing to a host."""


class Explainer:
    def __init__(self, version: Version, task: Task) -> None:
        model = version.predictor.behind(task)
        self._version, self._task, self._columns = version, task, version.encoder.columns
        self._attributor = Attributor(model, self._columns, version.background)
        self._groups = list(dict.fromkeys(column.group for column in self._columns))
        self._group = np.array([self._groups.index(column.group) for column in self._columns])
        lists = [field for field in version.card.fields.bags if field.kind == "tags" and field.name in self._groups]
        self._openers = {field.name: TagOpener(field, version.encoder, model) for field in lists}
        self._implied = version.card.fields.policy.implied
        self._log = task == "price" and version.predictor.target.log

    def explain(self, accepted: Accepted, batch: Batch, row: Array, prediction: Prediction) -> Contributions:
        baseline, result, parts, stretch = self._parts(row, prediction)
        rate = _logarithmic_mean(baseline, result) if self._log else 1.0

        def factor(part: float) -> float | None:
            return math.exp(part) if self._log else None

        sums, left_out = self._by_field(accepted, row, parts)
        values = accepted.given
        if LOCATION in sums and LOCATION not in values:
            values = values | {LOCATION: {name: values[name] for name in ("latitude", "longitude")}}
        lines: dict[str, Contribution] = {
            field: {
                "field": field,
                "value": values.get(field),
                "factor": factor(sums[field]),
                "amount": sums[field] * rate,
            }
            for field in sorted(sums, key=lambda field: -abs(sums[field]))
        }
        if left_out:
            lines[NOT_GIVEN]["fields"] = left_out
        for name, opener in self._openers.items():
            if name in lines:
                items = opener.open(accepted.given[name], batch, parts, stretch, sums[name])
                lines[name]["items"] = [
                    {"name": tag, "present": has, "factor": factor(part), "amount": part * rate}
                    for tag, has, part in items
                ]
        ordered = list(lines.values())
        return {
            "target": self._task,
            "method": self._attributor.method,
            "baseline": baseline,
            "contributions": ordered,
            "sentence": sentence(self._version.card, self._task, prediction, baseline, ordered),
        }

    def _parts(self, row: Array, prediction: Prediction) -> tuple[float, float, Array, float]:
        """The baseline, the result, each column's part of the way between them, and how much those were scaled."""
        predictor, price, category = self._version.predictor, prediction["price"], prediction["category"]
        target, label, stretch = predictor.target, predictor.target.labels.index(category["label"]), 1.0
        own = predictor.own(self._task) is not None
        baseline, parts = self._attributor.attribute(row, label if own and self._task == "category" else 0)
        result = price["estimate"] if price and self._task == "price" else category["probabilities"][category["label"]]
        if self._task == "price":
            baseline = round(float(target.from_scale(np.array(baseline))), target.decimals)
        elif not own and predictor.ranges:
            ways = parts.sum(keepdims=True)
            before, slope = predictor.ranges.secant(row, baseline + ways[None], ways, np.array([label]), target)
            baseline, stretch, parts = before.item(), slope.item(), parts * slope
        way = math.log(result / baseline) if self._log else result - baseline
        # The answer is rounded; the parts share that remainder by their size.
        sizes = np.abs(parts)
        if not (total := sizes.sum()):
            return result, result, parts, stretch
        return baseline, result, parts + (way - parts.sum()) / total * sizes, stretch

    def _by_field(self, accepted: Accepted, row: Array, parts: Array) -> tuple[dict[str, float], list[str]]:
        count = len(self._groups)
        known = np.bincount(self._group, ~np.isnan(row[0]), count).tolist()
        sums: dict[str, float] = {}
        left_out = []
        for group, part, given in zip(
            self._groups, np.bincount(self._group, parts, count).tolist(), known, strict=True
        ):
            if not given:
                left_out.append(group)
                group = NOT_GIVEN
            elif group in self._implied and group not in accepted.given:
                group = self._implied[group].source
            sums[group] = sums.get(group, 0.0) + part
        return sums, [group for group in left_out if group not in sums]


def _logarithmic_mean(start: float, end: float) -> float:
    """Parts that add up in logarithms, times this, add up to `end - start`."""
    return start if start == end else (end - start) / math.log(end / start)
