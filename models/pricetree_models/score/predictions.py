"""The predictions for many listings, by column."""

from dataclasses import dataclass

from pricetree_models.errors import BadListing
from pricetree_models.forms.scored import Scored
from pricetree_models.schema.columns import Cells, Coded


@dataclass(frozen=True)
class Predictions:
    """One row for each listing, in order."""

    scored: Scored
    """A refused row has NaN for its prices and probabilities, and MISSING_CODE for its label."""
    warnings: Coded
    """Each value is a list of `Caution`, which rows share. A row without warnings has MISSING_CODE."""
    errors: dict[int, BadListing]
    """By row, for those that were refused."""
    ids: Cells
    """Each listing's own, if it gave one. A refused row has it too."""
    bands: list[str]
    """What the labels of `scored` stand for."""
    coverage: float
    currency: str | None

    def __len__(self) -> int:
        return len(self.scored.labels)
