"""Finds target leakage: a table's columns that give its target away, such as the same amount in another unit."""

import numpy as np
from scipy.stats import median_abs_deviation, pearsonr, spearmanr

from pricetree_models.arrays import Array
from pricetree_models.errors import BadOption, Option, listed, shown
from pricetree_models.read.dataset import Dataset
from pricetree_models.read.names.meanings import english_words

# In a smaller table, a number may order the target perfectly and still be an honest predictor.
_MIN_ROWS = 50
_LEAKING_RANK_CORRELATION = 0.998  # Leaves room for ties and rounding.
_EXACT_CORRELATION = 1 - 1e-9
_LEAKING_ERROR_RATIO = 0.03  # Of the error that guessing from a random row has.
_MIN_JUDGED_SHARE = 0.5  # A measure counts only if it rests on at least half of the rows.
_CONTINUOUS_SHARE = 0.25  # With more distinct numbers than this share of the rows, neighbouring numbers are alike.
# A column is a multiple of the price if their ratio spreads this little, beside the price itself. Both are logarithms.
_MULTIPLE_SPREAD = 0.1
_MIN_MULTIPLES = 20  # Rows. Fewer ratios could agree by chance.
_TABLE_MULTIPLE_SPREAD = 0.06
_CHARGE_SPREAD = 0.2
_CHARGES = english_words("fee tax commission premium insurance deposit revenue payout")
_USUAL_SHARE = 0.95
_SUM_SPREAD = 0.02  # Of the target's own.
# These bound the search for sums in a long or wide table.
_MAX_JUDGED_ROWS = 1_000
_MAX_TOTALS = 10
_MAX_PARTS = 8


def refuse_price_multiples(dataset: Dataset, added: set[str]) -> None:
    """A fee or a revenue follows from the price under any name. `added` holds the fields that `--feature` added."""
    if not dataset.schema.policy.curated:
        return
    numbers = [field.name for field in dataset.schema.fields if field.name in added and field.kind == "number"]
    multiples = [name for name in numbers if _follows_price(dataset.values(name), dataset.target)]
    if multiples:
        raise BadOption(
            Option("feature"),
            f" {listed(map(shown, multiples))}: a column that is nearly a fixed multiple of the price, or rises in "
            "step with it, gives the price away and is never a feature.",
        )


def _follows_price(values: Array, prices: Array) -> bool:
    """Both are `(rows,)`. A fee that is 0 or missing in some rows still gives the others away."""
    charged = (values > 0) & ~np.isnan(prices)
    values = values[charged]
    prices = prices[charged]
    if len(values) < _MIN_MULTIPLES:
        return False
    ratio_spread = median_abs_deviation(np.log(values / prices))
    price_spread = median_abs_deviation(np.log(prices))
    return bool(ratio_spread < _MULTIPLE_SPREAD * price_spread) or _correlates_fully(values, prices)


def find_leaks(dataset: Dataset) -> list[str]:
    schema = dataset.schema
    if schema.policy.curated:
        return []
    target_is_number = schema.target.kind == "number"
    leaks = []
    for field in schema.fields:
        if field.kind not in ("number", "label", "flag"):
            continue
        values = dataset.values(field.name)
        if _gives_away(values, dataset.target, is_number=field.kind == "number", target_is_number=target_is_number):
            leaks.append(field.name)
    if target_is_number:
        leaks += _derived_amounts(dataset)
    groups = {schema.by_name[name].group for name in leaks}  # One coordinate is no use without the other.
    return [field.name for field in schema.fields if field.group in groups]


def _derived_amounts(dataset: Dataset) -> list[str]:
    """The columns that were worked out from the target: a premium that is a share of it, or a total that holds it."""
    rows = np.unique(np.linspace(0, len(dataset) - 1, _MAX_JUDGED_ROWS).astype(int))
    target = dataset.target[rows]
    spread = median_abs_deviation(target)
    if len(rows) < _MIN_MULTIPLES or not spread:
        return []
    numbers = [field for field in dataset.schema.fields if field.kind == "number" and not field.role]
    columns = {field.name: dataset.values(field.name)[rows] for field in numbers}
    derived = [name for name, values in columns.items() if _is_near_multiple(name, values, target)]
    totals = [name for name, values in columns.items() if np.mean(values >= target) >= _USUAL_SHARE]
    totals.sort(key=lambda name: np.nanmedian(columns[name]))  # The closest to the target are the likeliest.
    for name in totals[:_MAX_TOTALS]:
        parts = [np.nan_to_num(values) for other, values in columns.items() if other != name]
        if _left_unexplained(columns[name] - target, parts) < _SUM_SPREAD * spread:
            derived.append(name)
    return derived


def _is_near_multiple(name: str, values: Array, target: Array) -> bool:
    """A table's best honest column, such as a floor area, is roughly a multiple too. So the name has a say."""
    charged = (values > 0) & (target > 0)
    if charged.mean() < _MIN_JUDGED_SHARE:
        return False
    limit = _CHARGE_SPREAD if english_words(name) & _CHARGES else _TABLE_MULTIPLE_SPREAD
    return _spread(np.log(values[charged] / target[charged])) < limit * _spread(np.log(target[charged]))


def _left_unexplained(remainder: Array, parts: list[Array]) -> float:
    """The spread of a total less its target, once every part that narrows it has been taken off too."""
    spread = _spread(remainder)
    for _ in range(_MAX_PARTS):
        narrowest = min((remainder - part for part in parts), key=_spread, default=remainder)
        if _spread(narrowest) >= spread:
            break
        remainder = narrowest
        spread = _spread(remainder)
    return spread


def _spread(values: Array) -> float:
    return float(median_abs_deviation(values, nan_policy="omit"))


def gives_price_away(values: Array, prices: Array, is_number: bool) -> bool:
    """For a column of listings that no field stands for."""
    if is_number and _follows_price(values, prices):
        return True
    return _gives_away(values, prices, is_number, target_is_number=True)


def _gives_away(values: Array, target: Array, is_number: bool, target_is_number: bool) -> bool:
    """`values` and `target` are `(rows,)`. Labels are their fingerprints."""
    distinct, codes = np.unique(values, return_inverse=True)  # Missing is a value too: it often tells the outcome.
    if len(distinct) < 2 or np.ptp(target) == 0:
        return False
    mostly_given = np.mean(~np.isnan(values)) > _MIN_JUDGED_SHARE
    is_binary = len(distinct) == 2
    if is_number and target_is_number and mostly_given and not is_binary:
        return _correlates_fully(values, target)
    if len(target) < _MIN_ROWS and len(distinct) > len(np.unique(target)):
        return False  # So few rows to each value could agree by chance.
    is_continuous = is_number and len(distinct) > _CONTINUOUS_SHARE * len(values)
    return _neighbours_share_target(codes, target, is_continuous, target_is_number)


def _correlates_fully(values: Array, target: Array) -> bool:
    enough_rows = len(target) >= _MIN_ROWS
    given = ~np.isnan(values)
    values = values[given]
    target = target[given]
    if np.ptp(values) == 0 or np.ptp(target) == 0:
        return False
    if enough_rows:
        return bool(abs(spearmanr(values, target).statistic) >= _LEAKING_RANK_CORRELATION)
    return bool(abs(pearsonr(values, target).statistic) >= _EXACT_CORRELATION)


def _neighbours_share_target(codes: Array, target: Array, is_continuous: bool, target_is_number: bool) -> bool:
    """A nearest-neighbour test: sorted by the column, each row's target is predicted by the row before it.

    `codes` is `(rows,)`: each value's place among the column's sorted distinct values.
    """
    # Shuffled first: in a file that is sorted by its target, any row predicts the next, and that would hide a leak.
    shuffled = np.random.default_rng(0).permutation(len(codes))
    order = shuffled[np.argsort(codes[shuffled], kind="stable")]
    misses = np.diff(target[order])  # (rows - 1,)
    if not is_continuous:
        same_value = np.diff(codes[order]) == 0
        if same_value.mean() < _MIN_JUDGED_SHARE:
            return False
        misses = misses[same_value]
    random_misses = np.diff(target[shuffled])
    return _mean_error(misses, target_is_number) <= _LEAKING_ERROR_RATIO * _mean_error(random_misses, target_is_number)


def _mean_error(misses: Array, target_is_number: bool) -> float:
    if target_is_number:
        return float(np.abs(misses).mean())
    return float(np.count_nonzero(misses) / len(misses))
