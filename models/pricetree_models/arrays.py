"""Array types for stored dataclasses: pydantic puts them beside the JSON, and checks them on the way back."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

Array = NDArray[Any]


def _put(array: Array, info: SerializationInfo) -> int:
    shelf: list[Array] = info.context  # type: ignore[assignment]
    shelf.append(array)
    return len(shelf) - 1


def _taking(dtype: type, dimensions: int) -> PlainValidator:
    def take(place: Any, info: ValidationInfo) -> Array:
        shelf: list[Array] = info.context  # type: ignore[assignment]
        require(isinstance(place, int) and 0 <= place < len(shelf), "an array is missing")
        array: Array = shelf[place]
        require(array.dtype == dtype and array.ndim == dimensions, "an array has the wrong type")
        return np.ascontiguousarray(array)

    return PlainValidator(take)


_PUT = PlainSerializer(_put)
Bools = Annotated[Array, _taking(np.bool_, 1), _PUT]
BoolTable = Annotated[Array, _taking(np.bool_, 2), _PUT]
Ints = Annotated[Array, _taking(np.int32, 1), _PUT]
IntTable = Annotated[Array, _taking(np.int32, 2), _PUT]
Longs = Annotated[Array, _taking(np.int64, 1), _PUT]
Floats = Annotated[Array, _taking(np.float32, 1), _PUT]
FloatTable = Annotated[Array, _taking(np.float32, 2), _PUT]
Doubles = Annotated[Array, _taking(np.float64, 1), _PUT]
DoubleTable = Annotated[Array, _taking(np.float64, 2), _PUT]


def require(condition: object, otherwise: str) -> None:
    """Kernels do not check their indices, so whatever they read is checked once, when it is built."""
    if not condition:
        raise ValueError(otherwise)


def within(indices: Array, start: int, stop: int) -> bool:
    return bool(((indices >= start) & (indices < stop)).all())


def finite(*arrays: Array) -> bool:
    return all(np.isfinite(array).all() for array in arrays)
