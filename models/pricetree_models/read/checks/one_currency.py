"""Checks that the rows' currency column names one currency, since a model has one."""

from collections import Counter

from pricetree_models.errors import BadFile, Message, Option, listed, shown
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.values.currencies import CURRENCY_CODE, SYMBOLS, other_currency

_MAX_LISTED = 8
IF_CONVERTED = Message("If the prices are converted already, pass the currency column to ", Option("ignore"), ".")


def stated_currency(dataset: Dataset, expected: str | None = None) -> str | None:
    """The code of the rows' one currency, or else `expected`. Refuses several, and one that is not the expected."""
    if dataset.currencies is None:
        return expected
    counts = Counter(filter(None, dataset.currencies))
    require_one_currency(counts)
    code = next(filter(CURRENCY_CODE.fullmatch, counts), None)
    if other_currency(code, expected):
        raise BadFile(f"The currency column says {code}, but the model's currency is {expected}. ", IF_CONVERTED)
    return code or expected


def require_one_currency(counts: Counter[str]) -> None:
    """`counts` are the rows of each currency that a currency column names."""
    if len({SYMBOLS.get(currency, currency) for currency in counts}) > 1:
        found = listed((f"{shown(currency)} in {rows:,} rows" for currency, rows in counts.most_common()), _MAX_LISTED)
        raise BadFile(
            f"The currency column has several currencies ({found}), and a model has one. Convert the prices, or "
            "train a model for each with ",
            Option("per"),
            ", as in ",
            Option("per", "city"),
            " or ",
            Option("per", "currency"),
            ". ",
            IF_CONVERTED,
        )
