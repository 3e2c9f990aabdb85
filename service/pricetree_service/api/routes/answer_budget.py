"""Keeps the errors and warnings of many listings from making an answer far larger than its request."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from pricetree_models.errors import BadListing, Fault
from pricetree_models.score.answers import AnswerWarning
from pricetree_service.api.bodies import dump_json
from pricetree_service.api.problems import Problem, problem

ANSWER_BYTES_PER_REQUEST_BYTE = 3
SHARED_BYTES = 500_000  # Enough for a thousand errors in full.
SEND_IT_ALONE = "Send it alone for details."
_PREDICTION_BYTES = 200  # About what a listing's answer takes without any warning.


def first_of_each_code(warnings: list[AnswerWarning]) -> list[AnswerWarning]:
    by_code: dict[str, AnswerWarning] = {}
    for warning in warnings:
        by_code.setdefault(warning["code"], warning)
    return [{**warning, "message": SEND_IT_ALONE} for warning in by_code.values()]


class AnswerBudget:
    """Each listing's error or warnings may take bytes in proportion to its size, and then some of `SHARED_BYTES`."""

    def __init__(self) -> None:
        self._shared_bytes = SHARED_BYTES

    def error(self, error: BadListing, raw: Any) -> Problem:
        """In full, or else only the first fault's field and code."""
        whole = problem(error)
        if self._spend(whole, raw):
            return whole
        first = error.faults[0]
        return problem(BadListing(Fault(first.field, first.code, ""))) | {"detail": SEND_IT_ALONE}

    def warnings(self, warnings: list[AnswerWarning], raw: Any) -> list[AnswerWarning]:
        """In full, or else only the field of the first with each code."""
        if not warnings or self._spend(warnings, raw):
            return warnings
        return first_of_each_code(warnings)

    def _spend(self, details: Problem | Sequence[AnswerWarning], raw: Any) -> bool:
        """False, with nothing spent, if the details do not fit."""
        own_bytes = max(0, ANSWER_BYTES_PER_REQUEST_BYTE * len(to_json(raw)) - _PREDICTION_BYTES)
        excess = max(0, len(dump_json(details)) - own_bytes)
        if excess > self._shared_bytes:
            return False
        self._shared_bytes -= excess
        return True
