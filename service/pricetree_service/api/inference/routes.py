"""The protocol's routes. A model's own exist twice: for a ref, and for a name with a version."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version as package_version
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Body, Depends, Path, Request
from starlette.concurrency import run_in_threadpool

from pricetree_models.errors import PricetreeError
from pricetree_models.schema.columns import Cells, records_of
from pricetree_models.schema.fields import Listing
from pricetree_models.score.predictions import Priced
from pricetree_service.api.bodies import RawResponse
from pricetree_service.api.inference.inputs import example_tensors, input_metadata, parse_request, read_columns
from pricetree_service.api.inference.messages import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from pricetree_service.api.inference.outputs import (
    Output,
    choose_outputs,
    output_metadata,
    table_of_many,
    table_of_one,
    write_response,
)
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.problems import documented_for_v2
from pricetree_service.api.request_state import Headers, RequestState
from pricetree_service.api.routes.dependencies import ModelDep, NamePath, ServiceDep, get_model
from pricetree_service.api.routes.schemas import SHORT_EXAMPLE, PredictParams
from pricetree_service.api.routes.scoring_base import Call, ScoringRoute
from pricetree_service.errors import NotReady, Unavailable
from pricetree_service.prediction_log.lines import prediction_row

_TAGS: list[Any] = ["open inference protocol"]
_MODEL = "/v2/models/{ref}"
_VERSION = "/v2/models/{name}/versions/{version}"
_MODEL_ERRORS = documented_for_v2(401, 404, 422, 503)
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_BINARY_ANSWER = {
    "description": "Where binary data was asked for, it follows the JSON, whose length is in the header "
    "`Inference-Header-Content-Length`.",
    "content": _BINARY,
}

router = APIRouter(tags=_TAGS)

VersionPath = Annotated[
    str, Path(description="A version's number, or an alias.", openapi_examples={"first": {"value": "1"}})
]
InferenceBody = Annotated[
    InferenceRequest,
    Body(openapi_examples={"demo": {"summary": "For the demo model", "value": example_tensors(SHORT_EXAMPLE)}}),
]


async def _get_version(name: NamePath, version: VersionPath, request: Request, service: ServiceDep) -> LoadedModel:
    return await get_model(f"{name}:{version}", request, service)


VersionDep = Annotated[LoadedModel, Depends(_get_version)]


@router.get("/v2/", include_in_schema=False)  # As the protocol's OpenAPI file has it, and so generated clients.
@router.get("/v2", responses=documented_for_v2(401))
async def server_metadata() -> ServerMetadata:
    """The server's name and version, and the protocol's extensions that it has."""
    return {"name": "pricetree", "version": package_version("pricetree"), "extensions": ["binary_tensor_data"]}


@router.get("/v2/health/live")
async def server_live() -> ServerLive:
    """The process answers."""
    return {"live": True}


@router.get("/v2/health/ready", responses=documented_for_v2(503))
async def server_ready(service: ServiceDep) -> ServerReady:
    """As the protocol has it, all models must be ready. `/health/ready` stays ready while one will not load."""
    if service.model_cache.unloadable:  # Anyone may ask this, so no model is named.
        raise NotReady("A live model has no version that loads. The log's load_failed line names it.")
    return {"live": True, "ready": True}


@router.get(_MODEL, responses=_MODEL_ERRORS)
async def model_metadata(model: ModelDep, service: ServiceDep) -> ModelMetadata:
    """The model's stored versions, and the input and output tensors of the one that answers."""
    metadata: ModelMetadata = {
        "name": model.name,
        "platform": "pricetree",
        "inputs": input_metadata(model.served),
        "outputs": output_metadata(model.served),
    }
    with suppress(Unavailable):
        service.database_health.require_up()
        summaries = await run_in_threadpool(service.registry.versions.summaries, model.name)
        metadata["versions"] = [str(summary.version) for summary in summaries]
    return metadata


@router.get(_VERSION, responses=_MODEL_ERRORS)
async def version_metadata(model: VersionDep, service: ServiceDep) -> ModelMetadata:
    """The same for one version."""
    return await model_metadata(model, service)


@router.get(f"{_MODEL}/ready", responses=_MODEL_ERRORS)
async def model_ready(model: ModelDep) -> ModelReady:
    """Loads the model if need be. One that does not exist gets 404, and one with no version that loads gets 503."""
    return {"name": model.name, "ready": True}


@router.get(f"{_VERSION}/ready", responses=_MODEL_ERRORS)
async def version_ready(model: VersionDep) -> ModelReady:
    """The same for one version."""
    return await model_ready(model)


class _Options(NamedTuple):
    """Those of `Pricer.price`. Requests are priced together only where they agree in all."""

    ignore_unknown: bool
    coverage: float
    percentiles: bool


def infer(call: Call[InferenceBody, PredictParams]) -> RawResponse:
    """Prices listings that come as a tensor for each field. A bad one has its reason in `error`, and fails no other.

    Inputs may be binary data after the JSON, whose length is then in the header `Inference-Header-Content-Length`.
    The body may be in gzip or deflate, with `Content-Encoding`.
    """
    model = call.model
    options, outputs, columns = _read(call)
    predictions = model.served.price(columns, **options._asdict()).columns()
    response = write_response(model, call.body, table_of_many(predictions), outputs)
    call.service.metrics.count_columns(model.name, call.request.route, model.card.median, predictions)
    call.log_columns(predictions, inference_id=call.body.id)
    return response


def _read(call: Call[InferenceBody, PredictParams]) -> tuple[_Options, list[Output], dict[str, Cells]]:
    options = _Options(**vars(call.params))
    if given := call.body.parameters:
        overridden = given.model_fields_set.intersection(options._fields)
        options = options._replace(**{name: getattr(given, name) for name in overridden})
    outputs = choose_outputs(call.model.served, call.body, options.percentiles)
    return options, outputs, read_columns(call.model.served, call.body, options.ignore_unknown)


def _infer_priced(call: Call[InferenceBody, PredictParams], outputs: list[Output], listing: Priced) -> RawResponse:
    """What `infer` gives for one listing."""
    model = call.model
    response = write_response(model, call.body, table_of_one(listing.prediction, model.card.currency), outputs)
    call.service.metrics.count_answers(model.name, call.request.route, model.card.median, [listing.prediction])
    call.log_listing(listing, listing.prediction, prediction_row, inference_id=call.body.id)
    return response


def infer_version(call: Call[InferenceBody, PredictParams]) -> RawResponse:
    """The same with one version."""
    return infer(call)


class InferRoute(ScoringRoute):
    """Binary data may follow the JSON in both directions, so its function makes the whole response."""

    def __init__(self, path: str, function: Callable[..., RawResponse], path_parameters: Callable[..., Any]) -> None:
        super().__init__(
            f"{path}/infer",
            function,
            is_batch=True,
            tags=_TAGS,
            response_model=InferenceResponse,
            responses={200: _BINARY_ANSWER} | _MODEL_ERRORS | documented_for_v2(408, 413),
            dependencies=[Depends(path_parameters)],
        )

    def parse_body(self, content: bytes, headers: Headers) -> InferenceRequest:
        return parse_request(content, headers)

    def answer(self, call: Call[Any, Any]) -> RawResponse:
        response: RawResponse = self._function(call)
        return response

    def prepare(self, calls: list[Call[Any, Any]]) -> dict[RequestState, Callable[[], RawResponse]]:
        """Prices in one pass those of a single listing, as `predict` does."""
        unfinished = super().prepare(calls)
        alike: dict[_Options, list[tuple[Call[Any, Any], list[Output], Listing]]] = {}
        for call in calls:
            if call.body.inputs[0].shape[:1] == [1]:
                with suppress(PricetreeError):  # `answer` will raise it again.
                    options, outputs, columns = _read(call)
                    alike.setdefault(options, []).append((call, outputs, records_of(columns)[0]))
        for options, group in alike.items():
            with suppress(PricetreeError):
                raws = [raw for _call, _outputs, raw in group]
                predictions = calls[0].model.served.price(raws, **options._asdict())
                for (call, outputs, _raw), listing in zip(group, predictions.each(), strict=True):
                    if isinstance(listing, Priced):
                        unfinished[call.request] = partial(_infer_priced, call, outputs, listing)
        return unfinished


ROUTES = [InferRoute(_MODEL, infer, get_model), InferRoute(_VERSION, infer_version, _get_version)]
