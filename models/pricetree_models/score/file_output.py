"""Renders a file's predictions as CSV or as JSON Lines."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import orjson

from pricetree_models.errors import BadListing
from pricetree_models.score.answers import Prediction

Result = Prediction | BadListing

# What a spreadsheet would run: a leading =, +, - or @, even after spaces, or a leading tab or carriage return.
# A plain negative number is harmless.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")


def csv_header(bands: list[str]) -> str:
    return _as_csv([["id", *_answer_columns(bands), "error"]])


def csv_lines(ids: Sequence[Any], results: Sequence[Result], bands: list[str], currency: str | None) -> str:
    labels = {band: as_text(band) for band in bands}
    no_answer = [None] * len(_answer_columns(bands))
    lines = []
    for id_, result in zip(ids, results, strict=True):
        id_cell = as_text(id_) if isinstance(id_, str) else id_
        if isinstance(result, BadListing):
            lines.append([id_cell, *no_answer, as_text(str(result))])
            continue
        price = result["price"]
        prices = (price["estimate"], price["low"], price["high"]) if price else (None, None, None)
        label = labels[result["category"]["label"]]
        probabilities = result["category"]["probabilities"].values()
        warnings = None
        if result["warnings"]:
            warnings = " ".join(f"{warning['code']}:{warning['field']}" for warning in result["warnings"])
        lines.append([id_cell, *prices, label, *probabilities, currency, warnings, None])
    return _as_csv(lines)


def json_lines(ids: Sequence[Any], results: Sequence[Result]) -> str:
    lines = []
    for id_, result in zip(ids, results, strict=True):
        line: object = result  # A prediction has its id already.
        if isinstance(result, BadListing):
            line = {"id": None if id_ is None else str(id_), "error": str(result)}
        lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())
    return "".join(lines)


def as_text(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _answer_columns(bands: list[str]) -> list[str]:
    probabilities = [f"probability_{band}" for band in bands]
    return ["estimate", "low", "high", "category", *probabilities, "currency", "warnings"]


def _as_csv(lines: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()
