"""The cross-validation plan: a dataset's target, its hosts, its folds, and the prices that are set aside."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.model_selection import train_test_split

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain
from pricetree_models.fit.bands import define_target
from pricetree_models.fit.validation.splitting import assign_folds, host_groups, names_hosts
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.target import Target

_FOLDS = 5
_FOLDS_FOR_MANY_ROWS = 3
_MANY_ROWS = 15_000  # From here on, three folds say as much as five.
_LEAST_HOSTS = 10  # Two for each fold.
_NEVER_HELD_OUT = -1

# A placeholder also lies this many median deviations out, so that a market with a wide spread keeps its real prices.
_PLACEHOLDER_DEVIATIONS = 7

_TEXTBOOK_TEST_SHARE = 0.3
_LEAST_ROWS_PER_STRATUM = 4  # With fewer on average, the test rows could not hold every class.


@dataclass(frozen=True)
class CrossValidationPlan:
    dataset: Dataset
    target: Target
    values: Array
    """(rows,): the target in the user's units, or the index of each row's label."""
    hosts: Array
    """(rows,): numbers that rows share if they have one host, or are one listing."""
    folds: Array
    """(rows,): the fold that holds each row out."""
    method: str
    """How the rows were split, as a sentence for the user."""
    optimistic: bool
    """Whether one host's rows may lie on both sides of a split."""
    seed: int

    @cached_property
    def classes(self) -> Array:
        """(rows,): each row's band or class."""
        return self.target.classes(self.values)

    @cached_property
    def scaled(self) -> Array:
        """(rows,): the target on the price model's scale."""
        return self.target.to_scale(self.values)

    @property
    def fold_numbers(self) -> range:
        return range(self.folds.max() + 1)

    def held_out_rows(self, fold: int) -> Array:
        return np.flatnonzero(self.folds == fold)

    def training_rows(self, fold: int | None) -> Array:
        """The rows that a fold's models learn from, or with None the final models. Placeholder prices are left out."""
        rows = np.flatnonzero(self.folds != fold)
        ratio = self.dataset.schema.policy.placeholder_ratio
        if ratio is None:
            return rows
        deviations = np.abs(self.scaled[rows] - np.median(self.scaled[rows]))
        limit = max(math.log(ratio), _PLACEHOLDER_DEVIATIONS * np.median(deviations))
        return np.asarray(rows[deviations <= limit])

    def as_textbook_split(self) -> "CrossValidationPlan":
        """One stratified 70/30 split that takes no notice of hosts."""
        row_count = len(self.values)
        no_class_is_alone = np.bincount(self.classes).min() > 1
        can_stratify = no_class_is_alone and row_count > _LEAST_ROWS_PER_STRATUM * len(self.target.labels)
        _, held_out = train_test_split(
            np.arange(row_count),
            test_size=_TEXTBOOK_TEST_SHARE,
            stratify=self.classes if can_stratify else None,
            random_state=self.seed,
        )
        folds = np.full(row_count, _NEVER_HELD_OUT)
        folds[held_out] = 0
        method = "One stratified 70/30 split by row. The figures are optimistic: a host's listings fall on both sides."
        return replace(self, folds=folds, method=method, optimistic=True)


def prepare(dataset: Dataset, bands: str | None, seed: int) -> CrossValidationPlan:
    """Folds by host, since a host's listings share their prices and would otherwise leak across folds."""
    policy = dataset.schema.policy
    _require_enough_rows(dataset)
    target, values = define_target(dataset, bands)
    hosts = host_groups(dataset)
    _require_enough_hosts(hosts, least=min(_LEAST_HOSTS, policy.least_rows))

    fold_count = _FOLDS_FOR_MANY_ROWS if len(dataset) > _MANY_ROWS else _FOLDS
    strata = None if target.numeric else target.classes(values)
    folds = assign_folds(hosts, fold_count, seed, strata)

    by_host = names_hosts(dataset)
    optimistic = policy.expects_hosts and not by_host
    method = f"{fold_count} folds by {'host' if by_host else policy.row_noun}, with every step fitted inside each."
    if optimistic:
        method += " Without host_id the figures are optimistic: a host's listings may fall on both sides."
    return CrossValidationPlan(dataset, target, values, hosts, folds, method, optimistic, seed)


def _require_enough_rows(dataset: Dataset) -> None:
    least = dataset.schema.policy.least_rows
    if len(dataset) < least:
        raise CannotTrain(
            f"Only {len(dataset)} rows have a {dataset.schema.target.name}: too few to evaluate a model, which takes "
            f"{least}. Add rows, or join this market with a neighbouring one."
        )


def _require_enough_hosts(hosts: Array, least: int) -> None:
    count = hosts.max() + 1
    if count < least:
        raise CannotTrain(
            f"The rows come from only {count} hosts or listings: too few to evaluate on unseen ones, which "
            f"takes {least}. Add more, or add --ignore host_id to split by listing."
        )
