"""Where the names of a file's columns say too little, what its values suggest. The user confirms it with one line."""

from collections.abc import Iterable
from itertools import permutations

import numpy as np

from pricetree_models.errors import BadFile, Message, Option, shown
from pricetree_models.read.calendars.columns import ID, PRICE, Roles, date_columns, unsure_columns
from pricetree_models.read.calendars.sample import MIN_SHARE, Sample
from pricetree_models.read.calendars.statuses import says_cancelled
from pricetree_models.read.names.meanings import english_words
from pricetree_models.read.values.numbers import DECIMAL_MARKS, read_number, without_words

MAX_USUAL_NIGHTS = 62
"""Two dates further apart are a season or a contract."""
_MAX_UNNAMED_NIGHTS = 14  # For the median, where no name says that two dates are a stay.
_MAX_DOUBLE_BOOKED = 0.25  # Of a home's nights. Cancelled stays overlap others.
_MIN_CORRELATION = 0.3  # Of a total with its stay's length.


def refusal(names: dict[str, str]) -> BadFile:
    """`names` has a role for each column."""
    message = Message(
        "The rows look like dated prices, but the columns' names leave doubt. If this says what they mean, add ",
        Option("column", names, quoted=True, advised=True),
    )
    for column, role in names.items():
        if role == "arrival":
            way_out = Option("ignore", column, quoted=True)
            message = Message(message, f"\nIf {shown(column)} is no arrival, add ", way_out, ".")
    return BadFile(message)


def likely_stay(sample: Sample) -> dict[str, str]:
    """Two dates that are nearly always a few days apart are an arrival and a departure, in any language."""
    days = {column: sample.days([column]) for column in sample.cells if sample.holds_dates(column)}
    merits = {}
    for arrival, departure in permutations(days, 2):
        lengths = days[departure] - days[arrival]
        share = np.mean((lengths > 0) & (lengths <= MAX_USUAL_NIGHTS))
        if share >= MIN_SHARE and np.nanmedian(lengths) <= _MAX_UNNAMED_NIGHTS:
            merits[arrival, departure] = (share, -np.nanstd(lengths))
    return dict(zip(max(merits, key=merits.__getitem__), ("arrival", "departure"), strict=True)) if merits else {}


def likely_statuses(sample: Sample) -> list[str]:
    """The columns of labels in which some stays are cancelled. A policy has that word too."""
    columns = [column for column in sample.cells if english_words(column).isdisjoint({"policy", "cancellation"})]
    return [column for column in filter(sample.repeats, columns) if any(map(says_cancelled, sample.texts([column])))]


def likely_price(sample: Sample, roles: Roles, candidates: list[str]) -> str | None:
    """The largest amount that is named like a price or grows with a stay's length, or else the only one."""
    lengths = sample.lengths(roles)
    named = unsure_columns(candidates, PRICE)
    medians = {}
    likely = []
    for column in candidates:
        if ID in english_words(column):
            continue
        texts = list(map(without_words, sample.texts([column])))
        readings = [np.array([read_number(text, mark) for text in texts], float) for mark in DECIMAL_MARKS]
        amounts = max(readings, key=lambda numbers: np.count_nonzero(numbers > 0))
        rows = (amounts > 0) & (lengths > 0)
        if np.count_nonzero(rows) <= len(rows) / 2 or not np.ptp(amounts[rows]):
            continue
        medians[column] = np.median(amounts[rows])
        grows = np.ptp(lengths[rows]) and np.corrcoef(np.log([amounts[rows], lengths[rows]]))[0, 1] > _MIN_CORRELATION
        if grows or column in named:
            likely.append(column)
    if len(medians) == 1:
        return next(iter(medians))
    return max(likely, key=medians.__getitem__, default=None)


def likely_home(sample: Sample, roles: Roles, candidates: Iterable[str]) -> str | None:
    """The column of fewest labels under which no night comes twice. None if hardly any does, or does under all."""
    arrivals = sample.days(date_columns(roles))
    lengths = sample.lengths(roles)
    rows = np.flatnonzero((lengths > 0) & (lengths <= MAX_USUAL_NIGHTS) & ~np.isnan(arrivals)).tolist()
    nights = [(row, arrivals[row] + night) for row in rows for night in range(int(lengths[row]))]

    def double_booked(columns: list[str]) -> float:
        homes = sample.texts(columns)
        return 1 - len({(homes[row], day) for row, day in nights}) / len(nights)

    as_one_home = double_booked([]) if nights else 0
    if as_one_home <= _MAX_DOUBLE_BOOKED:
        return None
    limit = min(_MAX_DOUBLE_BOOKED, as_one_home / 2)
    fewest_first = sorted(filter(sample.repeats, candidates), key=lambda column: sample.count([column]))
    return next((column for column in fewest_first if double_booked([column]) < limit), None)
