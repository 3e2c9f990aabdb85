"""Which rows must stay together, and folds that keep them so."""

import warnings

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from pricetree_models.arrays import Array
from pricetree_models.fit.randomness import uniform
from pricetree_models.fit.validation.repeated_homes import repeated_homes
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.spelling import FINGERPRINT_BITS

_MAX_ROWS_PER_POSITION = 4  # With more than this on average, the positions may be postcodes' centres.
_MIN_HOSTS_FOR_CHANCE = 300  # Fewer are parted evenly by their hashes' order, and a few then change folds.


def assign_folds(hosts: Array, count: int, seed: int, classes: Array | None = None) -> Array:
    """(rows,): each row's fold. No host is in two. Where every row has a host of its own, `classes` are stratified."""
    host_count = len(np.unique(hosts))
    if host_count < len(hosts):
        splitter_type = GroupKFold
    elif classes is not None and np.bincount(classes).max() >= count:
        splitter_type = StratifiedKFold
    else:
        splitter_type = KFold
    splitter = splitter_type(min(count, host_count), shuffle=True, random_state=seed)
    folds = np.zeros(len(hosts), int)
    with warnings.catch_warnings(action="ignore"):  # About classes with fewer rows than there are folds.
        for fold, (_, held_out) in enumerate(splitter.split(hosts, classes, groups=hosts)):
            folds[held_out] = fold
    return folds


def stable_folds(dataset: Dataset, keys: Array, hosts: Array, count: int) -> Array:
    """(rows,): each row's fold, by a hash of its host's id, or else by the row's own key.

    A host is priced by the model that left its fold out. So that its price does not jump, it stays in that fold
    under another seed, and when the model is trained again on a later file.
    """
    fingerprints = dataset.values_of_role("host")
    draws = np.where(np.isnan(fingerprints), uniform(keys, "fold")[:, 0], fingerprints / 2**FINGERPRINT_BITS)
    host_count = hosts.max() + 1
    _, first_rows = np.unique(hosts, return_index=True)
    by_host = draws[first_rows]
    if host_count < _MIN_HOSTS_FOR_CHANCE:
        by_host = (by_host.argsort().argsort() + 0.5) / host_count
    return np.asarray((by_host * min(count, host_count)).astype(int)[hosts])


def host_groups(dataset: Dataset) -> Array:
    """(rows,): a number from 0, shared by rows with one host or one id, and by hostless rows of one home."""
    hosts = dataset.values_of_role("host")
    keys = [hosts, dataset.listing_ids(), _positions_without_host(dataset, hosts)]
    groups = _connected(keys)
    for names in dataset.schema.policy.home_keys:
        # Rows that stay together already are no evidence for joining more, so one stands for each group.
        _, first_rows = np.unique(groups, return_index=True)
        homes = repeated_homes(dataset, first_rows[np.isnan(hosts[first_rows])], names)
        if homes is not None:
            keys.append(homes)
            groups = _connected(keys)
    return groups


def names_hosts(dataset: Dataset) -> bool:
    """Whether most rows name their host."""
    return bool(np.isfinite(dataset.values_of_role("host")).mean() > 0.5)


def _positions_without_host(dataset: Dataset, hosts: Array) -> Array:
    """(rows,): both coordinates as one complex number, which can be a key. NaN where the host is known."""
    latitudes, longitudes = dataset.positions().T
    positions = np.where(np.isnan(hosts), latitudes + 1j * longitudes, np.nan)
    given = positions[~np.isnan(positions)]
    if len(given) > _MAX_ROWS_PER_POSITION * len(np.unique(given)):
        positions[:] = np.nan
    return positions


def _connected(keys: list[Array]) -> Array:
    """(rows,): a number from 0, shared by the rows that any chain of equal keys joins."""
    row_count = len(keys[0])
    sources, targets = np.hstack([_links(key) for key in keys])
    graph = coo_array((np.ones(len(sources)), (sources, targets)), shape=(row_count, row_count))
    _, groups = connected_components(graph, directed=False)
    return np.asarray(groups)


def _links(keys: Array) -> Array:
    """(2, links): each row that has a key, over the first row with the same key."""
    rows = np.flatnonzero(~np.isnan(keys))
    _, first_with_key, key_of_row = np.unique(keys[rows], return_index=True, return_inverse=True)
    return np.stack([rows, rows[first_with_key[key_of_row]]])
