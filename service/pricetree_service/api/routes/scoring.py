"""The routes that take a listing. `ROUTES`, at the end, gives each its path."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import Body
from typing_extensions import TypedDict

from pricetree_models.errors import BadListing
from pricetree_models.schema.fields import MAX_LABEL
from pricetree_models.schema.stay import read_stay
from pricetree_models.schema.validate import Validator
from pricetree_models.score.answers import Prediction, answer
from pricetree_models.score.predictions import Priced
from pricetree_models.served import DecisionPath, Explanation, Neighbours, Review, Scenarios
from pricetree_models.stays.stay_answers import PricedStay
from pricetree_service.api.bodies import limit_tags_in_texts
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.problems import Problem
from pricetree_service.api.routes.answer_budget import AnswerBudget
from pricetree_service.api.routes.schemas import (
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
from pricetree_service.api.routes.scoring_base import Call, JsonRoute, PricedRoute
from pricetree_service.prediction_log.lines import calendar_row, prediction_row, review_row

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


def predict(call: Call[ShortListingBody, PredictParams], listing: Priced) -> PredictAnswer:
    """One listing's nightly price, its range and its category. Six fields are enough; more narrow the range."""
    call.log_listing(listing, listing.prediction, prediction_row)
    return {**name_and_version(call.model), **listing.prediction}


def predict_batch(call: Call[BatchBody, PredictParams]) -> BatchAnswer:
    """Many listings, in order. A bad one gets an `error` in its place, and the rest are priced."""
    served = call.model.served
    limit_tags_in_texts(_values_of_tag_fields(served.validator, call.body.listings))
    budget = AnswerBudget()
    answers: list[Prediction | Refusal] = []
    for start in range(0, len(call.body.listings), _LISTINGS_AT_A_TIME):
        listings = call.body.listings[start : start + _LISTINGS_AT_A_TIME]
        predictions = served.price(listings, **vars(call.params))
        if call.service.prediction_log:
            call.log_columns(predictions.columns(), first_row=start)
        for listing, result in zip(listings, predictions.answers(), strict=True):
            if isinstance(result, BadListing):
                answers.append({"error": budget.error(result, listing)})
                continue
            if result["warnings"]:
                result["warnings"] = budget.warnings(result["warnings"], listing)
            answers.append(result)
    return {**name_and_version(call.model), "predictions": answers}


def _values_of_tag_fields(validator: Validator, listings: list[Any]) -> Iterator[object]:
    """Under whichever of its names a listing gives such a field."""
    objects = [listing for listing in listings if isinstance(listing, dict)]
    names = {name for name in set().union(*objects) if _is_of_tags(validator, name)}
    if names:
        for listing in objects:
            for name in names.intersection(listing):
                yield listing[name]


def _is_of_tags(validator: Validator, name: str) -> bool:
    match = validator.find(name[:MAX_LABEL])
    return match is not None and match.field.kind == "tags"


def explain(call: Call[FullListingBody, ExplainParams], listing: Priced) -> ExplainAnswer:
    """The prediction, and what each field contributes to it."""
    explanation = call.model.served.explain(listing, call.params.target)
    call.log_listing(listing, explanation, prediction_row)
    return {**name_and_version(call.model), **explanation}


def review(call: Call[ReviewBody, PredictParams], listing: Priced) -> ReviewAnswer:
    """Whether an asking price is under, within or over the range, and why. Give `id` or `host_id` in the listing."""
    served = call.model.served
    asking_price = served.reviewer.read_price(call.body.price)
    reviewed = served.review(listing, asking_price)
    call.log_listing(listing, reviewed, review_row)
    return {**name_and_version(call.model), **reviewed}


def decision_path(call: Call[ShortListingBody, PathParams], listing: Priced) -> PathAnswer:
    """The listing's way through the summary tree, or through the model's own trees."""
    params = call.params
    paths = call.model.served.decision_path(listing, params.target, params.source, params.offset, params.limit)
    return {**name_and_version(call.model), **paths}


def comparables(call: Call[FullListingBody, ComparablesParams]) -> ComparablesAnswer:
    """The most similar training listings nearby. Give `id` or `host_id` to leave the host's own out."""
    neighbours = call.model.served.comparables(call.body, call.params.ignore_unknown, call.params.count)
    return {**name_and_version(call.model), **neighbours}


def what_if(call: Call[WhatIfBody, WhatIfParams], listing: Priced) -> WhatIfAnswer:
    """The estimate after each change. These are associations in the market, not causes."""
    # It is not logged: its scenarios are no real listings, and would pass for traffic.
    found = call.model.served.what_if(listing, call.body.changes, call.params.target)
    budget = AnswerBudget()
    for change, scenario in zip(call.body.changes, found["scenarios"], strict=True):
        scenario["warnings"] = budget.warnings(scenario["warnings"], change)
    return {**name_and_version(call.model), **found}


def calendar(call: Call[StayBody, CoverageParams], listing: Priced) -> CalendarAnswer:
    """Each night's price, range and factors, and the stay's total. It needs a version trained with `--calendar`."""
    served = call.model.served
    stay = read_stay(call.body.start, call.body.nights, call.body.base_price, call.body.rules)
    priced_stay = served.calendar(listing, served.stay_pricer.plan(stay))
    call.log_listing(listing, priced_stay, calendar_row)
    return {**name_and_version(call.model), **priced_stay}


ROUTES = [
    PricedRoute("predict", predict),
    JsonRoute("predict/batch", predict_batch, is_batch=True),
    PricedRoute("explain", explain),
    PricedRoute("review", review),
    PricedRoute("decision-path", decision_path),
    JsonRoute("comparables", comparables),
    PricedRoute("what-if", what_if),
    PricedRoute("calendar", calendar),
]
