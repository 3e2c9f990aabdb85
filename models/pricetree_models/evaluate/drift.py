"""How each field is spread, and how far a newer file has moved from that."""

import numpy as np
from scipy.stats import chi2_contingency

from pricetree_models.arrays import Array
from pricetree_models.read.dataset import Dataset
from pricetree_models.record import Record
from pricetree_models.schema.fields import Field
from pricetree_models.store.insights import Profile

_NUMBER_BINS = 10
_MOST_LABELS = 30  # Rarer ones share a bin.
_SMOOTHING = 1e-3  # Added to each share, so that an empty bin's logarithm is finite.
# The customary limits for the population stability index.
_MODERATE_PSI = 0.1
_LARGE_PSI = 0.25
_SIGNIFICANCE = 0.01  # Low, because dozens of fields are tested at once.


class Drift(Record):
    field: str
    psi: float
    """The population stability index over the field's bins, with missing as one of them."""
    level: str
    missing_in_training: float
    missing_now: float


def profiles(dataset: Dataset, features: list[str]) -> dict[str, Profile]:
    """How the target and each of the `features` are spread in training."""
    found = {}
    for field, values in _measured(dataset, features):
        given = values[~np.isnan(values)]
        edges = _edges(field, given)
        is_target = field is dataset.schema.target  # Its extremes are single listings' prices, so they are not kept.
        found[field.name] = Profile(
            edges=edges.tolist(),
            shares=_shares(field, values, edges).tolist(),
            low=0 if is_target else given.min(),
            high=0 if is_target else given.max(),
        )
    return found


def drift(dataset: Dataset, stored: dict[str, Profile], training_rows: int) -> list[Drift]:
    """The largest first."""
    found = []
    for field, values in _measured(dataset, list(stored)):
        profile = stored[field.name]
        before = np.array(profile.shares)
        now = _shares(field, values, np.array(profile.edges))
        psi = population_stability_index(before, now)
        level = _level(psi, counts=np.array([before * training_rows, now * len(values)]))
        found.append(Drift(field=field.name, psi=psi, level=level, missing_in_training=before[-1], missing_now=now[-1]))
    return sorted(found, key=lambda one: -one.psi)


def population_stability_index(before: Array, now: Array) -> float:
    """Between two sets of shares of the same bins."""
    log_ratios = np.log((now + _SMOOTHING) / (before + _SMOOTHING))
    return float(((now - before) * log_ratios).sum())


def _level(psi: float, counts: Array) -> str:
    """`counts` is (2, bins). Between two small samples of one market, chance alone gives a large index."""
    if psi <= _MODERATE_PSI:
        return "small"
    if chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > _SIGNIFICANCE:
        return "unclear"
    return "large" if psi > _LARGE_PSI else "moderate"


def _measured(dataset: Dataset, names: list[str]) -> list[tuple[Field, Array]]:
    """The target and the named fields, each with its values, `(rows,)`. A text or a list is measured by its length."""
    schema = dataset.schema
    values = {field: dataset.values(field.name) for field in schema.fields if field.name in names}
    for field, lengths in zip(schema.bags, dataset.batch.sizes().T, strict=True):
        if field in values:
            values[field] = np.where(np.isnan(values[field]), np.nan, lengths)
    return [(schema.target, dataset.target), *values.items()]


def _edges(field: Field, given: Array) -> Array:
    """The codes of a label's commonest values, or the deciles of a number. Both ascend."""
    if field.kind == "label":
        codes, counts = np.unique(given, return_counts=True)
        commonest_first = np.argsort(-counts, kind="stable")
        return np.sort(codes[commonest_first[:_MOST_LABELS]])
    return np.unique(np.quantile(given, np.arange(1, _NUMBER_BINS) / _NUMBER_BINS))


def _shares(field: Field, values: Array, edges: Array) -> Array:
    """The share of rows in each edge's bin, then of the rest, then of missing values."""
    rest_bin = len(edges)
    missing_bin = rest_bin + 1
    bins = np.searchsorted(edges, values)
    if field.kind == "label":
        bins[~np.isin(values, edges)] = rest_bin
    bins[np.isnan(values)] = missing_bin
    return np.bincount(bins, minlength=missing_bin + 1) / len(values)
