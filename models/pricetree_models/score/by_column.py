"""Checks many listings a column at a time, with the result that checking each alone would have.

No rule is decided here. The rows are sorted into groups that must get the same warnings or the same error, and one row
of each group is checked as a single listing.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch, Tabulator
from pricetree_models.errors import INT64_LIMIT, BadListing
from pricetree_models.schema.column_validator import check_columns
from pricetree_models.schema.columns import (
    Coded,
    Column,
    Columns,
    as_coded,
    as_column,
    count_rows,
    only_where,
    or_else,
    records_at,
    take,
)
from pricetree_models.schema.fields import Listing
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import AnswerWarning, Prediction
from pricetree_models.score.by_row import Checker
from pricetree_models.score.domain_check import own_groups


class CheckedByColumn:
    """A `Checked`, for many listings."""

    def __init__(self, checker: Checker, listings: list[Any] | Columns, ignore_unknown: bool) -> None:
        self._checker = checker
        if isinstance(listings, list):
            sent = _from_records(checker.validator, listings, ignore_unknown)
        else:
            sent = _from_columns(checker.validator, listings, ignore_unknown)
        self.rows = len(sent.has_odd_names)
        self._ids_as_sent = sent.columns.get(checker.id_field or "")
        self._listings, is_faulty = check_columns(checker.validator, sent.columns, self.rows)

        alone = own_groups(is_faulty | sent.has_odd_names)
        groups = group_rows(chain([alone], checker.domain_check.group_keys(self._listings)), self.rows)
        group_warnings, group_errors = _check_alone(checker, sent.raws_at(groups.first_rows), ignore_unknown)
        self.errors: dict[int, BadListing] = dict(Coded(groups.of_row, group_errors).without_none().items())
        self._warnings = Coded(groups.of_row, group_warnings).without_none()

        self._is_accepted = np.ones(self.rows, bool)
        self._is_accepted[list(self.errors)] = False
        self._accepted_rows = np.flatnonzero(self._is_accepted)

    def batches(self, tabulate: Tabulator) -> Iterable[Batch]:
        accepted = self._listings.take(self._accepted_rows) if self.errors else self._listings
        return tabulate.of_columns(accepted.complete(), accepted.rows)

    def given_by_row(self) -> list[Listing]:
        columns = dict(self._listings.given)
        for name, column in columns.items():
            if self._checker.validator.schema.by_name[name].kind == "flag":  # Its column holds 0 and 1.
                columns[name] = as_coded(column).without_none().map(bool)
        return records_at(columns, self._accepted_rows)

    def add_warnings_and_ids(self, predictions: list[Prediction]) -> None:
        for index, warnings in self._of_accepted(self._warnings).items():
            predictions[index]["warnings"] = [warning.copy() for warning in warnings]  # A group shares its own.
        for index, id_ in self._of_accepted(self.ids()).items():
            predictions[index]["id"] = id_

    def given_by_column(self) -> dict[str, Column]:
        return self._listings.given

    def warnings(self) -> Coded:
        return self._warnings

    def ids(self) -> Coded:
        no_ids = Coded.all_missing(self.rows)
        if self._checker.id_field is None or self._ids_as_sent is None:
            return no_ids
        ids = as_coded(self._listings.given.get(self._checker.id_field, no_ids))
        if not self.errors:
            return ids
        return as_coded(or_else(ids, only_where(as_column(self._ids_as_sent), ~self._is_accepted)))

    def _of_accepted(self, column: Coded) -> Coded:
        return Coded(column.codes[self._accepted_rows], column.values)


def _check_alone(
    checker: Checker, raws: Sequence[Any], ignore_unknown: bool
) -> tuple[list[list[AnswerWarning] | None], list[BadListing | None]]:
    """Each one's warnings, and its error. The validated listings are let go: the columns hold their values already."""
    warnings: list[list[AnswerWarning] | None] = [None] * len(raws)
    errors: list[BadListing | None] = [None] * len(raws)
    for row, raw in enumerate(raws):
        try:
            warnings[row] = checker.accept(raw, ignore_unknown).warnings or None
        except BadListing as error:
            errors[row] = BadListing(*error.faults)  # Without the traceback, which holds on to frames.
    return warnings, errors


@dataclass(frozen=True)
class _Sent:
    """Listings as a caller sent them, brought into columns under the schema's own names."""

    columns: Columns
    """By field. The values are not yet validated."""
    has_odd_names: Array
    """(rows,): whether the row's own names bring it an error or a warning, which the columns cannot show."""
    raws_at: Callable[[Array], Sequence[Any]]
    """Gives these rows as single listings."""


def _from_columns(validator: Validator, columns: Columns, ignore_unknown: bool) -> _Sent:
    rows = count_rows(columns)
    fields = validator.own_names(columns, ignore_unknown)
    if fields is None:  # What such names lead to depends on which cells each row fills.
        return _from_records(validator, records_at(columns, np.arange(rows)), ignore_unknown)
    renamed = {field: columns[name] for name, field in fields.items()}
    return _Sent(renamed, np.zeros(rows, bool), partial(records_at, columns))


def _from_records(validator: Validator, raws: Sequence[Any], ignore_unknown: bool) -> _Sent:
    records = raws
    has_odd_names = np.zeros(len(raws), bool)
    fields = None
    if set(map(type, raws)) == {dict}:
        fields = validator.own_names(set().union(*raws), ignore_unknown)
    if fields is None:
        records, has_odd_names = _rename_each(validator, raws, ignore_unknown)
        fields = {name: name for name in set().union(*records)}
    columns = {field: list(map(dict.get, records, repeat(name))) for name, field in fields.items()}
    return _Sent(columns, has_odd_names, partial(take, raws))


def _rename_each(validator: Validator, raws: Sequence[Any], ignore_unknown: bool) -> tuple[list[Any], Array]:
    """Records under the schema's own names, and `has_odd_names`."""
    own_names = validator.schema.by_name.keys()
    records = list(raws)
    has_odd_names = np.zeros(len(raws), bool)
    for row, raw in enumerate(raws):
        if not isinstance(raw, dict):
            records[row] = {}
            has_odd_names[row] = True
        elif not raw.keys() <= own_names:
            try:
                records[row] = validator.rename(raw, ignore_unknown)
                has_odd_names[row] = ignore_unknown and bool(validator.typos(raw, {}))
            except BadListing:
                records[row] = {name: raw[name] for name in raw.keys() & own_names}  # For its id.
                has_odd_names[row] = True
    return records, has_odd_names


class Groups(NamedTuple):
    of_row: Array
    """(rows,): each one's group."""
    first_rows: Array
    """(groups,)."""


def group_rows(keys: Iterable[Array], rows: int) -> Groups:
    """Rows share a group if they have the same value in each of the keys, which are (rows,) of flags or counts."""
    groups = np.zeros(rows, np.int64)
    count = 1  # No group's number reaches it.
    for key in keys:
        if not rows or key.min() == key.max():
            continue
        choices = int(key.max()) + 1
        if count * choices >= INT64_LIMIT:
            groups = np.unique(groups, return_inverse=True)[1]
            count = rows
        groups = groups * choices + key
        count *= choices
    if count == 1:
        return Groups(groups, np.arange(min(rows, 1)))
    _, first_rows, of_row = np.unique(groups, return_index=True, return_inverse=True)
    return Groups(of_row, first_rows)
