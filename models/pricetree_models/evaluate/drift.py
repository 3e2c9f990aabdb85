"""How each field is spread, and how far a newer file has moved from that."""

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.read.dataset import Dataset
from pricetree_models.record import Record
from pricetree_models.schema.fields import Field
from pricetree_models.store.insights import Profile

_BINS, _LABELS = 10, 30
_LEVELS = ((0.25, "large"), (0.1, "moderate"), (-1, "small"))


class Drift(Record):
    field: str
    psi: float
    """The population stability index over the field's bins, with missing as one of them."""
    level: str
    missing_in_training: float
    missing_now: float


def profiles(dataset: Dataset, features: list[str]) -> dict[str, Profile]:
    found = {}
    for field, values in _measured(dataset, features):
        given = values[~np.isnan(values)]
        if field.kind == "label":
            codes, counts = np.unique(given, return_counts=True)
            edges = np.sort(codes[np.argsort(-counts, kind="stable")[:_LABELS]])
        else:
            edges = np.unique(np.quantile(given, np.arange(1, _BINS) / _BINS))
        low, high = (0, 0) if field is dataset.schema.target else (given.min(), given.max())
        found[field.name] = Profile(
            edges=edges.tolist(), shares=_shares(field, values, edges).tolist(), low=low, high=high
        )
    return found


def drift(dataset: Dataset, stored: dict[str, Profile]) -> list[Drift]:
    """The largest first."""
    found = []
    for field, values in _measured(dataset, list(stored)):
        before, now = (np.array(stored[field.name].shares), _shares(field, values, np.array(stored[field.name].edges)))
        psi = float(((now - before) * np.log((now + 1e-3) / (before + 1e-3))).sum())
        level = next(name for least, name in _LEVELS if psi > least)
        found.append(Drift(field=field.name, psi=psi, level=level, missing_in_training=before[-1], missing_now=now[-1]))
    return sorted(found, key=lambda one: -one.psi)


def _measured(dataset: Dataset, names: list[str]) -> list[tuple[Field, Array]]:
    """The target and the named fields. A text or a list is measured by its length."""
    schema = dataset.schema
    values = {field: dataset.values(field.name) for field in schema.fields if field.name in names}
    for field, sizes in zip(schema.bags, dataset.batch.sizes().T, strict=True):
        if field in values:
            values[field] = values[field] * sizes
    return [(schema.target, dataset.target), *values.items()]


def _shares(field: Field, values: Array, edges: Array) -> Array:
    bins = np.searchsorted(edges, values)
    if field.kind == "label":
        bins[~np.isin(values, edges)] = len(edges)
    return np.bincount(np.where(np.isnan(values), len(edges) + 1, bins), minlength=len(edges) + 2) / len(values)
