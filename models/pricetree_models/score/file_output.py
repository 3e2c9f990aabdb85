"""The columns and rows in which a file's predictions are written."""

from collections.abc import Iterator

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.estimators.scored import ESTIMATE, FIRST_PERCENTILE, HIGH, LOW
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded
from pricetree_models.score.answers import Caution
from pricetree_models.score.predictions import Predictions


def prediction_columns(bands: list[str]) -> dict[str, type]:
    prices = dict.fromkeys(["estimate", "low", "high"], float)
    probabilities = {f"probability_{band}": float for band in bands}
    return {"id": str, **prices, "category": str, **probabilities, "currency": str, "warnings": str, "error": str}


def prediction_table(predictions: Predictions) -> dict[str, Cells]:
    """The cells of `prediction_columns`. Numbers are float64 arrays, and texts are `Coded`."""
    scored = predictions.scored
    rows = len(predictions)
    prices = scored.prices if scored.prices.shape[1] else np.full((rows, FIRST_PERCENTILE), np.nan)
    is_priced = scored.labels != MISSING_CODE
    currency_codes = np.where(is_priced & (predictions.currency is not None), 0, MISSING_CODE)
    error_codes = np.full(rows, MISSING_CODE)
    if predictions.errors:
        error_codes[list(predictions.errors)] = np.arange(len(predictions.errors))
    cells: list[Cells] = [
        predictions.ids.map(str),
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


def prediction_records(predictions: Predictions) -> Iterator[object]:
    """For JSON Lines, which holds the API's answers. A prediction has its id already."""
    for id_, result in zip(predictions.ids.tolist(), predictions.answers(), strict=True):
        yield {"id": id_text(id_), "error": str(result)} if isinstance(result, BadListing) else result


def warning_codes(warnings: list[Caution]) -> str:
    return " ".join(f"{warning['code']}:{warning['field']}" for warning in warnings)


def id_text(id_: object) -> str | None:
    """A column has one type, and a file's ids may be numbers or texts."""
    return None if id_ is None else str(id_)
