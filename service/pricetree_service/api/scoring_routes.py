"""The routes that take a listing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, cast

from fastapi import Body, Query
from typing_extensions import TypedDict

from pricetree_models.errors import BadListing
from pricetree_models.schema.stay import read_stay
from pricetree_models.score.answers import Prediction, answer
from pricetree_models.served import DecisionPath, Explanation, Neighbours, Review, Scenarios
from pricetree_models.stays.stay_answers import PricedStay
from pricetree_service.api.brevity import Brevity
from pricetree_service.api.dependencies import ModelDep, PricedDep
from pricetree_service.api.direct_route import BatchRoute, DirectRoute, PricingRoute
from pricetree_service.api.logged_routes import ColumnarAnswer
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.problems import Problem
from pricetree_service.api.request_schemas import (
    EXAMPLE,
    SHORT_EXAMPLE,
    Batch,
    ComparablesParams,
    CoverageParams,
    ExplainParams,
    ListingBody,
    PathParams,
    PredictParams,
    PricedListing,
    StayRequest,
    WhatIf,
    WhatIfParams,
)

_LISTINGS_AT_A_TIME = 1_000  # Bounds the memory of a batch's validated listings and faults.


def _with_example(value: object) -> Any:
    return Body(openapi_examples={"demo": {"summary": "For the demo model", "value": value}})


_EXAMPLE_CHANGES = [{"bedrooms": 3}, {"add_amenities": ["Pool"]}]
ShortListingBody = Annotated[ListingBody, _with_example(SHORT_EXAMPLE)]
FullListingBody = Annotated[ListingBody, _with_example(EXAMPLE)]
BatchBody = Annotated[Batch, _with_example({"listings": [SHORT_EXAMPLE, EXAMPLE]})]
ReviewBody = Annotated[PricedListing, _with_example({"listing": EXAMPLE | {"host_id": 1}, "price": 250})]
_EXAMPLE_STAY = {"start": "2027-07-09", "nights": 7, "rules": {"weekly_discount": 0.1, "stay_fee": 60}}
StayBody = Annotated[StayRequest, _with_example({"listing": SHORT_EXAMPLE, **_EXAMPLE_STAY})]
WhatIfBody = Annotated[WhatIf, _with_example({"listing": EXAMPLE, "changes": _EXAMPLE_CHANGES})]


@answer
class FromVersion(TypedDict):
    model: str
    """The name of the model that answered."""
    version: int
    """The number of the version that answered."""


class PredictAnswer(FromVersion, Prediction):
    pass


@answer
class Refusal(TypedDict):
    error: Problem
    """Why this listing could not be priced."""


@answer
class BatchAnswer(FromVersion):
    predictions: list[Prediction | Refusal]
    """In the order of the listings."""


class ExplainAnswer(FromVersion, Explanation):
    pass


class ReviewAnswer(FromVersion, Review):
    pass


class PathAnswer(FromVersion, DecisionPath):
    pass


class ComparablesAnswer(FromVersion, Neighbours):
    pass


class WhatIfAnswer(FromVersion, Scenarios):
    pass


class CalendarAnswer(FromVersion, PricedStay):
    pass


def name_and_version(model: LoadedModel) -> FromVersion:
    return {"model": model.name, "version": model.version}


def predict(
    model: ModelDep, body: ShortListingBody, params: Annotated[PredictParams, Query()], listing: PricedDep
) -> PredictAnswer:
    """One listing's nightly price, its range and its category. Six fields are enough; more narrow the range."""
    return {**name_and_version(model), **listing.prediction}


def predict_batch(model: ModelDep, body: BatchBody, params: Annotated[PredictParams, Query()]) -> BatchAnswer:
    """Many listings, in order. A bad one gets an `error` in its place, and the rest are priced."""
    brevity = Brevity()
    batch = ColumnarAnswer(name_and_version(model), predictions=[])
    batch.parts = []
    for start in range(0, len(body.listings), _LISTINGS_AT_A_TIME):
        listings = body.listings[start : start + _LISTINGS_AT_A_TIME]
        part = model.served.price(listings, **vars(params))
        batch["predictions"] += _within_allowance(brevity, listings, part.answers())
        batch.parts.append(replace(part.columns(), errors={}))  # The faults are the bulk of the memory.
    return cast(BatchAnswer, batch)


def _within_allowance(
    brevity: Brevity, listings: list[Any], results: list[Prediction | BadListing]
) -> list[Prediction | Refusal]:
    predictions: list[Prediction | Refusal] = []
    for listing, result in zip(listings, results, strict=True):
        if isinstance(result, BadListing):
            predictions.append({"error": brevity.error(result, listing)})
            continue
        if result["warnings"]:
            result["warnings"] = brevity.warnings(result["warnings"], listing)
        predictions.append(result)
    return predictions


def explain(
    model: ModelDep, body: FullListingBody, params: Annotated[ExplainParams, Query()], listing: PricedDep
) -> ExplainAnswer:
    """The prediction, and what each field contributes to it."""
    return {**name_and_version(model), **model.served.explain(listing, params.target)}


def review(
    model: ModelDep, body: ReviewBody, params: Annotated[PredictParams, Query()], listing: PricedDep
) -> ReviewAnswer:
    """Whether an asking price is under, within or over the range, and why. Give `id` or `host_id` in the listing."""
    asking_price = model.served.reviewer.read_price(body.price)
    return {**name_and_version(model), **model.served.review(listing, asking_price)}


def decision_path(
    model: ModelDep, body: ShortListingBody, params: Annotated[PathParams, Query()], listing: PricedDep
) -> PathAnswer:
    """The listing's way through the summary tree, or through the model's own trees."""
    paths = model.served.decision_path(listing, params.target, params.source, params.offset, params.limit)
    return {**name_and_version(model), **paths}


def comparables(
    model: ModelDep, body: FullListingBody, params: Annotated[ComparablesParams, Query()]
) -> ComparablesAnswer:
    """The most similar training listings nearby. Give `id` or `host_id` to leave the host's own out."""
    return {**name_and_version(model), **model.served.comparables(body, **vars(params))}


def what_if(
    model: ModelDep, body: WhatIfBody, params: Annotated[WhatIfParams, Query()], listing: PricedDep
) -> WhatIfAnswer:
    """The estimate after each change. These are associations in the market, not causes."""
    found = model.served.what_if(listing, body.changes, params.target)
    brevity = Brevity()
    for change, scenario in zip(body.changes, found["scenarios"], strict=True):
        scenario["warnings"] = brevity.warnings(scenario["warnings"], change)
    return {**name_and_version(model), **found}


def calendar(
    model: ModelDep, body: StayBody, params: Annotated[CoverageParams, Query()], listing: PricedDep
) -> CalendarAnswer:
    """Each night's price, range and factors, and the stay's total. It needs a version trained with `--calendar`."""
    stay = read_stay(body.start, body.nights, body.base_price, body.rules)
    plan = model.served.stay_pricer.plan(stay)
    return {**name_and_version(model), **model.served.calendar(listing, plan)}


# The path under /v1/models/{ref}/, the endpoint, and the route class.
ROUTES: list[tuple[str, Callable[..., Any], type[DirectRoute]]] = [
    ("predict", predict, PricingRoute),
    ("predict/batch", predict_batch, BatchRoute),
    ("explain", explain, PricingRoute),
    ("review", review, PricingRoute),
    ("decision-path", decision_path, PricingRoute),
    ("comparables", comparables, DirectRoute),
    ("what-if", what_if, PricingRoute),
    ("calendar", calendar, PricingRoute),
]
