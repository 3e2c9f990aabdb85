"""Many listings as a caller sent them, brought into columns under the schema's own names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import BadListing
from pricetree_models.schema.columns import Columns, count_rows, records_at, take
from pricetree_models.schema.validate import Validator


@dataclass(frozen=True)
class Requests:
    columns: Columns
    """By field. The values are not yet validated."""
    has_odd_names: Array
    """(rows,): whether the row's own names bring it an error or a warning, which the columns cannot show."""
    raws_at: Callable[[Array], Sequence[Any]]
    """Gives these rows as single requests."""
    ignore_unknown: bool

    @property
    def rows(self) -> int:
        return len(self.has_odd_names)


def from_columns(validator: Validator, columns: Columns, ignore_unknown: bool) -> Requests:
    rows = count_rows(columns)
    fields = validator.own_names(columns, ignore_unknown)
    if fields is None:  # What such names lead to depends on which cells each row fills.
        return from_records(validator, records_at(columns, np.arange(rows)), ignore_unknown)
    renamed = {field: columns[name] for name, field in fields.items()}
    return Requests(renamed, np.zeros(rows, bool), partial(records_at, columns), ignore_unknown)


def from_records(validator: Validator, raws: Sequence[Any], ignore_unknown: bool) -> Requests:
    records = raws
    has_odd_names = np.zeros(len(raws), bool)
    fields = None
    if set(map(type, raws)) == {dict}:
        fields = validator.own_names(set().union(*raws), ignore_unknown)
    if fields is None:
        records, has_odd_names = _rename_each(validator, raws, ignore_unknown)
        fields = {name: name for name in set().union(*records)}
    columns = {field: [record.get(name) for record in records] for name, field in fields.items()}
    return Requests(columns, has_odd_names, partial(take, raws), ignore_unknown)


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
                has_odd_names[row] = ignore_unknown and bool(validator.slips(raw, {}))
            except BadListing:
                records[row] = {name: raw[name] for name in raw.keys() & own_names}  # For its id.
                has_odd_names[row] = True
    return records, has_odd_names
