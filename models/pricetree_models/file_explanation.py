"""Explains each row of a table, in a column for each field."""

import numpy as np

from pricetree_models.read.blocks import Chunk
from pricetree_models.schema.columns import Columns, records_at
from pricetree_models.schema.fields import NOT_GIVEN
from pricetree_models.schema.task import Task
from pricetree_models.score.file_output import prediction_columns, prediction_table
from pricetree_models.score.file_pricing import price_chunk
from pricetree_models.served import ServedModel
from pricetree_models.store.version import Version

_ROWS_AT_A_TIME = 2_000  # Bounds the memory of the encoded rows.


def explanation_columns(version: Version) -> dict[str, type]:
    """Those of a prediction, and then the explanation's own."""
    amounts = dict.fromkeys(map(_amount_column, _explained_fields(version)), float)
    return {**prediction_columns(version.card.bands), "baseline": float, **amounts, "sentence": str}


def explain_chunk(model: ServedModel, chunk: Chunk, target: Task | None, coverage: float) -> Columns:
    """A row's baseline and amounts add up to its estimate, or to its label's probability. A refused row has none."""
    predictions = price_chunk(model, chunk, coverage)
    is_priced = np.ones(len(predictions), bool)
    is_priced[list(predictions.errors)] = False
    baselines = np.full(len(predictions), np.nan)
    amounts = {field: np.where(is_priced, 0.0, np.nan) for field in _explained_fields(model.version)}
    sentences: list[str | None] = [None] * len(predictions)

    priced_rows = np.flatnonzero(is_priced)
    for start in range(0, len(priced_rows), _ROWS_AT_A_TIME):
        rows = priced_rows[start : start + _ROWS_AT_A_TIME]
        listings = model.price_each(records_at(chunk.columns, rows), coverage=coverage)
        for row, listing in zip(rows.tolist(), listings, strict=True):
            explanation = model.explain(listing, target)
            baselines[row] = explanation["baseline"]
            sentences[row] = explanation["sentence"]
            for line in explanation["contributions"]:
                amounts[line["field"]][row] = line["amount"]

    by_column = {_amount_column(field): column for field, column in amounts.items()}
    return {**prediction_table(predictions), "baseline": baselines, **by_column, "sentence": sentences}


def _explained_fields(version: Version) -> list[str]:
    """All that can have a line: the model's own fields, those that imply one of them, and the rest together."""
    groups = [column.group for column in version.encoder.columns]
    implied = version.card.fields.policy.implied
    sources = [implied[group].source for group in groups if group in implied]
    return list(dict.fromkeys([*groups, *sources, NOT_GIVEN]))


def _amount_column(field: str) -> str:
    return f"amount_{field}"
