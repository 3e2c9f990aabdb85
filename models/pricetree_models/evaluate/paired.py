"""Two versions' errors on the same rows, and whether they differ by more than noise."""

import numpy as np
from scipy.special import stdtrit

from pricetree_models.arrays import Array
from pricetree_models.encode.hosts import HOST, HOST_SLOT, UNKNOWN_HOST
from pricetree_models.store.card import Card
from pricetree_models.store.evaluation import PairedErrors
from pricetree_models.store.version import Version

_CONFIDENCE = 0.95
_MIN_HOSTS = 10  # With fewer, the spread between hosts is itself a guess.


def margin_of_mean(values: Array, hosts: Array) -> float:
    """The 95% margin of a mean over rows, from its cluster-robust standard error: a host's listings err together.

    Both are `(rows,)`, and there must be two hosts or more.
    """
    _, host_numbers = np.unique(hosts, return_inverse=True)
    by_host = np.bincount(host_numbers, values - values.mean())
    count = len(by_host)
    standard_error = np.sqrt((by_host**2).sum() * count / (count - 1)) / len(values)
    return float(stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * standard_error)


def paired_errors(first: Array, second: Array, hosts: Array) -> PairedErrors:
    """From each row's error under either version, and its host.

    The margin is that of a paired t-test over hosts. Over rows, one host of hundreds would drown any difference.
    """
    _, host_numbers = np.unique(hosts, return_inverse=True)
    by_host = np.bincount(host_numbers, second - first) / np.bincount(host_numbers)
    count = len(by_host)
    return PairedErrors(
        rows=len(hosts),
        hosts=count,
        first=first.mean(),
        second=second.mean(),
        host_difference=by_host.mean(),
        margin=margin_of_mean(by_host, np.arange(count)) if count >= _MIN_HOSTS else None,
    )


def are_held_out_alike(first: Card, second: Card) -> bool:
    """False if one version's folds kept whole hosts out, and the other's only single listings."""
    return first.evaluation.optimistic == second.evaluation.optimistic


def are_recognised(version: Version, values: Array) -> Array:
    """(rows,): whether each row's id or host is one of the version's training file. `values` is a batch's."""
    return np.asarray(version.encoder.hosts.recognise(values)[:, HOST] != UNKNOWN_HOST)


def are_as_if_unseen(version: Version, values: Array) -> Array:
    """(rows,): whether the version is sure to answer each row without the prices of the row's host.

    The default model does for a host that it recognises. Any model does for a host that its training file lacked,
    which only a row's `host_id` can tell, and only if that file named its hosts.
    """
    is_recognised = are_recognised(version, values)
    host_slot = version.encoder.hosts.slots[HOST_SLOT]
    is_new_host = np.zeros(len(values), bool)
    if host_slot >= 0 and not version.card.evaluation.optimistic:
        is_new_host = ~is_recognised & ~np.isnan(values[:, host_slot])
    return is_new_host | is_recognised if version.predictor.keeps_hosts_out else is_new_host
