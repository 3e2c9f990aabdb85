"""Feature masking: encoded rows as they would be had the request left fields out."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
from pricetree_models.fit.randomness import uniform
from pricetree_models.schema.fields import Schema

WITH_SHORT_FIELDS = 0.7
"""The share of partial requests that give all of the short request's fields, which most callers know."""


class FeatureMasker:
    """Hides whole groups of columns. A group is one field, except that both coordinates are one group."""

    def __init__(self, schema: Schema, columns: tuple[Column, ...]) -> None:
        self.groups = list(dict.fromkeys(column.group for column in columns))
        self.owner = np.array([self.groups.index(column.group) for column in columns])
        """(columns,): each column's group."""
        self.firsts = np.unique(self.owner, return_index=True)[1]
        """(groups,): each group's first column, which is missing exactly where the group is."""
        self.short = np.isin(self.groups, [field.group for field in schema.fields if field.short])
        """(groups,): the mask of the short request. It shows nothing where the schema has no such request."""

    def hide(self, rows: Array, shown: Array) -> Array:
        """A copy of `rows`, missing where `shown` is false. That is `(rows, groups)`, or `(groups,)` for all rows."""
        return np.where(shown[..., self.owner], rows, np.float32(np.nan))

    def at_random(self, keys: Array, short_share: float = 0.5) -> Array:
        """A mask for each of the rows' `keys`, `(rows, groups)`: `short_share` of them the short request.

        The rest are partial requests. Each shows its own share of the groups, so that requests of every length occur.
        """
        shown_share, with_short_fields, is_short, always_shown = uniform(keys, "request", 4).T
        shown = uniform(keys, "groups", len(self.groups)) < shown_share[:, None]
        shown[with_short_fields < WITH_SHORT_FIELDS] |= self.short
        # An empty request is refused, so every row shows at least one group.
        shown[np.arange(len(keys)), (always_shown * len(self.groups)).astype(int)] = True
        if self.short.any():
            shown[is_short < short_share] = self.short
        return np.asarray(shown)
