"""Whether a freshly trained version may replace the live one without a person looking."""

from pricetree_models.store.card import Card
from pricetree_models.wording import amount, figure

WORSE_ERROR = 1.15
PRICE_JUMP = 1.3
ROWS_JUMP = 1.4


def objections(live: Card, new: Card) -> list[str]:
    def jumped(before: float, after: float, ratio: float) -> bool:
        return max(before, after) > ratio * min(before, after)

    target, reasons = new.fields.target, []
    if (target.name, target.kind) != (live.fields.target.name, live.fields.target.kind):
        return [f"It predicts the {target.kind} {target.name}, and the live version {live.fields.target.name}."]
    if new.currency != live.currency:
        reasons.append(f"The currency changed from {live.currency or 'none'} to {new.currency or 'none'}.")
    if new.bands != live.bands:
        reasons.append(f"The categories changed from {', '.join(live.bands)} to {', '.join(new.bands)}.")
    before, after = live.evaluation.overall, new.evaluation.overall
    positive = all(scores.price and scores.price.log_error is not None for scores in (before, after))
    if positive and live.median and new.median and jumped(live.median, new.median, PRICE_JUMP):
        reasons.append(f"The median {target.name} jumped from {amount(live.median)} to {amount(new.median)}.")
    if jumped(live.data.rows_used, new.data.rows_used, ROWS_JUMP):
        reasons.append(f"The number of rows jumped from {live.data.rows_used:,} to {new.data.rows_used:,}.")
    errors = {"share of wrong categories": (1 - before.category.accuracy, 1 - after.category.accuracy, 0.05)}
    if before.price and after.price:
        pair = (before.price.error, after.price.error) if positive else (before.price.mae, after.price.mae)
        errors = {"error": (*pair, 0), **errors}
    for name, (was, now, noise) in errors.items():
        if now > WORSE_ERROR * was + noise:
            reasons.append(f"The out-of-fold {name} rose from {figure(was)} to {figure(now)}.")
    return reasons
