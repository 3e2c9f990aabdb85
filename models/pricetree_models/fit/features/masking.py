"""Encoded rows as they would be had the request left fields out."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.schema.fields import Schema

WITH_SHORT = 0.7  # The share of partial requests that give all of the short request's fields.


class FeatureMasker:
    """Works on `groups`: the fields, with both coordinates as one."""

    def __init__(self, schema: Schema, columns: tuple[Column, ...]) -> None:
        self.groups = list(dict.fromkeys(column.group for column in columns))
        self.owner = np.array([self.groups.index(column.group) for column in columns])
        self.firsts = np.unique(self.owner, return_index=True)[1]
        """Each group's first column, which is missing exactly where the group is."""
        self.short = np.isin(self.groups, [field.group for field in schema.fields if field.short])

    def hide(self, rows: Array, shown: Array) -> Array:
        return np.where(shown[..., self.owner], rows, np.float32(np.nan))

    def at_random(self, count: int, rng: np.random.Generator, short_share: float = 0.5) -> Array:
        """Rows by groups. Some are the short request; the rest show any share of fields, mostly with those six."""
        shown = rng.random((count, len(self.groups))) < rng.random((count, 1))
        shown |= self.short & (rng.random((count, 1)) < WITH_SHORT)
        shown[np.arange(count), rng.integers(len(self.groups), size=count)] = True
        if self.short.any():
            shown[rng.random(count) < short_share] = self.short
        return shown
