"""What an encoded column means. Each comes from one field, so hiding or explaining a field is exact."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np

from pricetree_models.arrays import Array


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
    direction: int = 0
    """Of its monotone constraint. With 1, more of it never lowers the default estimate, and -1 is the reverse."""
    additive: bool = False
    """The default model's trees do not read it, so its field counts only by its effect, within that one's bounds."""
    missing_as: float | None = None
    """The value that the default model's trees take a gap for, so that they cannot tell the two apart."""
    redundant: bool = False
    """No input to a model, such as an effect that only restates another column."""
    thinness: bool = False
    """Grows as listings nearby get fewer."""
    remoteness: bool = False
    """Is 0 inside the market, and grows with the distance from it."""
    gaps: bool = False
    """Missing in some training rows."""
    local: bool = True
    """False where no training row had the field, so that only the prior knows it."""
    term: str = ""
    """The ridge's term that this column is the input or the effect of, if any."""
    is_label_effect: bool = False
    offset: float = 0
    """Taken off a number whose differences are too small beside its size for a float32, such as a timestamp."""
    ranks: dict[str, int] = dataclasses.field(default_factory=dict)
    """A label's value. Ranks follow the target, or a fixed list, so that a threshold reads as "is one of"."""

    @property
    def input_name(self) -> str:
        """What a prior calls a column that has a term."""
        return f"{self.term} effect" if self.kind == "effect" else self.term

    @property
    def readable(self) -> bool:
        """Whether a person could check a rule on it against the listing."""
        return self.kind not in ("effect", "derived")


def effect_columns(columns: Sequence[Column]) -> list[int]:
    return [index for index, column in enumerate(columns) if column.kind == "effect"]


def defaults_of(columns: Sequence[Column]) -> Array:
    """(columns,): each one's `missing_as`, or NaN."""
    return np.array([column.missing_as for column in columns], np.float32)


def with_defaults(rows: Array, columns: Sequence[Column]) -> Array:
    """A copy of the encoded rows, as the default model's trees see them."""
    return np.where(np.isnan(rows), defaults_of(columns), rows)
