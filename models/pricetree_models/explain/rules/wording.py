"""A tree's conditions as a person would say them: "at most 1 bathroom", "the room type is Private room"."""

import math
import re
from typing import NamedTuple

import numpy as np

from pricetree_models.encode.column import Column
from pricetree_models.errors import MAX_ECHOED, listed
from pricetree_models.estimators.zones import Zones
from pricetree_models.explain.rules.conditions import Condition
from pricetree_models.explain.rules.thresholds import EVERYTHING, Bound, Cut, Interval, Threshold
from pricetree_models.schema.fields import LOCATION
from pricetree_models.schema.phrasing import Quantity
from pricetree_models.schema.units import day_of, in_years
from pricetree_models.store.version import Version
from pricetree_models.wording import exact, joined

_UNBOUNDED = 1e37  # Beyond any value: a test with such a threshold only asks whether there is a value.
_FEW_LABELS = 3  # Up to this many are named, even where naming those that fail the test would be shorter.
_MAX_LABELS = 500  # A rule must be complete to be checked, so only an absurdly long list is cut off.
# A threshold may be one training listing's own value, so those that follow from a position are coarse.
_DEGREES_STEP = 0.001
_FINEST_DERIVED_STEP = 0.01
_MAX_EXAMPLES = 3  # Of a zone's neighbourhoods.
_MIN_SHARE_INSIDE = 0.5  # With less, only parts of a neighbourhood are in the zone.
_VALUE_DECIMALS = 2
_COMPASS = {"latitude": ("north", "south"), "longitude": ("east", "west")}
_COMPOUND_NAME = re.compile(", | and ")  # In a list, it would read as several.
_WORD = re.compile(r"\w+")


class _Comparatives(NamedTuple):
    at_least: str = "at least {}"
    more_than: str = "more than {}"
    at_most: str = "at most {}"
    less_than: str = "below {}"


_PLAIN = _Comparatives()
_COUNTED = _Comparatives(less_than="fewer than {}")
_MEASURED = _Comparatives(at_least="{} or more", less_than="less than {}")


class Worded(NamedTuple):
    words: str | None
    """None if no value passes, so that only a missing one comes this way."""
    interval: Interval = EVERYTHING
    """The numbers of which the words are true."""


class RuleWording:
    def __init__(self, version: Version, zones: Zones | None = None) -> None:
        """With `zones`, for a tree that reads the place's zone."""
        self.columns = version.encoder.columns
        self._zones = zones
        self._target_name = version.card.fields.target.name
        if zones:
            zone = Column(LOCATION, LOCATION, "derived", LOCATION)
            self.columns = (*self.columns[: zones.column], zone, *self.columns[zones.column + 1 :])
        self._fields = version.card.fields.by_name
        self._policy = version.card.fields.policy
        usual_steps = {name: quantity.step for name, quantity in self._policy.quantities.items()}
        self._steps = usual_steps | version.insights.steps

    def words(self, condition: Condition) -> str:
        return self.test(condition).words or self.absence(condition)

    def words_with_gaps(self, condition: Condition) -> str:
        """Words that hold for every training row that comes this way, those without a value too."""
        words = self.test(condition).words
        if words and condition.takes_missing and self.columns[condition.column].gaps:
            return f"{words} (or not given)"
        return words or self.absence(condition)

    def absence(self, condition: Condition, is_given: bool = False) -> str:
        """For a missing value. `is_given` says that the listing has the field, though nothing in it that is tested."""
        column = self.columns[condition.column]
        if column.kind in ("tag", "count"):
            return f"{self._subject(column)} is not given"
        verb = "is not known to the model" if is_given else "is not given"
        return f"{self._name(column.field)} {verb}"

    def assumption(self, condition: Condition, words: str) -> str:
        """`words` as they follow the `absence`, which has already named their subject."""
        subject = f"{self._subject(self.columns[condition.column])} is "
        return f"it is {words.removeprefix(subject)}" if words.startswith(subject) else words

    def test(self, condition: Condition, value: float | None = None) -> Worded:
        """With a `value`, which must pass the condition, the words are true of it even if it is an unusual one."""
        column = self.columns[condition.column]
        if self._zones and condition.column == self._zones.column:
            return Worded(self._zone_words(condition, self._zones))
        if column.kind == "label":
            return Worded(self._label_words(condition, column))
        if column.kind in ("flag", "tag"):
            return Worded(self._boolean_words(condition, column))
        return self._number_test(condition, column, value)

    def field_of(self, column: int) -> str:
        """As a path's conditions name it. The position and the names of areas are all `location`."""
        group = self.columns[column].group
        return LOCATION if group in self._policy.places else group

    def by_field(self, words_by_column: dict[int, str]) -> dict[str, str]:
        """One rule for each field, where several columns may test it."""
        parts: dict[str, list[str]] = {}
        for column, words in words_by_column.items():
            parts.setdefault(self.field_of(column), []).append(words)
        return {field: " and ".join(dict.fromkeys(words)) for field, words in parts.items()}

    def value_words(self, field: str, value: object) -> str:
        """A listing's own value: "a minimum stay of 30 nights", "the property type (Boat)", "the title"."""
        quantity = self._policy.quantities.get(field)
        if quantity and isinstance(value, float):
            number = exact(round(value, _VALUE_DECIMALS))
            return quantity.frame.format(quantity.of("no" if number == "0" and quantity.is_counted else number))
        if isinstance(value, bool) and field in self._policy.flag_rules:
            return self._policy.flag_rules[field].of(value)
        if isinstance(value, str) and self._fields[field].kind == "label":
            label = value[:MAX_ECHOED]
            return label if self._fields[field].spelling == "bath" else f"{self._name(field)} ({label})"
        return f"the exact {field}" if field == LOCATION and self._zones else self._name(field)

    def _name(self, field: str) -> str:
        return self._policy.phrase(field)

    def _subject(self, column: Column) -> str:
        if column.kind == "tag":
            return f"whether {column.field} include {column.subject}"
        if column.kind == "count":
            return column.subject
        if column.readable:
            return self._name(column.field)
        # As in "the effect of review_scores_location nearby".
        return _WORD.sub(lambda word: self._name(word[0]) if word[0] in self._fields else word[0], column.subject)

    def _zone_words(self, condition: Condition, zones: Zones) -> str | None:
        passing = [zone for zone in range(zones.count) if condition.passes(zone)]
        if not passing:
            return None
        first, last = passing[0] + 1, passing[-1] + 1
        numbers = f"zone {first}" if first == last else f"zones {first} to {last}"
        words = f"{self._target_name} {numbers} (1 lowest, {zones.count} highest)"
        examples = _examples(zones, passing)
        return f"{words}, including {examples}" if examples else words

    def _label_words(self, condition: Condition, column: Column) -> str | None:
        subject = self._subject(column)
        passing = [label for label, rank in column.ranks.items() if condition.passes(rank)]
        failing = [label for label, rank in column.ranks.items() if not condition.passes(rank)]
        if not passing:
            return None
        if not failing:
            return f"{subject} is given"
        if len(passing) > max(_FEW_LABELS, len(failing)):
            verb = "is none of" if len(failing) > 1 else "is not"
            return f"{subject} {verb} {listed(failing, _MAX_LABELS)}"
        verb = "is one of" if len(passing) > 1 else "is"
        return f"{subject} {verb} {listed(passing, _MAX_LABELS)}"

    def _boolean_words(self, condition: Condition, column: Column) -> str | None:
        true_passes = condition.passes(1)
        false_passes = condition.passes(0)
        if true_passes and false_passes:
            return f"{self._subject(column)} is given"
        if not true_passes and not false_passes:
            return None
        if column.kind == "tag":
            verb = "include" if true_passes else "do not include"
            return f"{column.field} {verb} {column.subject}"
        if flag := self._policy.flag_rules.get(column.field):
            return flag.of(true_passes)
        return f"{self._subject(column)} is {'true' if true_passes else 'false'}"

    def _number_test(self, condition: Condition, column: Column, value: float | None) -> Worded:
        low = Threshold(condition.low, column.offset)
        high = Threshold(condition.high, column.offset)
        least, most = self._possible(column)
        if low.sends_left(most) or not high.sends_left(least):
            return Worded(None)
        lowers = self._cut(low, column).lower if low.sends_left(least) else ()
        uppers = () if high.sends_left(most) else self._cut(high, column).upper
        interval = Interval.stating(lowers, uppers, value)
        return Worded(self._interval_words(interval, column), interval)

    def _possible(self, column: Column) -> tuple[float, float]:
        """The least and the most that the column can hold."""
        if column.kind == "number":
            field = self._fields[column.field]
            return field.minimum, field.maximum
        return -_UNBOUNDED, _UNBOUNDED

    def _cut(self, threshold: Threshold, column: Column) -> Cut:
        if column.whole:
            return threshold.between_multiples(1)
        if not column.readable:  # Nobody can check it against a listing, so two digits will do.
            magnitude = math.floor(math.log10(max(abs(threshold.encoded), _FINEST_DERIVED_STEP)))
            return threshold.rounded_outwards(max(10.0 ** (magnitude - 1), _FINEST_DERIVED_STEP), inclusive=True)
        if column.group == LOCATION and column.field in _COMPASS:
            return threshold.rounded_outwards(_DEGREES_STEP, inclusive=False)
        step = self._steps.get(column.field)
        if not step:
            return threshold.exact()
        if threshold.is_multiple(step) and column.field not in self._policy.quantities:
            return threshold.exact()  # A row can have that value, and it is the split that a textbook prints.
        return threshold.between_multiples(step)

    def _interval_words(self, interval: Interval, column: Column) -> str:
        if interval == EVERYTHING:
            return f"{self._subject(column)} is given"
        if column.kind == "number" and self._fields[column.field].spelling == "date":
            return f"{self._subject(column)} is {_dates(interval)}"
        if column.kind == "number" and column.field in self._policy.quantities:
            return _quantity_words(interval, self._policy.quantities[column.field], self._fields[column.field].minimum)
        if column.group == LOCATION and column.field in _COMPASS:
            above, below = (f"{direction} of {column.field} {{}}" for direction in _COMPASS[column.field])
            return _comparison(interval, Quantity(), _Comparatives(more_than=above, less_than=below))
        return f"{self._subject(column)} is {_comparison(interval, Quantity(), _PLAIN)}"


def _examples(zones: Zones, passing: list[int]) -> str:
    """The neighbourhoods that stand best for some zones: the large ones that lie mostly inside them."""
    inside = zones.listings[:, passing].sum(axis=1)
    shares = inside / zones.listings.sum(axis=1).clip(min=1)
    best = [index for index in np.argsort(-inside * shares, kind="stable")[:_MAX_EXAMPLES] if inside[index]]
    whole = [zones.names[index] for index in best if shares[index] >= _MIN_SHARE_INSIDE]
    partly = [zones.names[index] for index in best if shares[index] < _MIN_SHARE_INSIDE]
    if not best or any(map(_COMPOUND_NAME.search, whole + partly)):
        return "; ".join([*whole, *(f"parts of {name}" for name in partly)])
    return joined([*whole, f"parts of {joined(partly)}"] if partly else whole)


def _quantity_words(interval: Interval, quantity: Quantity, least: float) -> str:
    if least == 1 and interval == Interval(None, Bound(1, inclusive=True)):
        return quantity.frame.format(quantity.of("1"))
    if not quantity.is_counted:
        return quantity.frame.format(_comparison(interval, quantity, _MEASURED))
    if interval == Interval(None, Bound(0, inclusive=True)):
        return quantity.frame.format(quantity.of("no"))
    return quantity.frame.format(_comparison(interval, quantity, _COUNTED))


def _dates(interval: Interval) -> str:
    """A bound lies within a day, which passes if its own value does."""
    parts = []
    for bound, side, direction in ((interval.lower, "after", 1), (interval.upper, "before", -1)):
        if bound:
            day = day_of(bound.number)
            margin = direction * (in_years(day) - bound.number)
            passes = margin >= 0 if bound.inclusive else margin > 0
            parts.append(f"on or {side} {day}" if passes else f"{side} {day}")
    return " and ".join(parts)


def _comparison(interval: Interval, quantity: Quantity, words: _Comparatives) -> str:
    lower, upper = interval
    if lower and upper and lower.inclusive and upper.inclusive:
        top = quantity.of(exact(upper.number))
        return f"exactly {top}" if lower == upper else f"{exact(lower.number)} to {top}"
    parts = []
    if lower:
        template = words.at_least if lower.inclusive else words.more_than
        parts.append(template.format(quantity.of(exact(lower.number))))
    if upper:
        template = words.at_most if upper.inclusive else words.less_than
        parts.append(template.format(quantity.of(exact(upper.number))))
    return " and ".join(parts)
