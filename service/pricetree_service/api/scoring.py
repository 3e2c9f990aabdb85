"""The routes that take a listing."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Body, Query
from typing_extensions import TypedDict

from pricetree_models.errors import BadListing
from pricetree_models.score.answers import Prediction, answer
from pricetree_models.served import DecisionPath, Explanation, Neighbours, Scenarios
from pricetree_service.api import requests
from pricetree_service.api.model_cache import Loaded
from pricetree_service.api.problems import Problem, problem
from pricetree_service.api.requests import EXAMPLE, SHORT_EXAMPLE, ListingBody
from pricetree_service.api.service import Chosen


def example(value: object) -> Any:
    return Body(openapi_examples={"demo": {"summary": "For the demo model", "value": value}})


Short = Annotated[ListingBody, example(SHORT_EXAMPLE)]
Full = Annotated[ListingBody, example(EXAMPLE)]
_CHANGES = [{"bedrooms": 3}, {"add_amenities": ["Pool"]}]


@answer
class FromVersion(TypedDict):
    model: str
    version: int


class PredictAnswer(FromVersion, Prediction):
    pass


class Refusal(TypedDict):
    error: Problem


@answer
class BatchAnswer(FromVersion):
    predictions: list[Prediction | Refusal]
    """In the order of the listings."""


class ExplainAnswer(FromVersion, Explanation):
    pass


class PathAnswer(FromVersion, DecisionPath):
    pass


class ComparablesAnswer(FromVersion, Neighbours):
    pass


class WhatIfAnswer(FromVersion, Scenarios):
    pass


def stamp(loaded: Loaded) -> FromVersion:
    return {"model": loaded.name, "version": loaded.version}


def predict(loaded: Chosen, body: Short, options: Annotated[requests.PredictOptions, Query()]) -> PredictAnswer:
    """One listing's nightly price, its range and its category. Six fields are enough; more narrow the range."""
    return {**stamp(loaded), **loaded.served.predict(body, **vars(options))}


def predict_batch(
    loaded: Chosen,
    body: Annotated[requests.Batch, example({"listings": [SHORT_EXAMPLE, EXAMPLE]})],
    options: Annotated[requests.PredictOptions, Query()],
) -> BatchAnswer:
    """Many listings, in order. A bad one gets an `error` in its place, and the rest are priced."""
    results = loaded.served.predict_many(body.listings, **vars(options))
    return {
        **stamp(loaded),
        "predictions": [{"error": problem(r)} if isinstance(r, BadListing) else r for r in results],
    }


def explain(loaded: Chosen, body: Full, options: Annotated[requests.ExplainOptions, Query()]) -> ExplainAnswer:
    """The prediction, and what each field contributes to it."""
    return {**stamp(loaded), **loaded.served.explain(body, **vars(options))}


def decision_path(loaded: Chosen, body: Short, options: Annotated[requests.PathOptions, Query()]) -> PathAnswer:
    """The listing's way through the summary tree, or through the model's own trees."""
    return {**stamp(loaded), **loaded.served.decision_path(body, **vars(options))}


def comparables(
    loaded: Chosen, body: Full, options: Annotated[requests.ComparablesOptions, Query()]
) -> ComparablesAnswer:
    """The most similar training listings nearby. Give `id` to leave the listing itself out."""
    return {**stamp(loaded), **loaded.served.comparables(body, **vars(options))}


def what_if(
    loaded: Chosen,
    body: Annotated[requests.WhatIf, example({"listing": EXAMPLE, "changes": _CHANGES})],
    options: Annotated[requests.WhatIfOptions, Query()],
) -> WhatIfAnswer:
    """The estimate after each change. These are associations in the market, not causes."""
    return {**stamp(loaded), **loaded.served.what_if(body.listing, body.changes, **vars(options))}


ROUTES: dict[str, Callable[..., Any]] = {
    "predict": predict,
    "predict/batch": predict_batch,
    "explain": explain,
    "decision-path": decision_path,
    "comparables": comparables,
    "what-if": what_if,
}
