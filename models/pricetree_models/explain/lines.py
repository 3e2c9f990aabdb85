"""The lines of an explanation, at three depths: groups hold fields, and a list or a text holds items."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from pricetree_models.score.answers import answer


@answer
class Item(TypedDict):
    """One amenity's or one word's part of its line."""

    name: str
    """The amenity, the word in lower case, or what stands for the rest."""
    present: bool | None
    """False where lacking it matters; null for the rest taken together."""
    factor: float | None
    """What it multiplies the estimate by. Null where its line's is."""
    amount: float
    """What it adds to its line's amount."""


@answer
class Contribution(TypedDict):
    field: str
    """A field of the request, `location` for both coordinates, or `not_given` for all that it left out."""
    value: Any
    """As the request gave it. Null for `not_given`."""
    factor: float | None
    """What it multiplies the estimate by. Null for a category, and for a target that need not be positive."""
    amount: float
    """What it adds to the estimate, or to the probability of the label."""
    typical: NotRequired[float]
    """For a number: what to compare `value` with. It is the training median, or for a home's size the mean."""
    items: NotRequired[list[Item]]
    """For a list or a text: the single amenities or words that mattered. They add up to this line."""
    fields: NotRequired[list[str]]
    """For `not_given`: the fields that were left out, or treated as missing."""


@answer
class Group(TypedDict):
    """The contributions that a host thinks of as one thing."""

    group: str
    """`place`, `size`, `kind`, `amenities`, `description`, `ratings`, `terms` or `other`; or a table's column."""
    factor: float | None
    """The product of its fields' factors. Null where they are."""
    amount: float
    """The sum of its fields' amounts."""
    fields: list[str]
    """The `field` of each of its contributions, largest first."""
