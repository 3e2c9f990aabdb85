"""Drift from the profiles of 0.2.0 and before, whose bins are plain deciles."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.fields import Field
from pricetree_models.store.insights import Profile, just_below

_DECILE = 0.1


def edges_with_ties(field: Field, profile: Profile) -> Array:
    """The profile's edges. Up to 0.2.0, a value that many rows have shared its bin with the values below it."""
    edges = np.array(profile.edges)
    if field.kind == "label":
        return edges
    given_shares = np.array(profile.shares[:-1])
    is_crowded = given_shares[:-1] > 2 * _DECILE * given_shares.sum()
    return np.union1d(edges, just_below(edges[is_crowded]))


def shares_with_ties(profile: Profile, edges: Array, counts_now: Array, training_rows: int) -> Array:
    """The training rows' shares of the bins of `edges_with_ties`, as like the newer counts as they can have been.

    How a bin was divided is not stored. But at most a tenth of the rows lay below its top, or a decile would be there.
    """
    shares = list(profile.shares)
    max_below = _DECILE * (1 - shares[-1]) + 1 / training_rows
    for added in np.flatnonzero(~np.isin(edges, profile.edges)).tolist():
        below_now, tied_now = counts_now[added : added + 2]
        whole = shares[added]
        below = min(whole * below_now / max(below_now + tied_now, 1), max_below)
        shares[added : added + 1] = [below, whole - below]
    return np.array(shares)
