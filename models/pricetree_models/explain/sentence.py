"""An explanation in one sentence that a platform could show to a host."""

from collections.abc import Mapping, Sequence
from typing import Any

from pricetree_models.schema.fields import NOT_GIVEN
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Prediction
from pricetree_models.store.card import Card
from pricetree_models.wording import amount, percent


def sentence(
    card: Card, task: Task, prediction: Prediction, baseline: float, lines: Sequence[Mapping[str, Any]]
) -> str:
    price, category, target = prediction["price"], prediction["category"], card.fields.target.name
    if task == "price" and price:
        estimate, usual = amount(price["estimate"], card.currency), amount(baseline, card.currency)
        opening = card.fields.policy.estimate_sentence.format(target=target, estimate=estimate)
    else:
        chance, usual = percent(category["probabilities"][category["label"]], 0), percent(baseline, 0)
        opening = f"The chance that the {target} is '{category['label']}' is {chance}"
    main = [line for line in lines if line["field"] != NOT_GIVEN and line["amount"]][:3]
    reasons = [
        f"{verb} by {_joined(names)}"
        for verb, sign in (("raised", 1), ("lowered", -1))
        if (names := list(dict.fromkeys(_phrase(card, line["field"]) for line in main if sign * line["amount"] > 0)))
    ]
    return f"{opening}, against a typical {usual}{': it is ' * bool(reasons)}{', and '.join(reasons)}."


def _phrase(card: Card, field: str) -> str:
    policy = card.fields.policy
    return policy.phrases.get(field) or policy.phrase_fallback(field)


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
