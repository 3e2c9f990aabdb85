"""The log as one flat table, with a row for each priced listing, to join with bookings."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from types import NoneType
from typing import IO, Any

import orjson

from pricetree_models.errors import BadListing
from pricetree_models.schema.listing import LISTING
from pricetree_models.schema.validate import Validator
from pricetree_service.prediction_log.lines import with_integers
from pricetree_service.prediction_log.reader import Damaged, Entry

_ROWS_AT_A_TIME = 2_000
_REQUEST_COLUMNS = ("time", "request_id", "inference_id", "model", "version", "route", "coverage", "currency")
_ANSWER_COLUMNS = ("row", "estimate", "low", "high", "category", "probability", "warnings")
_ROUTE_COLUMNS = ("asking_price", "verdict", "base", "start", "nightly", "total")
_OWN_COLUMNS = _REQUEST_COLUMNS + _ANSWER_COLUMNS + _ROUTE_COLUMNS
_ID_COLUMNS = ("id", "host_id")  # Text, as `predict` writes them, whichever way the callers of one day sent them.


class FlatTable:
    """Rows wait in a scratch file, since the columns and their types are known only once all are read."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._types: defaultdict[str, set[type]] = defaultdict(set)
        self._validator = Validator(LISTING)
        self.rows = 0
        self.damage: list[str] = []

    def add(self, entry: Entry | Damaged) -> None:
        if isinstance(entry, Damaged):
            self.damage.append(entry.reason)
            return
        listings = entry.listings if entry.is_validated else map(self._upgraded, entry.listings)
        for place, (listing, answer) in enumerate(zip(listings, entry.answers, strict=True)):
            row = entry.request | {"row": place} | answer
            for name, value in listing.items():
                row[f"listing_{name}" if name in _OWN_COLUMNS else name] = value
            for name, value in row.items():
                self._types[name].add(type(value))
            self._scratch.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
            self.rows += 1

    def columns(self) -> dict[str, type]:
        """The request's and the answer's come first, and then the others as they appeared."""
        names = [name for name in _OWN_COLUMNS if name in self._types]
        names += [name for name in self._types if name not in _OWN_COLUMNS]
        return {name: self._column_type(name) for name in names}

    def blocks(self) -> Iterator[list[list[Any]]]:
        columns = self.columns()
        self._scratch.seek(0)
        while lines := list(islice(self._scratch, _ROWS_AT_A_TIME)):
            rows = map(orjson.loads, lines)
            yield [[_cell(row.get(name), column_type) for name, column_type in columns.items()] for row in rows]

    def _upgraded(self, listing: dict[str, Any]) -> dict[str, Any]:
        """A listing that release 0.2.0 logged as it was sent, as it would be logged now.

        The log holds no schema, so other fields than a listing's own stay as they are.
        """
        own = {name: value for name, value in listing.items() if name in LISTING.by_name}
        try:
            validated = with_integers(LISTING, self._validator.check_values(own))
        except BadListing:  # It was for a table whose columns only share these names.
            return listing
        return listing | dict.fromkeys(own) | validated

    def _column_type(self, name: str) -> type:
        types = self._types[name] - {NoneType}
        if name in _ID_COLUMNS:
            return str
        if types == {int, float}:
            return float
        return types.pop() if types in ({int}, {float}, {bool}) else str


def _cell(value: Any, column_type: type) -> Any:
    if value is None or isinstance(value, str):
        return value
    if column_type is str:
        return orjson.dumps(value).decode().removesuffix(".0")  # 7.0 is the same id as 7.
    return column_type(value)
