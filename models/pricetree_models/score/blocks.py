"""Prices the rows that the reader has parsed."""

from functools import partial

from pricetree_models.errors import BadListing, Fault
from pricetree_models.estimators.ranges import COVERAGE
from pricetree_models.read.blocks import Block, ParsedBlock
from pricetree_models.read.values.conventions import Conventions
from pricetree_models.read.values.currencies import currency_column, other_currency, other_currency_beside
from pricetree_models.schema.columns import as_coded
from pricetree_models.schema.stay import OWN_PRICES
from pricetree_models.score.predictions import Predictions
from pricetree_models.score.pricer import Pricer
from pricetree_models.store.card import Card

BROKEN_ROW = "broken_row"


def price_block(
    pricer: Pricer, parsed: ParsedBlock, coverage: float = COVERAGE, percentiles: bool = False
) -> Predictions:
    """Passes over all but the version's fields. A row that could not be split into cells is refused."""
    fields = pricer.version.card.fields.by_name
    columns = {name: cells for name, cells in parsed.columns.items() if name in fields}
    broken = {place: BadListing(Fault(None, BROKEN_ROW, reason)) for place, reason in parsed.broken.items()}
    return pricer.price(columns, coverage=coverage, percentiles=percentiles).refusing(broken)


def currency_errors(card: Card, block: Block, conventions: Conventions) -> dict[int, BadListing]:
    """By place: each row whose own price cannot be held against the version's, since it is in another currency.

    A currency column may say so, or else the sign beside the price.
    """
    target = card.fields.target
    codes: dict[int, str] = {}
    for column, parser in conventions.parsers.items():
        if card.fields.policy.target_is_price and (parser.field == target or parser.field.name in OWN_PRICES):
            beside = as_coded(block.columns[column]).map(partial(other_currency_beside, expected=card.currency))
            codes.update(beside.without_none().items())
    if column_of_currencies := currency_column(card.fields, list(block.columns)):
        stated = as_coded(block.columns[column_of_currencies]).map(partial(other_currency, expected=card.currency))
        codes.update(stated.without_none().items())

    errors = {}
    for place in sorted(codes.keys() - block.broken.keys()):
        message = f"The price is in {codes[place]}, but the model's currency is {card.currency}. Convert it."
        errors[place] = BadListing(Fault(target.name, "other_currency", message))
    return errors
