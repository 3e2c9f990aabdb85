"""Recognises a listing from the training file, so that its host's prices can be kept from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pricetree_models.arrays import Array, Ints, Longs, require, within
from pricetree_models.encode import hash_table
from pricetree_models.encode.hash_table import find
from pricetree_models.kernels import kernel

FOLDS = 5
BY_HOST, BY_ID, BY_POSITION = range(3)


@dataclass(frozen=True, eq=False)
class Hosts:
    slots: Ints
    """Of the host, the id, the latitude and the longitude in a batch; -1 for one that is not there."""
    keys: Longs
    owners: Ints
    """Each key's host."""
    folds: Ints
    """For each host, the fold whose weights were fitted without it."""

    def __post_init__(self) -> None:
        require(len(self.slots) == 4 and len(self.keys) == len(self.owners), "the hosts' keys differ")
        require(within(self.owners, 0, len(self.folds)) and within(self.folds, 0, FOLDS), "a host does not exist")

    def recognise(self, values: Array) -> Array:
        """For each row, its host and its fold; or -1 and FOLDS, the weights that saw every host."""
        return _recognise(values, self.slots, self._table, self.folds)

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
def _recognise(values: Array, slots: Array, table: Array, folds: Array) -> Array:
    found = np.empty((len(values), 2), np.int32)
    for row in range(len(values)):
        found[row, 0], found[row, 1] = -1, FOLDS
        for way in range(3):
            code = values[row, slots[way]] if slots[way] >= 0 else np.nan
            if np.isnan(code):
                continue
            host = find(table, position_code(code, values[row, slots[3]]) if way == BY_POSITION else code, way)
            if host >= 0:
                found[row, 0], found[row, 1] = host, folds[host]
                break
    return found
