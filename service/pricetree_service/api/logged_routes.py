"""What each route puts into the prediction log.

What-if is not among them: its scenarios are no real listings, and would pass for traffic.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from pricetree_models.arrays import count_true
from pricetree_models.schema.columns import MISSING_CODE
from pricetree_models.schema.fields import Listing
from pricetree_models.score.prediction_columns import PredictionColumns, warning_codes
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.prediction_log.lines import Request, answer_row, line_of, line_of_columns
from pricetree_service.prediction_log.writer import PredictionLog

Logger = Callable[[PredictionLog, LoadedModel, Request, Any, Any], None]
"""Its last two arguments are the request's parsed body and the answer."""


class ColumnarAnswer(dict[str, Any]):
    """A large batch's answer. The log takes its `parts`, which is quicker than going through its rows."""

    parts: list[PredictionColumns]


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


def log_columns(log: PredictionLog, model: LoadedModel, request: Request, parts: list[PredictionColumns]) -> None:
    schema = model.served.version.card.fields
    first_row = 0
    for part in parts:
        priced = count_true(part.scored.labels != MISSING_CODE)
        log.add(model.name, priced, line_of_columns, request, schema, part, first_row)
        first_row += len(part)


def _log_listing(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    log.add(model.name, 1, line_of, request, [_only_fields(model, body)], [answer_row(0, answer)])


def _log_review(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    row = answer_row(0, answer) | {"asking_price": answer["asking_price"], "verdict": answer["verdict"]}
    log.add(model.name, 1, line_of, request, [_only_fields(model, body.listing)], [row])


def _log_calendar(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    """It has no `estimate`: the base may be the host's own price."""
    row = {
        "row": 0,
        "base": answer["base"],
        "start": answer["nights"][0]["date"],
        "nightly": [night["estimate"] for night in answer["nights"]],
        "total": answer["total"],
        "warnings": warning_codes(answer["warnings"]) or None,
    }
    log.add(model.name, 1, line_of, request, [_only_fields(model, body.listing)], [row])


def _log_batch(log: PredictionLog, model: LoadedModel, request: Request, body: Any, answer: Any) -> None:
    log_columns(log, model, request, answer.parts)


def _only_fields(model: LoadedModel, raw: dict[str, Any]) -> Listing:
    """Of a listing that was priced, under the schema's names. A record's other keys may hold anything private.

    Most listings need no change, and validating each again would double the log's cost.
    """
    validator = model.served.validator
    if raw.keys() <= validator.schema.by_name.keys():
        return raw
    return validator.check(raw, ignore_unknown=True)


# By the route's path under /v1/models/{ref}/.
LOGGERS: dict[str, Logger] = {
    "predict": _log_listing,
    "predict/batch": _log_batch,
    "explain": _log_listing,
    "review": _log_review,
    "calendar": _log_calendar,
}
