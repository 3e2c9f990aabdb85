"""A dataset made ready for fitting: its target, its hosts, its folds, and the prices that are set aside."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, train_test_split

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain
from pricetree_models.fit.bands import define_target
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.target import Target

LEAST_HOSTS = 10
MANY_ROWS = 15_000  # From here on, three folds say as much as five.
NEVER_TESTED = -1


@dataclass(frozen=True)
class CrossValidationPlan:
    dataset: Dataset
    target: Target
    values: Array
    hosts: Array
    """Numbers that rows share if they have one host, or are one listing."""
    folds: Array
    method: str
    optimistic: bool
    seed: int

    @cached_property
    def classes(self) -> Array:
        return self.target.classes(self.values)

    @cached_property
    def scaled(self) -> Array:
        return self.target.to_scale(self.values)

    def fitting(self, fold: int | None) -> Array:
        """The rows that one fold's models learn from, or the final ones: all the others but placeholder prices."""
        rows = np.flatnonzero(self.folds != fold)
        ratio = self.dataset.schema.policy.placeholder_ratio
        if ratio is None:
            return rows
        gaps = np.abs(self.scaled[rows] - np.median(self.scaled[rows]))
        return np.asarray(rows[gaps <= max(math.log(ratio), 7 * np.median(gaps))])

    def as_textbook_split(self) -> "CrossValidationPlan":
        """One stratified 70/30 split that takes no notice of hosts."""
        strata = (
            self.classes
            if np.bincount(self.classes).min() > 1 and len(self.values) > 4 * len(self.target.labels)
            else None
        )
        _, tested = train_test_split(
            np.arange(len(self.values)), test_size=0.3, stratify=strata, random_state=self.seed
        )
        folds = np.full(len(self.values), NEVER_TESTED)
        folds[tested] = 0
        method = "One stratified 70/30 split by row. The figures are optimistic: a host's listings fall on both sides."
        return replace(self, folds=folds, method=method, optimistic=True)


def prepare(dataset: Dataset, bands: str | None, seed: int) -> CrossValidationPlan:
    policy = dataset.schema.policy
    if len(dataset) < (least := policy.least_rows):
        raise CannotTrain(
            f"Only {len(dataset)} rows have a {dataset.schema.target.name}: too few to evaluate a model, which takes "
            f"{least}. Add rows, or join this market with a neighbouring one."
        )
    target, values = define_target(dataset, bands)
    hosts, known = _hosts(dataset)
    if hosts.max() + 1 < min(LEAST_HOSTS, least):
        raise CannotTrain(
            f"The rows come from only {hosts.max() + 1} hosts or listings: too few to evaluate on unseen ones, which "
            f"takes {min(LEAST_HOSTS, least)}. Add more, or add --ignore host_id to split by listing."
        )
    count = 3 if len(dataset) > MANY_ROWS else 5
    method = f"{count} folds by {'host' if known else policy.row_noun}, with every step fitted inside each."
    if policy.expects_hosts and not known:
        method += " Without host_id the figures are optimistic: a host's listings may fall on both sides."
    classes = None if target.numeric else target.classes(values)
    return CrossValidationPlan(
        dataset,
        target,
        values,
        hosts,
        split(hosts, classes, count, seed),
        method,
        policy.expects_hosts and not known,
        seed,
    )


def split(hosts: Array, classes: Array | None, count: int, seed: int) -> Array:
    """Each row's fold. No host is in two."""
    distinct = len(np.unique(hosts))
    kind = GroupKFold if distinct < len(hosts) else KFold
    if kind is KFold and classes is not None and np.bincount(classes).max() >= count:
        kind = StratifiedKFold
    folds = np.zeros(len(hosts), int)
    with warnings.catch_warnings(action="ignore"):  # About classes with fewer rows than there are folds.
        splitter = kind(min(count, distinct), shuffle=True, random_state=seed)
        for fold, (_, tested) in enumerate(splitter.split(hosts, classes, hosts)):
            folds[tested] = fold
    return folds


def _hosts(dataset: Dataset) -> tuple[Array, bool]:
    """Joins rows that share a host or an id, or with neither, a position. Says whether most rows name their host."""
    count, roles = len(dataset), dataset.schema.roles
    host, listing = (
        dataset.values(roles[role].name).copy() if role in roles else np.full(count, np.nan) for role in ("host", "id")
    )
    # A spreadsheet writes long ids as 1.02E+18, which many listings then share.
    listing[[isinstance(id_, str) and "E+" in id_.upper() for id_ in dataset.ids]] = np.nan
    positions = dataset.positions()
    place = np.where(np.isnan(host), positions[:, 0] + 1j * positions[:, 1], np.nan)
    if len(np.unique(place[~np.isnan(place)])) < np.isfinite(place).sum() / 4:  # These are postcodes' centres.
        place[:] = np.nan
    links = []
    for keys in (host, listing, place):
        rows = np.flatnonzero(~np.isnan(keys))
        _, first, which = np.unique(keys[rows], return_index=True, return_inverse=True)
        links.append([rows, rows[first[which]]])
    edges = np.hstack(links)
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(count, count))
    return connected_components(graph, directed=False)[1], bool(np.isfinite(host).mean() > 0.5)
