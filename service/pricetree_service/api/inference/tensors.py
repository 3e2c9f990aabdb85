"""Tensors to columns and back, as JSON or as binary data.

Binary data is little-endian. Each element of a BYTES tensor is its length in four bytes, and then its bytes.
"""

import io
import math
from collections.abc import Sequence
from contextlib import suppress
from types import NoneType
from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import INT64_LIMIT, BadListing, Fault, shown
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded, as_list
from pricetree_models.schema.fields import Kind
from pricetree_service.api.inference.messages import Datatype, InputTensor

_DTYPES = {
    "BOOL": "u1",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "UINT64": "<u8",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "INT64": "<i8",
    "FP16": "<f2",
    "BF16": "<u2",  # NumPy lacks it. It is the upper half of an FP32.
    "FP32": "<f4",
    "FP64": "<f8",
}
_SIGNIFICANT_BITS = {"BF16": 8, "FP16": 11, "FP32": 24}  # Of the floats that are narrower than Python's.
_MAX_DECIMALS = 16  # A number that needs more is taken as it came.
_LENGTH_BYTES = 4
_EMPTY_TEXT = bytes(_LENGTH_BYTES)


def bad_tensor(tensor: InputTensor, complaint: str) -> BadListing:
    """`complaint` goes on from "The input 'beds'"."""
    return BadListing(Fault(tensor.name, "bad_tensor", f"The input {shown(tensor.name)} {complaint}"))


def decode(tensor: InputTensor, binary: memoryview | None, kind: Kind | None) -> Cells:
    """One cell for each row. `binary` is the tensor's own bytes, and `kind` that of its field."""
    if binary is None:
        cells = _from_json(tensor, kind)
    elif tensor.datatype == "BYTES":
        cells = _binary_texts(tensor, binary)
    else:
        cells = _binary_numbers(tensor, binary)

    if tensor.datatype == "UINT64":
        return _within_int64(cells)
    if tensor.datatype in _SIGNIFICANT_BITS and isinstance(cells, np.ndarray):
        bits = _SIGNIFICANT_BITS[tensor.datatype]
        if kind in ("key", "label"):
            _require_exact(tensor, cells, bits)
        return shortest_decimals(cells, bits)
    return cells


def _from_json(tensor: InputTensor, kind: Kind | None) -> Cells:
    """Whatever the datatype says, it is the validator that judges each value."""
    data = tensor.data or []
    if len(data) != tensor.shape[0]:
        raise bad_tensor(tensor, f"has {len(data):,} values for the shape {tensor.shape}. Make the two agree.")
    types = set(map(type, data))
    if list in types and len(tensor.shape) > 1:
        if types != {list} or set(map(len, data)) != {1}:
            raise bad_tensor(tensor, f"has the shape {tensor.shape}, but not one value in each row of its data.")
        data = [row[0] for row in data]
        types = set(map(type, data))

    fits_floats = {float, int, NoneType} if kind == "number" else {float, NoneType}  # An id must keep all its digits.
    # A lone value is checked by row, where an array would only cost time. Narrow floats are rounded as one.
    needs_array = len(data) > 1 or tensor.datatype in _SIGNIFICANT_BITS
    if needs_array and types <= fits_floats:
        with suppress(OverflowError):
            return np.array(data, np.float64)
    if float in types:
        return [None if isinstance(value, float) and math.isnan(value) else value for value in data]
    return data


def _binary_numbers(tensor: InputTensor, binary: memoryview) -> Array:
    """A copy, in one of the few types that the kernels are compiled for."""
    dtype = np.dtype(_DTYPES[tensor.datatype])
    expected = tensor.shape[0] * dtype.itemsize
    if len(binary) != expected:
        needs = f"{tensor.datatype} of the shape {tensor.shape} takes {expected:,}"
        raise bad_tensor(tensor, f"has {len(binary):,} bytes, but {needs}. Check its datatype and shape.")
    numbers = np.frombuffer(binary, dtype)
    if tensor.datatype == "BOOL":
        return numbers.astype(np.bool_)
    if tensor.datatype == "UINT64":
        return numbers
    if tensor.datatype == "BF16":
        numbers = (numbers.astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):  # A signalling NaN is as missing as any other.
        return numbers.astype(np.float64 if numbers.dtype.kind == "f" else np.int64)


def _binary_texts(tensor: InputTensor, binary: memoryview) -> list[Any]:
    """An element that is not UTF-8 stays bytes, so that the validator refuses its row alone."""
    # A byte is added, so that a length which reaches past the end takes it, and is noticed.
    stream = io.BytesIO(b"".join([binary, b"\0"]))
    read = stream.read
    to_int = int.from_bytes
    elements = [read(to_int(read(_LENGTH_BYTES), "little")) for _ in range(tensor.shape[0])]
    if stream.tell() != len(binary):
        raise bad_tensor(
            tensor,
            f"has {len(binary):,} bytes, which are not the {tensor.shape[0]:,} texts of its shape. "
            "Each text is its length in four bytes, little-endian, and then its UTF-8.",
        )
    try:
        return list(map(bytes.decode, elements))
    except UnicodeDecodeError:
        return list(map(_text_or_bytes, elements))


def _text_or_bytes(element: bytes) -> str | bytes:
    try:
        return element.decode()
    except UnicodeDecodeError:
        return element


def _within_int64(cells: Cells) -> list[Any]:
    """The validator takes a larger id as text."""
    return [str(value) if isinstance(value, int) and value >= INT64_LIMIT else value for value in as_list(cells)]


def _require_exact(tensor: InputTensor, numbers: Array, bits: int) -> None:
    """An id that has lost its last digits is another listing's."""
    too_large = numbers[np.abs(numbers) >= 2**bits]
    if len(too_large):
        raise bad_tensor(
            tensor,
            f"has {too_large[0]:.0f}, but {tensor.datatype} loses digits from {2**bits:,} on. Send INT64 or BYTES.",
        )


def shortest_decimals(numbers: Array, bits: int) -> Array:
    """Each number as the shortest decimal that a float of so many significant bits would store in the same way.

    So FP32's 4.800000190734863 is the 4.8 that was meant. A number with more bits, as JSON may hold, stays as it is.
    """
    finite = np.where(np.isfinite(numbers), numbers, 0)
    fractions, exponents = np.frexp(finite)
    significands = fractions * 2**bits
    is_pending = (significands == np.rint(significands)) & (finite != 0)
    half_steps = np.ldexp(0.5, exponents - bits)
    shortest = numbers.copy()
    whole_digits = int(np.log10(np.abs(finite).max(initial=1)))
    with np.errstate(over="ignore"):
        for decimals in range(-whole_digits, _MAX_DECIMALS):
            rounded = finite.round(decimals)
            fits = is_pending & (np.abs(rounded - finite) < half_steps)
            np.copyto(shortest, rounded, where=fits)
            is_pending ^= fits
            if not is_pending.any():
                break
    return shortest


def json_data(cells: Cells) -> Array | Sequence[Any]:
    """Numbers stay an array, whose NaN is written as null. A missing text is an empty one."""
    if isinstance(cells, Coded):
        return [text or "" for text in cells.tolist()]
    return np.ascontiguousarray(cells) if isinstance(cells, np.ndarray) else cells


def binary_data(cells: Cells, datatype: Datatype) -> bytes:
    if datatype != "BYTES":
        return np.asarray(cells, _DTYPES[datatype]).tobytes()
    if not isinstance(cells, Coded):
        return b"".join(map(_with_length, cells)) if any(cells) else _EMPTY_TEXT * len(cells)
    if (cells.codes == MISSING_CODE).all():
        return _EMPTY_TEXT * len(cells)
    choices: Sequence[bytes] = [*map(_with_length, cells.values), _EMPTY_TEXT]  # MISSING_CODE picks the last.
    return b"".join(np.array(choices, object)[cells.codes].tolist())


def _with_length(text: str | None) -> bytes:
    encoded = text.encode() if text else b""
    return len(encoded).to_bytes(_LENGTH_BYTES, "little") + encoded
