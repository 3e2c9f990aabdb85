"""Recognises a listing from the training file, so that its host's prices can be kept from it.

Only its id or its host's does that. If a position did, the answers would tell a caller where the listing is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array, Ints, Longs, require, within
from pricetree_models.encode import hash_table
from pricetree_models.encode.hash_table import EMPTY, find
from pricetree_models.kernels import kernel

# What `slots` holds. The first two also salt the keys.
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
    """(keys,): the training file's host ids and listing ids."""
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
        found = np.empty((len(values), 2), np.int32)
        _recognise(values, self.slots, self._table, self.folds, self.fold_count, found)
        return found

    @cached_property
    def _table(self) -> Array:
        return hash_table.build(self.keys, self.owners)


@kernel
def _recognise(values: Array, slots: Array, table: Array, folds: Array, fold_count: int, found: Array) -> None:
    for row in range(len(values)):
        found[row, HOST] = UNKNOWN_HOST
        found[row, FOLD] = fold_count
        for role in range(ID_SLOT + 1):
            if slots[role] < 0 or np.isnan(values[row, slots[role]]):
                continue
            host = find(table, values[row, slots[role]], role)
            if host != EMPTY:
                found[row, HOST] = host
                found[row, FOLD] = folds[host]
                break
