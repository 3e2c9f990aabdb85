"""The dated prices as a table of listings by days, which is what the curves are fitted on."""

import math
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain, Option
from pricetree_models.estimators.seasons import WEEK_DAYS, YEAR_DAYS
from pricetree_models.fit.validation.plan import CrossValidationPlan
from pricetree_models.fit.weights import host_weights
from pricetree_models.read.calendars.columns import USE_SNAPSHOTS
from pricetree_models.read.calendars.dated_prices import DatedPrices

MIN_HOSTS = 3
"""With fewer, a date's mean would be noise, and would show what those hosts ask."""

_MAX_LISTINGS = 20_000  # More add nothing to a few curves.
_MIN_USUAL_HOSTS = 3 * MIN_HOSTS  # Where a usual date has fewer, as among bookings, every price is needed.
_MIN_VARYING_SHARE = 0.01
_MIN_EDGE_SHARE = 0.1  # Of the usual number of hosts. A few open their calendars a year earlier than the rest.
# Against the day's median, so that an event that multiplies every price is left whole.
_CLIPPED_BEYOND = math.log(4)
PLACEHOLDER_RATIO = 10
_MIN_NEAR_SHARE = 0.1  # Fewer may be just the dearest homes, for which 9,999 is not so far off.


@dataclass(frozen=True)
class Panel:
    rows: Array
    """(listings,): their places in the dataset."""
    hosts: Array
    """(listings,)."""
    folds: Array
    """(listings,): the fold that holds each out."""
    first_day: date
    ratios: Array
    """(listings, days): the logarithm of each price over the listing's typical night. NaN where there is none."""
    nightly: bool

    @cached_property
    def has_price(self) -> Array:
        """(listings, days)."""
        return np.asarray(~np.isnan(self.ratios))

    @cached_property
    def is_priced_day(self) -> Array:
        """(days,)."""
        return np.asarray(self.has_price.any(axis=0))

    @cached_property
    def is_placeholder(self) -> Array:
        """(listings, days): such as the 9,999 with which a host blocks a night. They are evaluated on, not fitted."""
        return np.asarray(np.abs(self.ratios - self._medians) > math.log(PLACEHOLDER_RATIO))

    @cached_property
    def clipped(self) -> Array:
        """(listings, days): the ratios as they are fitted, with 0 where there is none."""
        clipped = np.clip(self.ratios, self._medians - _CLIPPED_BEYOND, self._medians + _CLIPPED_BEYOND)
        return np.asarray(np.nan_to_num(clipped))

    @cached_property
    def weights(self) -> Array:
        """(listings, days): 0 where there is nothing to fit."""
        usable = self.has_price & ~self.is_placeholder
        return np.where(usable, host_weights(self.hosts)[:, None], 0).astype(np.float32)

    def take(self, listings: Array) -> "Panel":
        return replace(self, **{name: getattr(self, name)[listings] for name in ("rows", "hosts", "folds", "ratios")})

    @cached_property
    def _medians(self) -> Array:
        """(days,): of the prices near their listing's typical night, as most of a date's may be placeholders."""
        is_near = np.abs(self.ratios) <= math.log(PLACEHOLDER_RATIO)
        days = is_near.sum(axis=0) > _MIN_NEAR_SHARE * self.has_price.sum(axis=0)
        medians = np.zeros(self.ratios.shape[1], np.float32)
        medians[days] = np.nanmedian(np.where(is_near, self.ratios, np.nan)[:, days], axis=0)
        return medians


def daily_means(values: Array, weights: Array) -> Array:
    """(days,): 0 for a day without prices."""
    totals = weights.sum(axis=0)
    return np.asarray((values * weights).sum(axis=0) / np.where(totals > 0, totals, 1))


def build_panel(plan: CrossValidationPlan, dated: DatedPrices, private: bool) -> Panel:
    """Raises CannotTrain for prices that can teach nothing about dates."""
    rows = _sample_rows(dated, plan.seed)
    if not len(rows):
        raise CannotTrain(
            "No listing of this market has prices on enough dates. Add some, or train it without ",
            Option("calendar"),
            ".",
        )
    dated = dated.take(rows)
    first = int(dated.days.min())
    ratios = np.full((len(rows), dated.days.max() - first + 1), np.nan, np.float32)
    ratios[np.arange(len(rows)).repeat(dated.counts()), dated.days - first] = dated.ratios
    hosts = plan.hosts[rows]
    if dated.must_vary:
        _require_varying_prices(ratios, hosts)

    days = _supported_days(ratios, hosts, private)
    year = np.full((len(rows), max(days[-1] - days[0] + 1, YEAR_DAYS)), np.nan, np.float32)
    year[:, days - days[0]] = ratios[:, days]
    panel = Panel(rows, hosts, plan.folds[rows], date.fromordinal(first + int(days[0])), year, _are_nightly(days))
    panel = panel.take(np.flatnonzero(panel.has_price.any(axis=1)))
    if len(np.unique(panel.folds)) == 1:
        raise CannotTrain("Too few hosts have dated prices to evaluate on unseen ones. Add listings.")
    return panel


def _sample_rows(dated: DatedPrices, seed: int) -> Array:
    rows = np.flatnonzero(dated.counts())
    return np.sort(np.random.default_rng(seed).permutation(rows)[:_MAX_LISTINGS])


def _require_varying_prices(ratios: Array, hosts: Array) -> None:
    varies = np.nanmax(ratios, axis=1) > np.nanmin(ratios, axis=1)
    if varies.mean() < _MIN_VARYING_SHARE:
        raise CannotTrain(
            f"The calendar repeats one price on every date, for {np.count_nonzero(~varies):,} of {len(varies):,} "
            "listings, so it shows no seasons. ",
            USE_SNAPSHOTS,
        )
    varying_hosts = len(np.unique(hosts[varies]))
    if varying_hosts < MIN_HOSTS:
        raise CannotTrain(
            f"A market's seasons take {MIN_HOSTS} hosts who change their prices with the date, and this has "
            f"{varying_hosts}. Add listings, or train without ",
            Option("calendar"),
            ".",
        )


def _supported_days(ratios: Array, hosts: Array, private: bool) -> Array:
    """The columns that have prices from enough hosts."""
    _, host_numbers = np.unique(hosts, return_inverse=True)
    host_has_price = np.zeros((host_numbers.max() + 1, ratios.shape[1]), bool)
    for host, has_price in zip(host_numbers, ~np.isnan(ratios), strict=True):
        host_has_price[host] |= has_price
    counts = host_has_price.sum(axis=0)
    usual = np.average(counts, weights=counts)
    min_hosts = MIN_HOSTS if private or usual >= _MIN_USUAL_HOSTS else 1
    days = np.flatnonzero(counts >= min_hosts)
    if len(days) < 2:
        raise CannotTrain(f"Fewer than two dates have prices from {min_hosts} hosts. Add listings, or dates.")
    well_supported = np.flatnonzero(counts >= _MIN_EDGE_SHARE * usual)
    return np.asarray(days[(days >= well_supported[0]) & (days <= well_supported[-1])])


def _are_nightly(days: Array) -> bool:
    """Prices that are weeks apart fall on weekdays by chance."""
    return bool(np.median(np.diff(days)) == 1 and len(np.unique(days % WEEK_DAYS)) == WEEK_DAYS)
