"""Why this price: SHAP values gathered by field and by group, adding up to the estimate."""

import math
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

import numpy as np
from typing_extensions import TypedDict

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoded
from pricetree_models.estimators.scored import Scored
from pricetree_models.explain.items import Explained, itemisers
from pricetree_models.explain.lines import Contribution, Group, Item
from pricetree_models.explain.reasons import ReasonWriter, main_groups, shifts_reference
from pricetree_models.explain.shap.attribution import Exactness
from pricetree_models.explain.shap.breakdown import Decomposer
from pricetree_models.schema.fields import LOCATION, NOT_GIVEN, Task
from pricetree_models.score.answers import answer
from pricetree_models.score.predictions import Priced
from pricetree_models.store.version import Version

Owner = TypeVar("Owner")

_CACHED_LAYOUTS = 64  # A client leaves the same few sets of fields out.


@answer
class Contributions(TypedDict):
    target: Task
    """The model that is explained."""
    method: Exactness
    """`exact_shap` for trees and additive terms; `sampled_shap` is a seeded estimate. Both add up."""
    baseline: float
    """The estimate, or the label's probability, before anything is known about the listing."""
    contributions: list[Contribution]
    """One for each field, largest first."""
    groups: list[Group]
    """The same by group, largest first. They add up from `baseline` too."""
    sentence: str
    """The largest groups, in words for a host."""


class _Layout(NamedTuple):
    """Which line each encoded column is shown on, and which group each line is in."""

    lines: list[tuple[str, float | None, int]]
    """Each one's field as the caller knows it, its typical value, and its group."""
    line_of_column: Array
    groups: list[str]
    group_of_line: Array
    left_out: list[str]
    """The fields that share the `not_given` line."""


class Explainer:
    def __init__(self, version: Version, task: Task) -> None:
        self._task = task
        self._implied_fields = frozenset(version.card.fields.implied)
        self._decomposer = Decomposer(version, task)
        self._multiplicative = self._decomposer.is_multiplicative
        self._cached_layout = lru_cache(_CACHED_LAYOUTS)(partial(_lay_out, version))
        self._itemisers = itemisers(version, task)
        self._writer = ReasonWriter(version, task)

    def explain(self, listing: Priced, all_items: bool) -> tuple[Contributions, str]:
        """With the main reasons, as the sentence words them. Raises UnsoundAttribution.

        Without `all_items`, only the lines that the sentence draws on have their `items`.
        """
        prediction = listing.prediction
        baseline, result, parts, slope = listing.own_part(self._decomposer.break_down)
        per_part = _logarithmic_mean(baseline, result) if self._multiplicative else 1.0
        lines, groups = self._lines(listing, parts, per_part)
        main = main_groups(groups, lines)
        for field in self._itemisers:
            if field in lines and (all_items or any(field in group["fields"] for group in main)):
                row, folds = listing.encoded
                explained = Explained(row, folds.item(), parts, slope)
                lines[field]["items"] = self._items(lines[field], explained, per_part)
        reasons = self._writer.reasons(main, lines, listing)
        contributions: Contributions = {
            "target": self._task,
            "method": self._decomposer.method,
            "baseline": baseline,
            "contributions": list(lines.values()),
            "groups": groups,
            "sentence": self._writer.sentence(prediction, baseline, reasons, shifts_reference(main, lines)),
        }
        return contributions, reasons

    def _lines(
        self, listing: Priced, column_parts: Array, per_part: float
    ) -> tuple[dict[str, Contribution], list[Group]]:
        """By field, and their groups. Both have the largest first. `per_part` turns a part into an amount."""
        given = listing.given
        layout = self._cached_layout(listing.own_part(_missing_columns), self._implied_fields.intersection(given))
        parts = np.bincount(layout.line_of_column, column_parts)
        multiplicative = self._multiplicative
        lines: dict[str, Contribution] = {}
        members: list[tuple[str, list[str]]] = [(name, []) for name in layout.groups]
        for _size, (field, typical, group), part in _largest_first(parts, layout.lines):
            line: Contribution = {
                "field": field,
                "value": given.get(field),
                "factor": math.exp(part) if multiplicative else None,
                "amount": part * per_part,
            }
            if typical is not None:
                line["typical"] = typical
            elif field == LOCATION and field not in given:
                line["value"] = {"latitude": given["latitude"], "longitude": given["longitude"]}
            elif field == NOT_GIVEN and layout.left_out:
                line["fields"] = layout.left_out.copy()
            lines[field] = line
            members[group][1].append(field)

        groups: list[Group] = [
            {
                "group": name,
                "factor": math.exp(part) if multiplicative else None,
                "amount": part * per_part,
                "fields": fields,
            }
            for _size, (name, fields), part in _largest_first(np.bincount(layout.group_of_line, parts), members)
        ]
        return lines, groups

    def _items(self, line: Contribution, explained: Explained, per_part: float) -> list[Item]:
        itemiser = self._itemisers[line["field"]]
        total = line["amount"] / per_part
        named = itemiser.itemise(line["value"], total, explained)
        rest = total - sum([part for _name, _present, part in named])
        return [
            {
                "name": name,
                "present": present,
                "factor": math.exp(part) if self._multiplicative else None,
                "amount": part * per_part,
            }
            for name, present, part in (*named, (itemiser.rest, None, rest))
        ]


def _largest_first(parts: Array, owners: list[Owner]) -> list[tuple[float, Owner, float]]:
    """Each part's size, its owner, and the part."""
    values = parts.tolist()
    return sorted(zip(map(abs, values), owners, values), reverse=True)  # noqa: B905  # A keyword is slow.


def _missing_columns(encoded: Encoded, _scored: Scored) -> list[bytes]:
    """For each row, a byte for each column."""
    return [row.tobytes() for row in np.isnan(encoded.rows)]


def _lay_out(version: Version, is_missing: bytes, stated: frozenset[str]) -> _Layout:
    """`is_missing` has a byte for each column. `stated` are the request's own among the fields that can be implied."""
    columns = version.encoder.columns
    schema = version.card.fields
    implied = schema.implied
    known = {column.group for column, missing in zip(columns, is_missing, strict=True) if not missing}
    shown_on = {}
    for column in columns:
        name = column.group
        if name not in known:
            shown_on[name] = NOT_GIVEN
        elif name in implied and name not in stated:
            shown_on[name] = implied[name].source
        else:
            shown_on[name] = name
    fields = list(dict.fromkeys(shown_on.values()))
    groups = list(dict.fromkeys(map(schema.group_of, fields)))
    lines = [(field, version.insights.typical.get(field), groups.index(schema.group_of(field))) for field in fields]
    return _Layout(
        lines=lines,
        line_of_column=np.array([fields.index(shown_on[column.group]) for column in columns]),
        groups=groups,
        group_of_line=np.array([group for _field, _typical, group in lines]),
        # A field that the model does not know may still have a line, for the field that it implies.
        left_out=[name for name in shown_on if name not in known and name not in fields],
    )


def _logarithmic_mean(start: float, end: float) -> float:
    """Parts that add up to `log(end / start)`, times this, add up to `end - start`."""
    if start == end:
        return start
    return (end - start) / math.log(end / start)
