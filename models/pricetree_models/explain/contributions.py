"""Why this price: SHAP values gathered into one line for each field, adding up to the estimate."""

import math
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.encode.encoder import Encoded
from pricetree_models.explain.reasons import Reason, main_reasons, sentence
from pricetree_models.explain.shap.attribution import Attributor, Exactness
from pricetree_models.explain.shap.remainder import (
    check_estimate,
    check_probability,
    share_remainder,
    slope_within_limits,
)
from pricetree_models.explain.tags import TagItemiser
from pricetree_models.schema.fields import LOCATION, NOT_GIVEN, Listing, Task
from pricetree_models.schema.policy import Implication
from pricetree_models.score.answers import Category, Prediction, answer
from pricetree_models.score.predictions import Priced
from pricetree_models.store.version import Version

_CACHED_GROUPINGS = 64  # A client leaves the same few sets of fields out.


@answer
class Item(TypedDict):
    """One amenity's part of its line."""

    name: str
    """The amenity, or what stands for the rest of the list."""
    present: bool | None
    """False where lacking it matters; null for the rest of the list taken together."""
    factor: float | None
    """What it multiplies the estimate by. Null where its line's is."""
    amount: float
    """What it adds to its line's amount."""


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
    """The model that is explained."""
    method: Exactness
    """`exact_shap` for trees and additive terms; `sampled_shap` is a seeded estimate. Both add up."""
    baseline: float
    """The estimate, or the label's probability, before anything is known about the listing."""
    contributions: list[Contribution]
    """Largest first."""
    sentence: str
    """For showing to a host."""


class _Breakdown(NamedTuple):
    """The step from a baseline to the answer, by encoded column."""

    baseline: float
    result: float
    """The estimate or the probability, as the answer gives it."""
    parts: Array
    """(columns,). They add up to `result - baseline`, or to `log(result / baseline)` for a multiplicative model."""
    slope: float = 1.0
    """What the model's own SHAP values were multiplied by."""


class _Grouping(NamedTuple):
    """Which line each encoded column is shown on."""

    fields: list[str]
    """Those of the lines, as the caller knows them."""
    field_of_column: Array
    """(columns,): an index into `fields`."""
    left_out: list[str]
    """The fields that share the `not_given` line."""


class Explainer:
    def __init__(self, version: Version, task: Task) -> None:
        self._card = version.card
        self._predictor = version.predictor
        self._task = task
        implied = version.card.fields.policy.implied
        self._implied_fields = frozenset(implied)
        # A model of the logarithm multiplies its baseline by a factor for each field.
        self._multiplicative = task == "price" and version.predictor.target.log

        model = version.predictor.behind(task)
        columns = version.encoder.columns
        self._attributor = Attributor(model, columns, version.background)
        self._cached_grouping = lru_cache(_CACHED_GROUPINGS)(partial(_group_columns, columns, implied))
        groups = {column.group for column in columns}
        self._itemisers = {
            field.name: TagItemiser(field, bag, version.encoder, model, is_of_price=task == "price")
            for bag, field in enumerate(version.card.fields.bags)
            if field.kind == "tags" and field.name in groups
        }

    def explain(self, listing: Priced) -> tuple[Contributions, list[Reason]]:
        """With the main reasons, which the sentence names. Raises UnsoundAttribution."""
        prediction = listing.prediction
        encoded = listing.encoded
        breakdown = self._break_down(encoded.rows, encoded.folds.item(), prediction)
        lines = self._lines(listing.given, encoded, breakdown)
        reasons = main_reasons(self._card, lines, about_price=self._task == "price")
        contributions: Contributions = {
            "target": self._task,
            "method": self._attributor.method,
            "baseline": breakdown.baseline,
            "contributions": lines,
            "sentence": sentence(self._card, self._task, prediction, breakdown.baseline, reasons),
        }
        return contributions, reasons

    def _break_down(self, row: Array, fold: int, prediction: Prediction) -> _Breakdown:
        price = prediction["price"]
        if price and self._task == "price":
            baseline, result, parts, slope = self._of_estimate(row, fold, price["estimate"])
        elif price and self._predictor.category is None:
            baseline, result, parts, slope = self._of_band(row, fold, price["estimate"], prediction["category"])
        else:
            baseline, result, parts, slope = self._of_class(row, prediction["category"])

        if not np.count_nonzero(parts):  # As in a constant model: there is nothing to explain.
            return _Breakdown(result, result, parts, slope)
        total = math.log(result / baseline) if self._multiplicative else result - baseline
        return _Breakdown(baseline, result, share_remainder(parts, total), slope)

    def _of_estimate(self, row: Array, fold: int, estimate: float) -> _Breakdown:
        target = self._predictor.target
        attribution = self._attributor.attribute(row, output=0, fold=fold)
        check_estimate(attribution, estimate, target)
        slope = slope_within_limits(attribution, target)
        return _Breakdown(target.estimate(attribution.baseline), estimate, attribution.parts * slope, slope)

    def _of_class(self, row: Array, category: Category) -> _Breakdown:
        """For a category that has a model of its own."""
        label = category["label"]
        probability = category["probabilities"][label]
        attribution = self._attributor.attribute(row, output=self._predictor.target.labels.index(label))
        check_probability(attribution, probability)
        return _Breakdown(attribution.baseline, probability, attribution.parts)

    def _of_band(self, row: Array, fold: int, estimate: float, category: Category) -> _Breakdown:
        """For a category that comes from the estimate: the price's SHAP values, scaled to the band's probability."""
        target = self._predictor.target
        ranges = self._predictor.ranges
        assert ranges is not None
        attribution = self._attributor.attribute(row, output=0, fold=fold)
        # Checked before the secant, whose slope would bring any parts to the probability.
        check_estimate(attribution, estimate, target)

        label = category["label"]
        bands = np.array([target.labels.index(label)])
        shifts = attribution.parts.sum(keepdims=True)
        centres = attribution.baseline + shifts[:, None]
        secant = ranges.secant(row, centres, shifts, bands, target, np.array([fold], np.int32))
        slope = secant.slope.item()
        return _Breakdown(secant.start.item(), category["probabilities"][label], attribution.parts * slope, slope)

    def _lines(self, given: Listing, encoded: Encoded, breakdown: _Breakdown) -> list[Contribution]:
        """One for each field, the largest first."""
        is_missing = np.isnan(encoded.rows).tobytes()
        fields, field_of_column, left_out = self._cached_grouping(is_missing, self._implied_fields.intersection(given))
        parts = np.bincount(field_of_column, breakdown.parts).tolist()
        amount_per_part = _logarithmic_mean(breakdown.baseline, breakdown.result) if self._multiplicative else 1.0
        lines = []
        for field, part in sorted(zip(fields, parts, strict=True), key=lambda line: -abs(line[1])):
            line: Contribution = {
                "field": field,
                "value": given.get(field),
                "factor": math.exp(part) if self._multiplicative else None,
                "amount": part * amount_per_part,
            }
            if field == LOCATION and field not in given:
                line["value"] = {"latitude": given["latitude"], "longitude": given["longitude"]}
            if field == NOT_GIVEN and left_out:
                line["fields"] = left_out.copy()
            if field in self._itemisers:
                tags = self._itemisers[field].itemise(
                    given[field], encoded.folds.item(), breakdown.parts, breakdown.slope, part
                )
                line["items"] = [
                    {
                        "name": tag.name,
                        "present": tag.present,
                        "factor": math.exp(tag.part) if self._multiplicative else None,
                        "amount": tag.part * amount_per_part,
                    }
                    for tag in tags
                ]
            lines.append(line)
        return lines


def _group_columns(
    columns: tuple[Column, ...], implied: Mapping[str, Implication], is_missing: bytes, stated: frozenset[str]
) -> _Grouping:
    """`is_missing` has a byte for each column. `stated` are the request's own among the fields that can be implied."""
    known = {column.group for column, missing in zip(columns, is_missing, strict=True) if not missing}
    field_of_group = {}
    for column in columns:
        group = column.group
        if group not in known:
            field_of_group[group] = NOT_GIVEN
        elif group in implied and group not in stated:
            field_of_group[group] = implied[group].source
        else:
            field_of_group[group] = group
    fields = list(dict.fromkeys(field_of_group.values()))
    field_of_column = np.array([fields.index(field_of_group[column.group]) for column in columns])
    # A field that the model does not know may still have a line, for the field that it implies.
    left_out = [group for group in field_of_group if group not in known and group not in fields]
    return _Grouping(fields, field_of_column, left_out)


def _logarithmic_mean(start: float, end: float) -> float:
    """Parts that add up to `log(end / start)`, times this, add up to `end - start`."""
    if start == end:
        return start
    return (end - start) / math.log(end / start)
