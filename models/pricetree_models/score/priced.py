"""A listing on its way through the stages of a prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pricetree_models.arrays import Array
from pricetree_models.encode.encoder import Encoded
from pricetree_models.forms.predictor import Predictor
from pricetree_models.schema.fields import Listing
from pricetree_models.score.answers import Caution, Prediction


class Accepted(NamedTuple):
    """A listing that can be priced."""

    given: Listing
    """The request's own fields, validated."""
    listing: Listing
    """With the fields that the given ones imply."""
    warnings: list[Caution]


@dataclass
class PricedRows:
    """Listings that were priced together."""

    encoded: Encoded
    predictor: Predictor

    def percentile_of(self, price: float, row: int) -> float:
        assert self.predictor.ranges is not None
        centres, log_spreads = self._distributions
        target = self.predictor.target
        return self.predictor.ranges.percentile_of(price, centres.item(row), log_spreads.item(row), target)

    @cached_property
    def _distributions(self) -> tuple[Array, Array]:
        assert self.predictor.ranges is not None
        rows, folds = self.encoded
        centres = self.predictor.centres(rows, folds)
        return centres, self.predictor.ranges.log_spread(rows, centres, folds)


@dataclass(slots=True)
class Priced:
    """A listing with its prediction. It serves one question, whose answer takes that prediction over."""

    accepted: Accepted
    prediction: Prediction
    among: PricedRows
    row: int

    @property
    def encoded(self) -> Encoded:
        """Its own row."""
        rows, folds = self.among.encoded
        own = slice(self.row, self.row + 1)
        return Encoded(rows[own], folds[own])
