"""Refuses prices that a column beside them says are for a month, a stay or a person."""

from pricetree_models.errors import BadFile, Option, shown
from pricetree_models.read.formats.raw_table import RawTable
from pricetree_models.read.names.meanings import Meaning, english_words, guess_columns
from pricetree_models.schema.fields import Schema

_QUALIFIER = Meaning("qualifier, period, price, rate, rent, billing")
_OTHER_BASES = {"week", "month", "year", "total", "stay", "guest"}
_OF_A_BASIS = _OTHER_BASES | {"night", "price", "before", "tax"}
_MAX_OTHER_SHARE = 0.05  # Fewer are as a market's usual mistakes, which the fit withstands.


def refuse_other_prices(schema: Schema, table: RawTable, passed_over: list[str]) -> None:
    if not schema.policy.target_is_price:
        return
    guesses = guess_columns([column for column in passed_over if not schema.ignores(column)], {"": _QUALIFIER})
    for column, cells in table.first_cells([guess.column for guess in guesses[""]]).items():
        texts = [cell for cell in cells if isinstance(cell, str) and not cell[:1].isdigit()]
        others = [text for text in texts if _names_another_basis(text)]
        if len(others) > _MAX_OTHER_SHARE * len(cells):
            raise BadFile(
                f"The column {shown(column)} says {shown(others[0])}, so not every price is for one home and one "
                "night. Convert those rows or remove them. If they are nightly after all, add ",
                Option("ignore", column, quoted=True),
                ".",
            )


def _names_another_basis(text: str) -> bool:
    words = english_words(text)
    return bool(words & _OTHER_BASES) and words <= _OF_A_BASIS
