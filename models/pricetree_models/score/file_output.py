"""The columns and rows in which a file's predictions are written."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.forms.scored import ESTIMATE, FIRST_PERCENTILE, HIGH, LOW
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded, as_list
from pricetree_models.score.answers import Caution, Prediction
from pricetree_models.score.predictions import Predictions

Result = Prediction | BadListing


def prediction_columns(bands: list[str]) -> dict[str, type]:
    prices = dict.fromkeys(["estimate", "low", "high"], float)
    probabilities = {f"probability_{band}": float for band in bands}
    return {"id": str, **prices, "category": str, **probabilities, "currency": str, "warnings": str, "error": str}


def prediction_table(predictions: Predictions) -> dict[str, Cells]:
    """The cells of `prediction_columns`. Numbers are float64 arrays, and texts are `Coded` or lists."""
    scored = predictions.scored
    rows = len(predictions)
    prices = scored.prices if scored.prices.shape[1] else np.full((rows, FIRST_PERCENTILE), np.nan)
    is_priced = scored.labels != MISSING_CODE
    currency_codes = np.where(is_priced & (predictions.currency is not None), 0, MISSING_CODE)
    error_codes = np.full(rows, MISSING_CODE)
    error_codes[list(predictions.errors)] = np.arange(len(predictions.errors))
    cells: list[Cells] = [
        list(map(id_text, as_list(predictions.ids))),
        prices[:, ESTIMATE],
        prices[:, LOW],
        prices[:, HIGH],
        Coded(scored.labels, predictions.bands),
        *scored.probabilities.T,
        Coded(currency_codes, [predictions.currency or ""]),
        predictions.warnings.map(warning_codes),
        Coded(error_codes, list(map(str, predictions.errors.values()))),
    ]
    return dict(zip(prediction_columns(predictions.bands), cells, strict=True))


def prediction_rows(
    ids: Sequence[Any], results: Sequence[Result], bands: list[str], currency: str | None
) -> Iterator[Sequence[Any]]:
    """Under `prediction_columns`."""
    no_answer = [None for name in prediction_columns(bands) if name not in ("id", "error")]
    for id_, result in zip(ids, results, strict=True):
        if isinstance(result, BadListing):
            yield [id_text(id_), *no_answer, str(result)]
            continue
        price = result["price"]
        prices = (price["estimate"], price["low"], price["high"]) if price else (None, None, None)
        category = result["category"]
        warnings = warning_codes(result["warnings"]) if result["warnings"] else None
        yield [id_text(id_), *prices, category["label"], *category["probabilities"].values(), currency, warnings, None]


def prediction_records(ids: Sequence[Any], results: Sequence[Result]) -> Iterator[object]:
    """For JSON Lines, which holds the API's answers. A prediction has its id already."""
    for id_, result in zip(ids, results, strict=True):
        yield {"id": id_text(id_), "error": str(result)} if isinstance(result, BadListing) else result


def warning_codes(warnings: list[Caution]) -> str:
    return " ".join(f"{warning['code']}:{warning['field']}" for warning in warnings)


def id_text(id_: object) -> str | None:
    """A column has one type, and a file's ids may be numbers or texts."""
    return None if id_ is None else str(id_)
