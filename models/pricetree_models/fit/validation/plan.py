"""The cross-validation plan: a dataset's target, its hosts, its folds, and the prices that are set aside."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.model_selection import train_test_split

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain, Option
from pricetree_models.evaluate.placeholders import are_ordinary
from pricetree_models.fit.features.design import Design, lay_out
from pricetree_models.fit.features.fit_encoder import Start
from pricetree_models.fit.features.preparation import in_stable_order, prepared
from pricetree_models.fit.periods import Periods, at_latest_level, fit_levels
from pricetree_models.fit.prior.start import choose_start, start_from
from pricetree_models.fit.target import define_target
from pricetree_models.fit.validation.censoring import Censoring
from pricetree_models.fit.validation.splitting import assign_folds, host_groups, names_hosts, stable_folds
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.target import Target
from pricetree_models.store.prior import Prior

_FOLDS = 5
_MIN_HOSTS = 10  # Two for each fold.
# With a prior, a market has little but its level to learn, and its ranges lean on other markets' errors.
MIN_ROWS_WITH_PRIOR = 10
MIN_HOSTS_WITH_PRIOR = 3
_NEVER_HELD_OUT = -1
_FEW_HOMES_SHARE = 0.9  # Of the rows. With fewer homes than this, the evaluation says that they repeat.

_TEXTBOOK_TEST_SHARE = 0.3
_MIN_ROWS_PER_STRATUM = 4  # With fewer on average, the test rows could not hold every class.


@dataclass(frozen=True)
class CrossValidationPlan:
    dataset: Dataset
    keys: Array
    """(rows,): for the random numbers of `fit/randomness.py`."""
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
    host_folds: Array
    """(rows,): the folds that the encoder is cross-fitted on. They are `folds`, except in a textbook's split."""
    prior: Prior | None
    periods: Periods | None
    """None where the rows have no dates."""
    variant: int | None = None
    """Of the prior. By default it is chosen from the prices."""

    @cached_property
    def design(self) -> Design:
        return lay_out(self.dataset, self.hosts, self.host_folds, self.prior.terms if self.prior else {}, self.keys)

    @cached_property
    def start(self) -> Start | None:
        if self.prior is None:
            return None
        if self.variant is None:
            return choose_start(self.design, self.prior, self.scaled)
        return start_from(self.design, self.prior, self.variant)

    @cached_property
    def classes(self) -> Array:
        """(rows,): each row's band or class."""
        return self.target.classes(self.values)

    @cached_property
    def scaled(self) -> Array:
        """(rows,): the target on the price model's scale."""
        return self.target.to_scale(self.values)

    @cached_property
    def recency(self) -> Array:
        """(rows,): what each counts for in the fit, from 1 for the latest down."""
        return self.periods.recency() if self.periods else np.ones(len(self.values))

    @cached_property
    def recent_rows(self) -> Array:
        """Those that stand for today's listings, in the evaluation, the range and the comparables."""
        return np.flatnonzero(self.periods.are_recent()) if self.periods else np.arange(len(self.values))

    @cached_property
    def recent_ordinary_rows(self) -> Array:
        return np.intersect1d(self.recent_rows, self.training_rows(None))

    @cached_property
    def censoring(self) -> Censoring | None:
        return Censoring.of(self.target, self.scaled)

    @property
    def fold_numbers(self) -> range:
        return range(self.folds.max() + 1)

    def held_out_rows(self, fold: int) -> Array:
        return np.flatnonzero(self.folds == fold)

    def training_rows(self, fold: int | None) -> Array:
        """The rows that a fold's models learn from, or with None the final models. Placeholder prices are left out."""
        rows = np.flatnonzero(self.folds != fold)
        return np.asarray(rows[are_ordinary(self.scaled[rows], self.dataset.schema.policy)])

    def as_textbook_split(self) -> "CrossValidationPlan":
        """One stratified 70/30 split that takes no notice of hosts."""
        row_count = len(self.values)
        no_class_is_alone = np.bincount(self.classes).min() > 1
        can_stratify = no_class_is_alone and row_count > _MIN_ROWS_PER_STRATUM * len(self.target.labels)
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


def prepare(dataset: Dataset, bands: str | None, seed: int, prior: Prior | None = None) -> CrossValidationPlan:
    plan = _plan(dataset, bands, seed, prior)
    if plan.periods is None or len(plan.periods.days) == 1:
        return plan
    start = start_from(plan.design, prior, prior.whole) if prior else None
    levels = fit_levels(plan.design, start, plan.scaled, plan.training_rows(None), plan.periods)
    in_plan_order, _ = in_stable_order(dataset)
    plan = _plan(at_latest_level(in_plan_order, plan.periods, levels), bands, seed, prior)
    method = f"{plan.method} Only the periods' levels are from all rows."
    if len(plan.recent_rows) < len(plan.values):
        method += f" The figures are of the {len(plan.recent_rows):,} most recent rows."
    return replace(plan, method=method)


def _plan(dataset: Dataset, bands: str | None, seed: int, prior: Prior | None) -> CrossValidationPlan:
    """Folds by host, since a host's listings share their prices and would otherwise leak across folds."""
    policy = dataset.schema.policy
    _require_enough_rows(dataset, minimum=MIN_ROWS_WITH_PRIOR if prior else policy.min_rows)
    dataset, keys = in_stable_order(dataset)
    hosts = host_groups(dataset)
    target, values = define_target(dataset, bands)
    _require_enough_hosts(hosts, minimum=MIN_HOSTS_WITH_PRIOR if prior else min(_MIN_HOSTS, policy.min_rows))

    if policy.stable_ids:
        folds = stable_folds(dataset, keys, hosts, _FOLDS)
    else:
        folds = assign_folds(hosts, _FOLDS, seed, classes=None if target.numeric else target.classes(values))
    fold_count = folds.max() + 1

    by_host = names_hosts(dataset)
    optimistic = policy.expects_hosts and not by_host
    unit = "host" if by_host else policy.row_noun
    method = f"{fold_count} folds by {unit}, with all that sees the target fitted inside each."
    if not by_host and hosts.max() + 1 < _FEW_HOMES_SHARE * len(hosts):
        method += f" The {len(hosts):,} rows are taken for {hosts.max() + 1:,} {unit}s, and each stays in one fold."
    if optimistic:
        method += " Without host_id the figures are optimistic: a host's listings may fall on both sides."
    periods = Periods.of(dataset.days, hosts)
    return CrossValidationPlan(
        prepared(dataset, keys), keys, target, values, hosts, folds, method, optimistic, seed, folds, prior, periods
    )


def _require_enough_rows(dataset: Dataset, minimum: int) -> None:
    if len(dataset) < minimum:
        raise CannotTrain(
            f"Only {len(dataset)} rows have a {dataset.schema.target.name}: too few to evaluate a model, which takes "
            f"{minimum}. Add rows, or join this market with a neighbouring one."
        )


def _require_enough_hosts(hosts: Array, minimum: int) -> None:
    count = hosts.max() + 1
    if count < minimum:
        raise CannotTrain(
            f"The rows come from only {count} hosts or listings: too few to evaluate on unseen ones, which takes "
            f"{minimum}. Add more, or add ",
            Option("ignore", "host_id"),
            " to split by listing.",
        )
