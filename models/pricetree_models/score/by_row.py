"""Checks listings one at a time. Every rule and the wording of every warning is here, or is called from here."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.encode.batch import Batch, Tabulator
from pricetree_models.errors import BadListing, shown
from pricetree_models.schema.columns import Coded, Column
from pricetree_models.schema.fields import MAX_LABEL, Listing
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import AnswerWarning, Prediction
from pricetree_models.score.domain_check import DomainCheck
from pricetree_models.store.version import Version


class Accepted(NamedTuple):
    """A listing that can be priced."""

    given: Listing
    """The request's own fields, validated."""
    listing: Listing
    """With the fields that the given ones imply."""
    warnings: list[AnswerWarning]


class Checker:
    """Validates a listing, and holds it against what one version saw in training."""

    def __init__(self, version: Version) -> None:
        schema = version.card.fields
        self.validator = Validator(schema)
        self.domain_check = DomainCheck(version)
        self.id_field = schema.roles["id"].name if "id" in schema.roles else None

    def accept(self, raw: Any, ignore_unknown: bool = False) -> Accepted:
        """`raw` is a listing as the caller sent it. Raises BadListing."""
        given = self.validator.check(raw, ignore_unknown)
        listing = self.validator.complete(given)
        warnings = self.domain_check.warnings(listing)
        if ignore_unknown:
            for name, field in self.validator.typos(raw, listing):
                message = f"{shown(name)} was ignored. Did you mean '{field}'?"
                warnings.append({"field": name, "code": "misspelt_field", "message": message})
        return Accepted(given, listing, warnings)


class CheckedByRow:
    """A `Checked`, for a few listings."""

    def __init__(self, checker: Checker, raws: Sequence[Any], ignore_unknown: bool) -> None:
        self._checker = checker
        self._raws = raws
        self.rows = len(raws)
        self.errors: dict[int, BadListing] = {}
        self._accepted: list[Accepted] = []
        for row, raw in enumerate(raws):
            try:
                self._accepted.append(checker.accept(raw, ignore_unknown))
            except BadListing as error:
                self.errors[row] = BadListing(*error.faults)  # Without the traceback, which holds on to frames.

    def batches(self, tabulate: Tabulator) -> Iterable[Batch]:
        if len(self._accepted) == 1:
            return [tabulate([self._accepted[0].listing])]
        return tabulate.in_parts([one.listing for one in self._accepted])

    def given_by_row(self) -> list[Listing]:
        return [one.given for one in self._accepted]

    def add_warnings_and_ids(self, predictions: list[Prediction]) -> None:
        id_field = self._checker.id_field
        for row, one in enumerate(self._accepted):
            predictions[row]["warnings"] = one.warnings
            if id_field in one.given:
                predictions[row]["id"] = one.given[id_field]

    def given_by_column(self) -> dict[str, Column]:
        names = dict.fromkeys(name for one in self._accepted for name in one.given)
        return {name: self._as_column([one.given.get(name) for one in self._accepted]) for name in names}

    def warnings(self) -> Coded:
        return self._as_column([one.warnings or None for one in self._accepted])

    def ids(self) -> Coded:
        id_field = self._checker.id_field or ""
        ids = [one.given.get(id_field) for one in self._accepted]
        for row in self.errors:
            ids.insert(row, self._id_as_sent(self._raws[row]))
        return Coded(np.arange(self.rows), ids).without_none()

    def _as_column(self, values: list[Any]) -> Coded:
        """From a value or None for each accepted listing."""
        for row in self.errors:
            values.insert(row, None)
        return Coded(np.arange(self.rows), values).without_none()

    def _id_as_sent(self, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return None
        for name, value in raw.items():
            match = self._checker.validator.find(name[:MAX_LABEL])
            if match and match.field.role == "id" and value is not None:
                return value
        return None
