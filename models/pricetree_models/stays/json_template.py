"""Writes an array's numbers into a template of JSON, without a Python object for each."""

import numpy as np
import orjson

from pricetree_models.arrays import Array
from pricetree_models.kernels import kernel

_GAP = ord("#")
_COMMA = ord(",")


def fill_gaps(template: bytes, numbers: Array) -> bytes:
    """Each # becomes the next of the numbers, as orjson writes it."""
    as_list = orjson.dumps(numbers.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    digits = np.frombuffer(as_list, np.uint8)[1:-1]
    filled = np.empty(len(template) + len(digits), np.uint8)
    length = _fill(np.frombuffer(template, np.uint8), digits, filled)
    return filled[:length].tobytes()


@kernel
def _fill(template: Array, digits: Array, filled: Array) -> int:
    """`digits` holds the numbers, parted by commas. Returns how much of `filled` was written."""
    length = 0
    read = 0
    for byte in template:
        if byte != _GAP:
            filled[length] = byte
            length += 1
            continue
        while read < len(digits) and digits[read] != _COMMA:
            filled[length] = digits[read]
            length += 1
            read += 1
        read += 1
    return length
