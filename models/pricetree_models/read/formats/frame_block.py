"""A block that is held as a Polars frame. Polars is slow to import, so this module is imported only where needed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from pricetree_models.arrays import Array
from pricetree_models.read.formats.raw_table import RawBlock, Row
from pricetree_models.schema.columns import MISSING_CODE, Cells, Coded

_JUDGED_CELLS = 500  # Enough to tell labels from ids and descriptions.


@dataclass(frozen=True)
class FrameBlock(RawBlock):
    frame: pl.DataFrame
    """Its columns stand in the order of `names`."""

    def column(self, name: str) -> Cells:
        """Numbers stay in arrays, and a label becomes a Python value only once."""
        series = self.frame.to_series(self.names.index(name))
        if series.dtype == pl.Float64:
            return series.to_numpy()
        if series.dtype.is_integer() and series.dtype not in (pl.Int128, pl.UInt128):  # NumPy has none so wide.
            return _whole_numbers(series)
        if series.dtype in (pl.String, pl.Categorical, pl.Enum) and _repeats(series):
            return _labels(series.cast(pl.String))
        return series.to_list()

    def rows_at(self, places: Array) -> list[Row]:
        return list(self.frame[places].rows()) if len(places) else []

    def keeping(self, is_kept: Array) -> Self:
        return replace(self, numbers=self.numbers[is_kept], frame=self.frame.filter(is_kept))


def _whole_numbers(series: pl.Series) -> Cells:
    if not series.has_nulls():
        return series.to_numpy()
    # Not as floats with NaN, in which a large id would lose digits.
    is_given = series.is_not_null().to_numpy()
    return Coded(np.where(is_given, is_given.cumsum() - 1, MISSING_CODE), series.drop_nulls().to_numpy())


def _labels(texts: pl.Series) -> Coded:
    labels = pl.Categories.random()  # Of this column alone, so that its codes count from 0.
    categorical = texts.cast(pl.Categorical(labels))  # The labels last only as long as this does.
    physical = categorical.to_physical().cast(pl.Int32)
    codes = (physical.fill_null(MISSING_CODE) if physical.has_nulls() else physical).to_numpy()
    return Coded(codes, [labels[code] for code in range(codes.max(initial=MISSING_CODE) + 1)])


def _repeats(series: pl.Series) -> bool:
    top = series.head(_JUDGED_CELLS)
    return top.n_unique() <= len(top) / 2
