"""The ridge's design: the part of the encoder that needs no price, and that every fold shares.

The folds' encoders then have the same columns, and one encoder can serve all their models.
"""

from dataclasses import dataclass

import numpy as np

from pricetree_models.arrays import Array
from pricetree_models.encode.hash_table import keys_of
from pricetree_models.encode.hosts import HOST, HOST_SLOT, ID_SLOT, Hosts
from pricetree_models.errors import CannotTrain
from pricetree_models.fit.features.bases import PRIOR_SCALES, Basis, knots_of, number_basis, surface_basis, token_basis
from pricetree_models.fit.features.market_shape import MarketShape, survey
from pricetree_models.read.dataset import Dataset
from pricetree_models.schema.fields import Field
from pricetree_models.store.prior import PriorTerm

MAX_RIDGE_ROWS = 60_000

# The terms that a position gives. Their leading space keeps them apart from the fields' names.
SURFACE = " surface"
DISTANCE = " distance"
THINNESS = " thinness"


@dataclass(frozen=True)
class Design:
    dataset: Dataset
    known: Array
    """(rows, HOST and FOLD)."""
    directory: Hosts
    fields: list[Field]
    """Those that the rows have, or that the prior knows."""
    shape: MarketShape | None
    sample: Array
    """The rows that the ridge is fitted on, and that the bases have."""
    bases: dict[str, Basis]
    """By term."""

    @property
    def hosts(self) -> Array:
        return self.known[:, HOST]

    @property
    def sets(self) -> int:
        return self.directory.fold_count + 1

    def direction(self, term: str) -> int:
        field = self.dataset.schema.by_name.get(term)
        return field.direction if field else 0


def lay_out(dataset: Dataset, hosts: Array, folds: Array, prior_terms: dict[str, PriorTerm], keys: Array) -> Design:
    """`hosts` and `folds` are (rows,), each numbered from 0. No host is in two folds."""
    fields = _usable_fields(dataset, prior_terms)
    directory = _directory(dataset, hosts, folds)
    sample = np.sort(np.argsort(keys)[:MAX_RIDGE_ROWS])
    sampled = dataset if len(sample) == len(dataset) else dataset.take(sample)

    shape = None
    bases = {}
    for field in fields:
        if field.role == "latitude":
            shape = survey(dataset.positions(), hosts, folds, directory.fold_count)
            bases[SURFACE] = surface_basis(sampled.positions(), hosts[sample], shape.grids)
            for term, values in ((DISTANCE, shape.distance), (THINNESS, shape.thinness)):
                bases[term] = number_basis(values[sample], PRIOR_SCALES["number"], prior_terms.get(term))
        elif field.role != "longitude":
            bases[field.name] = _basis(field, sampled, hosts[sample], prior_terms.get(field.name))

    known = np.column_stack([hosts, folds]).astype(np.int32)
    return Design(dataset, known, directory, fields, shape, sample, bases)


def _usable_fields(dataset: Dataset, prior_terms: dict[str, PriorTerm]) -> list[Field]:
    features = [field for field in dataset.schema.fields if field.kind != "key"]
    local = {field.name for field in features if np.isfinite(dataset.values(field.name)).any()}
    if not local and not (dataset.dated and prior_terms):  # A calendar alone has only its level to learn.
        raise CannotTrain("No column is left to predict from. " + " ".join(dataset.report.notes))
    usable = local | (prior_terms.keys() - dataset.excluded)
    return [field for field in features if field.name in usable]


def _basis(field: Field, dataset: Dataset, hosts: Array, prior: PriorTerm | None) -> Basis:
    is_zero_or_one = field.kind == "number" and not prior and knots_of(dataset.values(field.name)).tolist() == [0, 1]
    kind = "flag" if is_zero_or_one else field.kind
    scale = dataset.schema.policy.prior_scales.get(field.name, PRIOR_SCALES[kind])
    if field.kind in ("number", "flag"):
        return number_basis(dataset.values(field.name), scale, prior)
    return token_basis(field, dataset, hosts, scale, prior)


def _directory(dataset: Dataset, hosts: Array, folds: Array) -> Hosts:
    """The ids by which a request is recognised as a training host's."""
    schema = dataset.schema
    slots = np.array([schema.slot_of(role) for role in ("host", "id", "latitude", "longitude")], np.int32)
    if not schema.policy.stable_ids:
        slots[ID_SLOT] = -1
    keys = [np.empty(0, np.int64)]
    owners = [np.empty(0, int)]
    for role in (HOST_SLOT, ID_SLOT):
        if slots[role] >= 0:
            codes = dataset.batch.values[:, slots[role]]
            keys.append(keys_of(codes[~np.isnan(codes)], role))
            owners.append(hosts[~np.isnan(codes)])
    distinct_keys, first = np.unique(np.concatenate(keys), return_index=True)
    host_folds = np.zeros(hosts.max() + 1, np.int32)
    host_folds[hosts] = folds
    fold_count = int(folds.max()) + 1
    return Hosts(slots, distinct_keys, np.concatenate(owners)[first].astype(np.int32), host_folds, fold_count)
