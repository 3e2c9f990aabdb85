"""A request's way through one version: validate, review, encode, score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Tabulator
from pricetree_models.errors import BadListing, shown
from pricetree_models.forms.ranges import COVERAGE, PERCENTILES
from pricetree_models.forms.scored import ESTIMATE, FIRST_PERCENTILE, HIGH, LOW
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import Caution, Prediction, Price
from pricetree_models.score.domain_check import DomainCheck
from pricetree_models.store.version import Version


class Accepted(NamedTuple):
    given: Listing
    listing: Listing
    """With the fields that the given ones imply."""
    warnings: list[Caution]


class Pricer:
    """The API and the command line both price through this."""

    def __init__(self, version: Version) -> None:
        schema = version.card.fields
        self.version = version
        self.validator, self.domain_check, self.tabulate = Validator(schema), DomainCheck(version), Tabulator(schema)
        self._labels, self._currency = version.card.bands, version.card.currency
        self._id = schema.roles["id"].name if "id" in schema.roles else None

    def accept(self, raw: Any, ignore_unknown: bool = False) -> Accepted:
        """Raises BadListing."""
        given = self.validator.check(raw, ignore_unknown)
        listing = self.validator.complete(given)
        warnings = self.domain_check.review(listing)
        if ignore_unknown:
            for name, field in self.validator.slips(raw, listing):
                message = f"{shown(name)} was ignored. Did you mean '{field}'?"
                warnings.append({"field": name, "code": "misspelt_field", "message": message})
        return Accepted(given, listing, warnings)

    def encode(self, accepted: Sequence[Accepted]) -> Array:
        return self.version.encoder.encode(self.tabulate([one.listing for one in accepted]))

    def answer(
        self, accepted: Sequence[Accepted], rows: Array, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Prediction]:
        labels, predictions = self._labels, []
        scored = self.version.predictor.score(rows, coverage, percentiles)
        answers = zip(
            accepted, scored.prices.tolist(), scored.labels.tolist(), scored.probabilities.tolist(), strict=True
        )
        for (given, _, warnings), prices, label, chances in answers:
            price: Price | None = None
            if prices:
                price = {
                    "estimate": prices[ESTIMATE],
                    "low": prices[LOW],
                    "high": prices[HIGH],
                    "coverage": coverage,
                    "currency": self._currency,
                }
                if percentiles:
                    price["percentiles"] = dict(zip(map(str, PERCENTILES), prices[FIRST_PERCENTILE:], strict=False))
            probabilities = dict(zip(labels, chances, strict=True))
            prediction: Prediction = {
                "price": price,
                "category": {"label": labels[label], "probabilities": probabilities},
                "warnings": warnings,
            }
            if self._id in given:
                prediction["id"] = given[self._id]
            predictions.append(prediction)
        return predictions

    def predict(
        self, raw: Any, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Prediction:
        accepted = [self.accept(raw, ignore_unknown)]
        return self.answer(accepted, self.encode(accepted), coverage, percentiles)[0]

    def predict_many(
        self, raws: Sequence[Any], ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Prediction | BadListing]:
        """In order. A bad listing's error stands in its place."""
        accepted, refused = [], {}
        for place, raw in enumerate(raws):
            try:
                accepted.append(self.accept(raw, ignore_unknown))
            except BadListing as error:
                refused[place] = BadListing(*error.faults)  # Without the traceback, which holds on to frames.
        answers = iter(self.answer(accepted, self.encode(accepted), coverage, percentiles))
        return [refused.get(place) or next(answers) for place in range(len(raws))]
