"""One host's dated prices leave no other hosts to evaluate on. Listings stand in for those, or parts of their dates."""

from dataclasses import replace

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import key_code
from pricetree_models.errors import listed, shown
from pricetree_models.estimators.seasons import WEEK_DAYS
from pricetree_models.fit.validation.plan import MIN_HOSTS_WITH_PRIOR, MIN_ROWS_WITH_PRIOR
from pricetree_models.fit.validation.splitting import host_groups
from pricetree_models.read.calendars.dated_prices import DatedPrices
from pricetree_models.read.dataset import Dataset

_PARTS = MIN_ROWS_WITH_PRIOR  # So that one home is enough.
_MAX_LISTED_HOMES = 20
_TIE_BREAKER = 0.001  # In log price. One home's parts must differ, or a band would be empty.

_BY_LISTING = "5 folds by listing, as there are too few hosts. The figures are optimistic for other hosts' listings."
_BY_DATES = (
    f"5 folds by dates, as there are too few homes: each is cut into {_PARTS} rows, by its weeks. The figures are for "
    "other dates of these same homes, and say nothing of other homes."
)


def with_enough_hosts(dataset: Dataset, dated: DatedPrices) -> tuple[Dataset, str | None]:
    """If each row had to be made a host of its own, also the evaluation's method."""
    if len(dataset) <= _MAX_LISTED_HOMES:
        prices = (f"{shown(home)} {price:,.2f}" for home, price in zip(dataset.ids, dataset.target, strict=True))
        dataset = dataset.noting(f"Each home's typical night, which is its base price: {listed(prices)}.")
    if len(dataset) < MIN_ROWS_WITH_PRIOR:
        return _each_its_own_host(_in_parts(dataset, dated)), _BY_DATES
    if host_groups(dataset).max() + 1 < MIN_HOSTS_WITH_PRIOR:
        return _each_its_own_host(dataset), _BY_LISTING
    return dataset, None


def _in_parts(dataset: Dataset, dated: DatedPrices) -> Dataset:
    """Each part has nights from all the year, and their level as its price. Its ratios stay those to its home's."""
    rows = []
    parts = []
    shifts = []
    for row in range(len(dataset)):
        nights = np.arange(dated.bounds[row], dated.bounds[row + 1])
        numbers = _part_numbers(dated.days[nights])
        for number in np.unique(numbers).tolist() or [0]:
            rows.append(row)
            parts.append(nights[numbers == number])
            shifts.append(np.median(dated.ratios[parts[-1]]) - np.median(dated.ratios[nights]) if len(nights) else 0)
    order = np.concatenate(parts)
    bounds = np.cumsum([0, *map(len, parts)])
    parted = dataset.take(np.array(rows))
    parted.values_of_role("id")[:] = np.nan  # It would hold a home's parts in one fold.
    target = parted.target * np.exp(shifts + _TIE_BREAKER * np.linspace(-1, 1, len(rows)))
    dated = replace(dated, bounds=bounds, days=dated.days[order], ratios=dated.ratios[order])
    # Any column that tells the homes apart would seem to help.
    return replace(parted, target=target, dated=dated, unused=None)


def _part_numbers(days: Array) -> Array:
    """(nights,). A stay's nights share their price, so whole weeks stay together where there are enough."""
    weeks, ranks = np.unique(days // WEEK_DAYS, return_inverse=True)
    return np.asarray((ranks if len(weeks) >= _PARTS else np.arange(len(days))) % _PARTS)


def _each_its_own_host(dataset: Dataset) -> Dataset:
    copy = dataset.take(np.arange(len(dataset)))
    copy.values_of_role("host")[:] = [key_code(f"row {row}") for row in range(len(dataset))]
    return copy
