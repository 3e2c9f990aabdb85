"""How each field is spread, and how far a newer file has moved from that."""

import numpy as np
from scipy.stats import chi2_contingency

from pricetree_models.arrays import Array
from pricetree_models.encode.batch import Batch
from pricetree_models.read.dataset import Dataset
from pricetree_models.record import Record
from pricetree_models.schema.fields import Field, Schema
from pricetree_models.store.insights import Profile, just_below
from pricetree_models.store.legacy.profiles import edges_with_ties, shares_with_ties

_NUMBER_BINS = 10
_MIN_TIED_HOSTS = 3
_MAX_LABELS = 30  # Rarer ones share a bin.
_SMOOTHING = 1e-3  # Added to each share, so that an empty bin's logarithm is finite.
# The customary limits for the population stability index.
_MODERATE_PSI = 0.1
_LARGE_PSI = 0.25
_SIGNIFICANCE = 0.01  # Of a false alarm for any field. Low, because a scheduler asks every night.


class Drift(Record):
    field: str
    psi: float
    """The population stability index over the field's bins, with missing as one of them."""
    level: str
    p_value: float
    """How likely two samples of one market are to differ so much in some field: a Bonferroni-corrected G-test."""
    missing_in_training: float
    missing_now: float

    def exceeds(self, psi: float) -> bool:
        """By more than chance explains."""
        return self.psi > psi and self.p_value <= _SIGNIFICANCE


def profiles(dataset: Dataset, features: list[str]) -> dict[str, Profile]:
    """How the target and each of the `features` are spread in training."""
    found = {}
    schema = dataset.schema
    hosts = dataset.values_of_role("host")
    for field, values in [(schema.target, dataset.target), *_measured(schema, dataset.batch, features)]:
        given = values[~np.isnan(values)]
        edges = _edges(field, given, hosts[~np.isnan(values)])
        is_target = field is schema.target  # Its extremes are single listings' prices, so they are not kept.
        found[field.name] = Profile(
            edges=edges.tolist(),
            shares=(_counts(field, values, edges) / len(values)).tolist(),
            low=0 if is_target else given.min(),
            high=0 if is_target else given.max(),
        )
    return found


class Histograms:
    """Counts newer rows into the bins of a version's profiles, a batch at a time."""

    def __init__(self, schema: Schema, stored: dict[str, Profile]) -> None:
        self._schema = schema
        self._stored = stored
        fields = schema.by_name | {schema.target.name: schema.target}
        self._edges = {name: edges_with_ties(fields[name], profile) for name, profile in stored.items()}
        self._counts: dict[str, Array] = {}

    def add(self, batch: Batch) -> None:
        for field, values in _measured(self._schema, batch, list(self._stored)):
            self.add_values(field, values)

    def add_values(self, field: Field, values: Array) -> None:
        counts = _counts(field, values, self._edges[field.name])
        self._counts[field.name] = self._counts.get(field.name, 0) + counts

    def drift(self, training_rows: int, given_only: bool = False) -> list[Drift]:
        """The largest first. With `given_only`, gaps do not count, and a field that no row gives is left out."""
        bins = slice(-1) if given_only else slice(None)  # The last bin holds the gaps.
        found = []
        tested = {name: now for name, now in self._counts.items() if now[bins].any()}
        for name, now in tested.items():
            before = shares_with_ties(self._stored[name], self._edges[name], now, training_rows) * training_rows
            psi = population_stability_index(before[bins] / before[bins].sum(), now[bins] / now[bins].sum())
            p_value = min(len(tested) * _g_test(before[bins], now[bins]), 1)
            field_drift = Drift(
                field=name,
                psi=psi,
                level=_level(psi, p_value),
                p_value=p_value,
                missing_in_training=self._stored[name].shares[-1],
                missing_now=now[-1] / now.sum(),
            )
            found.append(field_drift)
        return sorted(found, key=lambda one: -one.psi)


def drift(dataset: Dataset, stored: dict[str, Profile], training_rows: int) -> list[Drift]:
    """Of the target and of each field, the largest first."""
    histograms = Histograms(dataset.schema, stored)
    histograms.add_values(dataset.schema.target, dataset.target)
    histograms.add(dataset.batch)
    return histograms.drift(training_rows)


def population_stability_index(before: Array, now: Array) -> float:
    """Between two sets of shares of the same bins."""
    log_ratios = np.log((now + _SMOOTHING) / (before + _SMOOTHING))
    return float(((now - before) * log_ratios).sum())


def _g_test(before: Array, now: Array) -> float:
    """The p-value, from counts in the same bins. Pearson's chi-square would take one row in a rare bin for proof."""
    counts = np.array([before, now])
    test = chi2_contingency(counts[:, counts.any(axis=0)], lambda_="log-likelihood")
    # Equal shares can round to a statistic just below 0, which has no p-value.
    return float(test.pvalue) if test.statistic > 0 else 1.0


def _level(psi: float, p_value: float) -> str:
    """Between two small samples of one market, chance alone gives a large index."""
    if psi <= _MODERATE_PSI:
        return "small"
    if p_value > _SIGNIFICANCE:
        return "unclear"
    return "large" if psi > _LARGE_PSI else "moderate"


def _measured(schema: Schema, batch: Batch, names: list[str]) -> list[tuple[Field, Array]]:
    """The named fields, each with its values, `(rows,)`. A text or a list is measured by its length."""
    values = {field: batch.values[:, schema.slots[field.name]] for field in schema.fields if field.name in names}
    for field, lengths in zip(schema.bags, batch.sizes().T, strict=True):
        if field in values:
            values[field] = np.where(np.isnan(values[field]), np.nan, lengths)
    return list(values.items())


def _edges(field: Field, given: Array, hosts: Array) -> Array:
    """The codes of a label's commonest values, or the deciles of a number. Both ascend."""
    if field.kind == "label":
        codes, counts = np.unique(given, return_counts=True)
        commonest_first = np.argsort(-counts, kind="stable")
        return np.sort(codes[commonest_first[:_MAX_LABELS]])
    deciles = np.unique(np.quantile(given, np.arange(1, _NUMBER_BINS) / _NUMBER_BINS))
    # A value that many rows have gets a bin of its own. Otherwise a fall from it would stay in its bin.
    tied = [decile for decile in deciles if _is_common(given == decile, hosts)]
    return np.union1d(deciles, just_below(np.array(tied)))


def _is_common(has_value: Array, hosts: Array) -> bool:
    """One host's many listings do not make a value common. A row without a host counts as a host of its own."""
    host_count = len(np.unique(hosts[has_value], equal_nan=False))
    return bool(has_value.mean() > 1 / _NUMBER_BINS and host_count >= _MIN_TIED_HOSTS)


def _counts(field: Field, values: Array, edges: Array) -> Array:
    """The number of rows in each edge's bin, then of the rest, then of missing values."""
    rest_bin = len(edges)
    missing_bin = rest_bin + 1
    bins = np.searchsorted(edges, values)
    if field.kind == "label":
        bins[~np.isin(values, edges)] = rest_bin
    bins[np.isnan(values)] = missing_bin
    return np.bincount(bins, minlength=missing_bin + 1)
