"""Which of one market's dated prices count: the recent ones, each once, and those that were on offer."""

from datetime import date

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.calendars.nights import Nights
from pricetree_models.read.read_report import MAX_EXAMPLES, Tallies

_MAX_SCRAPE_DAYS = 14
_MAX_DAYS = 3 * 366  # Earlier prices say little about the next year, and every day is stored.
_LATEST_SHARE = 0.999  # Of the rows. A few beyond it may be typos, which must not decide what is recent.
_TYPO_BEYOND_DAYS = 366
_MIN_AVAILABLE_SHARE = 0.1


def distinct_nights(nights: Nights, from_scrapes: bool, of_stays: bool, ids: Array, left_out: Tallies) -> Nights:
    """Sorted by listing and day. `ids` is the dataset's (rows,)."""
    nights = _recent(nights, left_out)
    nights = _without_repeats(nights, ids, left_out)
    if from_scrapes or (not of_stays and _are_weeks_apart(nights)):
        nights = nights._replace(days=_scrape_days(nights.days))
        nights = _without_repeats(nights, ids, left_out)
    return nights


def are_on_offer(nights: Nights) -> Array:
    """(nights,). A blocked night often keeps a stale price. But on a date that is past, every night is unavailable."""
    days = nights.days - nights.days.min()
    available_shares = np.bincount(days, nights.available) / np.maximum(np.bincount(days), 1)
    return np.asarray(nights.available | (available_shares < _MIN_AVAILABLE_SHARE)[days])


def _are_weeks_apart(nights: Nights) -> bool:
    """Whether these are monthly snapshots of the listings, whatever their date's column is called."""
    is_same_listing = nights.rows[1:] == nights.rows[:-1]
    gaps = np.diff(nights.days)[is_same_listing]
    return bool(np.count_nonzero(gaps > _MAX_SCRAPE_DAYS) > len(gaps) / 2)


def _scrape_days(days: Array) -> Array:
    """Scraping a market takes a few days. All of one scrape's rows get its middle one."""
    scrape_days = days.copy()
    unassigned = np.unique(days)
    while len(unassigned):
        last = unassigned[0] + _MAX_SCRAPE_DAYS
        in_scrape = (days >= unassigned[0]) & (days <= last)
        scrape_days[in_scrape] = int(np.median(days[in_scrape]))
        unassigned = unassigned[unassigned > last]
    return scrape_days


def _recent(nights: Nights, left_out: Tallies) -> Nights:
    usual_end = np.quantile(nights.days, _LATEST_SHARE, method="lower")
    end = nights.days[nights.days <= usual_end + _TYPO_BEYOND_DAYS].max()
    is_recent = (nights.days > end - _MAX_DAYS) & (nights.days <= end)
    if is_recent.all():
        return nights
    others = nights.days[~is_recent]
    examples = [str(date.fromordinal(day)) for day in np.unique(others)[:MAX_EXAMPLES]]
    left_out.add_many(f"outside the three years up to {date.fromordinal(end)}", len(others), examples)
    return nights.take(is_recent)


def _without_repeats(nights: Nights, ids: Array, left_out: Tallies) -> Nights:
    """Sorted by listing and day. The last row for a night counts."""
    keys = nights.rows.astype(np.int64) * date.max.toordinal() + nights.days
    order = np.argsort(keys, kind="stable")
    is_last = np.append(np.diff(keys[order]) != 0, True)
    repeats = order[~is_last]
    examples = [
        f"listing {ids[nights.rows[night]]} on {date.fromordinal(nights.days[night])}"
        for night in repeats[:MAX_EXAMPLES]
    ]
    left_out.add_many("repeated, with the listing and date of a later row", len(repeats), examples)
    return nights.take(order[is_last])
