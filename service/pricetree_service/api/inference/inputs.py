"""From a request's body to its input tensors, and from those to the columns that a model prices."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pricetree_models.errors import BadListing, Fault, shown
from pricetree_models.schema.columns import Cells
from pricetree_models.schema.fields import Listing
from pricetree_models.served import ServedModel
from pricetree_service.api.bodies import MAX_VALUES, limit_tags_in_texts, parse_json, validated
from pricetree_service.api.inference.messages import JSON_LENGTH_HEADER, InferenceRequest, InputTensor, TensorMetadata
from pricetree_service.api.inference.tensors import bad_tensor, decode
from pricetree_service.api.request_state import Headers
from pricetree_service.api.routes.schemas import MAX_BATCH
from pricetree_service.errors import TooLarge

# Triton's and KServe's clients send `str` of each object in an array, so a frame's gaps arrive as these.
_PRINTED_GAPS = ("None", "nan", "<NA>")
_DATATYPES: dict[type, str] = {str: "BYTES", bool: "BOOL"}
_MAX_LENGTH_DIGITS = 20
_GIVE_THE_LENGTH = "Where binary data follows the JSON, Inference-Header-Content-Length must give the JSON's length."


def input_metadata(served: ServedModel) -> list[TensorMetadata]:
    metadata: list[TensorMetadata] = []
    for field in served.version.card.fields.fields:
        tensor: TensorMetadata = {"name": field.name, "datatype": "BYTES", "shape": [-1]}
        if field.kind == "number":
            tensor["datatype"] = "FP64"
        elif field.kind == "flag":
            tensor["datatype"] = "BOOL"
        metadata.append(tensor)
    return metadata


def example_tensors(listing: Listing) -> dict[str, Any]:
    """The request that prices one listing."""
    inputs = []
    for name, value in listing.items():
        cell = json.dumps(list(value)) if isinstance(value, dict) else value  # Tags are one text.
        datatype = _DATATYPES.get(type(cell), "FP64")
        inputs.append({"name": name, "shape": [1], "datatype": datatype, "data": [cell]})
    return {"inputs": inputs}


def parse_request(content: bytes, headers: Headers) -> InferenceRequest:
    json_length = _json_length(headers, len(content))
    request = validated(InferenceRequest.model_validate, parse_json(content[:json_length], _GIVE_THE_LENGTH))
    request.attach(memoryview(content)[json_length:])
    return request


def _json_length(headers: Headers, body_length: int) -> int:
    if JSON_LENGTH_HEADER not in headers:
        return body_length
    text = headers[JSON_LENGTH_HEADER].decode("latin-1").strip()
    if not (text.isdecimal() and len(text) <= _MAX_LENGTH_DIGITS and 0 < int(text) <= body_length):
        message = (
            f"Inference-Header-Content-Length is {shown(text)}. "
            f"It must be the length of the JSON at the start of the body, which has {body_length:,} bytes in all."
        )
        raise BadListing(Fault(None, "bad_json", message))
    return int(text)


def read_columns(served: ServedModel, request: InferenceRequest, ignore_unknown: bool) -> dict[str, Cells]:
    """Raises for what is wrong with a tensor as a whole. Single values are left to the validator."""
    _check_shapes(request.inputs)
    _check_names(served, request.inputs, ignore_unknown)
    card = served.version.card
    columns = {}
    tag_cells: list[object] = []
    for tensor, binary in zip(request.inputs, _binary_parts(request), strict=True):
        match = served.validator.find(tensor.name)
        cells = decode(tensor, binary, match.field.kind if match else None)
        if match and tensor.datatype == "BYTES" and isinstance(cells, list):
            known_labels = card.labels.get(match.field.name, ())
            gaps = [gap for gap in _PRINTED_GAPS if gap in cells and gap not in known_labels]
            if gaps:
                cells = [None if cell in gaps else cell for cell in cells]
        if match and match.field.kind == "tags" and isinstance(cells, list):
            tag_cells += cells
        columns[tensor.name] = cells
    limit_tags_in_texts(tag_cells)
    return columns


def _check_shapes(tensors: list[InputTensor]) -> None:
    first = tensors[0]
    for tensor in tensors:
        if not tensor.shape or tensor.shape[1:] not in ([], [1]):
            raise bad_tensor(
                tensor,
                f"has the shape {tensor.shape}. Send a tensor for each field, of the shape [n] or [n, 1] for n "
                'listings. A listing\'s amenities are one text, such as "Wifi, Pool" or a list in JSON.',
            )
        if tensor.shape[0] != first.shape[0]:
            raise bad_tensor(
                tensor,
                f"has {tensor.shape[0]:,} rows, but the first has {first.shape[0]:,}. Give each input a value for "
                "every listing; NaN or an empty text is a missing one.",
            )
    rows = first.shape[0]
    if rows > MAX_BATCH:
        raise bad_tensor(first, f"has {rows:,} rows, over the limit of {MAX_BATCH:,}. Send fewer in each request.")
    if rows * len(tensors) > MAX_VALUES:
        raise TooLarge(f"The inputs have over {MAX_VALUES:,} values. Send less in each request.")


def _check_names(served: ServedModel, tensors: list[InputTensor], ignore_unknown: bool) -> None:
    counts = Counter(tensor.name for tensor in tensors)
    for tensor in tensors:
        if counts[tensor.name] > 1:
            raise bad_tensor(tensor, "is given more than once. Send one tensor for each field.")
    if not counts.keys() <= served.validator.schema.by_name.keys():
        served.validator.rename(dict.fromkeys(counts), ignore_unknown)  # An unknown name would fail every row.


def _binary_parts(request: InferenceRequest) -> Iterator[memoryview | None]:
    """Each input's bytes, or None where it has its data in the JSON."""
    for tensor in request.inputs:
        if (tensor.data is None) == (tensor.binary_size is None):
            raise bad_tensor(tensor, "needs either data or the parameter binary_data_size, and not both.")
    binary = request.binary
    declared = sum(tensor.binary_size or 0 for tensor in request.inputs)
    if declared != len(binary):
        message = (
            f"The inputs' binary_data_size add up to {declared:,}, but {len(binary):,} bytes follow the JSON. "
            "Inference-Header-Content-Length must be the length of the JSON alone."
        )
        raise BadListing(Fault(None, "bad_tensor", message))

    start = 0
    for tensor in request.inputs:
        size = tensor.binary_size
        if size is None:
            yield None
        else:
            yield binary[start : start + size]
            start += size
