"""The same stay for each listing, with a row for each of its nights."""

from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.estimators.scored import ESTIMATE
from pricetree_models.estimators.seasons import EFFECTS
from pricetree_models.read.blocks import Block, ParsedBlock
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded, records_at
from pricetree_models.schema.fields import Schema
from pricetree_models.schema.spelling import name_key
from pricetree_models.schema.stay import OWN_TERMS, TERM_FIELDS, Stay, with_own_terms
from pricetree_models.score.blocks import currency_errors, price_block
from pricetree_models.score.prediction_columns import warning_codes
from pricetree_models.score.predictions import Priced
from pricetree_models.served import ServedModel
from pricetree_models.stays.stay_pricer import StayArrays, StayPlan
from pricetree_models.tables.job import Answer, Question

_NIGHT_COLUMNS = ("estimate", "low", "high", *EFFECTS)
_COLUMN_TYPES: dict[str, type] = {
    "id": str,
    "date": date,
    **dict.fromkeys([*_NIGHT_COLUMNS, "base"], float),
    "rule": str,
    "total": float,
    "currency": str,
    "warnings": str,
    "error": str,
}
_NIGHTS_AT_A_TIME = 50_000  # Bounds the memory of a block's answer.


class Calendar(Question):
    """The rows of a refused listing all hold its error."""

    min_bytes_for_workers = 2**18  # Each listing has many nights.

    def __init__(self, model: ServedModel, coverage: float, stay: Stay) -> None:
        super().__init__(model, coverage)
        self._plan = model.stay_pricer.plan(stay)
        self.schema = _with_terms(self.schema)
        self.rows_each = stay.nights
        self.max_block_rows = _NIGHTS_AT_A_TIME // stay.nights

    def column_types(self) -> dict[str, type]:
        return _COLUMN_TYPES

    def answer(self, block: Block, conventions: Conventions) -> Answer:
        stay = self._plan.stay
        parsed = block.parse(conventions)
        plans, errors = self._own_plans(parsed)
        errors |= currency_errors(self.model.version.card, block, conventions)
        errors = {place: error for place, error in errors.items() if place not in block.broken}
        predictions = price_block(self.model, parsed, self.coverage).refusing(errors)
        count = len(predictions)
        priced = {}
        for place, listing in enumerate(predictions.each()):
            if isinstance(listing, Priced):
                priced[place] = self.model.stay_pricer.price(plans.get(place, self._plan), listing)

        def each_night(by_listing: dict[int, Any]) -> Coded:
            values = Coded(np.arange(count), list(map(by_listing.get, range(count)))).without_none()
            return Coded(values.codes.repeat(stay.nights), values.values)

        dates = [stay.start + timedelta(night) for night in range(stay.nights)]
        table: dict[str, Cells] = {
            "id": each_night(dict(predictions.checked.ids().map(str).items())),
            "date": Coded(np.tile(np.arange(stay.nights), count), dates),
            **_night_columns(priced, count, stay.nights),
            "base": each_night({place: one.base for place, one in priced.items()}),
            "total": each_night({place: one.ruled.totals[ESTIMATE].item() for place, one in priced.items()}),
            "currency": each_night(dict.fromkeys(priced, self.model.version.card.currency)),
            "warnings": each_night({place: warning_codes(one.warnings) or None for place, one in priced.items()}),
            "error": each_night({place: str(error) for place, error in predictions.errors.items()}),
        }
        return Answer(table, predictions.errors)

    def findings(self, counts: Counter[str]) -> list[str]:
        return [warning["message"] for warning in self._plan.warnings]

    def _own_plans(self, parsed: ParsedBlock) -> tuple[dict[int, StayPlan], dict[int, BadListing]]:
        """By place, for the rows that have terms of their own: the plans, and the errors."""
        columns = {name: cells for name, cells in parsed.columns.items() if name in OWN_TERMS}
        plans = {}
        errors = {}
        for place, terms in enumerate(records_at(columns, np.arange(len(parsed.numbers)))):
            try:
                if terms:
                    plans[place] = self._plan._replace(stay=with_own_terms(self._plan.stay, terms))
            except BadListing as error:
                errors[place] = error
        return plans, errors


def _with_terms(schema: Schema) -> Schema:
    """Their columns are read whatever training was told about them."""
    terms = [term for term in TERM_FIELDS if term.name not in schema.by_name]
    keys = {name_key(term.name) for term in terms}
    columns = {theirs: ours for theirs, ours in schema.columns.items() if name_key(theirs) not in keys}
    ignored = tuple(name for name in schema.ignored if name_key(name) not in keys)
    return replace(schema, fields=(*schema.fields, *terms), columns=columns, ignored=ignored)


def _night_columns(priced: dict[int, StayArrays], listing_count: int, nights: int) -> dict[str, Cells]:
    numbers = np.full((len(_NIGHT_COLUMNS), listing_count, nights), np.nan)
    rule_codes = np.full((listing_count, nights), MISSING_CODE)
    rules: dict[str, int] = {}
    for place, one in priced.items():
        numbers[:, place] = np.concatenate([one.ruled.prices, one.factors])
        for night, rule in one.ruled.deciding_rules.items():
            rule_codes[place, night] = rules.setdefault(rule, len(rules))
    columns: dict[str, Cells] = {name: column.ravel() for name, column in zip(_NIGHT_COLUMNS, numbers, strict=True)}
    return columns | {"rule": Coded(rule_codes.ravel(), list(rules))}
