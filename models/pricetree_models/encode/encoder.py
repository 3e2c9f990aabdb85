"""The fitted encoder: a batch, to rows of float32 with NaN for what is missing.

Effects have one set of weights for each fold of hosts and one for all. A listing from the training file is
encoded with the set that never saw its host, in training and in serving alike.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array, Doubles, FloatTable, IntTable, Longs, finite, require, within
from pricetree_models.encode import hash_table
from pricetree_models.encode.batch import Batch
from pricetree_models.encode.column import Column
from pricetree_models.encode.hash_table import find
from pricetree_models.encode.hosts import FOLDS, Hosts
from pricetree_models.encode.nearby import Nearby
from pricetree_models.encode.surface import CORNERS, corner, on_map
from pricetree_models.kernels import kernel
from pricetree_models.schema.fields import Schema

COPY, CURVE, RANK, LABEL, SURFACE, COUNT, TOKENS, TAG = range(8)
"""The ways to make a column. Those from COUNT on read a bag."""
EXTRA = FOLDS + 1
"""After a key's weights: a label's rank, or the share of listings that have a token."""


@dataclass(frozen=True, eq=False)
class Encoder:
    columns: tuple[Column, ...]
    plan: IntTable
    """For each column before the nearby ones: its way, its field's slot, and two numbers that the way uses.

    A CURVE's are the range of its knots. Those that read a bag get its place, and a TAG also its hash.
    """
    centres: FloatTable
    """For each of those columns and each set of weights, the mean that an effect is measured from."""
    keys: Longs
    weights: FloatTable
    knots: Doubles
    curves: FloatTable
    origin: Doubles
    hosts: Hosts
    nearby: Nearby | None

    def __post_init__(self) -> None:
        planned, sets = len(self.plan), FOLDS + 1
        require(self.plan.shape[1] == 4 and self.centres.shape == (planned, sets), "the encoder's plan is incomplete")
        require(len(self.columns) == planned + (self.nearby.width if self.nearby else 0), "the columns differ")
        require(self.weights.shape == (len(self.keys), sets + 1), "the keys and their weights differ")
        require(self.curves.shape == (len(self.knots), sets) and len(self.origin) == 3, "the curves differ")
        require(finite(self.centres, self.weights, self.knots, self.curves, self.origin), "a weight is not finite")
        way, _, start, stop = self.plan.T
        require(within(way, COPY, TAG + 1), "a column has no way")
        require(((start >= 0) & (start < stop) & (stop <= len(self.knots)))[way == CURVE].all(), "a curve has no knots")

    def require_fit(self, schema: Schema) -> None:
        way, slot, bag, _ = self.plan.T
        fields, located = len(schema.fields), self.hosts.slots[2:]
        require(within(slot, 0, fields) and within(self.hosts.slots, -1, fields), "a column reads no field")
        require(within(bag[way >= COUNT], 0, len(schema.bags)), "a column reads no bag")
        require((located >= 0).all() or not (self.nearby or SURFACE in way or located[0] >= 0), "there is no position")
        bags = np.array([schema.slots[field.name] for field in schema.bags], int)
        require((bags[bag[way >= COUNT]] == slot[way >= COUNT]).all(), "a column reads another field's bag")

    def encode(self, batch: Batch, known: Array | None = None) -> Array:
        """`known` is each row's host and fold, for training, which need not recognise them."""
        known = self.hosts.recognise(batch.values) if known is None else known
        rows = _encode(batch.values, batch.tokens, batch.bounds, batch.bags, known, len(self.columns), *self._arrays)
        if self.nearby:
            self.nearby.write(batch.values, self.hosts.slots, known, self.origin, rows)
        return rows

    def tag_terms(self, column: int, tokens: Array, present: Array, fold: int) -> Array:
        """What having, or lacking, each tag adds to a list's effect."""
        return _tag_terms(self._table, self.weights, self.plan[column, 1], tokens, present, fold)

    @cached_property
    def _table(self) -> Array:
        return hash_table.build(self.keys, np.arange(len(self.keys), dtype=np.int32))

    @cached_property
    def _arrays(self) -> tuple[Array, ...]:
        return (
            self.plan,
            self.centres,
            self._table,
            self.weights,
            self.knots,
            self.curves,
            self.origin,
            self.hosts.slots,
        )


@kernel
def _encode(
    values: Array,
    tokens: Array,
    bounds: Array,
    bags: int,
    known: Array,
    width: int,
    plan: Array,
    centres: Array,
    table: Array,
    weights: Array,
    knots: Array,
    curves: Array,
    origin: Array,
    slots: Array,
) -> Array:
    rows = np.full((len(values), width), np.nan, np.float32)
    for row in range(len(values)):
        fold = known[row, 1]
        for column in range(len(plan)):
            way, slot, start, stop = plan[column, 0], plan[column, 1], plan[column, 2], plan[column, 3]
            value, result = values[row, slot], 0.0
            if np.isnan(value):
                continue
            if way == COPY:
                result = value
            elif way == CURVE:
                while start + 1 < stop and knots[start + 1] <= value:
                    start += 1
                result = curves[start, fold]
                if start + 1 < stop and value > knots[start]:
                    result += (
                        (curves[start + 1, fold] - result) * (value - knots[start]) / (knots[start + 1] - knots[start])
                    )
            elif way in (RANK, LABEL):
                at = find(table, value, slot)
                result = weights[at, EXTRA if way == RANK else fold] if at >= 0 else np.nan
            elif way == SURFACE:
                x, y = on_map(value, values[row, slots[3]], origin)
                for number in range(CORNERS):
                    code, share = corner(x, y, number)
                    at = find(table, code, slot)
                    result += share * weights[at, fold] if at >= 0 else 0.0
            else:
                bag = row * bags + start
                if way == COUNT:
                    result = bounds[bag + 1] - bounds[bag]
                elif way == TOKENS:
                    for token in range(bounds[bag], bounds[bag + 1]):
                        at = find(table, tokens[token], slot)
                        result += weights[at, fold] if at >= 0 else 0.0
                else:
                    for token in range(bounds[bag], bounds[bag + 1]):
                        result += np.int32(tokens[token]) == stop
            rows[row, column] = result - centres[column, fold]
    return rows


@kernel
def _tag_terms(table: Array, weights: Array, slot: int, tokens: Array, present: Array, fold: int) -> Array:
    terms = np.zeros(len(tokens))
    for tag in range(len(tokens)):
        at = find(table, tokens[tag], slot)
        if at >= 0:
            terms[tag] = weights[at, fold] * (present[tag] - weights[at, EXTRA])
    return terms
