"""Reviews a whole file's asking prices, a block at a time, as `score.file_pricing` prices one."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pricetree_models.errors import BadListing
from pricetree_models.explain.review import LOOKS_FAIRER
from pricetree_models.read.blocks import Block
from pricetree_models.read.reader import Reader
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.read.values.currencies import currency_column, other_currency
from pricetree_models.schema.columns import Columns, as_list
from pricetree_models.score.file_output import id_text, warning_codes
from pricetree_models.score.file_pricing import BlockPricer, PricedBlock
from pricetree_models.served import Review, ServedModel
from pricetree_models.store.archive import unpack
from pricetree_models.store.card import Card

_ROWS_AT_A_TIME = 2_000  # Under a second's work, so that workers share it evenly.

REVIEW_COLUMNS: dict[str, type] = {
    "id": str,
    **dict.fromkeys(["price", "estimate", "low", "high", "gap"], float),
    "verdict": str,
    "reasons": str,
    "gap_share": float,
    "percentile": float,
    "currency": str,
    "warnings": str,
    "error": str,
}


class ReviewedBlock(NamedTuple):
    table: Columns
    """Under REVIEW_COLUMNS."""
    counts: Counter[str]
    """By verdict, and by the message of each warning that its listings look too fair."""


class BlockReviewer(BlockPricer):
    worth_workers_bytes = 0  # Each row is explained too, so the number of blocks decides.

    @cached_property
    def _model(self) -> ServedModel:
        return ServedModel(unpack(self.archive))

    def blocks(self, reader: Reader) -> Iterator[Block]:
        for block in reader.blocks():
            yield from block.parts(_ROWS_AT_A_TIME)

    def price(self, block: Block) -> PricedBlock:
        table, counts = review_block(self._model, block, self.conventions, self.coverage)
        errors = list(filter(None, as_list(table["error"])))
        return PricedBlock(self.writer.render_columns(table), len(block.numbers), errors, counts)


def review_block(model: ServedModel, block: Block, conventions: Conventions, coverage: float) -> ReviewedBlock:
    card = model.version.card
    listings = block.parse(conventions).records
    prices = [listing.pop(card.fields.target.name, None) for listing in listings]
    refusals = _currency_refusals(card, block, conventions) | block.broken

    id_field = card.fields.roles.get("id")
    rows = []
    counts: Counter[str] = Counter()
    for place, result in enumerate(model.review_many(listings, prices, coverage)):
        cells: dict[str, Any]
        if place in refusals or isinstance(result, BadListing):
            cells = {"error": refusals.get(place) or str(result)}
        else:
            counts[result["verdict"]] += 1
            counts.update(one["message"] for one in result["warnings"] if one["code"] == LOOKS_FAIRER)
            cells = _cells(result)
        cells["id"] = id_text(listings[place].get(id_field.name)) if id_field else None
        rows.append(list(map(cells.get, REVIEW_COLUMNS)))
    return ReviewedBlock(dict(zip(REVIEW_COLUMNS, zip(*rows, strict=True), strict=True)), counts)


def _currency_refusals(card: Card, block: Block, conventions: Conventions) -> dict[int, str]:
    """By place. A row's currency is from a currency column, or else from the sign beside the file's prices."""
    if column := currency_column(card.fields, list(block.columns)):
        currencies = as_list(block.columns[column])
    else:
        currencies = [next(iter(conventions.currencies), None)] * len(block.numbers)
    refusals = {}
    for place, currency in enumerate(currencies):
        if code := other_currency(currency, card.currency):
            refusals[place] = f"The price is in {code}, but the model's currency is {card.currency}. Convert it."
    return refusals


def _cells(review: Review) -> dict[str, Any]:
    """By column, among other keys."""
    assert review["price"] is not None
    warnings = warning_codes(review["warnings"]) or None
    return {**review, **review["price"], "price": review["asking_price"], "warnings": warnings}
