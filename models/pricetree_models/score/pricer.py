"""The stages of a prediction: validate, check the domain, encode, score."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.encode.batch import Tabulator, stated_length
from pricetree_models.encode.encoder import Encoded
from pricetree_models.errors import BadListing, shown
from pricetree_models.forms.ranges import COVERAGE, PERCENTILES
from pricetree_models.forms.scored import ESTIMATE, FIRST_PERCENTILE, HIGH, LOW, Scored
from pricetree_models.schema.columns import MISSING_CODE, Coded, Columns, as_list, count_rows
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import Caution, Prediction, Price
from pricetree_models.score.domain_check import DomainCheck
from pricetree_models.score.predictions import Predictions
from pricetree_models.store.version import Version

_PERCENTILE_KEYS = tuple(map(str, PERCENTILES))
_CHARACTERS_AT_A_TIME = 250_000  # Normalising and hashing a text takes up to 300 bytes for each of its characters.


class Accepted(NamedTuple):
    """A listing that can be priced."""

    given: Listing
    """The request's own fields, validated."""
    listing: Listing
    """With the fields that the given ones imply."""
    warnings: list[Caution]


class Pricer:
    """The API and the command line both price through this."""

    def __init__(self, version: Version) -> None:
        schema = version.card.fields
        self.version = version
        self.validator = Validator(schema)
        self.domain_check = DomainCheck(version)
        self.tabulate = Tabulator(schema)
        bag_names = [field.name for field in schema.bags]
        self._whole_from: dict[str, int] = dict(zip(bag_names, version.encoder.whole_from.tolist(), strict=True))
        self._labels = version.card.bands
        self._currency = version.card.currency
        self._id_field = schema.roles["id"].name if "id" in schema.roles else None

    def predict(
        self, raw: Any, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Prediction:
        accepted = [self.accept(raw, ignore_unknown)]
        encoded = self.encode(accepted)
        return self.answer(accepted, encoded, coverage, percentiles)[0]

    def predict_many(
        self, raws: Sequence[Any], ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Prediction | BadListing]:
        """In order. A bad listing's error stands in its place."""
        accepted = []
        refused = {}
        for index, raw in enumerate(raws):
            try:
                accepted.append(self.accept(raw, ignore_unknown))
            except BadListing as error:
                refused[index] = BadListing(*error.faults)  # Without the traceback, which holds on to frames.
        encoded = self.encode(accepted)
        predictions = iter(self.answer(accepted, encoded, coverage, percentiles))
        return [refused[index] if index in refused else next(predictions) for index in range(len(raws))]

    def predict_columns(
        self, columns: Columns, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Predictions:
        """Each row gets what `predict` gives for its cells that are not missing. A bad row fails no other."""
        rows = count_rows(columns)
        cells = {name: as_list(column) for name, column in columns.items()}
        accepted = {}
        errors = {}
        ids: list[Any] = [None] * rows
        for row in range(rows):
            raw = {name: column[row] for name, column in cells.items() if column[row] is not None}
            try:
                accepted[row] = self.accept(raw, ignore_unknown)
                ids[row] = accepted[row].given.get(self._id_field or "")
            except BadListing as error:
                errors[row] = BadListing(*error.faults)
                ids[row] = raw.get(self._id_field or "")
        encoded = self.encode(list(accepted.values()))
        sound = self.version.predictor.score(encoded.rows, coverage, percentiles, encoded.folds)
        scored = Scored(
            prices=np.full((rows, sound.prices.shape[1]), np.nan),
            labels=np.full(rows, MISSING_CODE),
            probabilities=np.full((rows, len(self._labels)), np.nan),
        )
        for whole, part in zip(scored, sound, strict=True):
            whole[list(accepted)] = part
        warned = {row: one.warnings for row, one in accepted.items() if one.warnings}
        codes = np.full(rows, MISSING_CODE)
        codes[list(warned)] = np.arange(len(warned))
        warnings = Coded(codes, list(warned.values()))
        return Predictions(scored, warnings, errors, ids, self._labels, coverage, self._currency)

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

    def is_whole_list(self, name: str, tags: list[str] | dict[str, bool]) -> bool:
        """Whether these are all the tags that the listing has. Otherwise those that are not stated are unknown."""
        return stated_length(tags) >= self._whole_from[name]

    def encode(self, accepted: Sequence[Accepted]) -> Encoded:
        encode = self.version.encoder.encode_requests
        listings = [one.listing for one in accepted]
        if len(listings) <= 1:
            return encode(self.tabulate(listings))
        parts = [encode(self.tabulate(part)) for part in self._parts(listings)]
        return Encoded(np.concatenate([part.rows for part in parts]), np.concatenate([part.folds for part in parts]))

    def _parts(self, listings: list[Listing]) -> Iterator[list[Listing]]:
        """Runs of listings, each with a bounded amount of text."""
        bag_names = [field.name for field in self.version.card.fields.bags]
        start = 0
        characters = 0
        for index, listing in enumerate(listings):
            if characters > _CHARACTERS_AT_A_TIME:
                yield listings[start:index]
                start = index
                characters = 0
            for name in bag_names:
                bag = listing.get(name, "")
                characters += len(bag if isinstance(bag, str) else "".join(bag))
        yield listings[start:]

    def answer(
        self, accepted: Sequence[Accepted], encoded: Encoded, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Prediction]:
        """The loop calls no helper, since a batch runs it thousands of times."""
        scored = self.version.predictor.score(encoded.rows, coverage, percentiles, encoded.folds)
        labels = self._labels
        predictions = []
        for one, prices, label, probabilities in zip(
            accepted, scored.prices.tolist(), scored.labels.tolist(), scored.probabilities.tolist(), strict=True
        ):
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
                    price["percentiles"] = dict(zip(_PERCENTILE_KEYS, prices[FIRST_PERCENTILE:], strict=True))
            prediction: Prediction = {
                "price": price,
                "category": {"label": labels[label], "probabilities": dict(zip(labels, probabilities, strict=True))},
                "warnings": one.warnings,
            }
            if self._id_field in one.given:
                prediction["id"] = one.given[self._id_field]
            predictions.append(prediction)
        return predictions
