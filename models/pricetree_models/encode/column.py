"""What an encoded column means. Each comes from one field, so hiding or explaining a field is exact."""

import dataclasses
from typing import Literal


@dataclasses.dataclass(frozen=True)
class Column:
    field: str
    """The field that it comes from, or `location` if it needs both coordinates."""
    group: str
    """The line that explanations show it on."""
    kind: Literal["number", "count", "flag", "label", "tag", "effect", "derived"]
    """An effect is the field's cross-fitted target encoding: its term in the ridge."""
    subject: str
    """What a rule calls it. For a tag, the tag."""
    whole: bool = False
    monotone: bool = False
    """Has a monotone constraint: more of it never lowers the default model's estimate."""
    redundant: bool = False
    """No input to a model, such as an effect that only restates another column."""
    thinness: bool = False
    """Grows as listings nearby get fewer."""
    remoteness: bool = False
    """Is 0 inside the market, and grows with the distance from it."""
    gaps: bool = False
    """Missing in some training rows."""
    offset: float = 0
    """Taken off a number whose differences are too small beside its size for a float32, such as a timestamp."""
    ranks: dict[str, int] = dataclasses.field(default_factory=dict)
    """A label's value. Ranks follow the target, so that a threshold reads as "is one of"."""

    @property
    def readable(self) -> bool:
        """Whether a person could check a rule on it against the listing."""
        return self.kind not in ("effect", "derived")
