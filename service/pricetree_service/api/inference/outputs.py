"""Predictions as output tensors. They are the columns that `pricetree predict` writes."""

from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from pricetree_models.errors import BadListing, BadOption, listed, shown
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded
from pricetree_models.score.prediction_columns import (
    PERCENTILE_COLUMNS,
    PredictionColumns,
    prediction_table,
    prediction_types,
    warning_codes,
)
from pricetree_models.served import ServedModel
from pricetree_service.api.bodies import RawResponse
from pricetree_service.api.inference.messages import (
    JSON_LENGTH_HEADER,
    InferenceRequest,
    ResponseParameters,
    TensorMetadata,
)
from pricetree_service.api.inference.tensors import binary_data, json_data
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.routes.answer_budget import SEND_IT_ALONE, SHARED_BYTES, first_of_each_code

_PRICES = ("estimate", "low", "high")


def output_metadata(served: ServedModel, percentiles: bool = False) -> list[TensorMetadata]:
    columns = prediction_types(served.version.card.bands)
    del columns["currency"]  # It is the same in every row, and is among the parameters.
    columns["id"] = columns.pop("id")  # Last, since some tools read only the first output.
    if not served.version.predictor.target.numeric:
        for name in _PRICES:
            del columns[name]
    elif percentiles:
        columns |= dict.fromkeys(PERCENTILE_COLUMNS, float)
    return [
        {"name": name, "datatype": "FP64" if column_type is float else "BYTES", "shape": [-1]}
        for name, column_type in columns.items()
    ]


def choose_outputs(served: ServedModel, request: InferenceRequest, percentiles: bool) -> dict[str, bool]:
    """The outputs to send, in order, and whether each goes as binary data."""
    offered = [tensor["name"] for tensor in output_metadata(served, percentiles)]
    binary_by_default = bool(request.parameters and request.parameters.binary_data_output)
    if not request.outputs:
        return dict.fromkeys(offered, binary_by_default)
    chosen = {}
    for output in request.outputs:
        if output.name not in offered:
            hint = " Percentiles need the parameter percentiles." if output.name in PERCENTILE_COLUMNS else ""
            raise BadOption(f"{shown(output.name)} is not an output of this model. Ask for {listed(offered)}.{hint}")
        is_binary = output.parameters.binary_data if output.parameters else None
        chosen[output.name] = binary_by_default if is_binary is None else is_binary
    return chosen


def write_response(
    model: LoadedModel, request: InferenceRequest, predictions: PredictionColumns, outputs: dict[str, bool]
) -> RawResponse:
    table = _table(predictions)
    tensors = []
    parts = []
    for name, is_binary in outputs.items():
        cells = table[name]
        datatype = "FP64" if isinstance(cells, np.ndarray) else "BYTES"
        tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": [len(predictions)]}
        if is_binary:
            parts.append(binary_data(cells))
            tensor["parameters"] = {"binary_data_size": len(parts[-1])}
        else:
            tensor["data"] = json_data(cells)
        tensors.append(tensor)

    response: dict[str, Any] = {"model_name": model.name, "model_version": str(model.version)}
    if request.id is not None:
        response["id"] = request.id
    response["parameters"] = _parameters(predictions)
    response["outputs"] = tensors
    text = orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    if not parts:
        return RawResponse.of(text)
    with_binary = RawResponse.of(b"".join([text, *parts]), b"application/octet-stream")
    with_binary.headers.append((JSON_LENGTH_HEADER, b"%d" % len(text)))
    return with_binary


def _parameters(predictions: PredictionColumns) -> ResponseParameters:
    """A caller who asks only for `estimate` learns here why one is missing."""
    parameters: ResponseParameters = {"refused_listings": len(predictions.errors)}
    if predictions.errors:
        row = min(predictions.errors)
        parameters["first_error"] = f"Row {row}: {predictions.errors[row]}"
    if predictions.scored.prices.shape[1]:
        parameters["coverage"] = predictions.coverage
    if predictions.currency:
        parameters["currency"] = predictions.currency
    return parameters


def _table(predictions: PredictionColumns) -> dict[str, Cells]:
    """A row can take a single byte of a request, so its errors and warnings are bounded as a batch's are."""
    table = prediction_table(replace(predictions, errors={}, warnings=_bounded_warnings(predictions.warnings)))
    if predictions.errors:
        table["error"] = _bounded_errors(predictions.errors, len(predictions))
    return table


def _bounded_warnings(warnings: Coded) -> Coded:
    if not warnings.values:
        return warnings
    lengths = np.array([len(warning_codes(of_row)) for of_row in warnings.values])
    total_length = lengths[warnings.codes[warnings.codes != MISSING_CODE]].sum()
    return warnings if total_length <= SHARED_BYTES else warnings.map(first_of_each_code)


def _bounded_errors(errors: dict[int, BadListing], rows: int) -> list[str]:
    texts = [""] * rows
    bytes_left = SHARED_BYTES
    for row in sorted(errors):
        if bytes_left > 0:
            texts[row] = str(errors[row])
            bytes_left -= len(texts[row])
        else:
            first = errors[row].faults[0]
            texts[row] = f"{first.code}:{first.field or ''} {SEND_IT_ALONE}"
    return texts
