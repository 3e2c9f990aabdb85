"""Random numbers that belong to a row, whatever its place and whichever other rows there are.

A generator's stream would shift with every row that comes or goes, and each nightly training would move every price.
So each row has a key, and its numbers are hashes of that (SplitMix64; Steele et al., 2014).
"""

import zlib

import numpy as np

from pricetree_models.arrays import Array

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))
_FLOAT_BITS = 53


def mixed(keys: Array) -> Array:
    """A hash of each 64-bit key."""
    state = keys.astype(np.uint64) + _GOLDEN_GAMMA
    state = (state ^ (state >> 30)) * _MULTIPLIERS[0]
    state = (state ^ (state >> 27)) * _MULTIPLIERS[1]
    return np.asarray(state ^ (state >> 31))


def uniform(keys: Array, purpose: str, count: int = 1) -> Array:
    """(rows, count), from 0 to below 1. Each `purpose` gets numbers of its own."""
    streams = mixed(zlib.crc32(purpose.encode()) + np.arange(count))
    return np.asarray((mixed(keys[:, None] ^ streams) >> (64 - _FLOAT_BITS)) / 2**_FLOAT_BITS)
