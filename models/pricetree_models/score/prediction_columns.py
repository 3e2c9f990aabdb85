"""Predictions by column, and the table in which files, frames and tensors hold them."""

from dataclasses import dataclass

import numpy as np

from pricetree_models.errors import BadListing
from pricetree_models.estimators.ranges import PERCENTILES
from pricetree_models.estimators.scored import FIRST_PERCENTILE, Scored
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded, Column
from pricetree_models.score.answers import AnswerWarning

PERCENTILE_COLUMNS = [f"percentile_{percentile}" for percentile in PERCENTILES]


@dataclass(frozen=True)
class PredictionColumns:
    """One row for each listing, in order."""

    scored: Scored
    """A refused row has NaN for its prices and probabilities, and MISSING_CODE for its label."""
    warnings: Coded
    """Each value is a list of `AnswerWarning`, which rows share. A row without warnings has MISSING_CODE."""
    errors: dict[int, BadListing]
    """By row, for those that were refused."""
    ids: Coded
    """Each listing's own, if it gave one. A refused row has it too."""
    given: dict[str, Column]
    """The listings' own fields, validated. In a refused row they may be incomplete."""
    bands: list[str]
    """What the labels of `scored` stand for."""
    coverage: float
    currency: str | None

    def __len__(self) -> int:
        return len(self.scored.labels)


def prediction_types(bands: list[str], percentiles: bool = False) -> dict[str, type]:
    prices = dict.fromkeys(["estimate", "low", "high", *(PERCENTILE_COLUMNS if percentiles else [])], float)
    probabilities = dict.fromkeys(map(probability_column, bands), float)
    return {"id": str, **prices, "category": str, **probabilities, "currency": str, "warnings": str, "error": str}


def probability_column(band: str) -> str:
    return f"probability_{band}"


def prediction_table(predictions: PredictionColumns) -> dict[str, Cells]:
    """The cells under `prediction_types`. Numbers are float64 arrays, and texts are `Coded`."""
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
        *prices.T,
        Coded(scored.labels, predictions.bands),
        *scored.probabilities.T,
        Coded(currency_codes, [predictions.currency or ""]),
        predictions.warnings.map(warning_codes),
        Coded(error_codes, list(map(str, predictions.errors.values()))),
    ]
    has_percentiles = prices.shape[1] > FIRST_PERCENTILE
    return dict(zip(prediction_types(predictions.bands, has_percentiles), cells, strict=True))


def warning_codes(warnings: list[AnswerWarning]) -> str:
    return " ".join(f"{warning['code']}:{warning['field']}" for warning in warnings)


def id_text(id_: object) -> str | None:
    """A column has one type, and a file's ids may be numbers or texts."""
    return None if id_ is None else str(id_)
