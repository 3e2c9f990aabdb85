"""The way of an inference request, from its body to the answer's."""

from collections.abc import Awaitable
from typing import Any, NamedTuple

from starlette.types import Message, Receive, Scope, Send

from pricetree_models.errors import BadListing, Fault, shown
from pricetree_models.score.prediction_columns import PredictionColumns
from pricetree_service.api.direct_route import BatchRoute
from pricetree_service.api.inference.compression import decompressing
from pricetree_service.api.inference.inputs import read_columns
from pricetree_service.api.inference.messages import InferenceRequest
from pricetree_service.api.inference.outputs import Body, choose_outputs, write_response
from pricetree_service.api.logged_routes import describe_request, log_columns
from pricetree_service.api.model_loader import LoadedModel
from pricetree_service.api.request_schemas import PredictParams
from pricetree_service.api.service import Service

_JSON_LENGTH_HEADER = b"inference-header-content-length"
_MAX_LENGTH_DIGITS = 20
_ANSWER_JSON_LENGTH = "answer_json_length"  # A key of the scope.


class Inference(NamedTuple):
    predictions: PredictionColumns
    body: Body


def run_inference(model: LoadedModel, request: InferenceRequest, query: PredictParams) -> Inference:
    options = dict(vars(query))
    if given := request.parameters:
        options |= {name: getattr(given, name) for name in given.model_fields_set.intersection(options)}
    outputs = choose_outputs(model.served, request, options["percentiles"])
    columns = read_columns(model.served, request, options["ignore_unknown"])
    predictions = model.served.price(columns, **options).columns()
    return Inference(predictions, write_response(model, request, predictions, outputs))


class InferRoute(BatchRoute):
    """A batch whose body may be compressed, and where binary data may follow the JSON in both directions."""

    async def respond(self, service: Service, ref: str, scope: Scope, receive: Receive, send: Send) -> None:
        def send_with_json_length(message: Message) -> Awaitable[None]:
            json_length = scope.pop(_ANSWER_JSON_LENGTH, None)
            if json_length:
                headers = dict(message["headers"])
                headers[b"content-type"] = b"application/octet-stream"
                headers[_JSON_LENGTH_HEADER] = b"%d" % json_length
                message["headers"] = list(headers.items())
            return send(message)

        if encoding := _header(scope, b"content-encoding"):
            receive = decompressing(scope, receive, encoding.lower())
        await super().respond(service, ref, scope, receive, send_with_json_length)

    def _parse_body(self, body: bytes, scope: Scope) -> InferenceRequest:
        json_length = _json_length(scope, len(body))
        try:
            request: InferenceRequest = super()._parse_body(body[:json_length], scope)
        except BadListing as error:
            if error.faults[0].code != "bad_json":
                raise
            cause, _, _ = str(error).partition(" Send ")
            way_out = "Where binary data follows the JSON, Inference-Header-Content-Length must give the JSON's length."
            raise BadListing(Fault(None, "bad_json", f"{cause} {way_out}")) from None
        request.attach(memoryview(body)[json_length:])
        return request

    def _answer(self, service: Service, model: LoadedModel, parsed_body: Any, params: Any, scope: Scope) -> bytes:
        inference: Inference = self.endpoint(model, parsed_body, params)
        median = model.served.version.card.median
        service.metrics.record_predictions(model.name, self.path, median, inference.predictions)
        if service.prediction_log:
            request = describe_request(model, self._own_path, scope["request_id"], inference.predictions.coverage)
            if parsed_body.id is not None:
                request["inference_id"] = parsed_body.id
            log_columns(service.prediction_log, model, request, [inference.predictions])
        scope[_ANSWER_JSON_LENGTH] = inference.body.json_length
        return inference.body.content


def _json_length(scope: Scope, body_length: int) -> int:
    text = _header(scope, _JSON_LENGTH_HEADER)
    if text is None:
        return body_length
    if not (text.isdecimal() and len(text) <= _MAX_LENGTH_DIGITS and 0 < int(text) <= body_length):
        message = (
            f"Inference-Header-Content-Length is {shown(text)}. "
            f"It must be the length of the JSON at the start of the body, which has {body_length:,} bytes in all."
        )
        raise BadListing(Fault(None, "bad_json", message))
    return int(text)


def _header(scope: Scope, wanted: bytes) -> str | None:
    for name, value in scope["headers"]:
        if name == wanted:
            return str(value, "latin-1").strip()
    return None
