"""Prices the same stay for every listing of a file, a block at a time, as `score.file_pricing` prices one night."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.estimators.scored import ESTIMATE
from pricetree_models.estimators.seasons import EFFECTS
from pricetree_models.read.blocks import Block
from pricetree_models.read.reader import Reader
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded, Columns
from pricetree_models.schema.stay import Stay
from pricetree_models.score.file_output import id_text, warning_codes
from pricetree_models.score.file_pricing import BlockPricer, PricedBlock
from pricetree_models.served import ServedModel
from pricetree_models.stays.stay_pricer import StayArrays
from pricetree_models.store.archive import unpack

_NIGHT_COLUMNS = ("estimate", "low", "high", *EFFECTS)
CALENDAR_COLUMNS: dict[str, type] = {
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


class CalendarBlock(NamedTuple):
    table: Columns
    """Under CALENDAR_COLUMNS: a row for each night of each listing. Those of a refused listing hold its error."""
    errors: list[str]
    """One for each refused listing."""


@dataclass
class BlockCalendar(BlockPricer):
    """A block's `counts` are by the message of each warning about the dates."""

    stay: Stay
    worth_workers_bytes = 2**18  # Each row has many nights.

    @cached_property
    def _model(self) -> ServedModel:
        return ServedModel(unpack(self.archive))

    def blocks(self, reader: Reader) -> Iterator[Block]:
        return calendar_blocks(reader, self.stay)

    def price(self, block: Block) -> PricedBlock:
        table, errors = calendar_block(self._model, block, self.conventions, self.stay, self.coverage)
        warnings = self._model.stay_pricer.plan(self.stay).warnings
        counts = Counter(warning["message"] for warning in warnings)
        return PricedBlock(self.writer.render_columns(table), len(block.numbers), errors, counts)


def calendar_blocks(reader: Reader, stay: Stay) -> Iterator[Block]:
    for block in reader.blocks():
        yield from block.parts(_NIGHTS_AT_A_TIME // stay.nights)


def calendar_block(
    model: ServedModel, block: Block, conventions: Conventions, stay: Stay, coverage: float
) -> CalendarBlock:
    card = model.version.card
    plan = model.stay_pricer.plan(stay)
    listings = block.parse(conventions).records
    results: list[StayArrays | str] = []
    for place, listing in enumerate(listings):
        try:
            results.append(block.broken.get(place) or model.stay_arrays(listing, plan, coverage=coverage))
        except BadListing as error:
            results.append(str(error))
    priced = {place: result for place, result in enumerate(results) if isinstance(result, StayArrays)}
    errors = {place: result for place, result in enumerate(results) if isinstance(result, str)}

    def each_night(by_listing: dict[int, Any]) -> Coded:
        values = Coded(np.arange(len(listings)), list(map(by_listing.get, range(len(listings))))).without_none()
        return Coded(values.codes.repeat(stay.nights), values.values)

    dates = [stay.start + timedelta(night) for night in range(stay.nights)]
    table: dict[str, Cells] = {
        "id": each_night({place: id_text(listing.get("id")) for place, listing in enumerate(listings)}),
        "date": Coded(np.tile(np.arange(stay.nights), len(listings)), dates),
        **_night_columns(priced, len(listings), stay.nights),
        "base": each_night({place: one.base for place, one in priced.items()}),
        "total": each_night({place: one.ruled.totals[ESTIMATE].item() for place, one in priced.items()}),
        "currency": each_night(dict.fromkeys(priced, card.currency)),
        "warnings": each_night({place: warning_codes(one.warnings) or None for place, one in priced.items()}),
        "error": each_night(errors),
    }
    return CalendarBlock(table, list(errors.values()))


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
