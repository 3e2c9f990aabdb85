"""A listing on its way through the stages of a prediction."""

from dataclasses import dataclass
from typing import NamedTuple

from pricetree_models.encode.encoder import Encoded
from pricetree_models.estimators.predictor import Predictor
from pricetree_models.estimators.scored import Scored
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
    scored: Scored
    predictor: Predictor

    def percentile_of(self, price: float, row: int) -> float:
        ranges = self.predictor.ranges
        centres = self.scored.centres
        log_spreads = self.scored.log_spreads
        assert ranges is not None
        assert centres is not None
        assert log_spreads is not None
        return ranges.percentile_of(price, centres.item(row), log_spreads.item(row), self.predictor.target)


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
