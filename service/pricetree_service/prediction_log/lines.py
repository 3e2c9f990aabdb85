"""A request's line in the log: what holds for all of it, and its priced listings and their answers by column.

A line for each listing would take longer to write than a tensor's row takes to price. Only validated fields are
written, so nothing else of a record that was posted with `ignore_unknown` is kept.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from pricetree_models.schema.columns import MISSING_CODE, Coded, Column, take
from pricetree_models.schema.fields import Listing, Schema
from pricetree_models.score.answers import Prediction
from pricetree_models.score.file_output import warning_codes
from pricetree_models.score.predictions import Predictions

Request = dict[str, Any]
"""What holds for all of a line's listings, such as the time."""

_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY


def line_of_one(request: Request, listing: Listing, prediction: Prediction, extras: dict[str, Any]) -> bytes:
    """`extras` are the route's own answers, each in a list."""
    listings = {name: (value,) for name, value in listing.items()}
    return _line(request, listings, _answer_columns(0, prediction) | extras)


def line_of_rows(
    request: Request, rows: Sequence[int], listings: Sequence[Listing], predictions: Sequence[Prediction]
) -> bytes:
    """`rows` are the listings' places in their batch."""
    names = dict.fromkeys(name for listing in listings for name in listing)
    listing_columns = {name: [listing.get(name) for listing in listings] for name in names}
    each = list(map(_answer_columns, rows, predictions))
    answer_columns = {name: [one[name][0] for one in each] for name in each[0]}
    return _line(request, listing_columns, answer_columns)


def _answer_columns(row: int, prediction: Prediction) -> dict[str, Any]:
    columns: dict[str, Any] = {"row": (row,)}
    if price := prediction["price"]:
        columns["estimate"] = (price["estimate"],)
        columns["low"] = (price["low"],)
        columns["high"] = (price["high"],)
    category = prediction["category"]
    warnings = prediction["warnings"]
    columns["category"] = (category["label"],)
    columns["probability"] = (category["probabilities"][category["label"]],)
    columns["warnings"] = (warning_codes(warnings) if warnings else None,)
    return columns


def line_of_columns(request: Request, schema: Schema, predictions: Predictions, first_row: int) -> bytes:
    """`first_row` is the place in their batch at which these predictions start."""
    scored = predictions.scored
    given = predictions.given
    warnings = predictions.warnings
    rows = np.flatnonzero(scored.labels != MISSING_CODE)
    if len(rows) < len(predictions):
        scored = scored.take(rows)
        given = {name: take(column, rows) for name, column in given.items()}
        warnings = take(warnings, rows)

    listings = {name: _values(column, schema.by_name[name].kind == "flag") for name, column in given.items()}
    answers: dict[str, Any] = {"row": rows + first_row}
    if scored.prices.shape[1]:
        answers["estimate"] = np.ascontiguousarray(scored.estimates)
        answers["low"] = np.ascontiguousarray(scored.lows)
        answers["high"] = np.ascontiguousarray(scored.highs)
    answers["category"] = Coded(scored.labels, predictions.bands).tolist()
    answers["probability"] = scored.probabilities[np.arange(len(rows)), scored.labels]
    answers["warnings"] = warnings.map(warning_codes).tolist()
    return _line(request, listings, answers)


def _values(column: Column, is_flag: bool) -> Any:
    """As JSON can hold them. NaN is written as null."""
    if isinstance(column, Coded):
        return column.tolist()
    if is_flag:
        codes = np.nan_to_num(column, nan=MISSING_CODE).astype(np.intp)
        return Coded(codes, [False, True]).tolist()
    return np.ascontiguousarray(column)


def _line(request: Request, listings: dict[str, Any], answers: dict[str, Any]) -> bytes:
    return orjson.dumps({**request, "listings": listings, "answers": answers}, option=_OPTIONS)
