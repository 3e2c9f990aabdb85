"""What a scoring route is: a POST that one version answers, from a body and a query.

A route is a function of a `Call`. As in FastAPI, its annotations say how a request is validated, and with its
docstring they give the spec. But it is `api.dispatch` that runs it.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Query
from starlette.routing import compile_path

from pricetree_models.score.prediction_columns import PredictionColumns
from pricetree_models.score.predictions import Priced
from pricetree_service.api.bodies import MAX_BATCH_BYTES, MAX_BODY_BYTES, RawResponse, dump_json, parse_json, validated
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.problems import documented
from pricetree_service.api.request_state import Headers, RequestState
from pricetree_service.api.routes.dependencies import get_model
from pricetree_service.api.routes.schemas import PredictParams, StrictModel
from pricetree_service.api.service import Service
from pricetree_service.prediction_log import lines

Answer = TypeVar("Answer")
Body = TypeVar("Body")
Params = TypeVar("Params", bound=StrictModel)

_CACHED_QUERIES = 64
_PRICING_OPTIONS = frozenset(PredictParams.model_fields)


@dataclass(slots=True)
class Call(Generic[Body, Params]):
    """One request, parsed. Listings in the body are as the caller sent them, since only a version knows its fields."""

    model: LoadedModel
    body: Body
    params: Params
    request: RequestState
    service: Service

    def log_listing(
        self,
        listing: Priced,
        answer: Answer,
        logged_part: Callable[[Answer], lines.Row],
        inference_id: str | None = None,
    ) -> None:
        """Adds to the prediction log, if there is one."""
        if log := self.service.prediction_log:
            log.add(
                self.model.name, 1, lambda: lines.of_listing(self._source(inference_id), listing, logged_part(answer))
            )

    def log_columns(self, predictions: PredictionColumns, first_row: int = 0, inference_id: str | None = None) -> None:
        """The same for many listings. `first_row` is the place in the request at which they start."""
        if log := self.service.prediction_log:
            priced = len(predictions) - len(predictions.errors)
            log.add(
                self.model.name, priced, lambda: lines.of_columns(self._source(inference_id), predictions, first_row)
            )

    def _source(self, inference_id: str | None) -> lines.Source:
        model = self.model
        route = self.request.route.rpartition("}/")[2]  # Such as predict/batch.
        return lines.Source(self.request.id, inference_id, route, model.name, model.version, model.card)


class ScoringRoute(ABC):
    """`spec` is further options of FastAPI's `add_api_route`."""

    def __init__(self, path: str, function: Callable[..., Any], is_batch: bool, **spec: Any) -> None:
        self.path = path
        self.path_pattern, _, _ = compile_path(path)
        self.max_body_bytes = MAX_BATCH_BYTES if is_batch else MAX_BODY_BYTES
        self.is_batch = is_batch
        self.parse_query = lru_cache(_CACHED_QUERIES)(self._parse_query)
        self._function = function

        hints = get_type_hints(function, include_extras=True)
        self._spec = {"response_model": hints["return"], **spec}
        self._body_type, self._params_type = get_args(hints["call"])
        body_class = get_args(self._body_type)[0] if get_origin(self._body_type) is Annotated else self._body_type
        self._body_model: type[StrictModel] | None = None if body_class is Any else body_class  # None for a listing.

    def parse_body(self, content: bytes, headers: Headers) -> Any:
        body = parse_json(content)
        return validated(self._body_model.model_validate, body) if self._body_model else body

    def work(self, call: Call[Any, Any]) -> int:
        """What the request costs, in listings priced."""
        work: int = call.params.work + (call.body.work if self._body_model else 0)
        return work

    @abstractmethod
    def answer(self, call: Call[Any, Any]) -> RawResponse: ...

    def prepare(self, calls: list[Call[Any, Any]]) -> dict[RequestState, Callable[[], RawResponse]]:
        """Does what is quicker for several calls together, and gives the rest of `answer` for each.

        The calls have the same model and parameters. One that is bound to fail may be left out.
        """
        return {call.request: partial(self.answer, call) for call in calls}

    def describe(self, router: APIRouter) -> None:
        """Adds the route to FastAPI, which puts it into the spec, and answers its other methods with 405."""

        def signature(body: Any, params: Any) -> None:
            raise AssertionError("The middleware hands every POST on this path to the dispatcher.")

        signature.__annotations__.update(body=self._body_type, params=Annotated[self._params_type, Query()])
        name = self._function.__name__
        description = inspect.getdoc(self._function)
        router.add_api_route(self.path, signature, methods=["POST"], name=name, description=description, **self._spec)

    def _parse_query(self, query: bytes) -> StrictModel:
        pairs = parse_qsl(query.decode("latin-1"), keep_blank_values=True)
        params: StrictModel = validated(self._params_type.model_validate, dict(pairs))
        return params


class JsonRoute(ScoringRoute):
    """A route under /v1/models/{ref}/, for a function of the call that returns the answer's JSON object."""

    def __init__(self, name: str, function: Callable[..., Mapping[str, Any]], is_batch: bool = False) -> None:
        errors = documented(404, 408, 413, 422)
        path = f"/v1/models/{{ref}}/{name}"
        super().__init__(path, function, is_batch, tags=["price"], responses=errors, dependencies=[Depends(get_model)])

    def answer(self, call: Call[Any, Any]) -> RawResponse:
        return self._respond(call, self._function(call))

    def _respond(self, call: Call[Any, Any], answer: Mapping[str, Any]) -> RawResponse:
        of_each_listing = answer.get("predictions", (answer,))
        call.service.metrics.count_answers(call.model.name, self.path, call.model.card.median, of_each_listing)
        return RawResponse.of(dump_json(answer))


class PricedRoute(JsonRoute):
    """For a function that also takes the body's one listing, priced."""

    def answer(self, call: Call[Any, Any]) -> RawResponse:
        listing = call.model.served.price_one(self._raw_listing(call), **_pricing_options(call.params))
        return self._answer_priced(call, listing)

    def prepare(self, calls: list[Call[Any, Any]]) -> dict[RequestState, Callable[[], RawResponse]]:
        """Prices all the listings in one pass."""
        first = calls[0]
        predictions = first.model.served.price(list(map(self._raw_listing, calls)), **_pricing_options(first.params))
        return {
            call.request: partial(self._answer_priced, call, listing)
            for call, listing in zip(calls, predictions.each(), strict=True)
            if isinstance(listing, Priced)
        }

    def _raw_listing(self, call: Call[Any, Any]) -> Any:
        return call.body.listing if self._body_model else call.body

    def _answer_priced(self, call: Call[Any, Any], listing: Priced) -> RawResponse:
        return self._respond(call, self._function(call, listing))


def _pricing_options(params: StrictModel) -> dict[str, Any]:
    return {name: value for name, value in vars(params).items() if name in _PRICING_OPTIONS}
