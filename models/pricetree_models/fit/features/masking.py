"""Feature masking: encoded rows as they would be had the request left fields out."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.column import Column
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

    def partial(self, group_draws: Array, shown_shares: Array, short_draws: Array) -> Array:
        """The masks of partial requests, `(rows, groups)`, from uniform random numbers.

        `group_draws` is `(rows, groups)`, and the others `(rows, 1)`. Each row shows its own share of the groups,
        so that requests of every length occur.
        """
        shown = group_draws < shown_shares
        with_short_fields = short_draws < WITH_SHORT_FIELDS
        return np.asarray(shown | (self.short & with_short_fields))

    def at_random(self, count: int, rng: np.random.Generator, short_share: float = 0.5) -> Array:
        """Masks to train on, `(count, groups)`: `short_share` of them the short request, and the rest partial ones."""
        group_draws = rng.random((count, len(self.groups)))
        shown_shares = rng.random((count, 1))
        short_draws = rng.random((count, 1))
        shown = self.partial(group_draws, shown_shares, short_draws)
        # An empty request is refused, so every row shows at least one group.
        always_shown = rng.integers(len(self.groups), size=count)
        shown[np.arange(count), always_shown] = True
        if self.short.any():
            is_short = rng.random(count) < short_share
            shown[is_short] = self.short
        return shown
