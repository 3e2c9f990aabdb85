"""A request's line in the log: what holds for all of it, its priced listings, and their answers.

Many listings are written by column. A line or an object for each would take as long as pricing it does.
"""

from typing import Any

import numpy as np
import orjson

from pricetree_models.errors import INT64_LIMIT
from pricetree_models.schema.columns import MISSING_CODE, Coded, Column, take
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.score.answers import Prediction
from pricetree_models.score.prediction_columns import PredictionColumns, warning_codes

Request = dict[str, Any]
"""What holds for all of a line's listings, such as the time."""

_Table = list[dict[str, Any]] | dict[str, Any]  # By row, or by column.
_LEAST_REPEATS = 4
_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


def line_of(request: Request, listings: _Table, answers: _Table) -> bytes:
    return orjson.dumps({**request, "listings": listings, "answers": answers}, option=_OPTIONS)


def answer_row(row: int, prediction: Prediction) -> dict[str, Any]:
    """`row` is the listing's place in its request."""
    category = prediction["category"]
    answer: dict[str, Any] = {"row": row, "category": category["label"]}
    if price := prediction["price"]:
        answer["estimate"] = price["estimate"]
        answer["low"] = price["low"]
        answer["high"] = price["high"]
    else:
        answer["probability"] = category["probabilities"][category["label"]]
    if prediction["warnings"]:
        answer["warnings"] = warning_codes(prediction["warnings"])
    return answer


def line_of_columns(request: Request, schema: Schema, predictions: PredictionColumns, first_row: int) -> bytes:
    """`first_row` is the place in their batch at which these predictions start."""
    scored = predictions.scored
    given = predictions.given
    warnings = predictions.warnings
    rows = np.flatnonzero(scored.labels != MISSING_CODE)
    if len(rows) < len(predictions):
        scored = scored.take(rows)
        given = {name: take(column, rows) for name, column in given.items()}
        warnings = take(warnings, rows)

    listings = {name: _values(column, schema.by_name[name]) for name, column in given.items()}
    answers = {"category": _coded(Coded(scored.labels, predictions.bands))}
    if first_row or len(rows) < len(predictions):  # Otherwise they count from 0.
        answers["row"] = rows + first_row
    if scored.prices.shape[1]:
        answers["estimate"] = np.ascontiguousarray(scored.estimates)
        answers["low"] = np.ascontiguousarray(scored.lows)
        answers["high"] = np.ascontiguousarray(scored.highs)
    else:
        answers["probability"] = scored.probabilities[np.arange(len(rows)), scored.labels]
    if warnings.values:
        answers["warnings"] = _coded(warnings.map(warning_codes))
    return line_of(request, listings, answers)


def _values(column: Column, field: Field) -> Any:
    """As JSON can hold them. NaN is written as null."""
    if isinstance(column, Coded):
        return _coded(column)
    if field.kind == "flag":
        return _coded(Coded(np.nan_to_num(column, nan=MISSING_CODE).astype(np.intp), [False, True]))
    if field.whole and field.maximum < INT64_LIMIT and not np.isnan(column).any():
        return column.astype(np.int64)  # Ten times as quick to write.
    return np.ascontiguousarray(column)


def _coded(column: Coded) -> Any:
    """Values that repeat are written once. Much of the log's cost is that of its bytes."""
    if len(column.values) * _LEAST_REPEATS > len(column):
        return column.tolist()
    return {"values": list(column.values), "codes": np.ascontiguousarray(column.codes)}
