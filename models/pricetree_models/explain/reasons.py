"""Which of an explanation's lines are fit to give a host as reasons, and the sentence and the words for them."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pricetree_models.encode.batch import cached_key
from pricetree_models.schema.amenities import AMENITIES
from pricetree_models.schema.fields import NOT_GIVEN, Task
from pricetree_models.schema.phrasing import Quantity
from pricetree_models.score.answers import Prediction
from pricetree_models.store.card import Card
from pricetree_models.store.legacy.encoder import truly_lacking
from pricetree_models.wording import amount, joined, percent

Line = Mapping[str, Any]
"""A contribution."""

_MAX_REASONS = 3  # More would not read as one sentence.
_MAX_NAMED_TAGS = 2
_CLAUSE_OPENINGS = ("being ", "having ", "not ")
_MIN_SHARE = 0.1  # A reason with less than this share of the largest one's amount is not a main one.
_CACHED_PHRASES = 1024
_cached_quantity_words = lru_cache(_CACHED_PHRASES)(Quantity.as_reason)  # The same few numbers keep coming.


class Reason(NamedTuple):
    topic: str
    amount: float
    """Of all the topic's lines together."""
    line: Line
    """The largest of those that point the same way."""


def main_reasons(card: Card, lines: Sequence[Line], about_price: bool) -> list[Reason]:
    """The largest first. `lines` are in that order too."""
    policy = card.fields.policy
    by_topic: dict[str, list[Line]] = {}
    totals: dict[str, float] = {}
    for line in lines:
        if line["field"] != NOT_GIVEN:
            topic = policy.topic(line["field"])
            by_topic.setdefault(topic, []).append(line)
            totals[topic] = totals.get(topic, 0.0) + line["amount"]

    reasons: list[Reason] = []
    for topic in sorted(totals, key=lambda topic: -abs(totals[topic])):
        total = totals[topic]
        if len(reasons) == _MAX_REASONS or (reasons and abs(total) < _MIN_SHARE * abs(reasons[0].amount)):
            break
        for line in by_topic[topic]:
            if line["amount"] * total > 0 and not (about_price and _goes_against_sense(card, line)):
                reasons.append(Reason(topic, total, line))
                break
    return reasons


def sentence(card: Card, task: Task, prediction: Prediction, baseline: float, reasons: Sequence[Reason]) -> str:
    price = prediction["price"]
    target = card.fields.target.name
    if task == "price" and price:
        estimate = amount(price["estimate"], card.currency)
        opening = card.fields.policy.estimate_sentence.format(target=target, estimate=estimate)
        typical = amount(baseline, card.currency)
    else:
        label = prediction["category"]["label"]
        chance = percent(prediction["category"]["probabilities"][label], 0)
        opening = f"The chance that the {target} is '{label}' is {chance}"
        typical = percent(baseline, 0)

    comparison = f"{opening}, against a typical {typical}"
    if not reasons:
        return f"{comparison}."
    return f"{comparison}: it is {raised_and_lowered(reasons, lambda reason: reason.topic)}."


def raised_and_lowered(reasons: Sequence[Reason], words: Callable[[Reason], str]) -> str:
    """As "raised by a and b, and lowered by c"."""
    raising: list[str] = []
    lowering: list[str] = []
    for reason in reasons:
        side = raising if reason.amount > 0 else lowering
        side.append(words(reason))
    parts = []
    if raising:
        parts.append(f"raised by {_in_reading_order(raising)}")
    if lowering:
        parts.append(f"lowered by {_in_reading_order(lowering)}")
    return ", and ".join(parts)


def _in_reading_order(phrases: list[str]) -> str:
    """Clauses come last, or "having 2 beds and the location" would read as one."""
    if len(phrases) == 1:
        return phrases[0]
    return joined(sorted(phrases, key=lambda phrase: phrase.startswith(_CLAUSE_OPENINGS)))


def with_value(card: Card, reason: Reason) -> str:
    """As "its 3 bedrooms", where the topic alone is "the number of bedrooms"."""
    policy = card.fields.policy
    field = reason.line["field"]
    value = reason.line["value"]
    lowers = reason.amount < 0
    if "items" in reason.line:
        return _tags_in_words(card, reason)
    if field in policy.reasons:
        return policy.reasons[field](value, lowers)
    if field in policy.quantities:
        return _cached_quantity_words(policy.quantities[field], value, lowers)
    return reason.topic.replace("_", " ")


def _goes_against_sense(card: Card, line: Line) -> bool:
    """A credit for lacking something, or a charge for having it. A market can show either, but neither is a reason."""
    policy = card.fields.policy
    field = line["field"]
    value = line.get("value")
    raises = line["amount"] > 0
    if "items" in line:
        return raises and not _tags_that_explain(line)
    if field in policy.flag_rules:
        return bool(value != raises)
    quantity = policy.quantities.get(field)
    if value is None or not quantity or not quantity.is_merit:
        return False
    typical = card.example.get(field, value)
    if raises:
        return bool(value == 0 or value < typical)
    return bool(value > typical)


def _tags_that_explain(line: Line) -> list[str]:
    """Those that the listing has, where the line raises the price; those that it lacks, where it lowers it."""
    raises = line["amount"] > 0
    return [item["name"] for item in line["items"] if item["present"] is raises and (item["amount"] > 0) == raises]


def _tags_in_words(card: Card, reason: Reason) -> str:
    field = card.fields.by_name[reason.line["field"]]
    plural = field.name.replace("_", " ")
    # By the market's name for each: the listing's own may be as long as "55 inch HDTV with Netflix, Roku".
    key = cached_key(field)
    usual_names = {key(name): name for name in card.labels.get(field.name, [])}
    tags = _tags_that_explain(reason.line)
    if reason.amount < 0 and field.name == AMENITIES:
        tags = truly_lacking(tags, reason.line["value"])
    tags = tags[:_MAX_NAMED_TAGS]
    names = ", ".join(_within_a_sentence(min(usual_names.get(key(tag), tag), tag, key=len)) for tag in tags)
    if reason.amount > 0:
        return f"its {plural} ({names})"
    return f"{plural} that it does not list ({names})" if names else f"its list of {plural}"


def _within_a_sentence(name: str) -> str:
    """`Hot tub` loses its capital, and `TV` keeps both."""
    return name[0].lower() + name[1:] if name[1:2].islower() else name
