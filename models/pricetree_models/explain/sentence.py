"""An explanation in one sentence that a platform could show to a host."""

from collections.abc import Mapping, Sequence
from typing import Any

from pricetree_models.schema.fields import NOT_GIVEN
from pricetree_models.score.answers import Prediction
from pricetree_models.store.card import Card, Side
from pricetree_models.wording import amount, percent

_PHRASES = {
    "accommodates": "the number of guests",
    "bedrooms": "the number of bedrooms",
    "bathrooms": "the number of bathrooms",
    "bathrooms_text": "the bathrooms",
    "beds": "the number of beds",
    "name": "the title",
    "minimum_nights": "the minimum stay",
    "maximum_nights": "the maximum stay",
    "instant_bookable": "instant booking",
    "host_is_superhost": "superhost status",
    "host_total_listings_count": "the host's number of listings",
    "calculated_host_listings_count": "the host's number of listings",
    "number_of_reviews_ltm": "the number of recent reviews",
}


def sentence(
    card: Card, side: Side, prediction: Prediction, baseline: float, lines: Sequence[Mapping[str, Any]]
) -> str:
    price, category, target = prediction["price"], prediction["category"], card.fields.target.name
    if side == "price" and price:
        estimate, usual = amount(price["estimate"], card.currency), amount(baseline, card.currency)
        opening = (
            f"Listings like this one ask about {estimate} a night"
            if card.fields.listings
            else f"The estimated {target} is {estimate}"
        )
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
    if not card.fields.listings:
        return field
    if field.startswith("review_scores_"):
        return "the review scores"
    return (
        "the availability"
        if field.startswith("availability_")
        else _PHRASES.get(field, f"the {field.replace('_', ' ')}")
    )


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
