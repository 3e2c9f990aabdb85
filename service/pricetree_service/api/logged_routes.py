"""What each route puts into the prediction log.

What-if is not among them: its scenarios are no real listings, and would pass for traffic.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from pricetree_models.schema.columns import MISSING_CODE
from pricetree_models.score.predictions import Predictions
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.prediction_log.lines import Request, line_of_columns, line_of_one, line_of_rows
from pricetree_service.prediction_log.writer import PredictionLog

Logger = Callable[[PredictionLog, LoadedModel, Request, Any, Any], None]
"""Its last two arguments are the request's parsed body and the answer."""


class ColumnarAnswer(dict[str, Any]):
    """A large batch's answer. The log takes its `parts`, which is quicker than going through its rows."""

    parts: list[Predictions]


def describe_request(model: LoadedModel, route: str, request_id: bytes, coverage: float) -> Request:
    version = model.served.version
    return {
        "time": datetime.now(UTC),
        "request_id": request_id.decode(),
        "model": model.name,
        "version": model.version,
        "route": route,
        "coverage": coverage if version.predictor.target.numeric else None,
        "currency": version.card.currency,
    }


def log_columns(log: PredictionLog, model: LoadedModel, request: Request, parts: list[Predictions]) -> None:
    schema = model.served.version.card.fields
    first_row = 0
    for part in parts:
        priced = int(np.count_nonzero(part.scored.labels != MISSING_CODE))
        log.add(model.name, priced, line_of_columns, request, schema, part, first_row)
        first_row += len(part)


def _log_listing(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    log.add(model.name, 1, line_of_one, request, model.served.validator.check(body, True), answer, {})


def _log_review(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    listing = model.served.validator.check(body.listing, True)
    extras = {"asking_price": [answer["asking_price"]], "verdict": [answer["verdict"]]}
    log.add(model.name, 1, line_of_one, request, listing, answer, extras)


def _log_batch(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    if isinstance(answer, ColumnarAnswer):
        log_columns(log, model, request, answer.parts)
        return
    results = answer["predictions"]
    rows = [row for row, result in enumerate(results) if "error" not in result]
    listings = [model.served.validator.check(body.listings[row], True) for row in rows]
    log.add(model.name, len(rows), line_of_rows, request, rows, listings, [results[row] for row in rows])


# By the route's path under /v1/models/{ref}/.
LOGGERS: dict[str, Logger] = {
    "predict": _log_listing,
    "predict/batch": _log_batch,
    "explain": _log_listing,
    "review": _log_review,
}
