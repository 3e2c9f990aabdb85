"""How much each training row counts, and the unit that errors are measured in."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.schema.policy import Policy

LOG_PRICE_SPREAD = 0.7
"""The usual standard deviation of log price in a market. Penalties and thresholds were tuned at this spread."""
HOST_POWER = 0.5
HUBER_DELTA = 0.25
"""The error of log price at which the loss turns from squared to absolute: about a typical error."""
MAX_COUNTED_ERROR = 1.0
"""Where errors of log price decide a choice, a larger one counts as this, so that no placeholder price decides it."""


def host_weights(hosts: Array, power: float = HOST_POWER) -> Array:
    """Each row's weight, `(rows,)`. A host's listings share one owner's habits, so a hundred of them count as ten."""
    listings_of_host = np.bincount(hosts)[hosts]
    return np.asarray(listings_of_host**-power)


def with_mean_one(weights: Array) -> Array:
    """The weights rescaled, so that a penalty or a minimum leaf weight means the same as with no weights."""
    return np.asarray(weights / weights.mean())


def huber_weights(errors: Array) -> Array:
    """The weights that turn least squares into the pseudo-Huber loss (Charbonnier et al., 1994).

    They are near 1 for a small error of log price, and near 0 for a placeholder price's.
    """
    return np.asarray(1 / np.sqrt(1 + (errors / HUBER_DELTA) ** 2))


def unit_of(target: Array, policy: Policy) -> float:
    """What to divide the target by so that it spreads like a log price, for which the settings were tuned."""
    if policy.target_is_price:
        return 1.0
    spread = float(target.std())
    return spread / LOG_PRICE_SPREAD if spread > 0 else 1.0
