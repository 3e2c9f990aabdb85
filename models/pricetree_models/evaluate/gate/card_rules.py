"""The gate's rules that need only the two versions' cards, and so hold even where an archive is damaged."""

import math
from typing import NamedTuple

from pricetree_models.errors import Message, Option
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import CategoryMetrics, Scores
from pricetree_models.store.legacy.cards import both_margins, median_misses
from pricetree_models.wording import amount, figure, percent

# Ratios between two versions of one market, beyond which a broken file is likelier than a real change.
WORSE_ERROR = 1.15
PRICE_JUMP = 1.3
_YEARLY_PRICE_JUMP = 1.1  # More, for each year between their prices.
ROWS_JUMP = 1.4
_WITHOUT_ACTIVITY = 1.2  # Doing without the activity fields raised the error of twelve markets by up to 14%.
_CATEGORY_SLACK = 0.05  # The share of wrong categories can be near 0, where any noise is a large ratio.
_MAX_DAYS_BACK = 31  # A period's date can move within its month, as rows are added.
_YEAR_DAYS = 365
_STANDARD_ERRORS = 1.96  # For 95% confidence.

# A model must take this share off its baseline's error. Luck alone takes off more where rows are few.
_MIN_GAIN = 0.02
_LUCK_AT_ONE_ROW = 0.8
# A sound market of 20 to 50 listings often cannot rule that out. Less proof will do where a live version shows a rise
# in error, or where a prior, which on shuffled prices mostly does worse than the median, makes luck rare.
_LUCK_WITH_BACKING = 0.4


class _Errors(NamedTuple):
    """One measure of error, as two versions stored it."""

    name: str
    before: float
    now: float


def card_objections(live: Card | None, new: Card) -> list[str]:
    """The reasons not to promote `new`, as sentences. With none, it may go live."""
    reasons = _against_live(live, new) if live else []
    stands_alone = live is None and new.provenance.prior is None
    luck = _LUCK_AT_ONE_ROW if stands_alone else _LUCK_WITH_BACKING
    if finding := baseline_finding(new, luck):
        reasons.append(finding)
    return reasons


def baseline_finding(card: Card, luck: float = _LUCK_AT_ONE_ROW) -> str | None:
    """A version that prices only dates is not meant to beat the median."""
    return None if card.dates_only else no_better_than_baseline(card.evaluation.overall, luck)


def no_better_than_baseline(scores: Scores, luck: float = _LUCK_AT_ONE_ROW) -> str | None:
    """A sentence that says so, if a constant answer would do as well as the model."""
    gain_needed = max(_MIN_GAIN, luck / math.sqrt(scores.rows))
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
    if scores.error >= (1 - _MIN_GAIN) * median_error:
        return f"This model is no better than the median: {errors}."
    return (
        f"This model may be no better than the median: {errors}. On {scores.rows:,} rows that could be luck; "
        f"an error below {figure(error_allowed * median_error)} would rule it out."
    )


def _no_better_than_commonest(category: CategoryMetrics, error_allowed: float) -> str | None:
    shares = category.class_shares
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


def have_one_target(live: Card, new: Card) -> bool:
    return (live.fields.target.name, live.fields.target.kind) == (new.fields.target.name, new.fields.target.kind)


def stored_error(card: Card) -> float:
    """Without placeholders, where the card has that."""
    return _ordinary_scores(card).error


def _ordinary_scores(card: Card) -> Scores:
    return card.evaluation.without_placeholders or card.evaluation.overall


def _against_live(live: Card, new: Card) -> list[str]:
    if not have_one_target(live, new):
        target = new.fields.target
        return [f"It predicts the {target.kind} {target.name}, and the live version {live.fields.target.name}."]
    return _changes_in_data(live, new) + _rise_in_error(live, new) + _rise_in_wrong_categories(live, new)


def _changes_in_data(live: Card, new: Card) -> list[str]:
    reasons = []
    if new.currency != live.currency:
        reasons.append(f"The currency changed from {live.currency or 'none'} to {new.currency or 'none'}.")
    if new.bands != live.bands:
        reasons.append(f"The categories changed from {', '.join(live.bands)} to {', '.join(new.bands)}.")
    if live.calendar and not new.calendar:
        reasons.append(
            Message(
                "It has no prices by date, so the calendar route would stop answering. Add ", Option("calendar"), "."
            )
        )
    days_later = (new.prices_as_of - live.prices_as_of).days if new.prices_as_of and live.prices_as_of else 0
    if days_later < -_MAX_DAYS_BACK:
        reasons.append(f"Its prices are as of {new.prices_as_of}, and the live version's as of {live.prices_as_of}.")
    price_jump = PRICE_JUMP * _YEARLY_PRICE_JUMP ** (max(days_later, 0) // _YEAR_DAYS)
    if are_both_positive(live, new) and live.median and new.median and jumped(live.median, new.median, price_jump):
        name = new.fields.target.name
        reasons.append(f"The median {name} jumped from {amount(live.median)} to {amount(new.median)}.")
    if jumped(live.data.rows_used, new.data.rows_used, ROWS_JUMP):
        reasons.append(f"The number of rows jumped from {live.data.rows_used:,} to {new.data.rows_used:,}.")
    if new.evaluation.optimistic and not live.evaluation.optimistic and live.fields.policy.expects_hosts:
        reasons.append("The data lost host_id, so its error is optimistic, and hosts' prices reach their estimates.")
    return reasons


def activity_given_up(live: Card, new: Card) -> set[str]:
    """Those that the live version learnt and the new one leaves out on purpose. They gave prices away."""
    only_in_prior = live.provenance.prior.fields if live.provenance.prior else []
    return new.excluded_activity.intersection(live.features).difference(only_in_prior)


def _allowed_rise(live: Card, new: Card) -> float:
    return WORSE_ERROR * _WITHOUT_ACTIVITY if activity_given_up(live, new) else WORSE_ERROR


def _rise_in_error(live: Card, new: Card) -> list[str]:
    """Data that went bad spoils both versions alike on the new rows, so only the stored errors show it."""
    errors = _comparable_errors(live, new)
    if errors is None or errors.now <= errors.before * max(_allowed_rise(live, new), 1 + _relative_noise(live, new)):
        return []
    reason = f"The out-of-fold {errors.name} rose from {figure(errors.before)} to {figure(errors.now)}."
    if live.evaluation.optimistic and not new.evaluation.optimistic:
        reason += " The first figure is optimistic, as its file named no hosts."
    return [reason]


def _comparable_errors(live: Card, new: Card) -> _Errors | None:
    if misses := median_misses(live, new):
        return _Errors("median miss", *misses)
    before = _ordinary_scores(live).price
    now = _ordinary_scores(new).price
    if before is None or now is None:
        return None
    if before.log_error is None or now.log_error is None:
        return _Errors("error", before.mae, now.mae)
    has_placeholders = live.evaluation.without_placeholders or new.evaluation.without_placeholders
    return _Errors("error without placeholders" if has_placeholders else "error", before.log_error, now.log_error)


def _relative_noise(live: Card, new: Card) -> float:
    """The share by which the errors of two files may differ by chance, with 95% confidence."""
    if _are_of_one_file(live, new):
        return 0
    return math.hypot(*both_margins(_relative_margin(live), _relative_margin(new)))


def _relative_margin(card: Card) -> float:
    margin = card.evaluation.margin_without_placeholders or card.evaluation.error_margin
    error = stored_error(card)
    return margin / error if margin and error else 0


def _rise_in_wrong_categories(live: Card, new: Card) -> list[str]:
    before = 1 - live.evaluation.overall.category.accuracy
    now = 1 - new.evaluation.overall.category.accuracy
    variance = before * (1 - before) / live.evaluation.overall.rows + now * (1 - now) / new.evaluation.overall.rows
    noise = 0 if _are_of_one_file(live, new) else _STANDARD_ERRORS * math.sqrt(variance)
    if now <= max(_allowed_rise(live, new) * before + _CATEGORY_SLACK, before + noise):
        return []
    return [f"The out-of-fold share of wrong categories rose from {figure(before)} to {figure(now)}."]


def _are_of_one_file(live: Card, new: Card) -> bool:
    """Then no difference between them is the sample's doing."""
    return live.provenance.data_hash == new.provenance.data_hash


def are_both_positive(live: Card, new: Card) -> bool:
    """Whether both targets are positive numbers, the only ones that have ratios and a log error."""
    prices = (live.evaluation.overall.price, new.evaluation.overall.price)
    return all(price is not None and price.log_error is not None for price in prices)


def jumped(before: float, now: float, ratio: float) -> bool:
    """In either direction."""
    return max(before, now) > ratio * min(before, now)
