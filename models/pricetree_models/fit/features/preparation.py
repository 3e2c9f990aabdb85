"""What is done to a dataset's values before any model sees them."""

from dataclasses import replace

import numpy as np

from pricetree_models.encode.batch import label_code
from pricetree_models.read.dataset import Dataset
from pricetree_models.store.comparables import GRID_DEGREES

_DITHER_SEED = 0  # Not the job's seed, which should move no price that it need not.
_DITHER_MARGIN = 0.01  # Of a square, so that rounding moves no position into the next one.


def prepared(dataset: Dataset) -> Dataset:
    """A copy with coarse positions, and with a label in the gaps that mean something."""
    copy = replace(dataset, batch=replace(dataset.batch, values=dataset.batch.values.copy()))
    _dither_positions(copy)
    return _with_gap_labels(copy)


def _dither_positions(dataset: Dataset) -> None:
    """Moves each to a random place in its square of the comparables' grid.

    A version then holds nothing finer than the comparables show, so no answer can give a position away.
    """
    rng = np.random.default_rng(_DITHER_SEED)
    for role in ("latitude", "longitude"):
        field = dataset.schema.roles.get(role)
        if field is None:
            continue
        degrees = dataset.values(field.name)
        within_square = rng.uniform(_DITHER_MARGIN, 1 - _DITHER_MARGIN, len(degrees))
        squares = np.floor(np.minimum(degrees, field.maximum - GRID_DEGREES / 2) / GRID_DEGREES)
        degrees[:] = (squares + within_square) * GRID_DEGREES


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
