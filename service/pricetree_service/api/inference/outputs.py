"""Predictions as output tensors. They are the columns that `pricetree predict` writes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import orjson

from pricetree_models.errors import BadListing, BadOption, listed, shown
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded
from pricetree_models.schema.target import Target
from pricetree_models.score.answers import Prediction
from pricetree_models.score.prediction_columns import (
    PERCENTILE_COLUMNS,
    PredictionColumns,
    prediction_table,
    prediction_types,
    probability_column,
    warning_codes,
)
from pricetree_models.served import ServedModel
from pricetree_service.api.bodies import RawResponse
from pricetree_service.api.inference.messages import (
    JSON_LENGTH_HEADER,
    Datatype,
    InferenceRequest,
    ResponseParameters,
    TensorMetadata,
)
from pricetree_service.api.inference.tensors import binary_data, json_data
from pricetree_service.api.model_cache import LoadedModel
from pricetree_service.api.routes.answer_budget import SEND_IT_ALONE, SHARED_BYTES, first_of_each_code

_CACHED_TARGETS = 1024
_PRICES = ("estimate", "low", "high")


class Output(NamedTuple):
    """A tensor to send."""

    name: str
    datatype: Datatype
    is_binary: bool


class Table(NamedTuple):
    """What a response is written from."""

    rows: int
    cells: Mapping[str, Cells]
    """By output."""
    parameters: ResponseParameters


def output_metadata(served: ServedModel) -> list[TensorMetadata]:
    outputs = _offered(served.version.predictor.target, percentiles=False, is_binary=False)
    return [{"name": output.name, "datatype": output.datatype, "shape": [-1]} for output in outputs.values()]


@lru_cache(_CACHED_TARGETS)
def _offered(target: Target, percentiles: bool, is_binary: bool) -> dict[str, Output]:
    columns = prediction_types(list(target.labels))
    del columns["currency"]  # It is the same in every row, and is among the parameters.
    columns["id"] = columns.pop("id")  # Last, since some tools read only the first output.
    if not target.numeric:
        for name in _PRICES:
            del columns[name]
    elif percentiles:
        columns |= dict.fromkeys(PERCENTILE_COLUMNS, float)
    return {name: Output(name, "FP64" if kind is float else "BYTES", is_binary) for name, kind in columns.items()}


def choose_outputs(served: ServedModel, request: InferenceRequest, percentiles: bool) -> list[Output]:
    """In the order in which to send them."""
    binary_by_default = bool(request.parameters and request.parameters.binary_data_output)
    offered = _offered(served.version.predictor.target, percentiles, binary_by_default)
    if not request.outputs:
        return list(offered.values())
    chosen = {}
    for output in request.outputs:
        if output.name not in offered:
            hint = " Percentiles need the parameter percentiles." if output.name in PERCENTILE_COLUMNS else ""
            raise BadOption(f"{shown(output.name)} is not an output of this model. Ask for {listed(offered)}.{hint}")
        is_binary = output.parameters.binary_data if output.parameters else None
        usual = offered[output.name]
        chosen[output.name] = usual if is_binary is None else usual._replace(is_binary=is_binary)
    return list(chosen.values())


def write_response(model: LoadedModel, request: InferenceRequest, table: Table, outputs: list[Output]) -> RawResponse:
    shape = [table.rows]
    tensors: list[dict[str, Any]] = []
    parts = []
    for name, datatype, is_binary in outputs:
        cells = table.cells[name]
        if is_binary:
            parts.append(binary_data(cells, datatype))
            size = {"binary_data_size": len(parts[-1])}
            tensors.append({"name": name, "datatype": datatype, "shape": shape, "parameters": size})
        else:
            tensors.append({"name": name, "datatype": datatype, "shape": shape, "data": json_data(cells)})

    response: dict[str, Any] = {"model_name": model.name, "model_version": str(model.version)}
    if request.id is not None:
        response["id"] = request.id
    response["parameters"] = table.parameters
    response["outputs"] = tensors
    text = orjson.dumps(response, option=orjson.OPT_SERIALIZE_NUMPY)
    if not parts:
        return RawResponse.of(text)
    with_binary = RawResponse.of(b"".join([text, *parts]), b"application/octet-stream")
    with_binary.headers.append((JSON_LENGTH_HEADER, b"%d" % len(text)))
    return with_binary


def table_of_one(prediction: Prediction, currency: str | None) -> Table:
    category = prediction["category"]
    cells: dict[str, Cells] = {
        "category": [category["label"]],
        "warnings": [warning_codes(prediction["warnings"])],
        "error": [""],
        "id": [str(prediction.get("id", ""))],
    }
    for band, probability in category["probabilities"].items():
        cells[probability_column(band)] = [probability]
    price = prediction["price"]
    if price:
        cells |= {"estimate": [price["estimate"]], "low": [price["low"]], "high": [price["high"]]}
        for name, value in zip(PERCENTILE_COLUMNS, price.get("percentiles", {}).values(), strict=False):
            cells[name] = [value]
    return Table(1, cells, _parameters({}, price["coverage"] if price else None, currency))


def table_of_many(predictions: PredictionColumns) -> Table:
    """A row can take a single byte of a request, so its errors and warnings are bounded as a batch's are."""
    cells = prediction_table(replace(predictions, errors={}, warnings=_bounded_warnings(predictions.warnings)))
    if predictions.errors:
        cells["error"] = _bounded_errors(predictions.errors, len(predictions))
    coverage = predictions.coverage if predictions.scored.prices.shape[1] else None
    return Table(len(predictions), cells, _parameters(predictions.errors, coverage, predictions.currency))


def _parameters(errors: dict[int, BadListing], coverage: float | None, currency: str | None) -> ResponseParameters:
    """A caller who asks only for `estimate` learns here why one is missing."""
    parameters: ResponseParameters = {"refused_listings": len(errors)}
    if errors:
        row = min(errors)
        parameters["first_error"] = f"Row {row}: {errors[row]}"
    if coverage:
        parameters["coverage"] = coverage
    if currency:
        parameters["currency"] = currency
    return parameters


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
