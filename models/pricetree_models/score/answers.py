"""The shape of a prediction. Answers are plain dictionaries, because thousands are built each second."""

from typing import NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

answer = with_config(ConfigDict(use_attribute_docstrings=True))


@answer
class Caution(TypedDict):
    """Something that did not stop the answer, but bears on it."""

    field: str
    code: str
    """Such as `unseen_value`, `unused_field`, `outside_training` or `far_from_listings`."""
    message: str


@answer
class Price(TypedDict):
    estimate: float
    """The median asking price of such listings, not a booked rate."""
    low: float
    high: float
    coverage: float
    """The share of such listings that ask between `low` and `high`."""
    currency: str | None
    """As given at training."""
    percentiles: NotRequired[dict[str, float]]
    """The 25th, 50th, 75th and 90th, with `?percentiles=true`."""


@answer
class Category(TypedDict):
    label: str
    """By default, the band that holds the estimate."""
    probabilities: dict[str, float]


@answer
class Prediction(TypedDict):
    price: Price | None
    """Null where the model predicts a label."""
    category: Category
    warnings: list[Caution]
    id: NotRequired[int | str]
    """The request's own, if it gave one."""
