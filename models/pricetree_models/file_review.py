"""Reviews a whole file's asking prices, a block at a time, as `score.file_pricing` prices one."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pricetree_models.errors import BadListing
from pricetree_models.explain.review import LOOKS_FAIRER
from pricetree_models.read.currencies import currency_column, other_currency
from pricetree_models.read.files import Block
from pricetree_models.score.file_output import id_text, warning_codes
from pricetree_models.score.file_pricing import BlockPricer, PricedBlock, ids_of
from pricetree_models.served import Review, ServedModel
from pricetree_models.store.archive import unpack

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


class BlockReviewer(BlockPricer):
    """A block's `counts` are by verdict, and by the message of each warning that its listings look too fair."""

    relative_cost = 16  # Each row is explained too.

    @cached_property
    def _model(self) -> ServedModel:
        return ServedModel(unpack(self.archive))

    def price(self, block: Block) -> PricedBlock:
        chunk = block.parse(self.conventions)
        ids = ids_of(chunk.records, self._model.version.card.fields)
        currencies = self._written_currencies(block, len(ids))
        rows = []
        errors = []
        counts: Counter[str] = Counter()
        for index, record in enumerate(chunk.records):
            result = chunk.broken.get(index) or self._review(record, currencies[index])
            cells: dict[str, Any]
            if isinstance(result, str):
                errors.append(result)
                cells = {"error": result}
            else:
                counts[result["verdict"]] += 1
                counts.update(one["message"] for one in result["warnings"] if one["code"] == LOOKS_FAIRER)
                cells = _cells(result)
            cells["id"] = id_text(ids[index])
            rows.append([cells.get(column) for column in REVIEW_COLUMNS])
        return PricedBlock(self.writer.render(rows), len(rows), errors, counts)

    def _written_currencies(self, block: Block, rows: int) -> Sequence[Any]:
        """Each row's: from a currency column, or else from the sign beside the file's prices."""
        if column := currency_column(self._model.version.card.fields, list(block.columns)):
            return block.columns[column]
        return [next(iter(self.conventions.currencies), None)] * rows

    def _review(self, record: dict[str, Any], currency: Any) -> Review | str:
        """Or what is wrong with the row."""
        card = self._model.version.card
        if code := other_currency(currency, card.currency):
            return f"The price is in {code}, but the model's currency is {card.currency}. Convert it."
        listing = dict(record)
        price = listing.pop(card.fields.target.name, None)
        try:
            return self._model.review(listing, price, coverage=self.coverage)
        except BadListing as error:
            return str(error)


def _cells(review: Review) -> dict[str, Any]:
    """By column, among other keys."""
    assert review["price"] is not None
    warnings = warning_codes(review["warnings"]) or None
    return {**review, **review["price"], "price": review["asking_price"], "warnings": warnings}
