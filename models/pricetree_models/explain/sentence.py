"""An explanation in one sentence that a platform could show to a host."""

from collections.abc import Sequence

from pricetree_models.explain.reasons import Reason, raised_and_lowered
from pricetree_models.schema.task import Task
from pricetree_models.score.answers import Prediction
from pricetree_models.store.card import Card
from pricetree_models.wording import amount, percent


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
