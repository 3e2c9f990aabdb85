"""An explanation's largest groups in words, each with the value behind it and what that is compared with."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pricetree_models.encode.batch import cached_key
from pricetree_models.explain.lines import Contribution, Group, Item
from pricetree_models.schema.amenities import AMENITIES, Amenities
from pricetree_models.schema.fields import NOT_GIVEN, Field, Listing, Task
from pricetree_models.schema.phrasing import Quantity, YesOrNo
from pricetree_models.schema.units import day_of
from pricetree_models.score.answers import Prediction
from pricetree_models.store.card import Card
from pricetree_models.store.legacy.encoder import truly_lacking
from pricetree_models.wording import amount, in_full, joined, percent

_MAX_REASONS = 3  # More would not read as one sentence.
_MAX_NAMED_ITEMS = 2
_MIN_SHARE = 0.1  # A group with less than this share of the largest one's amount is no main reason.
_MIN_ITEM_SHARE = 0.3  # The same for a second word or amenity, which is named as if it counted as much.
_MIN_SECOND_WORD = 0.015  # Of the price. Many words that move it less do so by chance.
_MIN_GROUPED = 10_000  # A smaller number may be a year, which takes no comma.
_CACHED_PHRASES = 1024  # The same few numbers keep coming.
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_PLAIN_FLAG = YesOrNo("yes", "no")
_NOT_GIVEN_WORDS = "the details that were not given"


def main_groups(groups: list[Group]) -> list[Group]:
    """Those to give as reasons. Both lists have the largest first."""
    least = _MIN_SHARE * abs(groups[0]["amount"])
    return [group for group in groups[:_MAX_REASONS] if abs(group["amount"]) > least]


class ReasonWriter:
    def __init__(self, card: Card, task: Task) -> None:
        self._card = card
        self._fields = card.fields.by_name
        self._policy = card.fields.policy
        self._is_of_price = task == "price"
        self._usual_names = {
            field.name: (cached_key(field), {field.key(name): name for name in card.labels[field.name]})
            for field in card.fields.bags
            if field.name in card.labels
        }

    def sentence(self, prediction: Prediction, baseline: float, reasons: str) -> str:
        card = self._card
        price = prediction["price"]
        target = card.fields.target.name
        if self._is_of_price and price:
            estimate = amount(price["estimate"], card.currency)
            opening = self._policy.estimate_sentence.format(target=target, estimate=estimate)
            typical = amount(baseline, card.currency)
        else:
            label = prediction["category"]["label"]
            chance = percent(prediction["category"]["probabilities"][label], 0)
            opening = f"The chance that the {target} is '{label}' is {chance}"
            typical = percent(baseline, 0)
        comparison = f"{opening}, against a typical {typical}"
        return f"{comparison}: it is {reasons}." if reasons else f"{comparison}."

    def reasons(self, groups: Sequence[Group], lines: Mapping[str, Contribution], given: Listing) -> str:
        """As "raised by a and b, and lowered by c", or empty. `groups` are the `main_groups`."""
        by_verb: dict[str, list[str]] = {}
        for group in groups:
            verb = "raised" if group["amount"] > 0 else "lowered"
            by_verb.setdefault(verb, []).append(self._reason(group, lines, given))
        return ", and ".join([f"{verb} by {joined(reasons)}" for verb, reasons in by_verb.items()])

    def _reason(self, group: Group, lines: Mapping[str, Contribution], given: Listing) -> str:
        """With the detail of its largest line that points the same way and has one."""
        topic = self._policy.topics.get(group["group"])
        for name in group["fields"]:
            share = lines[name]["amount"] / group["amount"]
            if abs(share) < _MIN_SHARE:
                break
            if share > 0 and name == NOT_GIVEN:
                return self._phrase(name)
            if share > 0 and (detail := self._detail(lines[name], given)):
                return f"{topic or self._phrase(name)} ({detail})"
        return topic or self._phrase(max(group["fields"], key=lambda name: lines[name]["amount"] / group["amount"]))

    def _phrase(self, name: str) -> str:
        return _NOT_GIVEN_WORDS if name == NOT_GIVEN else self._policy.phrase(name).replace("_", " ")

    def _detail(self, line: Contribution, given: Listing) -> str:
        """Empty for a credit for lacking something, or a charge for having it. A market can show either."""
        field = self._fields.get(line["field"])
        if field is None:  # The position.
            return ""
        value = line["value"]
        raises = line["amount"] > 0
        if "items" in line:
            items = _main_items(line["items"], raises)
            if field.kind == "text":
                return self._words(field, items, raises)
            return self._tags(field, value, items, raises)

        typical = line.get("typical", value)
        special = self._policy.detail(field.name, given, typical, raises if self._is_of_price else None)
        if special is not None:
            return special
        if field.spelling == "date":
            return f"{day_of(value)}, against a typical {day_of(typical)}"
        if field.kind == "number":
            quantity = self._policy.quantities.get(field.name)
            is_merit = self._is_of_price and quantity and quantity.is_merit
            if value == typical or (is_merit and (value > typical) != raises):
                return ""
            return _against_typical(quantity if field.name in self._policy.groups else None, value, typical)
        if field.kind == "flag":
            words = self._policy.flag_rules.get(field.name)
            return "" if self._is_of_price and words and value != raises else (words or _PLAIN_FLAG).of(value)
        return str(value)

    def _words(self, field: Field, items: list[Item], raises: bool) -> str:
        firm = [item for item in items[1:] if abs((item["factor"] or 0) - 1) >= _MIN_SECOND_WORD]
        words = " and ".join([f"“{item['name']}”" for item in (items[:1] + firm)[:_MAX_NAMED_ITEMS]])
        if not words or field.name not in self._policy.groups:
            return words
        examples = f"words such as {words} in {self._phrase(field.name)}"
        return f"{examples} go with {'higher' if raises else 'lower'} prices" if self._is_of_price else examples

    def _tags(self, field: Field, stated: Amenities, items: list[Item], raises: bool) -> str:
        is_merit = self._is_of_price and field.name == AMENITIES
        key, usual_names = self._usual_names[field.name]
        names = []
        for item in items:
            tag = item["name"]
            if (is_merit and item["present"] != raises) or not (item["present"] or truly_lacking([tag], stated)):
                continue
            # By the market's name: the listing's own may be as long as "55 inch HDTV with Netflix, Roku".
            name = _within_a_sentence(min(usual_names.get(key(tag), tag), tag, key=len))
            names.append(name if item["present"] else f"{name} not listed")
            if len(names) == _MAX_NAMED_ITEMS:
                break
        return ", ".join(names)


def _main_items(items: list[Item], raises: bool) -> list[Item]:
    """Those that point the line's way, and are near enough in size to the largest of them."""
    own = [item for item in items[:-1] if (item["amount"] > 0) == raises]
    return [item for item in own if item["amount"] / own[0]["amount"] >= _MIN_ITEM_SHARE]


@lru_cache(_CACHED_PHRASES)
def _against_typical(quantity: Quantity | None, value: float, typical: float) -> str:
    words = quantity.frame.format(quantity.of(_number(value))) if quantity else _number(value)
    return f"{words}, against a typical {_number(typical)}"


def _number(value: float) -> str:
    return in_full(value) if abs(value) >= _MIN_GROUPED else f"{value:g}"


@lru_cache(_CACHED_PHRASES)
def _within_a_sentence(name: str) -> str:
    """`Hot Tub` loses both capitals, and `BBQ grill` none."""
    return _CAPITALISED.sub(lambda word: word[0].lower(), name)
