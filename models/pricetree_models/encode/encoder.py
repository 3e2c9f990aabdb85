"""The fitted encoder: a batch, to rows of float32 with NaN for what is missing.

A field's effect is a cross-fitted target encoding: what a ridge regression on the price credits that field with.
The ridge has one set of weights for each fold of hosts, fitted without that fold, and a last set for all other
hosts. A listing from the training file is encoded with the set that never saw its host, in training and in
serving alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pricetree_models.arrays import Array, Doubles, FloatTable, Ints, IntTable, Longs, finite, require, within
from pricetree_models.encode import hash_table, ops
from pricetree_models.encode.batch import Batch
from pricetree_models.encode.column import Column
from pricetree_models.encode.hosts import FOLD, LATITUDE_SLOT, Hosts
from pricetree_models.encode.surface import Grids
from pricetree_models.schema.fields import Schema


class Encoded(NamedTuple):
    rows: Array
    """(listings, columns)."""
    folds: Array
    """(listings,): the fold whose weights encoded each, and whose trees must score it."""


@dataclass(frozen=True, eq=False)
class Encoder:
    columns: tuple[Column, ...]
    program: IntTable
    """(columns, 4): the op that makes each, its field's slot, and the op's two arguments."""
    centres: FloatTable
    """(columns, sets): the mean that an effect is measured from, so that a missing value is an average one."""
    keys: Longs
    """(entries,): each label, token and grid corner that has a weight."""
    weights: FloatTable
    """(entries, sets + 1). See `ops.EXTRA` for the last."""
    knots: Doubles
    """(knots,): those of every number's curve, one curve after another."""
    curves: FloatTable
    """(knots, sets): the effect at each knot."""
    whole_from: Ints
    """(bags,): 0, except in the versions of `store/legacy/amenity_lists.py`."""
    grids: Grids
    hosts: Hosts

    def __post_init__(self) -> None:
        sets = self.hosts.fold_count + 1
        require(self.program.shape[1] == 4, "the encoder's program is incomplete")
        require(len(self.columns) == self.width, "the columns differ")
        require(self.centres.shape == (len(self.program), sets), "the centres differ")
        require(self.weights.shape == (len(self.keys), sets + 1), "the keys and their weights differ")
        require(self.curves.shape == (len(self.knots), sets), "the curves differ")
        require(finite(self.centres, self.weights, self.knots, self.curves), "a weight is not finite")
        op, _, start, stop = self.program.T
        require(within(op, 0, ops.OP_COUNT), "a column has no op")
        has_knots = (start >= 0) & (start < stop) & (stop <= len(self.knots))
        require(has_knots[np.isin(op, ops.CURVE_OPS)].all(), "a curve has no knots")
        has_grids = (start >= 0) & (stop <= len(self.grids.cell_km))
        require(has_grids[np.isin(op, ops.GRID_OPS)].all(), "a grid does not exist")

    @property
    def width(self) -> int:
        """How many columns it fills."""
        return len(self.program)

    def require_fit(self, schema: Schema) -> None:
        """Checks that every op reads what a batch of this schema holds."""
        op, slot, bag, _ = self.program.T
        fields = len(schema.fields)
        require(within(slot, 0, fields) and within(self.hosts.slots, -1, fields), "a column reads no field")

        has_coordinate = self.hosts.slots[LATITUDE_SLOT:] >= 0
        reads_position = np.isin(op, ops.POSITION_OPS).any() or has_coordinate.any()
        require(has_coordinate.all() or not reads_position, "there is no position")

        require(len(self.whole_from) == len(schema.bags), "the bags differ")
        reads_bag = np.isin(op, ops.BAG_OPS)
        require(within(bag[reads_bag], 0, len(schema.bags)), "a column reads no bag")
        bag_slots = np.array([schema.slots[field.name] for field in schema.bags], int)
        require((bag_slots[bag[reads_bag]] == slot[reads_bag]).all(), "a column reads another field's bag")

    def encode(self, batch: Batch, known: Array | None = None) -> Array:
        """(rows, columns). `known` is each row's host and fold, for training, which need not recognise them."""
        if known is None:
            known = self.hosts.recognise(batch.values)
        rows = np.empty((len(batch.values), len(self.columns)), np.float32)
        ops.run(batch.values, batch.tokens, batch.bounds, batch.bags, known, rows, *self._stored)
        return rows

    def encode_requests(self, batch: Batch) -> Encoded:
        known = self.hosts.recognise(batch.values)
        return Encoded(self.encode(batch, known), known[:, FOLD].copy())

    def token_weights(self, slot: int, tokens: Array) -> Array:
        """(tokens, sets + 1): the rows of `weights` for a field's tokens, and zeros for one that has none."""
        keys = hash_table.keys_of(tokens, slot)
        entries = np.flatnonzero(np.isin(self.keys, keys))
        return np.asarray((keys[:, None] == self.keys[entries]) @ self.weights[entries])

    @cached_property
    def table(self) -> Array:
        """From each of the `keys` to its entry."""
        return hash_table.build(self.keys, np.arange(len(self.keys), dtype=np.int32))

    @cached_property
    def _stored(self) -> tuple[Any, ...]:
        return (
            self.program,
            self.centres,
            self.table,
            self.weights,
            self.knots,
            self.curves,
            self.whole_from,
            self.grids.origin,
            self.grids.cell_km,
            self.grids.shifts,
            float(self.grids.radius_km),
            self.hosts.slots,
        )
