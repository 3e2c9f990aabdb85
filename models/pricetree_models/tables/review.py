"""Each listing's own asking price against its estimate: the verdict, and the reasons."""

from collections import Counter
from typing import Any, get_args

from pricetree_models.errors import BadListing
from pricetree_models.explain.review import LOOKS_FAIRER, Verdict, require_price_model
from pricetree_models.read.blocks import Block
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.schema.columns import Cells, as_list
from pricetree_models.score.blocks import currency_errors, price_block
from pricetree_models.score.prediction_columns import warning_codes
from pricetree_models.served import Review, ServedModel
from pricetree_models.tables.job import Answer, Question
from pricetree_models.wording import percent

_COLUMN_TYPES: dict[str, type] = {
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


class ReviewPrices(Question):
    """Its counts are by verdict, and by the message of each warning that the listings look too fair."""

    doing = "Reviewing"
    done = "reviewed"
    reads_target = True
    max_block_rows = 2_000  # Under a second's work, so that workers share it evenly.
    min_bytes_for_workers = 0  # Each row is explained too, so the number of blocks decides.

    def __init__(self, model: ServedModel, coverage: float) -> None:
        super().__init__(model, coverage)
        require_price_model(model.version.card)

    def column_types(self) -> dict[str, type]:
        return _COLUMN_TYPES

    def answer(self, block: Block, conventions: Conventions) -> Answer:
        card = self.model.version.card
        parsed = block.parse(conventions)
        asking_prices, price_errors = self._read_prices(as_list(parsed.columns[card.fields.target.name]))
        price_errors |= currency_errors(card, block, conventions)
        of_whole_rows = {place: error for place, error in price_errors.items() if place not in parsed.broken}
        predictions = price_block(self.model, parsed, self.coverage).refusing(of_whole_rows)

        rows: list[dict[str, Any]] = []
        counts: Counter[str] = Counter()
        for place, listing in enumerate(predictions.each()):
            if isinstance(listing, BadListing):
                rows.append({"error": str(listing)})
                continue
            review = self.model.review(listing, asking_prices[place], all_items=False)
            counts[review["verdict"]] += 1
            counts.update(warning["message"] for warning in review["warnings"] if warning["code"] == LOOKS_FAIRER)
            rows.append(_cells(review))
        table: dict[str, Cells] = {name: [row.get(name) for row in rows] for name in _COLUMN_TYPES}
        table["id"] = predictions.checked.ids().map(str)
        return Answer(table, predictions.errors, counts)

    def findings(self, counts: Counter[str]) -> list[str]:
        verdicts = {verdict: counts[verdict] for verdict in get_args(Verdict)}
        reviewed = sum(verdicts.values())
        if not reviewed:
            return []
        shares = ", ".join(f"{count:,} {verdict} ({percent(count / reviewed)})" for verdict, count in verdicts.items())
        coverage = f"{100 * self.coverage:g}%"
        sentences = [f"Against the {coverage} range: {shares}. In a whole market, {coverage} are fair."]
        for message, count in counts.items():
            if message not in verdicts:
                sentences.append(f"{message} This bears on {count:,} of them.")
        return sentences

    def _read_prices(self, cells: list[Any]) -> tuple[dict[int, float], dict[int, BadListing]]:
        """The prices and the errors, each by place."""
        prices = {}
        errors = {}
        for place, cell in enumerate(cells):
            try:
                prices[place] = self.model.reviewer.read_price(cell)
            except BadListing as error:
                errors[place] = BadListing(*error.faults)  # Without the traceback, which holds on to frames.
        return prices, errors


def _cells(review: Review) -> dict[str, Any]:
    """By column. A block's whole reviews are not kept, as the garbage collector would go over them again and again."""
    assert review["price"] is not None
    warnings = warning_codes(review["warnings"]) or None
    values = {**review, **review["price"], "price": review["asking_price"], "warnings": warnings}
    return {name: values.get(name) for name in _COLUMN_TYPES}
