"""The ops that turn a field's value into a column, and the kernel that runs them."""

from typing import Any

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hash_table import EMPTY, find
from pricetree_models.encode.hosts import FOLD, LONGITUDE_SLOT
from pricetree_models.encode.surface import CORNERS, corner, on_map
from pricetree_models.encode.tokens import opposite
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
"""A position's effect: the sum over the grids of a bilinear interpolation. Its arguments are a range of grids."""
COUNT = 5
"""How many tokens a bag has."""
TOKENS = 6
"""A bag's effect: the sum of its tokens' weights."""
TAG = 7
"""Whether a bag holds one tag, whose hash is the second argument."""
WORDS = 8
"""A measure: as TOKENS, but missing where no token has a weight, so that unknown words never change a price."""
LONGITUDE = 9
"""As COPY, with -180 as 180."""
EAST = 10
"""Kilometres east of the market's middle."""
DISTANCE = 11
"""A position's distance from the market's middle, over the market's radius."""
THINNESS = 12
"""The negative logarithm of the density of listings at a position, interpolated as a SURFACE is."""
CURVE_OF_MEASURE = 13
"""As CURVE, of the last DISTANCE or THINNESS before it."""
GIVEN = 14
"""Always 0, so that all it tells is whether its field is missing."""
OP_COUNT = 15
CURVE_OPS = (CURVE, CURVE_OF_MEASURE)
GRID_OPS = (SURFACE, THINNESS)
POSITION_OPS = (SURFACE, EAST, DISTANCE, THINNESS)
BAG_OPS = (COUNT, TOKENS, TAG, WORDS)
"""Their first argument is the bag."""

# The columns of a program, which has a row for each encoded column.
OP = 0
SLOT = 1
FIRST_ARGUMENT = 2
SECOND_ARGUMENT = 3

MIN_DENSITY = 1e-5
"""Keeps the thinness finite where no listing is near."""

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


@inline
def _sum_of_weights(bag: Array, table: Array, weights: Array, slot: int, fold: int) -> tuple[float, int]:
    """The sum of the tokens' weights, and how many tokens have one."""
    total = 0.0
    count = 0
    for token in bag:
        entry = find(table, token, slot)
        if entry != EMPTY:
            total += weights[entry, fold]
            count += 1
    return total, count


@inline
def _effect_of_stated_tags(bag: Array, table: Array, weights: Array, slot: int, fold: int) -> float:
    """For a list that is not whole. A tag that is not stated is as likely as in the market, and so adds nothing."""
    total = 0.0
    for token in bag:
        entry = find(table, token, slot)
        if entry != EMPTY:
            total += weights[entry, fold] * (1 - weights[entry, EXTRA])
            continue
        entry = find(table, opposite(token), slot)
        if entry != EMPTY:
            total -= weights[entry, fold] * weights[entry, EXTRA]
    return total


@inline
def _has_tag(bag: Array, tag: Any, is_whole: bool) -> float:
    """A bag never holds both a tag and its opposite. The loop has no early exit, so that it is vectorised."""
    lacking = np.uint32(opposite(tag))
    has = False
    lacks = is_whole
    for index in range(len(bag)):
        has |= bag[index] == tag
        lacks |= bag[index] == lacking
    if has:
        return 1.0
    return 0.0 if lacks else np.nan


@kernel
def run(
    values: Array,
    tokens: Array,
    bounds: Array,
    bags: int,
    known: Array,
    rows: Array,
    program: Array,
    centres: Array,
    table: Array,
    weights: Array,
    knots: Array,
    curves: Array,
    whole_from: Array,
    origin: Array,
    cell_km: Array,
    shifts: Array,
    radius_km: float,
    slots: Array,
) -> None:
    """Fills `rows`. The first four arguments are a `Batch`, and those from `program` on an `Encoder`."""
    for row in range(len(values)):
        for column in range(rows.shape[1]):
            rows[row, column] = np.nan
        fold = known[row, FOLD]
        measure = 0.0
        for column in range(len(program)):
            slot = program[column, SLOT]
            value = values[row, np.uint32(slot)]  # Unsigned, so that Numba adds no test for a negative index.
            if np.isnan(value):
                continue
            op = program[column, OP]
            first = program[column, FIRST_ARGUMENT]
            second = program[column, SECOND_ARGUMENT]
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
            elif op == CURVE_OF_MEASURE:
                if np.isnan(measure):
                    continue
                result = _on_curve(knots, curves, first, second, measure, fold)
            elif op == GIVEN:
                result = 0.0
            elif op == LONGITUDE:
                result = 180.0 if value == -180 else value
            elif op in POSITION_OPS:
                x, y = on_map(value, values[row, slots[LONGITUDE_SLOT]], origin)
                if op == EAST:
                    result = x
                elif op == DISTANCE:
                    result = np.sqrt(x * x + y * y) / radius_km
                else:
                    # The surface's corners are salted with the latitude's slot, and the density's with the other.
                    salt = slot if op == SURFACE else slots[LONGITUDE_SLOT]
                    for grid in range(first, second):
                        for number in range(CORNERS):
                            code, share = corner(x, y, cell_km, shifts, grid, number)
                            entry = find(table, code, salt)
                            if entry != EMPTY:
                                result += share * weights[entry, fold]
                    if op == THINNESS:
                        result = -np.log(result + MIN_DENSITY)
                measure = result - centres[column, fold]
            else:
                bag = tokens[bounds[row * bags + first] : bounds[row * bags + first + 1]]
                is_whole = value >= whole_from[first]
                if op == COUNT:
                    result = len(bag) if is_whole else np.nan
                elif op == TAG:
                    result = _has_tag(bag, np.uint32(second), is_whole)
                elif is_whole:
                    result, known_tokens = _sum_of_weights(bag, table, weights, slot, fold)
                    if op == WORDS and known_tokens == 0:
                        result = np.nan
                    measure = result - centres[column, fold]
                else:
                    rows[row, column] = _effect_of_stated_tags(bag, table, weights, slot, fold)
                    continue
            rows[row, column] = result - centres[column, fold]
