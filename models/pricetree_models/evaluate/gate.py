"""Whether a freshly trained version may replace the live one without a person looking."""

import math

from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import CategoryMetrics, Scores
from pricetree_models.wording import amount, figure, percent

# Ratios between two versions of one market, beyond which a broken file is likelier than a real change.
WORSE_ERROR = 1.15
PRICE_JUMP = 1.3
ROWS_JUMP = 1.4
_CATEGORY_SLACK = 0.05  # The share of wrong categories can be near 0, where any noise is a large ratio.

# A model must take this share off its baseline's error. Luck alone takes off more where rows are few.
_LEAST_GAIN = 0.02
_LUCK_AT_ONE_ROW = 0.8


def objections(live: Card | None, new: Card) -> list[str]:
    """The reasons not to promote `new`, as sentences. With none, it may go live."""
    reasons = _against_live(live, new) if live else []
    if finding := no_better_than_baseline(new.evaluation.overall):
        reasons.append(finding)
    return reasons


def no_better_than_baseline(scores: Scores) -> str | None:
    """A sentence that says so, if a constant answer would do as well as the model."""
    gain_needed = max(_LEAST_GAIN, _LUCK_AT_ONE_ROW / math.sqrt(scores.rows))
    error_allowed = 1 - gain_needed
    if not scores.price:
        return _no_better_than_commonest(scores.category, error_allowed)
    median = scores.baselines["median"]
    median_error = median.mae if scores.price.log_error is None else median.log_error
    if median_error is None or scores.error < error_allowed * median_error:
        return None
    errors = (
        f"its out-of-fold error is {figure(scores.error)}, and always answering the median gives {figure(median_error)}"
    )
    if scores.error >= (1 - _LEAST_GAIN) * median_error:
        return f"This model is no better than the median: {errors}."
    return (
        f"This model may be no better than the median: {errors}. On {scores.rows:,} rows that could be luck; "
        f"an error below {figure(error_allowed * median_error)} would rule it out."
    )


def _no_better_than_commonest(category: CategoryMetrics, error_allowed: float) -> str | None:
    counts = [sum(row) for row in category.confusion]
    shares = [count / sum(counts) for count in counts if count]
    has_better_labels = 1 - category.accuracy < error_allowed * (1 - max(shares))
    # A rare class may never be the likeliest, although its probabilities are worth having.
    entropy = -sum(share * math.log(share) for share in shares)
    has_better_probabilities = category.log_loss < error_allowed * entropy
    if has_better_labels or has_better_probabilities:
        return None
    return (
        f"This model is no better than the commonest class: it gets {percent(category.accuracy)} right out of fold, "
        f"and always answering that class gets {percent(max(shares))}."
    )


def _against_live(live: Card, new: Card) -> list[str]:
    target = new.fields.target
    live_target = live.fields.target
    if target.name != live_target.name or target.kind != live_target.kind:
        return [f"It predicts the {target.kind} {target.name}, and the live version {live_target.name}."]
    return _changes_in_data(live, new) + _rises_in_error(live.evaluation.overall, new.evaluation.overall)


def _changes_in_data(live: Card, new: Card) -> list[str]:
    reasons = []
    if new.currency != live.currency:
        reasons.append(f"The currency changed from {live.currency or 'none'} to {new.currency or 'none'}.")
    if new.bands != live.bands:
        reasons.append(f"The categories changed from {', '.join(live.bands)} to {', '.join(new.bands)}.")
    is_positive = _both_positive(live.evaluation.overall, new.evaluation.overall)
    if is_positive and live.median and new.median and _jumped(live.median, new.median, PRICE_JUMP):
        name = new.fields.target.name
        reasons.append(f"The median {name} jumped from {amount(live.median)} to {amount(new.median)}.")
    if _jumped(live.data.rows_used, new.data.rows_used, ROWS_JUMP):
        reasons.append(f"The number of rows jumped from {live.data.rows_used:,} to {new.data.rows_used:,}.")
    return reasons


def _rises_in_error(live: Scores, new: Scores) -> list[str]:
    reasons = []
    if live.price and new.price:
        if _both_positive(live, new):
            reasons += _rise("error", live.price.error, new.price.error)
        else:
            reasons += _rise("error", live.price.mae, new.price.mae)
    wrong_before = 1 - live.category.accuracy
    wrong_now = 1 - new.category.accuracy
    return reasons + _rise("share of wrong categories", wrong_before, wrong_now, _CATEGORY_SLACK)


def _rise(name: str, before: float, now: float, slack: float = 0) -> list[str]:
    """One objection, or none."""
    if now > WORSE_ERROR * before + slack:
        return [f"The out-of-fold {name} rose from {figure(before)} to {figure(now)}."]
    return []


def _both_positive(live: Scores, new: Scores) -> bool:
    """Whether both targets are positive numbers, the only ones that have ratios and a log error."""
    return all(scores.price is not None and scores.price.log_error is not None for scores in (live, new))


def _jumped(before: float, now: float, ratio: float) -> bool:
    """In either direction."""
    return max(before, now) > ratio * min(before, now)
