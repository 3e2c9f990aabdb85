"""The shape of a priced stay."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from pricetree_models.score.answers import AnswerWarning, answer

NightRule = Literal["adjustments", "last_minute", "min_price", "max_price", "round_to", "date_prices"]
ItemName = Literal["nights", NightRule, "weekly_discount", "monthly_discount", "stay_fee"]


@answer
class Factors(TypedDict):
    """`base` times all of these is the night's estimate."""

    season: float
    """The time of year."""
    weekday: float
    """The day of the week, at this time of year."""
    event: float
    """What is particular to the date, such as a holiday or a festival. It is 1 on an ordinary night."""
    rule: NotRequired[float]
    """Where one of the host's rules set the price: that price over the market's."""


@answer
class Night(TypedDict):
    date: str
    """The evening on which the night begins, as YYYY-MM-DD."""
    estimate: float
    """What such listings ask for this night, after the host's rules."""
    low: float
    """The bottom of the range."""
    high: float
    """The top of the range."""
    factors: Factors
    """How the estimate follows from `base`."""
    rule: NotRequired[NightRule]
    """The host's rule that set the estimate, if one did."""


@answer
class Item(TypedDict):
    item: ItemName
    """`nights` is the sum of the market's prices. Any other is a rule."""
    amount: float
    """What it adds to the total."""


@answer
class PricedStay(TypedDict):
    base: float
    """The listing's typical night: `predict`'s estimate, or else the `base_price` that was given."""
    nights: list[Night]
    """In order."""
    items: list[Item]
    """In the order in which they apply. They add up to `total`."""
    total: float
    """For the whole stay."""
    total_low: float
    """The same from each night's `low`."""
    total_high: float
    """The same from each night's `high`."""
    coverage: float
    """The share of such nights that are priced between `low` and `high`."""
    currency: str | None
    """As given at training."""
    warnings: list[AnswerWarning]
    """About the listing, and about dates that training had no prices for."""
    id: NotRequired[int | str]
    """The listing's own, if it gave one."""
