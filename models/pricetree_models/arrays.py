"""Array types for stored dataclasses: pydantic puts them beside the JSON, and checks them on the way back.

In the JSON, an array is its index in a list of arrays, which is pydantic's context.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

_CACHE_LINE_FLOATS = 16

Array = NDArray[Any]


def _to_index(array: Array, info: SerializationInfo) -> int:
    arrays: list[Array] = info.context  # type: ignore[assignment]
    arrays.append(array)
    return len(arrays) - 1


def _from_index(dtype: type, dimensions: int) -> PlainValidator:
    def validate(index: Any, info: ValidationInfo) -> Array:
        arrays: list[Array] = info.context  # type: ignore[assignment]
        require(isinstance(index, int) and 0 <= index < len(arrays), "an array is missing")
        array: Array = arrays[index]
        require(array.dtype == dtype and array.ndim == dimensions, "an array has the wrong type")
        return np.ascontiguousarray(array)

    return PlainValidator(validate)


_TO_INDEX = PlainSerializer(_to_index)
Bools = Annotated[Array, _from_index(np.bool_, 1), _TO_INDEX]
BoolTable = Annotated[Array, _from_index(np.bool_, 2), _TO_INDEX]
Ints = Annotated[Array, _from_index(np.int32, 1), _TO_INDEX]
IntTable = Annotated[Array, _from_index(np.int32, 2), _TO_INDEX]
Longs = Annotated[Array, _from_index(np.int64, 1), _TO_INDEX]
Floats = Annotated[Array, _from_index(np.float32, 1), _TO_INDEX]
FloatTable = Annotated[Array, _from_index(np.float32, 2), _TO_INDEX]
FloatCube = Annotated[Array, _from_index(np.float32, 3), _TO_INDEX]
Doubles = Annotated[Array, _from_index(np.float64, 1), _TO_INDEX]
DoubleTable = Annotated[Array, _from_index(np.float64, 2), _TO_INDEX]


def require(condition: object, otherwise: str) -> None:
    """Kernels do not check their indices, so whatever they read is checked once, when it is built."""
    if not condition:
        raise ValueError(otherwise)


def within(indices: Array, start: int, stop: int) -> bool:
    """Whether all are at least `start` and below `stop`."""
    return bool(((indices >= start) & (indices < stop)).all())


def count_true(flags: Array) -> int:
    """As Python's own whole number, which JSON and pydantic take."""
    return int(np.count_nonzero(flags))


def finite(*arrays: Array) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def aligned_zeros(count: int, width: int) -> Array:
    """(count, width) of float32, from the start of a cache line. A vector across two lines is slow."""
    padded = np.zeros(count * width + _CACHE_LINE_FLOATS, np.float32)
    start = -(padded.ctypes.data // padded.itemsize) % _CACHE_LINE_FLOATS
    return padded[start : start + count * width].reshape(count, width)
