"""A hash table that kernels can read: from a field's token, label or grid corner to its row of weights."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

_SALTS = 2**14  # More than a schema has fields. Codes have 48 bits, so a key fits in 62.
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


def keys_of(codes: Array, salt: int) -> Array:
    """`salt` keeps the codes of different fields apart."""
    return codes.astype(np.int64) * _SALTS + salt


@inline
def _first_slot(key: Any, table: Array) -> Any:
    return np.int64((np.uint64(key) * _SCATTER) >> np.uint64(32)) & (len(table) - 1)


@kernel
def build(keys: Array, values: Array) -> Array:
    """Slots of (key, value). Of equal keys, the first is found."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    table = np.full((size, 2), -1, np.int64)
    for at in range(len(keys)):
        slot = _first_slot(keys[at], table)
        while table[slot, 1] >= 0 and table[slot, 0] != keys[at]:
            slot = (slot + 1) & (size - 1)
        if table[slot, 1] < 0:
            table[slot, 0], table[slot, 1] = keys[at], values[at]
    return table


@kernel
def find(table: Array, code: Any, salt: int) -> Any:
    """The value, or -1."""
    key = np.int64(code) * _SALTS + salt
    slot = _first_slot(key, table)
    while table[slot, 1] >= 0 and table[slot, 0] != key:
        slot = (slot + 1) & (len(table) - 1)
    return table[slot, 1]
