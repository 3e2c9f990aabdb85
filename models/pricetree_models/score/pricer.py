"""The stages of a prediction: validate, check the domain, encode, score."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Tabulator, stated_length
from pricetree_models.encode.encoder import Encoded
from pricetree_models.errors import BadListing, shown
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.estimators.scored import Scored
from pricetree_models.schema.column_validator import Listings, check_columns
from pricetree_models.schema.columns import Coded, Columns, as_coded, as_column, only_where, or_else
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import Prediction
from pricetree_models.score.domain_check import DomainCheck
from pricetree_models.score.predictions import Predictions, answers_of, with_gaps
from pricetree_models.score.priced import Accepted, Priced, PricedRows
from pricetree_models.score.requests import Requests, from_columns, from_records
from pricetree_models.score.warning_groups import group_rows, set_apart
from pricetree_models.store.version import Version

LEAST_FOR_COLUMNS = 40  # Setting up the columns takes as long as validating so many listings one by one.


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
        return self.price(raw, ignore_unknown, coverage, percentiles).prediction

    def price(
        self, raw: Any, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Priced:
        """`raw` may also be what `price_each` has made of it, with the same options."""
        if isinstance(raw, Priced):
            return raw
        if isinstance(raw, BadListing):
            raise raw
        accepted = self.accept(raw, ignore_unknown)
        rows = self._score_rows(self.encode([accepted]), coverage, percentiles)
        [prediction] = self._predictions([accepted], rows.scored, coverage)
        return Priced(accepted, prediction, rows, 0)

    def price_each(
        self, raws: Sequence[Any], ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Priced | BadListing]:
        """Validates one by one, and scores all together."""
        verdicts = [self._verdict(raw, ignore_unknown) for raw in raws]
        accepted = [verdict for verdict in verdicts if isinstance(verdict, Accepted)]
        encoded = self.encode(accepted)
        rows = self._score_rows(encoded, coverage, percentiles)
        predictions = self._predictions(accepted, rows.scored, coverage)
        priced = (Priced(accepted[row], prediction, rows, row) for row, prediction in enumerate(predictions))
        return [verdict if isinstance(verdict, BadListing) else next(priced) for verdict in verdicts]

    def predict_many(
        self, raws: Sequence[Any], ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Prediction | BadListing]:
        """In order, what `predict` gives for each. A bad listing's error stands in its place."""
        if len(raws) >= LEAST_FOR_COLUMNS:
            return self.predict_records(raws, ignore_unknown, coverage, percentiles).answers()
        results = self.price_each(raws, ignore_unknown, coverage, percentiles)
        return [result.prediction if isinstance(result, Priced) else result for result in results]

    def predict_records(
        self, raws: Sequence[Any], ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Predictions:
        """The same by column."""
        return self._price(from_records(self.validator, raws, ignore_unknown), coverage, percentiles)

    def predict_columns(
        self, columns: Columns, ignore_unknown: bool = False, coverage: float = COVERAGE, percentiles: bool = False
    ) -> Predictions:
        """Each row gets what `predict` gives for its cells that are not missing. A bad row fails no other."""
        return self._price(from_columns(self.validator, columns, ignore_unknown), coverage, percentiles)

    def _price(self, requests: Requests, coverage: float, percentiles: bool) -> Predictions:
        listings, is_faulty = check_columns(self.validator, requests.columns, requests.rows)
        warnings, errors = self._review(requests, listings, is_faulty)
        is_priced = np.ones(requests.rows, bool)
        is_priced[list(errors)] = False
        ids = self._ids(requests, listings, is_priced)
        if errors:
            scored = self._score(listings.take(np.flatnonzero(is_priced)), coverage, percentiles)
            scored = with_gaps(scored, is_priced)
        else:
            scored = self._score(listings, coverage, percentiles)
        return Predictions(scored, warnings, errors, ids, listings.given, self._labels, coverage, self._currency)

    def _review(self, requests: Requests, listings: Listings, is_faulty: Array) -> tuple[Coded, dict[int, BadListing]]:
        """The warnings and the errors. All are from `accept`, which sees one row for each group of like ones."""
        marks = chain([set_apart(is_faulty | requests.has_odd_names)], self.domain_check.marks(listings))
        groups = group_rows(marks, requests.rows)
        verdicts = [self._verdict(raw, requests.ignore_unknown) for raw in requests.raws_at(groups.first_rows)]
        warnings = [one.warnings if isinstance(one, Accepted) and one.warnings else None for one in verdicts]
        errors = [one if isinstance(one, BadListing) else None for one in verdicts]
        errors_by_row = dict(Coded(groups.of_row, errors).without_none().items())
        return Coded(groups.of_row, warnings).without_none(), errors_by_row

    def _verdict(self, raw: Any, ignore_unknown: bool) -> Accepted | BadListing:
        try:
            return self.accept(raw, ignore_unknown)
        except BadListing as error:
            return BadListing(*error.faults)  # Without the traceback, which holds on to frames.

    def _ids(self, requests: Requests, listings: Listings, is_priced: Array) -> Coded:
        """A refused row keeps its id as it came, since that may be what is wrong with it."""
        no_ids = Coded.all_missing(requests.rows)
        if self._id_field is None or self._id_field not in requests.columns:
            return no_ids
        ids = as_coded(listings.given.get(self._id_field, no_ids))
        if is_priced.all():
            return ids
        as_given = as_column(requests.columns[self._id_field])
        return as_coded(or_else(ids, only_where(as_given, ~is_priced)))

    def _score(self, listings: Listings, coverage: float, percentiles: bool) -> Scored:
        parts = []
        for batch in self.tabulate.of_columns(listings.complete(), listings.rows):
            encoded = self.version.encoder.encode_requests(batch)
            parts.append(self.version.predictor.score(encoded.rows, coverage, percentiles, encoded.folds))
        return Scored.concatenate(parts)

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
        parts = list(map(encode, self.tabulate.in_parts(listings)))
        if len(parts) == 1:
            return parts[0]
        return Encoded(np.concatenate([part.rows for part in parts]), np.concatenate([part.folds for part in parts]))

    def _score_rows(self, encoded: Encoded, coverage: float, percentiles: bool) -> PricedRows:
        predictor = self.version.predictor
        return PricedRows(encoded, predictor.score(encoded.rows, coverage, percentiles, encoded.folds), predictor)

    def answer(
        self, accepted: Sequence[Accepted], encoded: Encoded, coverage: float = COVERAGE, percentiles: bool = False
    ) -> list[Prediction]:
        return self._predictions(accepted, self._score_rows(encoded, coverage, percentiles).scored, coverage)

    def _predictions(self, accepted: Sequence[Accepted], scored: Scored, coverage: float) -> list[Prediction]:
        predictions = answers_of(scored, self._labels, coverage, self._currency)
        for one, prediction in zip(accepted, predictions, strict=True):
            prediction["warnings"] = one.warnings
            if self._id_field in one.given:
                prediction["id"] = one.given[self._id_field]
        return predictions
