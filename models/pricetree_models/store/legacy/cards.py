"""Makes up for what the cards of 0.1.0 lack or have wrong. The registry serves a card without its archive."""

from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import Scores

_PLACEHOLDERS_REASON = "only evaluated on"  # How the read report begins their tally.


def with_true_commonest(scores: Scores) -> Scores:
    """It stored the accuracy of each fold's own commonest class, which is too low."""
    commonest = scores.baselines["commonest"].model_copy(update={"accuracy": max(scores.category.class_shares)})
    return scores.model_copy(update={"baselines": scores.baselines | {"commonest": commonest}})


def median_misses(first: Card, second: Card) -> tuple[float, float] | None:
    """What to compare, if one card has no error without its placeholders. A few of those hardly move the median."""
    if not (_lacks_error_without_placeholders(first) or _lacks_error_without_placeholders(second)):
        return None
    one = first.evaluation.overall.price
    other = second.evaluation.overall.price
    if one and other and one.median_percentage_error and other.median_percentage_error:
        return one.median_percentage_error, other.median_percentage_error
    return None


def _lacks_error_without_placeholders(card: Card) -> bool:
    has_some = any(tally.reason.startswith(_PLACEHOLDERS_REASON) for tally in card.data.rows_discounted)
    return has_some and card.evaluation.without_placeholders is None


def both_margins(first: float, second: float) -> tuple[float, float]:
    """A card without a margin, given as 0, is taken to be as sure as the other."""
    return first or second, second or first
