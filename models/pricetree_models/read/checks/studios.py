"""From late 2020 to 2023, Inside Airbnb's files left a studio's `bedrooms` blank, and never had a 0 there.

A model that learned those as gaps would price a request with 0 bedrooms as one with 1. So training reads them as 0.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import mannwhitneyu

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import label_code
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.reader import Reader
from pricetree_models.schema.listing import ROOM_TYPES

_INSIDE_AIRBNB_COLUMNS = {"bathrooms_text", "neighbourhood_cleansed"}  # No other platform has either.
_MAX_STUDIO_SHARE = 0.4  # Of entire homes. Paris has a quarter.
_STUDIO_GUESTS = 4  # Nearly all studios sleep no more.
_MIN_SMALL_SHARE = 0.85
_MAX_GUESTS = 6  # A larger home's blank is a gap, even in such a file.
_SIGNIFICANCE = 0.001  # Gaps that fall at random are this unlikely to pass for studios.


def with_studios(dataset: Dataset, readers: Sequence[Reader], file_ends: list[int]) -> Dataset:
    """`file_ends` holds, for each file, the row of the dataset at which the next file starts."""
    if not dataset.schema.policy.blank_studios:
        return dataset
    bedrooms = dataset.values("bedrooms")
    guests = dataset.values("accommodates")
    is_entire = dataset.values("room_type") == label_code(dataset.schema.by_name["room_type"])(ROOM_TYPES[0])
    for reader, rows in zip(readers, np.split(np.arange(len(dataset)), file_ends[:-1]), strict=True):
        if _INSIDE_AIRBNB_COLUMNS.isdisjoint(reader.file.table.header):
            continue
        studios = rows[_are_studios(bedrooms[rows], guests[rows], is_entire[rows])]
        if len(studios):
            bedrooms[studios] = 0
            dataset = dataset.noting(
                f"{reader.file.name}: Read a blank bedrooms as 0 for {len(studios):,} small homes. The file has no 0, "
                "and Inside Airbnb left studios blank from 2020 to 2023. In a request, a blank stays unknown."
            )
    return dataset


def _are_studios(bedrooms: Array, guests: Array, is_entire: Array) -> Array:
    """From one file's `(rows,)` to a mask, which is all false unless its blanks look like studios."""
    none = np.zeros(len(bedrooms), bool)
    is_blank = np.isnan(bedrooms)
    judged = is_entire & ~np.isnan(guests)
    blank_guests = guests[judged & is_blank]
    other_guests = guests[judged & ~is_blank]
    if (bedrooms == 0).any() or not 0 < len(blank_guests) <= _MAX_STUDIO_SHARE * np.count_nonzero(judged):
        return none
    mostly_small = np.mean(blank_guests <= _STUDIO_GUESTS) >= _MIN_SMALL_SHARE
    smaller_than_others = mannwhitneyu(blank_guests, other_guests, alternative="less").pvalue < _SIGNIFICANCE
    if not (mostly_small and smaller_than_others):
        return none
    studios: Array = is_blank & (guests <= _MAX_GUESTS)
    # In 2023 most private rooms became blank too, and those are gaps.
    rooms_are_gaps = np.count_nonzero(is_blank & ~is_entire) > len(blank_guests)
    return studios & is_entire if rooms_are_gaps else studios
