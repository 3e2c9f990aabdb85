"""Orders a field's labels by their mean target, so that one threshold on the rank reads as "is one of"."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.fit.weights import host_weights

_LEAST_HOSTS = 3
_ROWS_PER_REQUIRED_HOST = 50  # A small table asks for fewer hosts.
_SHRINKAGE = 1e-3  # A label's mean is drawn to the median as by this share of all rows.
_TIE_BREAK = 1e-12


def rank_labels(codes: Array, values: Array, target: Array, hosts: Array) -> tuple[Array, Array]:
    """Each of the sorted `codes`' rank, and their order by how many hosts use them. The others are (rows,).

    Labels that too few hosts use share one rank, which then tells no host's price.
    """
    given = ~np.isnan(values)
    label = np.searchsorted(codes, values[given])
    label_and_host = np.unique(label * (hosts.max() + 1) + hosts[given])
    host_counts = np.bincount(label_and_host // (hosts.max() + 1), minlength=len(codes))

    least_hosts = min(_LEAST_HOSTS, len(values) // _ROWS_PER_REQUIRED_HOST + 1)
    rare = len(codes)
    group = np.where(host_counts >= least_hosts, np.arange(len(codes)), rare)
    weights = host_weights(hosts)[given]
    sums = np.bincount(group[label], weights * target[given], minlength=rare + 1)
    totals = np.bincount(group[label], weights, minlength=rare + 1)
    means = sums / (totals + _SHRINKAGE * len(values))
    _, ranks = np.unique(means[group] + _TIE_BREAK * group, return_inverse=True)
    return ranks, np.argsort(-host_counts, kind="stable")
