"""An explanation in one sentence that a platform could show to a host."""

from collections.abc import Mapping, Sequence
from typing import Any

from pricetree_models.schema.fields import NOT_GIVEN
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Prediction
from pricetree_models.store.card import Card
from pricetree_models.wording import amount, percent

_MOST_REASONS = 3  # More would not read as one sentence.


def sentence(
    card: Card, task: Task, prediction: Prediction, baseline: float, lines: Sequence[Mapping[str, Any]]
) -> str:
    """`lines` are the contributions, the largest first."""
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
    reasons = _reasons(card, lines)
    if not reasons:
        return f"{comparison}."
    return f"{comparison}: it is {', and '.join(reasons)}."


def _reasons(card: Card, lines: Sequence[Mapping[str, Any]]) -> list[str]:
    main = [line for line in lines if line["field"] != NOT_GIVEN and line["amount"] != 0][:_MOST_REASONS]
    raising = [line["field"] for line in main if line["amount"] > 0]
    lowering = [line["field"] for line in main if line["amount"] < 0]
    reasons = []
    if raising:
        reasons.append(f"raised by {_in_words(card, raising)}")
    if lowering:
        reasons.append(f"lowered by {_in_words(card, lowering)}")
    return reasons


def _in_words(card: Card, fields: list[str]) -> str:
    """As "a, b and c". Fields that share a phrase, as the review scores do, are named once."""
    policy = card.fields.policy
    phrases = [policy.topic(field) for field in fields]
    *others, last = dict.fromkeys(phrases)
    if not others:
        return last
    return f"{', '.join(others)} and {last}"
