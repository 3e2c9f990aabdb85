"""The shape of a prediction. Answers are plain dictionaries, because thousands are built each second."""

from typing import Any, NotRequired

from pydantic import ConfigDict, TypeAdapter, with_config
from typing_extensions import TypedDict, get_original_bases, is_typeddict


def _describe_inherited_keys(schema: dict[str, Any], shape: type) -> None:
    """Pydantic reads only the docstrings in a TypedDict's own body."""
    for base in filter(is_typeddict, get_original_bases(shape)):
        inherited = TypeAdapter(base).json_schema(mode="serialization")["properties"]
        for key, described in inherited.items():
            if "description" in described:
                schema["properties"][key].setdefault("description", described["description"])


answer = with_config(ConfigDict(use_attribute_docstrings=True, json_schema_extra=_describe_inherited_keys))
"""Makes a TypedDict's attribute docstrings its descriptions in the OpenAPI spec."""


@answer
class AnswerWarning(TypedDict):
    """Something that did not stop the answer, but bears on it."""

    field: str
    """What it is about: a field of the request, or `location`."""
    code: str
    """Such as `unseen_value`, `unused_field`, `outside_training` or `far_from_listings`."""
    message: str
    """The same in words, for showing to a person."""


@answer
class Price(TypedDict):
    estimate: float
    """The median asking price of such listings, not a booked rate."""
    low: float
    """The bottom of the range."""
    high: float
    """The top of the range."""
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
    """The chance of each label. They add up to 1."""


@answer
class Prediction(TypedDict):
    price: Price | None
    """Null where the model predicts a label."""
    category: Category
    """The price band, or the label where that is the target."""
    warnings: list[AnswerWarning]
    """What did not stop the answer, but bears on it."""
    id: NotRequired[int | str]
    """The request's own, if it gave one."""
