"""Recognises a listing from the training file, so that its host's prices can be kept from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricetree_models.arrays import Array, Ints, Longs, require, within
from pricetree_models.encode import hash_table
from pricetree_models.encode.hash_table import EMPTY, find
from pricetree_models.kernels import kernel

# What `slots` holds. The first three also salt the keys.
HOST_SLOT = 0
ID_SLOT = 1
LATITUDE_SLOT = 2
LONGITUDE_SLOT = 3

# The columns of what `recognise` returns.
HOST = 0
FOLD = 1
UNKNOWN_HOST = -1


@dataclass(frozen=True, eq=False)
class Hosts:
    slots: Ints
    """(4,): where the host, the id, the latitude and the longitude stand in a batch; -1 for one that is not there."""
    keys: Longs
    """(keys,): the training file's host ids, listing ids and positions."""
    owners: Ints
    """(keys,): each key's host."""
    folds: Ints
    """(hosts,): the fold of each, whose weights were fitted without it."""
    fold_count: int

    def __post_init__(self) -> None:
        require(len(self.slots) == 4 and len(self.keys) == len(self.owners), "the hosts' keys differ")
        require(within(self.owners, 0, len(self.folds)), "a host does not exist")
        require(self.fold_count >= 0 and within(self.folds, 0, self.fold_count), "a fold does not exist")

    def recognise(self, values: Array) -> Array:
        """(rows, HOST and FOLD). An unknown host gets the fold after the last, whose weights saw every host."""
        return _recognise(values, self.slots, self._table, self.folds, self.fold_count)

    @cached_property
    def _table(self) -> Array:
        return hash_table.build(self.keys, self.owners)


@kernel
def position_code(latitude: Any, longitude: Any) -> Any:
    """Equal for positions that agree to five decimals, about a metre."""
    return np.rint(latitude * 1e5) * 4e7 + np.rint(longitude * 1e5)


@kernel
def position_codes(positions: Array) -> Array:
    return np.array([position_code(positions[row, 0], positions[row, 1]) for row in range(len(positions))])


@kernel
def _recognise(values: Array, slots: Array, table: Array, folds: Array, fold_count: int) -> Array:
    found = np.empty((len(values), 2), np.int32)
    for row in range(len(values)):
        found[row, HOST] = UNKNOWN_HOST
        found[row, FOLD] = fold_count
        for role in range(LATITUDE_SLOT + 1):
            if slots[role] < 0 or np.isnan(values[row, slots[role]]):
                continue
            code = values[row, slots[role]]
            if role == LATITUDE_SLOT:
                code = position_code(code, values[row, slots[LONGITUDE_SLOT]])
            host = find(table, code, role)
            if host != EMPTY:
                found[row, HOST] = host
                found[row, FOLD] = folds[host]
                break
    return found
