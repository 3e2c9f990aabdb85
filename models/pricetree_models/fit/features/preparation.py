"""What is done to a dataset's values before any model sees them."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import label_code
from pricetree_models.fit.randomness import mixed, uniform
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import LOCATION, Field
from pricetree_models.store.comparables import GRID_DEGREES

_DITHER_MARGIN = 0.01  # Of a square, so that rounding moves no position into the next one.


def prepared(dataset: Dataset, keys: Array) -> Dataset:
    """A copy with coarse positions, and with a label in the gaps that mean something. `keys` is (rows,)."""
    copy = replace(dataset, batch=replace(dataset.batch, values=dataset.batch.values.copy()))
    # Each position goes to a random place in its square of the comparables' grid. A version then holds nothing finer
    # than the comparables show, so no answer can give a position away.
    for field in copy.schema.fields:
        if field.group == LOCATION and field.role:
            degrees = copy.values(field.name)
            within_square = _DITHER_MARGIN + (1 - 2 * _DITHER_MARGIN) * uniform(keys, field.role)[:, 0]
            degrees[:] = (_squares(field, degrees) + within_square) * GRID_DEGREES
    return _with_gap_labels(copy)


def _squares(coordinate: Field, degrees: Array) -> Array:
    return np.asarray(np.floor(np.minimum(degrees, coordinate.maximum - GRID_DEGREES / 2) / GRID_DEGREES))


def in_stable_order(dataset: Dataset) -> tuple[Dataset, Array]:
    """With each row's key to its random numbers. Listings are sorted by it, so that a file's order does not matter.

    A key is from a listing's id, or else from all its fields. It is never from its price, which may be raised.
    """
    if not dataset.schema.policy.stable_ids:
        return dataset, mixed(np.arange(len(dataset)))
    contents = np.zeros(len(dataset), np.uint64)
    for field in dataset.schema.fields:
        values = dataset.values(field.name)
        if field.group == LOCATION and field.role:
            values = _squares(field, values)
        contents = mixed(contents ^ np.nan_to_num(values, nan=np.inf).view(np.uint64))
    for field in dataset.schema.bags:
        rows, tokens = dataset.tokens(field)
        contents = mixed(contents ^ np.bincount(rows, tokens, len(dataset)).astype(np.uint64))
    ids = dataset.listing_ids()
    keys = np.where(np.isnan(ids), contents, mixed(np.nan_to_num(ids)))

    # Rows that share a key are numbered, so that each gets one of its own.
    order = np.lexsort((*dataset.positions().T, dataset.days, dataset.target, contents, keys))
    repeats = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    keys = mixed(keys[order] + repeats.astype(np.uint64))
    by_key = np.argsort(keys)
    return dataset.take(order[by_key]), keys[by_key]


def _with_gap_labels(dataset: Dataset) -> Dataset:
    """Tools such as pandas save `N/A` as a gap. A file that still has the label keeps its other gaps as unknown."""
    for field in dataset.schema.fields:
        label = field.lexicon.gap_label if field.lexicon else None
        if label is None:
            continue
        values = dataset.values(field.name)
        code = label_code(field)(label)
        gaps = np.isnan(values)
        if gaps.all() or not gaps.any() or code in values:
            continue
        values[gaps] = code
        names = dataset.names[field.name] | {field.key(label): label}
        dataset = replace(dataset, names=dataset.names | {field.name: names})
        dataset = dataset.noting(f"The gaps in {field.name} were learnt as {label!r}; send that for such a listing.")
    return dataset
