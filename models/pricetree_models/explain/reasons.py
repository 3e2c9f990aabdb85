"""An explanation's largest groups in words, each with the value behind it and what that is compared with."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pricetree_models.encode.batch import cached_key
from pricetree_models.encode.encoder import Encoded
from pricetree_models.estimators.scored import Scored
from pricetree_models.explain.lines import Contribution, Group, Item
from pricetree_models.schema.amenities import AMENITIES, Amenities
from pricetree_models.schema.fields import LOCATION, NOT_GIVEN, Field, Listing, Task
from pricetree_models.schema.phrasing import Quantity, YesOrNo
from pricetree_models.schema.units import day_of
from pricetree_models.score.answers import Prediction
from pricetree_models.score.predictions import Priced
from pricetree_models.store.legacy.encoder import truly_lacking
from pricetree_models.store.version import Version
from pricetree_models.wording import amount, in_full, joined, percent

_MAX_REASONS = 3  # More would not read as one sentence.
_MAX_NAMED_ITEMS = 2
_MIN_SHARE = 0.1  # A group with less than this share of the largest one's amount is no main reason.
_MIN_DETAIL_SHARE = 0.25  # Of its group's amount: a field, word or amenity that is named stands for the group.
_MIN_DETAIL_EFFECT = 0.02  # Of the price. Much that moves it less does so by chance.
_MIN_GROUPED = 10_000  # A smaller number may be a year, which takes no comma.
_CACHED_PHRASES = 1024  # The same few numbers keep coming.
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_PLAIN_FLAG = YesOrNo("yes", "no")


def main_groups(groups: list[Group], lines: Mapping[str, Contribution]) -> list[Group]:
    """Those to give as reasons, the largest first. What was not given is none: it only moves the point of reference."""
    own = [_without(group, lines[NOT_GIVEN]) if NOT_GIVEN in group["fields"] else group for group in groups]
    own.sort(key=lambda group: -abs(group["amount"]))
    least = _MIN_SHARE * abs(own[0]["amount"])
    return [group for group in own[:_MAX_REASONS] if group["fields"] and abs(group["amount"]) > least]


def shifts_reference(main: list[Group], lines: Mapping[str, Contribution]) -> bool:
    """Whether what was not given counts so much that the reasons would not explain the step from the baseline."""
    return bool(main) and NOT_GIVEN in lines and abs(lines[NOT_GIVEN]["amount"]) > _MIN_SHARE * abs(main[0]["amount"])


def _without(group: Group, line: Contribution) -> Group:
    fields = [name for name in group["fields"] if name != line["field"]]
    return {"group": group["group"], "factor": None, "amount": group["amount"] - line["amount"], "fields": fields}


class ReasonWriter:
    def __init__(self, version: Version, task: Task) -> None:
        card = version.card
        self._zones = version.surrogates[task].zones
        self._card = card
        self._fields = card.fields.by_name
        self._policy = card.fields.policy
        self._is_of_price = task == "price"
        self._usual_names = {
            field.name: (cached_key(field), {field.key(name): name for name in card.labels[field.name]})
            for field in card.fields.bags
            if field.name in card.labels
        }

    def sentence(self, prediction: Prediction, baseline: float, reasons: str, is_shifted: bool) -> str:
        """`is_shifted` says that what was not given moves the point of reference well away from `baseline`."""
        card = self._card
        price = prediction["price"]
        target = card.fields.target.name
        if self._is_of_price and price:
            estimate = amount(price["estimate"], card.currency)
            opening = self._policy.estimate_sentence.format(target=target, estimate=estimate)
            typical = amount(baseline, card.currency)
        else:
            label = prediction["category"]["label"]
            chance = _chance(prediction["category"]["probabilities"][label])
            opening = f"The chance that the {target} is '{label}' is {chance}"
            typical = _chance(baseline)
        if is_shifted and reasons:
            reference = f"a typical {self._policy.row_noun} of which only these details are known"
            return f"{opening}. Compared with {reference}, it is {reasons}."
        comparison = f"{opening}, against a typical {typical}"
        return f"{comparison}: it is {reasons}." if reasons else f"{comparison}."

    def reasons(self, groups: Sequence[Group], lines: Mapping[str, Contribution], listing: Priced) -> str:
        """As "raised by a and b, and lowered by c", or empty. `groups` are the `main_groups`."""
        by_verb: dict[str, list[str]] = {}
        for group in groups:
            verb = "raised" if group["amount"] > 0 else "lowered"
            by_verb.setdefault(verb, []).append(self._reason(group, lines, listing))
        return ", and ".join([f"{verb} by {joined(reasons)}" for verb, reasons in by_verb.items()])

    def _reason(self, group: Group, lines: Mapping[str, Contribution], listing: Priced) -> str:
        """With the detail of its largest line that counts and has one."""
        topic = self._policy.topics.get(group["group"])
        if topic and group["group"] == self._policy.groups.get(LOCATION):
            return f"{topic} ({self._place(listing, group['amount'] > 0)})"
        for name in group["fields"]:
            if self._counts(lines[name], group) and (detail := self._detail(lines[name], group, listing.given)):
                return f"{topic or self._phrase(name)} ({detail})"
        return topic or self._phrase(max(group["fields"], key=lambda name: lines[name]["amount"] / group["amount"]))

    def _counts(self, part: Contribution | Item, group: Group) -> bool:
        """Whether a part may stand for its group. A table's column is its own group, however little it does."""
        factor = part["factor"] if self._policy.groups else None
        matters = factor is None or abs(factor - 1) >= _MIN_DETAIL_EFFECT
        return matters and part["amount"] / group["amount"] >= _MIN_DETAIL_SHARE

    def _phrase(self, name: str) -> str:
        return self._policy.phrase(name).replace("_", " ")

    def _place(self, listing: Priced, raises: bool) -> str:
        """The finest known area that was sent. A position has its zone, unless that seems to point the other way."""
        given = listing.given
        areas = self._policy.places[:1] if "latitude" in given else self._policy.places
        unknown = [one["field"] for one in listing.prediction["warnings"] if one["code"] == "unseen_value"]
        for name in areas:
            if name in given and name not in unknown:
                return str(given[name]).partition(" (")[0]  # It already stands in brackets.
        zones = self._zones
        if zones and not math.isnan(zone := listing.own_part(self._zone_of_each)):
            is_upper_half = zone >= zones.count / 2
            if is_upper_half == raises or not self._is_of_price:
                return f"price zone {zone + 1:.0f}, where 1 is the lowest and {zones.count} the highest"
        return "against the average spot in this market"

    def _zone_of_each(self, encoded: Encoded, _scored: Scored) -> list[float]:
        assert self._zones is not None
        zones: list[float] = self._zones.zoned(encoded.rows)[:, self._zones.column].tolist()
        return zones

    def _detail(self, line: Contribution, group: Group, given: Listing) -> str:
        """Empty for a credit for lacking something, or a charge for having it. A market can show either."""
        field = self._fields.get(line["field"])
        if field is None:  # A table's position.
            return ""
        value = line["value"]
        raises = line["amount"] > 0
        if "items" in line:
            items = [item for item in line["items"][:-1] if self._counts(item, group)]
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
        """No word is blamed for a lower price: rooms say "spacious" and "wifi", but saying so costs nothing."""
        words = " and ".join([f"“{item['name']}”" for item in items[:_MAX_NAMED_ITEMS]])
        if field.name not in self._policy.groups:
            return words
        text = self._phrase(field.name)
        if not self._is_of_price:
            return words and f"words such as {words} in {text}"
        likeness = f"{text} reads like those of {'higher' if raises else 'lower'}-priced listings"
        return f"{likeness}, which also say {words}" if words and raises else likeness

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


def _chance(probability: float) -> str:
    """No estimate is certain, so rounding must not make it look so."""
    rounded = percent(probability, 0)
    return {"100%": "over 99%", "0%": "under 1%"}.get(rounded, rounded)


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
