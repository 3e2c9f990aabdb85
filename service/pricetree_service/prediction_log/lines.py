"""A request's line in the log: what holds for all of it, its priced listings, and their answers.

Many listings are written by column. A line or an object for each would take as long as pricing it does.
"""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import orjson

from pricetree_models.errors import INT64_LIMIT
from pricetree_models.schema.columns import MISSING_CODE, Coded, Column, take
from pricetree_models.schema.fields import Field, Listing, Schema
from pricetree_models.score.answers import Prediction
from pricetree_models.score.prediction_columns import PredictionColumns, warning_codes
from pricetree_models.score.predictions import Priced
from pricetree_models.served import Review
from pricetree_models.stays.stay_answers import PricedStay
from pricetree_models.store.card import Card

FORMAT = 2
"""A line without it is from release 0.2.0, and may hold values as the caller sent them."""

Row = dict[str, Any]
"""What is kept of one listing's answer."""

_Table = list[dict[str, Any]] | dict[str, Any]  # By row, or by column.
_MIN_REPEATS = 4
_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


class Source(NamedTuple):
    """The request that a line is of, and the version that answered it."""

    request_id: str
    inference_id: str | None
    route: str
    model: str
    version: int
    card: Card


def of_listing(source: Source, listing: Priced, answer: Row) -> bytes:
    price = listing.prediction["price"]
    fields = with_integers(source.card.fields, listing.given)
    return _line(source, price["coverage"] if price else None, [fields], [answer])


def with_integers(schema: Schema, listing: Listing) -> Listing:
    """The validator makes every number a float. Counts are logged as integers."""
    fields = schema.by_name
    return {name: int(value) if _holds_integers(fields[name]) else value for name, value in listing.items()}


def prediction_row(prediction: Prediction) -> Row:
    category = prediction["category"]
    row: Row = {"row": 0, "category": category["label"]}
    if price := prediction["price"]:
        row["estimate"] = price["estimate"]
        row["low"] = price["low"]
        row["high"] = price["high"]
    else:
        row["probability"] = category["probabilities"][category["label"]]
    if prediction["warnings"]:
        row["warnings"] = warning_codes(prediction["warnings"])
    return row


def review_row(review: Review) -> Row:
    return prediction_row(review) | {"asking_price": review["asking_price"], "verdict": review["verdict"]}


def calendar_row(stay: PricedStay) -> Row:
    """It has no `estimate`: the base may be the host's own price."""
    return {
        "row": 0,
        "base": stay["base"],
        "start": stay["nights"][0]["date"],
        "nightly": [night["estimate"] for night in stay["nights"]],
        "total": stay["total"],
        "warnings": warning_codes(stay["warnings"]) or None,
    }


def of_columns(source: Source, predictions: PredictionColumns, first_row: int) -> bytes:
    """`first_row` is the place in their request at which these predictions start."""
    scored = predictions.scored
    given = predictions.given
    warnings = predictions.warnings
    rows = np.flatnonzero(scored.labels != MISSING_CODE)
    if len(rows) < len(predictions):
        scored = scored.take(rows)
        given = {name: take(column, rows) for name, column in given.items()}
        warnings = take(warnings, rows)

    listings = {name: _values(column, source.card.fields.by_name[name]) for name, column in given.items()}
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
    return _line(source, predictions.coverage if "estimate" in answers else None, listings, answers)


def _line(source: Source, coverage: float | None, listings: _Table, answers: _Table) -> bytes:
    line = {
        "format": FORMAT,
        "time": datetime.now(UTC),
        "request_id": source.request_id,
        "model": source.model,
        "version": source.version,
        "route": source.route,
        "coverage": coverage,
        "currency": source.card.currency,
    }
    if source.inference_id is not None:
        line["inference_id"] = source.inference_id
    line["listings"] = listings
    line["answers"] = answers
    return orjson.dumps(line, option=_OPTIONS)


def _holds_integers(field: Field) -> bool:
    return field.whole and field.maximum < INT64_LIMIT


def _values(column: Column, field: Field) -> Any:
    """As JSON can hold them. NaN is written as null."""
    if isinstance(column, Coded):
        return _coded(column.map(int) if _holds_integers(field) else column)
    if field.kind == "flag":
        return _coded(Coded(np.nan_to_num(column, nan=MISSING_CODE).astype(np.intp), [False, True]))
    if not _holds_integers(field):
        return np.ascontiguousarray(column)
    is_missing = np.isnan(column)
    if not is_missing.any():
        return column.astype(np.int64)
    integers: Any = np.nan_to_num(column).astype(np.int64).astype(object)
    integers[is_missing] = None
    return integers.tolist()


def _coded(column: Coded) -> Any:
    """Values that repeat are written once. Much of the log's cost is that of its bytes."""
    if len(column.values) * _MIN_REPEATS > len(column):
        return column.tolist()
    return {"values": list(column.values), "codes": np.ascontiguousarray(column.codes)}
