"""Prices of several scrapes or exports, restated at the level of the latest.

The levels are a hedonic index: a ridge of the fields, with a step from each period to the next. All that follows, from
the bands to the comparables, then sees today's prices and needs to know nothing of time.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from scipy import sparse

from pricetree_models.arrays import Array
from pricetree_models.errors import CannotTrain, Option
from pricetree_models.estimators.seasons import YEAR_DAYS
from pricetree_models.fit.features.design import SURFACE, Design
from pricetree_models.fit.features.fit_encoder import Start, nuisance_inputs, scaled_bases
from pricetree_models.fit.features.ridge import fit_ridge
from pricetree_models.fit.weights import host_weights
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.read_report import Tally
from pricetree_models.read.row_dates import SCRAPE_DAYS
from pricetree_models.schema.fields import ROW_DATE

_MIN_HOSTS = 3  # Fewer make no period of their own. Their date may be a typo.
_HALF_LIFE_DAYS = 365
_RECENT_DAYS = 182
_MIN_RECENT_ROWS = 50
_PRICE_DECIMALS = 2

# A step's prior variance: for the season, and for each year between the two periods.
_STEP_VARIANCE = 0.2
_YEARLY_VARIANCE = 2.0
_MAX_YEARS = 2
_PLACE_SCALE = 5  # Where two scrapes are of different towns, the difference is the towns', not the time's.
_HOST_WEIGHT_POWER = 0.7
_EFFORT = 2


@dataclass(frozen=True)
class Periods:
    days: Array
    """(periods,), ascending: the busiest day of each."""
    of_rows: Array
    """(rows,): each one's period."""

    @staticmethod
    def of(days: Array, hosts: Array) -> "Periods | None":
        """Each row belongs to the nearest period. None where the rows have no dates."""
        if np.isnan(days).all():
            return None
        if np.isnan(days).any():
            raise CannotTrain(
                "Some files' rows have dates and others' have none, so it is unknown which prices are today's. "
                f"Give each a {ROW_DATE} column, and add ",
                Option("date_order"),
                " if its dates can be read in two ways. To take all prices as of one time, add ",
                Option("ignore", ROW_DATE),
                ".",
            )
        distinct, day_of_row, counts = np.unique(days, return_inverse=True, return_counts=True)
        is_free = np.ones(len(distinct), bool)
        centres: list[float] = []
        for day in np.lexsort((distinct, counts))[::-1]:
            if not is_free[day]:
                continue
            is_near = is_free & (np.abs(distinct - distinct[day]) <= SCRAPE_DAYS)
            is_free &= ~is_near
            if not centres or len(np.unique(hosts[is_near[day_of_row]])) >= _MIN_HOSTS:
                centres.append(distinct[day])
        ascending = np.sort(centres)
        return Periods(ascending, np.searchsorted((ascending[:-1] + ascending[1:]) / 2, days))

    @property
    def latest(self) -> date:
        return date.fromordinal(int(self.days[-1]))

    def ages(self) -> Array:
        """(rows,), in days before the latest period."""
        return np.asarray(self.days[-1] - self.days[self.of_rows])

    def recency(self) -> Array:
        """(rows,): what each counts for. What a bedroom or a district is worth changes too, and not only the level."""
        return np.asarray(0.5 ** (self.ages() / _HALF_LIFE_DAYS))

    def are_recent(self) -> Array:
        """(rows,): those of the last half year, or of as many periods as it takes to have enough."""
        ages = self.ages()
        enough = np.sort(ages)[:_MIN_RECENT_ROWS][-1]
        return np.asarray(ages <= max(_RECENT_DAYS, enough))


def fit_levels(design: Design, start: Start | None, log_prices: Array, rows: Array, periods: Periods) -> Array:
    """(periods,): each one's log price over the latest's, from these `rows`. A step of few hosts is shrunk to 0."""
    is_used = np.isin(design.sample, rows)
    sampled = design.sample[is_used]
    remainder = (log_prices[design.sample] - (start.estimates if start else 0))[is_used]

    years = np.minimum(np.diff(periods.days) / YEAR_DAYS, _MAX_YEARS)
    step_scales = np.sqrt(_STEP_VARIANCE + _YEARLY_VARIANCE * years)
    levels_of_steps = np.triu(np.tile(step_scales, (len(periods.days), 1)))  # (periods, steps)
    steps = levels_of_steps[periods.of_rows[design.sample]]
    places = (SURFACE, *design.dataset.schema.policy.places)
    blocks = [
        _PLACE_SCALE * block if term in places else block
        for term, block in zip(design.bases, scaled_bases(design), strict=True)
    ]
    blocks += [nuisance_inputs(design), sparse.csr_array(steps - steps.mean(axis=0))]
    inputs = sparse.hstack([block[is_used] for block in blocks], "csr", np.float32)

    # A host counts once in each period.
    _, hosts = np.unique(design.hosts[sampled] * len(periods.days) + periods.of_rows[sampled], return_inverse=True)
    weights = host_weights(hosts, _HOST_WEIGHT_POWER)[:, None]
    unbounded = np.full(inputs.shape[1], -np.inf)
    coefficients = fit_ridge(inputs, remainder - np.median(remainder), weights, unbounded, _EFFORT)
    return np.asarray(levels_of_steps @ coefficients[-len(step_scales) :, 0])


def at_latest_level(dataset: Dataset, periods: Periods, levels: Array) -> Dataset:
    """With each listing's latest row alone, and each row dated by its period."""
    prices = (dataset.target / np.exp(levels[periods.of_rows])).round(_PRICE_DECIMALS)
    first = date.fromordinal(int(periods.days[0]))
    note = (
        f"The rows are of {len(levels)} periods, and all prices are restated at the level of {periods.latest}. "
        f"That is {np.expm1(-levels[0]):+.1%} from the level of {first}."
    )
    dataset = replace(dataset, target=prices, days=periods.days[periods.of_rows]).noting(note)

    _, listings = np.unique(dataset.listing_ids(), return_inverse=True, equal_nan=False)
    last_periods = np.zeros(len(dataset), int)
    np.maximum.at(last_periods, listings, periods.of_rows)
    kept = np.flatnonzero(periods.of_rows == last_periods[listings])
    if len(kept) == len(dataset):
        return dataset
    reason = "only used for its period's level: the listing has a later row"
    return dataset.keeping(kept, Tally(reason=reason, count=len(dataset) - len(kept)))
