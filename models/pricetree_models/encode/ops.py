"""The ops that turn a field's value into a column, and the kernel that runs them."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hash_table import EMPTY, find
from pricetree_models.encode.hosts import FOLD, LONGITUDE_SLOT
from pricetree_models.encode.surface import CORNERS, corner, on_map
from pricetree_models.kernels import inline, kernel

# Archives hold these numbers, so they never change.
COPY = 0
"""The number or flag itself."""
CURVE = 1
"""A number's effect: a piecewise-linear curve. Its arguments are the start and the stop of its knots."""
RANK = 2
"""A label's rank by mean target."""
LABEL = 3
"""A label's effect."""
SURFACE = 4
"""A position's effect: the sum over the grids of a bilinear interpolation."""
COUNT = 5
"""How many tokens a bag has. From here on, the first argument is the bag."""
TOKENS = 6
"""A bag's effect: the sum of its tokens' weights."""
TAG = 7
"""Whether a bag holds one tag, whose hash is the second argument."""
OP_COUNT = 8

# The columns of a program, which has a row for each encoded column.
OP = 0
SLOT = 1
FIRST_ARGUMENT = 2
SECOND_ARGUMENT = 3

EXTRA = -1
"""The last column of `weights`, after the folds': a label's rank, or the share of listings that have a token."""


@inline
def _on_curve(knots: Array, curves: Array, start: int, stop: int, value: Any, fold: int) -> Any:
    """The curve is flat beyond its ends."""
    knot = start
    while knot + 1 < stop and knots[knot + 1] <= value:
        knot += 1
    height = np.float64(curves[knot, fold])
    if knot + 1 < stop and value > knots[knot]:
        rise = curves[knot + 1, fold] - curves[knot, fold]
        height += rise * (value - knots[knot]) / (knots[knot + 1] - knots[knot])
    return height


@kernel
def run(
    values: Array,
    tokens: Array,
    bounds: Array,
    bags: int,
    known: Array,
    width: int,
    program: Array,
    centres: Array,
    table: Array,
    weights: Array,
    knots: Array,
    curves: Array,
    origin: Array,
    cell_km: Array,
    shifts: Array,
    slots: Array,
) -> Array:
    """(rows, width). The first four arguments are a `Batch`, and those from `program` on an `Encoder`."""
    rows = np.full((len(values), width), np.nan, np.float32)
    for row in range(len(values)):
        fold = known[row, FOLD]
        for column in range(len(program)):
            op = program[column, OP]
            slot = program[column, SLOT]
            first = program[column, FIRST_ARGUMENT]
            second = program[column, SECOND_ARGUMENT]
            value = values[row, slot]
            if np.isnan(value):
                continue
            result = 0.0
            if op == COPY:
                result = value
            elif op == CURVE:
                result = _on_curve(knots, curves, first, second, value, fold)
            elif op in (RANK, LABEL):
                entry = find(table, value, slot)
                if entry == EMPTY:  # A label that training never saw is missing.
                    continue
                result = weights[entry, EXTRA] if op == RANK else weights[entry, fold]
            elif op == SURFACE:
                x, y = on_map(value, values[row, slots[LONGITUDE_SLOT]], origin)
                for grid in range(len(cell_km)):
                    for number in range(CORNERS):
                        code, share = corner(x, y, cell_km, shifts, grid, number)
                        entry = find(table, code, slot)
                        if entry != EMPTY:
                            result += share * weights[entry, fold]
            else:
                start = bounds[row * bags + first]
                stop = bounds[row * bags + first + 1]
                if op == COUNT:
                    result = stop - start
                elif op == TOKENS:
                    for token in range(start, stop):
                        entry = find(table, tokens[token], slot)
                        if entry != EMPTY:
                            result += weights[entry, fold]
                else:
                    for token in range(start, stop):
                        if np.int32(tokens[token]) == second:
                            result = 1.0
            rows[row, column] = result - centres[column, fold]
    return rows


@kernel
def tag_terms(table: Array, weights: Array, slot: int, tokens: Array, present: Array, fold: int) -> Array:
    """(tags,): each tag's weight, times how far its presence is from the market's share of it."""
    terms = np.zeros(len(tokens))
    for tag in range(len(tokens)):
        entry = find(table, tokens[tag], slot)
        if entry != EMPTY:
            terms[tag] = weights[entry, fold] * (np.float32(present[tag]) - weights[entry, EXTRA])
    return terms
