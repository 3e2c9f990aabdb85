"""A hash table with linear probing, which kernels can read. It is an int64 array of (slots, key and value)."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.kernels import inline, kernel

KEY = 0
VALUE = 1
EMPTY = -1
"""The key of an unused slot, and the value of a key that is absent."""

_SALTS = 2**14  # More than a schema has fields. Codes have 48 bits, so a key fits in 62.
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing scatters keys that are close together.


def keys_of(codes: Array, salt: int) -> Array:
    """`salt` keeps the codes of different fields apart."""
    return codes.astype(np.int64) * _SALTS + salt


def salts_of(keys: Array) -> Array:
    return keys % _SALTS


def table_size(entries: int) -> int:
    """A power of two, so that a mask wraps a slot's number. At least half of the slots stay empty."""
    return 2 << max(entries - 1, 0).bit_length()


def build(keys: Array, values: Array) -> Array:
    """Of equal keys, the first is found."""
    table = np.full((table_size(len(keys)), 2), EMPTY, np.int64)
    _insert_all(table, keys, values)
    return table


@inline
def slot_for(table: Array, key: Any) -> Any:
    """The slot that holds the key, or the empty one where it belongs."""
    mask = len(table) - 1
    scattered = (np.uint64(key) * _GOLDEN_RATIO) >> np.uint64(32)
    slot = np.int64(scattered) & mask
    while table[slot, KEY] != EMPTY and table[slot, KEY] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _insert_all(table: Array, keys: Array, values: Array) -> None:
    for index in range(len(keys)):
        slot = slot_for(table, keys[index])
        if table[slot, KEY] == EMPTY:
            table[slot, KEY] = keys[index]
            table[slot, VALUE] = values[index]


@inline
def find(table: Array, code: Any, salt: int) -> Any:
    """The value, or EMPTY."""
    key = np.int64(code) * _SALTS + salt
    return table[slot_for(table, key), VALUE]
